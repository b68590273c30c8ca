package bridge

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/table"
)

// scanBatchBytes is about the size of a cursor's batches.
const scanBatchBytes = 1 << 20

// cursor is one pass over a scan. A goroutine reads the next rows while the caller's thread encodes and copies the last.
type cursor struct {
	scan   *scan
	cancel context.CancelFunc
	filled chan *workspace
	err    error // set before filled is closed
}

func (c *cursor) close() { c.cancel() }

func openCursor(ctx context.Context, r *request) error {
	handle := r.integer()
	s := takeHandle[*scan](&r.arguments)
	if r.err != nil {
		return r.err
	}
	c := &cursor{scan: s, filled: make(chan *workspace)}
	var running context.Context
	running, c.cancel = context.WithCancel(context.Background())
	go c.read(running)
	return register(ctx, handle, c)
}

func (c *cursor) read(ctx context.Context) {
	defer close(c.filled)
	defer recoverInto(&c.err)
	p := c.scan.projection
	work := p.takeWorkspace()
	defer p.putWorkspace(work)
	c.err = c.scan.view.read(ctx, func(call *table.Call) error {
		return c.scan.read(ctx, call, work.rows, scanBatchBytes, func(lent *batch.Vectors) error {
			full := p.takeWorkspace()
			full.rows.Swap(lent)
			select {
			case c.filled <- full:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
}

// nextBatch replies with one Arrow message, or with nothing at the end.
func nextBatch(ctx context.Context, r *request) error {
	c := takeHandle[*cursor](&r.arguments)
	if r.err != nil {
		return r.err
	}
	return c.scan.view.inTime(ctx, r, func(ctx context.Context) error {
		select {
		case full, ok := <-c.filled:
			if !ok {
				return c.err
			}
			r.reply = c.scan.projection.forScans().AppendBatch(r.reply, full.rows)
			c.scan.projection.putWorkspace(full)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
