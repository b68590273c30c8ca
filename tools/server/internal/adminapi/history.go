package adminapi

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	defaultPageCommits = 25
	maxPageCommits     = 200
)

type historyPage struct {
	Commits []schema.Commit `json:"commits"`
	// Current is the table's latest commit, which a server that is stale or pinned does not serve.
	Current schema.Commit `json:"current"`
	// RowsVersion is the commit that made the current rows, and RollbackTo what a rollback would restore by default.
	RowsVersion int64 `json:"rows_version"`
	RollbackTo  int64 `json:"rollback_to,omitempty"`
	// Next is the before parameter of the following page, if there is one.
	Next int64 `json:"next,omitempty"`
}

func (a *API) history(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	query, err := web.QueryOf(r, "before", "limit")
	if err != nil {
		return err
	}
	before, beforeErr := web.NumberIn(query, "before", math.MaxInt64, math.MaxInt64)
	limit, limitErr := web.NumberIn(query, "limit", defaultPageCommits, maxPageCommits)
	if err := errors.Join(beforeErr, limitErr); err != nil {
		return err
	}
	page, err := catalog.ReadCurrent(r.Context(), t.Store, func(current catalog.Version) (historyPage, error) {
		return readHistory(r.Context(), t.Store, current, min(before-1, current.Version), limit)
	})
	if err != nil {
		return err
	}
	return a.SendJSON(w, page)
}

// listedVersion reads a version's name as the page lists them: a commit's write id stands for its number.
func listedVersion(ctx context.Context, t *tables.Table, name string) (string, error) {
	if format.WriteBase(name) < 0 {
		return name, nil
	}
	version, err := catalog.ResolveAsListed(ctx, t.Store, name)
	if err != nil {
		return "", err
	}
	return version.Name(), nil
}

func readHistory(ctx context.Context, st store.Store, current catalog.Version, newest, limit int64) (historyPage, error) {
	page := historyPage{Commits: []schema.Commit{}, Current: current.Commit(), RowsVersion: current.RowsVersion}
	target, err := current.RollbackTarget(ctx, st, 0)
	switch {
	case err == nil:
		page.RollbackTo = target.Version
	case !errors.Is(err, errs.ErrNoVersion):
		return page, err
	}
	if newest < current.Oldest {
		return page, nil
	}
	top, err := current.Ancestor(ctx, st, newest)
	if err != nil {
		return page, err
	}
	oldest := max(newest-limit+1, current.Oldest)
	if oldest > current.Oldest {
		page.Next = oldest
	}
	versions, err := top.History(ctx, st, oldest-1)
	for _, version := range versions {
		page.Commits = append(page.Commits, version.Commit())
	}
	return page, err
}
