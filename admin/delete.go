package admin

import (
	"context"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Delete removes the rows that any of the queries would scan, by committing a layer of their keys; Written says how
// many. It deletes exactly those of the version before its own, whatever is appended while it runs, and conflicts
// with a rebuild or a rollback. If there are none, it returns the current commit, marked Unchanged.
//
// It refuses to run with no query, or with one that has a Limit or selects every row by giving nothing. The values stay
// in the table's files until a full Compact, and then a GC.
func Delete(ctx context.Context, st store.Store, queries ...reader.Query) (schema.Commit, error) {
	return DeleteExpecting(ctx, st, nil, queries...)
}

// DeleteExpecting is Delete, but conflicts unless the table's metadata has some values, as with writer.Options.Expect.
func DeleteExpecting(ctx context.Context, st store.Store, expect map[string]string, queries ...reader.Query) (schema.Commit, error) {
	selector, err := selecting(queries)
	if err != nil {
		return schema.Commit{}, err
	}
	return describe(layers.Work{Store: st}.Delete(ctx, selector, expect))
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
		if len(q.Prefix)+len(q.From)+len(q.To)+len(q.After)+len(q.Through)+len(q.Where) == 0 {
			return nil, errs.Invalid("query %d has no key, prefix, bound or condition, so it would delete every row", i+1)
		}
		if q.Limit != 0 { // which rows come first could change with each append that lands while it runs
			return nil, errs.Invalid("query %d has a limit, which a delete does not take: scan for the keys, and delete those", i+1)
		}
	}
	return func(s *format.Schema) ([]query.Query, error) {
		compiled := make([]query.Query, len(queries))
		for i := range queries {
			if err := compiled[i].Compile(s, (*query.Spec)(&queries[i])); err != nil {
				return nil, err
			}
			compiled[i].Reverse = false
		}
		return compiled, nil
	}, nil
}
