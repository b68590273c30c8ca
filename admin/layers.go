package admin

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Delete removes the rows that any of the queries would scan, by committing a layer of their keys; Written says how
// many. It deletes exactly those of the version before its own, whatever is appended while it runs, and conflicts
// with a rebuild or a rollback. If there are none, it returns the current commit, marked Unchanged.
//
// It refuses to run with no query, or with one that selects every row by giving nothing. The values stay in the
// table's files until a full Compact, and then a GC.
func Delete(ctx context.Context, st store.Store, queries ...reader.Query) (schema.Commit, error) {
	selector, err := selecting(queries)
	if err != nil {
		return schema.Commit{}, err
	}
	return describe(layers.Work{Store: st}.Delete(ctx, selector))
}

// DryDelete returns how many rows Delete would remove now, and changes nothing.
func DryDelete(ctx context.Context, st store.Store, queries ...reader.Query) (int64, error) {
	selector, err := selecting(queries)
	if err != nil {
		return 0, err
	}
	return layers.Work{Store: st}.Count(ctx, selector)
}

func selecting(queries []reader.Query) (layers.Selector, error) {
	if len(queries) == 0 {
		return nil, errs.Invalid("a delete needs a key, a prefix, a bound or a condition")
	}
	for i, q := range queries {
		if len(q.Prefix)+len(q.From)+len(q.To)+len(q.Where) == 0 {
			return nil, errs.Invalid("query %d has no key, prefix, bound or condition, so it would delete every row", i+1)
		}
	}
	return func(s *format.Schema) ([]engine.Query, error) {
		compiled := make([]engine.Query, len(queries))
		for i, q := range queries {
			err := compiled[i].SetRange(s, q.Prefix, q.From, q.To)
			for _, cond := range q.Where {
				err = cmp.Or(err, compiled[i].AddCondition(s, cond.Column, cond.Op, cond.Value))
			}
			if err != nil {
				return nil, err
			}
		}
		return compiled, nil
	}, nil
}

// CompactOptions steer Compact.
type CompactOptions struct {
	// Full merges every layer, and so drops all the rows that were replaced or deleted. By default Compact leaves
	// alone an old layer that is over three times the size of all those above it.
	Full bool
	// Memory, 256 MiB by default, and TempDir are for sorting again a hashed layer of several partitions, which needs
	// about its rows' raw size in the two. Any other merge streams.
	Memory  int64
	TempDir string
	// OnProgress is told how much of the work is done. Calls come one at a time, from any goroutine.
	OnProgress func(done, total int64)
}

// Compact merges layers into one, which has the partitioner, compression and block size of the oldest, and commits that
// in their place. It changes no rows, and passes a hold. Appends and deletes go on meanwhile, and stay in layers above it.
// It conflicts with a rebuild, a rollback, or another compaction of the oldest of its layers. If there is nothing to merge, it returns the current commit, marked Unchanged.
func Compact(ctx context.Context, st store.Store, options *CompactOptions) (schema.Commit, error) {
	o := cmp.Or(options, &CompactOptions{})
	if o.Memory != 0 && o.Memory < extsort.MinMemory {
		return schema.Commit{}, errs.Invalid("a memory budget of %d bytes is below the least, %d MiB", o.Memory, extsort.MinMemory>>20)
	}
	policy := layers.OnRequest
	if o.Full {
		policy = layers.Full
	}
	return describe(layers.Work{Store: st, Memory: o.Memory, TempDir: o.TempDir, OnProgress: o.OnProgress}.Compact(ctx, policy))
}
