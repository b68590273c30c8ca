package reader

import (
	"context"

	"github.com/cistern/cistern/internal/table"
)

// Warm loads the indexes and blocks of the queries' key ranges, whatever their conditions and limits. A query for one
// whole key loads what a get would, so scattered keys are kept as rows. What comes from the store while the table is open
// reaches the shared cache, if there is one, by the time that it is closed; Stats tells of any that was refused.
// Up to half the Cache keeps them too. A mapped file's pages are only read and checked.
func (s *Snapshot) Warm(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, false)
}

// WarmIndexes is Warm without the blocks. While a cache holds them, a key costs at most one read of the store.
func (s *Snapshot) WarmIndexes(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, true)
}

func (s *Snapshot) warm(ctx context.Context, queries []Query, indexesOnly bool) error {
	return s.untyped().Read(ctx, func(c *table.Call) error {
		compiled, err := compile(nil, c.Version().Schema, queries)
		if err != nil {
			return err
		}
		return c.Warm(ctx, compiled, indexesOnly)
	})
}
