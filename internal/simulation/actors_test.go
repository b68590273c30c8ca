package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// request is what a process asks for. The ledger's model comes from nothing else.
type request struct {
	operation schema.Operation
	contents  contents   // of a rebuild or an append
	selectors []selector // of a delete
	base      *int64     // the version that an append says it began at
	compacts  bool       // an append may go on to merge layers
	stream    string
	batch     int64

	writeID      string // to publish
	discardNewer bool
	force        bool
	rollback     admin.RollbackOptions
}

// publishing is the operation of a process that commits another's write.
const publishing schema.Operation = 254

// outcome is what a process was told.
type outcome struct {
	commit schema.Commit // version 0 if it was told of none
	err    error
	merged schema.Commit // by the compaction after an append
	reads  []read
}

func told(commit schema.Commit, err error) outcome { return outcome{commit: commit, err: err} }

func planBuild(w *world, p *process) operation {
	p.request = request{operation: schema.Rebuild, contents: randomRows(w.random, p.name, pick(w, 3, 8, 10, 12))}
	options := writer.Options{NoPublish: w.chance(0.3), Force: w.chance(0.6)}
	p.request.force = options.Force
	return func(ctx context.Context) outcome { return told(w.write(ctx, p, p.request.contents, options)) }
}

// planIncrement changes a few of the rows that the table has now, or none.
func planIncrement(w *world, p *process) operation {
	now := w.models[w.version()].contents
	changes := randomRows(w.random, p.name, pick(w, 0, 1, 1, 2, 9))
	next := now.overlaid(contents{rows: changes.rows})
	for id, r := range changes.rows {
		if !now.noted {
			r.note = ""
			next.rows[id] = r
		}
	}
	for range w.random.IntN(3) {
		delete(next.rows, w.random.Int64N(keys))
	}
	options := writer.Options{Incremental: true, NoPublish: w.chance(0.4), Force: w.chance(0.6)}
	p.request = request{operation: schema.Rebuild, contents: next, force: options.Force}
	return func(ctx context.Context) outcome { return told(w.write(ctx, p, next, options)) }
}

func planPublish(w *world, p *process) operation {
	options := admin.PublishOptions{Force: w.chance(0.6), DiscardNewer: w.chance(0.7)}
	// An id that was noted earlier may by now be published, or expired.
	p.request = request{operation: publishing, writeID: w.anyWrite(), discardNewer: options.DiscardNewer, force: options.Force}
	choice := w.random.Int()
	return func(ctx context.Context) outcome {
		if choice%3 > 0 || p.request.writeID == "" {
			staged, err := admin.Staged(ctx, p)
			if err != nil || len(staged) == 0 {
				return outcome{err: err}
			}
			p.request.writeID = staged[choice/3%len(staged)].WriteID
		}
		return told(admin.Publish(ctx, p, p.request.writeID, &options))
	}
}

// anyWrite returns the id of a finished rebuild or append. A stream's batch is one, and must not be published.
func (w *world) anyWrite() string {
	if len(w.written) == 0 {
		return ""
	}
	return pick(w, w.written...)
}

func (w *world) recentVersion() int64 { return max(w.version()-w.random.Int64N(5), 1) }

func planRollback(w *world, p *process) operation {
	options := admin.RollbackOptions{From: pick(w, 0, 0, w.version()), To: pick(w, 0, w.recentVersion()), Hold: w.chance(0.1)}
	p.request = request{operation: schema.Rollback, rollback: options}
	return func(ctx context.Context) outcome { return told(admin.Rollback(ctx, p, &options)) }
}

func planHold(w *world, p *process) operation {
	wanted := pick(w, schema.Release, schema.Release, schema.Hold)
	if w.models[w.version()].held {
		wanted = schema.Release
	}
	p.request = request{operation: wanted}
	return func(ctx context.Context) outcome { return told(admin.SetHold(ctx, p, wanted == schema.Hold)) }
}

func planCollect(w *world, p *process) operation {
	p.request = request{operation: schema.Collect}
	options := admin.GCOptions{Retain: new(pick(w, 0, 0, time.Nanosecond, 3*time.Second, 20*time.Second, time.Hour))}
	return func(ctx context.Context) outcome {
		result, err := admin.GC(ctx, p, &options)
		o := outcome{err: err}
		if result.Commit != nil {
			o.commit = *result.Commit
			if !errors.Is(err, writer.ErrCommitUnknown) {
				o.err = nil // the commit stands, whatever became of the deletions
			}
		}
		return o
	}
}
