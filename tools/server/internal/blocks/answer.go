package blocks

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

const (
	// lightBatches is the most that a query may give before its scan counts as heavy.
	lightBatches   = 16
	maxPooledBytes = 1 << 20
)

// answerer is the working memory of one request. It is pooled.
type answerer struct {
	frame   []byte
	kind    wire.Kind
	payload []byte // within frame
	request wire.Request
	reply   reply
	// heavy moves a scan to the limit on scans.
	heavy admission.Escalation
}

// isSmall goes by the frame for the request, which parses to many times its size.
func (x *answerer) isSmall() bool {
	return len(x.frame) <= wire.LightBodyBytes && cap(x.reply.unsent) <= maxPooledBytes
}

// answer reads the rest of the request, and adds its rows or its explanation to the reply.
func (x *answerer) answer(ctx context.Context, t *tables.Table, c *table.Call, v *tables.Version) error {
	x.reply.nameVersion(v)
	if err := x.request.ReadRest(x.kind, v.Schema); err != nil {
		return err
	}
	if x.kind == wire.Explain {
		return x.explain(ctx, c)
	}
	slots := x.reply.setColumns(v.Schema, x.request.Slots)
	add := func(b *batch.Batch) error {
		if err := t.CheckLive(v); err != nil {
			return err
		}
		return x.reply.add(ctx, b, x.request.Tags)
	}
	if x.kind == wire.Scan {
		return x.scan(ctx, c, slots, add)
	}
	stopwatch := t.Traffic.Start()
	defer stopwatch.Stop(len(x.request.Keys))
	return c.Get(ctx, x.request.Keys, slots, add)
}

// scan stays light for as long as its queries are direct and short, as those of one partition key mostly are.
// If it is refused after that, the client goes on from the rows that it has.
func (x *answerer) scan(ctx context.Context, c *table.Call, slots []int, add func(*batch.Batch) error) error {
	defer x.heavy.End()
	if slices.ContainsFunc(x.request.Queries, func(q query.Query) bool { return !c.Version().IsDirect(&q) }) {
		if err := x.heavy.Begin(); err != nil {
			return err
		}
	}
	current := 0
	batches := 0
	return c.Scan(ctx, x.request.Queries, slots, func(b *batch.Batch) error {
		if b.Query != current {
			current = b.Query
			batches = 0
		}
		batches++
		if batches > lightBatches {
			if err := x.heavy.Begin(); err != nil {
				return err
			}
		}
		return add(b)
	})
}

func (x *answerer) explain(ctx context.Context, c *table.Call) error {
	explanation, err := c.Explain(ctx, x.request.Keys[0])
	if err != nil {
		return err
	}
	payload, err := json.Marshal(explanation)
	if err != nil {
		return err
	}
	x.reply.addFrame(wire.Explain, payload)
	return nil
}
