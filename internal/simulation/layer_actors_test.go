package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

func planAppend(w *world, p *process) operation {
	operate := planPlainAppend(w, p)
	p.request.compacts = w.chance(0.6)
	return operate
}

// planPlainAppend leaves the layers as they are.
func planPlainAppend(w *world, p *process) operation {
	p.request = request{operation: schema.Append, contents: randomRows(w.random, p.name, pick(w, 0, 1, 2, 3, 3, 5, 5, 8))}
	if w.chance(0.15) {
		p.request.base = new(min(w.recentVersion(), w.version()))
	}
	staged := w.chance(0.25)
	return func(ctx context.Context) outcome { return p.appendRows(ctx, staged) }
}

func planBatch(w *world, p *process) operation {
	operate := planPlainBatch(w, p)
	p.request.compacts = w.chance(0.6)
	return operate
}

// planPlainBatch sends the first batch that the actor has not seen acknowledged, or now and then an older or a later one.
func planPlainBatch(w *world, p *process) operation {
	stream, batch := pick(w, "main", "main", "main", "side"), int64(0)
	for _, earlier := range w.processes {
		if earlier.actor == p.actor && earlier.request.stream == stream && !earlier.crashed && earlier.outcome.err == nil {
			batch = max(batch, earlier.request.batch+1)
		}
	}
	batch = max(batch-pick[int64](w, 0, 0, 0, 0, 0, 0, 1, 2, -1), 0)
	same := rand.New(rand.NewPCG(w.seed, uint64(batch))) // whoever sends it
	rows := randomRows(same, fmt.Sprint(stream, "#", batch), same.IntN(6))
	p.request = request{operation: schema.Append, contents: rows, stream: stream, batch: batch}
	return func(ctx context.Context) outcome { return p.appendRows(ctx, false) }
}

func (p *process) appendRows(ctx context.Context, staged bool) (o outcome) {
	r := &p.request
	o.commit, o.err = p.world.write(ctx, p, r.contents, writer.Options{
		Append: true, NoPublish: staged, NoCompact: !r.compacts, Base: r.base, Stream: r.stream, Batch: r.batch,
		OnCompact: func(merged schema.Commit, err error) {
			if err == nil {
				o.merged = merged
			}
		},
	})
	return o
}

func planDelete(w *world, p *process) operation {
	p.request = request{operation: schema.Delete}
	var queries []reader.Query
	for range pick(w, 1, 1, 2) {
		s := randomSelector(w)
		p.request.selectors, queries = append(p.request.selectors, s), append(queries, s.query)
	}
	return func(ctx context.Context) outcome { return told(admin.Delete(ctx, p, queries...)) }
}

func planCompact(w *world, p *process) operation { return compacting(p, w.chance(0.3)) }

func planFullCompact(_ *world, p *process) operation { return compacting(p, true) }

func planNewestCompact(_ *world, p *process) operation { return compacting(p, false) }

func compacting(p *process, full bool) operation {
	p.request = request{operation: schema.Compact}
	options := admin.CompactOptions{Full: full}
	return func(ctx context.Context) outcome { return told(admin.Compact(ctx, p, &options)) }
}
