package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader/rediscache"
)

type evictOptions struct {
	Scope       string `json:"scope"`
	IdleSeconds int32  `json:"idle_seconds,omitempty"`
}

func (s *Server) evict(w http.ResponseWriter, r *http.Request, t *table) error {
	var body evictOptions
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"all", "retired", "idle"}, body.Scope):
		return errs.Invalid(`the body needs "scope": "all", "retired" or "idle"`)
	case body.IdleSeconds < 0 || (body.Scope == "idle") != (body.IdleSeconds > 0):
		return errs.Invalid(`"idle_seconds" is 1 or more, and goes with the scope "idle" and no other`)
	}
	redis, err := t.redis()
	if err != nil {
		return err
	}
	return s.startJob(w, r, t, "evict", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		owned, err := s.evictable(ctx, t)
		if err != nil {
			return nil, err
		}
		var removed amount
		err = redis.Evict(ctx, rediscache.Eviction{
			Idle: time.Duration(body.IdleSeconds) * time.Second,
			Match: func(key string) bool {
				standing := owned.of(key)
				return standing == retired || standing != foreign && body.Scope != "retired"
			},
			OnProgress: func(keys []string, passed, total int64) {
				for _, key := range keys {
					removed.add(key)
				}
				progress(passed, total, removed)
			},
		})
		return removed, err
	})
}

// evictable returns all of a table's writes, but for those that are served under another name: a copy of a table,
// or a pinned version of it, shares its entries.
func (s *Server) evictable(ctx context.Context, t *table) (ownership, error) {
	paths, err := catalog.List(ctx, t.store, format.DataPrefix)
	if err != nil {
		return nil, err
	}
	owned, err := t.ownership(ctx, catalog.FinishedWrites(paths))
	if err != nil {
		return nil, err
	}
	for _, other := range s.tables {
		if other != t && !other.isMapped() {
			owned.mark(other.servedLayers(), foreign)
		}
	}
	return owned, nil
}
