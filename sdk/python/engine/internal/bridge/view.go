package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
)

// views is a handle for reading: of a table, a group's tables, or a snapshot of either.
type views struct {
	members []*view
	group   *reader.Group // nil but for a group itself
	closers []func() error
}

func (v *views) close() {
	for _, closer := range v.closers {
		_ = closer() // nothing that reads can fail to close
	}
}

// view is one table, or a snapshot of it.
type view struct {
	table    *reader.Table
	snapshot *reader.Snapshot // nil if it follows the table
	name     string           // in its group
	timeout  time.Duration    // 0 for none
	*projections
}

// at returns a view of a snapshot, which the caller closes.
func (v *view) at(snapshot *reader.Snapshot) *view {
	pinned := *v
	pinned.snapshot = snapshot
	return &pinned
}

// takeView reads a handle, and a position among its tables.
func takeView(a *arguments) *view {
	all := takeHandle[*views](a)
	at := a.integer()
	if a.err == nil && (at < 0 || at >= int64(len(all.members))) {
		a.fail(errs.Invalid("there is no table %d", at))
	}
	if a.err != nil {
		return nil
	}
	return all.members[at]
}

// read lends a call that pins a version. The function may be called again, with another.
func (v *view) read(ctx context.Context, read func(*table.Call) error) error {
	if v.snapshot != nil {
		return (*table.Snapshot)(v.snapshot).Read(ctx, read)
	}
	return (*table.Table)(v.table).Read(ctx, read)
}

// inTime does some work within the table's timeout, which counts from the start of the request.
func (v *view) inTime(ctx context.Context, r *request, work func(context.Context) error) error {
	if v.timeout == 0 {
		return work(ctx)
	}
	ctx, cancel := context.WithDeadline(ctx, r.began.Add(v.timeout))
	defer cancel()
	err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) && time.Since(r.began) >= v.timeout {
		return fmt.Errorf("%w of %s", errTimeout, v.timeout)
	}
	return err
}

// reading is one attempt at a read of some columns.
type reading struct {
	*table.Call
	*projection
	*workspace
}

// readColumns is read within the timeout, with memory for the columns, and an empty reply at each attempt.
func (v *view) readColumns(ctx context.Context, r *request, names []byte, read func(context.Context, reading) error) error {
	if r.err != nil {
		return r.err
	}
	return v.inTime(ctx, r, func(ctx context.Context) error {
		return v.read(ctx, func(c *table.Call) error {
			p, err := v.of(c.Version().Schema, names)
			if err != nil {
				return err
			}
			work := p.takeWorkspace()
			defer p.putWorkspace(work)
			defer c.DiscardRows() // none has left the reply
			r.reply = r.reply[:0]
			return read(ctx, reading{c, p, work})
		})
	})
}
