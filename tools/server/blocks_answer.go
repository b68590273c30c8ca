package server

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
)

const (
	// shortRuns is the most that a query may give before its scan counts as heavy.
	shortRuns      = 16
	maxPooledBytes = 1 << 20
)

// answerer copies rows from a table's blocks to a reply's, with no Go values between. It is pooled.
type answerer struct {
	body    []byte
	request wire.Request
	reply   blockReply
	// heavy has a scan counted as that.
	heavy escalation

	table    *table
	snapshot *snapshot

	schema *format.Schema // what layout is for
	layout *wire.Layout

	row     cell.Row
	scratch []byte
}

// isSmall goes by the body for the request, which parses to many times its size.
func (a *answerer) isSmall() bool {
	return len(a.body) <= wire.LightBodyBytes && cap(a.reply.block) <= maxPooledBytes
}

func (a *answerer) answer(ctx context.Context, t *table, s *snapshot, kind wire.Kind) error {
	v := s.version
	if kind == wire.Explain {
		return a.explain(ctx, s)
	}
	if a.schema != v.Schema || !slices.Equal(a.layout.Asked, a.request.Slots) {
		a.schema, a.layout = v.Schema, wire.NewLayout(v.Schema, a.request.Slots)
		a.row = make(cell.Row, len(a.layout.Schema.Stored))
		a.reply.setLayout(a.layout)
	}
	a.table, a.snapshot = t, s
	defer func() {
		a.table, a.snapshot = nil, nil
		clear(a.row)
	}()
	return (*untyped.Snapshot)(s.Snapshot).Read(ctx, func(c *untyped.Call) error {
		if kind == wire.Scan {
			return a.scan(ctx, c)
		}
		defer t.traffic.Start().Stop(len(a.request.Keys))
		return c.Get(ctx, a.request.Keys, a.layout.Asked, a.add)
	})
}

// scan stays light for as long as its queries are direct and short, as those of one partition key mostly are.
// If it is refused after that, the client goes on from the rows that it has.
func (a *answerer) scan(ctx context.Context, c *untyped.Call) error {
	defer a.heavy.end()
	if slices.ContainsFunc(a.request.Queries, func(q query.Query) bool { return !c.Version().IsDirect(&q) }) {
		if err := a.heavy.begin(); err != nil {
			return err
		}
	}
	current, runs := 0, 0
	return c.Scan(ctx, a.request.Queries, a.layout.Asked, func(b *batch.Batch) error {
		if b.Query != current {
			current, runs = b.Query, 0
		}
		runs++
		if runs > shortRuns {
			if err := a.heavy.begin(); err != nil {
				return err
			}
		}
		return a.add(b)
	})
}

// add copies a batch's rows. None is sent before the batch's Intact has passed.
func (a *answerer) add(b *batch.Batch) (err error) {
	if err := a.table.checkLive(a.snapshot); err != nil {
		return err
	}
	stands := false
	a.reply.lock()
	defer func() { a.reply.unlock(stands) }()
	for row := range b.Len() {
		answers := b.Query
		if len(b.Keys) > 0 {
			answers = b.Keys[row]
		}
		a.row[0].Int = int64(a.request.Tags[answers])
		a.scratch = a.scratch[:0]
		for i, slot := range a.layout.Asked {
			a.scratch = b.Cell(slot, row, &a.row[1+i], a.scratch)
		}
		if err := a.reply.add(a.row, b.Intact); err != nil {
			return err
		}
	}
	err = b.Intact()
	stands = err == nil
	return err
}

func (a *answerer) explain(ctx context.Context, s *snapshot) error {
	key := make(reader.Key, len(s.version.Schema.Key))
	for i := range key {
		key[i] = cell.Value(&a.request.Keys[0][i], &s.version.Schema.Key[i].Type)
	}
	explanation, err := s.Explain(ctx, key)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(explanation)
	if err == nil {
		a.reply.addFrame(wire.Explain, payload)
	}
	return err
}
