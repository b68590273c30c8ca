package reader

import (
	"context"

	"github.com/cistern/cistern/internal/errs"
)

// Warm loads the indexes and blocks of the queries' key ranges, whatever their conditions. Those that come from the
// store while the table is open reach the shared cache, if there is one, by the time that it is closed; Stats tells
// of any that were refused. Up to half the Cache keeps them too. A mapped file's pages are only read and checked.
func (s *Snapshot) Warm(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, false)
}

// WarmIndexes is Warm without the blocks. While a cache holds them, a key costs at most one read of the store.
func (s *Snapshot) WarmIndexes(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, true)
}

func (s *Snapshot) warm(ctx context.Context, queries []Query, indexesOnly bool) error {
	if s.version.Remote != nil {
		return errs.Invalid("a table on a server is warmed there, through its warm route")
	}
	var again retry
	for {
		if err := s.warmOnce(ctx, queries, indexesOnly); err == nil || !again.mends(ctx, nil, err) {
			return err
		}
	}
}

func (s *Snapshot) warmOnce(ctx context.Context, queries []Query, indexesOnly bool) (err error) {
	c, err := s.begin(ctx)
	if err != nil {
		return err
	}
	defer c.end(&err)
	if err := c.compile(queries); err != nil {
		return err
	}
	return s.version.Warm(ctx, c.queries, indexesOnly)
}
