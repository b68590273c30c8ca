package bridge

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/table"
)

// scanBatchBytes is about the size of a cursor's batches.
const scanBatchBytes = 2 << 20

// cursor is one pass over a scan. It reads a batch ahead, on a goroutine.
type cursor struct {
	view     *view
	cancel   context.CancelFunc
	messages chan []byte
	spare    chan []byte
	err      error // set before messages is closed
}

func (c *cursor) close() { c.cancel() }

func openCursor(ctx context.Context, r *request) error {
	handle := r.integer()
	s := takeHandle[*scan](&r.arguments)
	if r.err != nil {
		return r.err
	}
	c := &cursor{view: s.view, messages: make(chan []byte), spare: make(chan []byte, 1)}
	var running context.Context
	running, c.cancel = context.WithCancel(context.Background())
	go c.produce(running, s)
	return register(ctx, handle, c)
}

func (c *cursor) produce(ctx context.Context, s *scan) {
	defer close(c.messages)
	defer recoverInto(&c.err)
	work := s.projection.takeWorkspace()
	defer s.projection.putWorkspace(work)
	stream := s.projection.forScans()
	c.err = s.view.read(ctx, func(call *table.Call) error {
		return s.read(ctx, call, work.rows, scanBatchBytes, func(rows *batch.Vectors) error {
			var message []byte
			select {
			case message = <-c.spare:
			default:
			}
			select {
			case c.messages <- stream.AppendBatch(message[:0], rows):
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
	return c.view.inTime(ctx, r, func(ctx context.Context) error {
		select {
		case message, ok := <-c.messages:
			if !ok {
				return c.err
			}
			select {
			case c.spare <- r.reply:
			default:
			}
			r.reply = message
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
