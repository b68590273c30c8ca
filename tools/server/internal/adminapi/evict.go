package adminapi

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

type evictOptions struct {
	Scope       string `json:"scope"`
	IdleSeconds int32  `json:"idle_seconds,omitempty"`
}

func (a *API) evict(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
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
	redis, err := a.redisOf(t)
	if err != nil {
		return err
	}
	return a.startJob(w, r, t, "evict", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		owned, err := a.ownershipOf(ctx, t)
		if err != nil {
			return nil, err
		}
		var result evictResult
		err = redis.Evict(ctx, rediscache.Eviction{
			Idle:       time.Duration(body.IdleSeconds) * time.Second,
			Match:      func(key string) bool { return result.choose(owned.of(key), body.Scope) },
			OnRemove:   func(entry rediscache.Entry) { result.add(amountOf(owned.of(entry.Key), entry.Bytes)) },
			OnProgress: func(_ []string, passed, total int64) { progress(passed, total, result) },
		})
		return result, err
	})
}

// evictResult is what an eviction has removed, and how many entries it has had to leave.
type evictResult struct {
	amount
	Kept    int64 `json:"kept"`
	Unnamed int64 `json:"unnamed"`
}

// choose reports whether an entry is to go, and counts one that cannot.
func (r *evictResult) choose(entry ownedEntry, scope string) bool {
	switch {
	case entry.standing == unnamed:
		r.Unnamed++
	case entry.standing == foreign || scope == "retired" && entry.standing != retired:
		// It was not asked for.
	case entry.kept:
		r.Kept++
	default:
		return true
	}
	return false
}
