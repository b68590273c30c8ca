package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const (
	defaultPageCommits = 25
	maxPageCommits     = 200

	// Writes are looked for among those begun in the last recentVersions, in a listing of up to maxListed objects.
	recentVersions = 500
	maxListed      = 20_000
	maxStaged      = 100

	// A comparison of rows stops at maxRowChanges, or after rowDiffTime.
	maxRowChanges = 100
	rowDiffTime   = 5 * time.Second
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

func (s *Server) history(w http.ResponseWriter, r *http.Request, t *table) error {
	query, err := queryOf(r, "before", "limit")
	if err != nil {
		return err
	}
	before, beforeErr := numberIn(query, "before", math.MaxInt64, math.MaxInt64)
	limit, limitErr := numberIn(query, "limit", defaultPageCommits, maxPageCommits)
	if err := errors.Join(beforeErr, limitErr); err != nil {
		return err
	}
	page, err := catalog.ReadCurrent(r.Context(), t.store, func(current catalog.Version) (historyPage, error) {
		return readHistory(r.Context(), t.store, current, min(before-1, current.Version), limit)
	})
	if err != nil {
		return err
	}
	return s.sendJSON(w, page)
}

func readHistory(ctx context.Context, st store.Store, current catalog.Version, newest, limit int64) (historyPage, error) {
	page := historyPage{Commits: []schema.Commit{}, Current: current.Commit(), RowsVersion: current.RowsVersion}
	if target, err := current.RollbackTarget(ctx, st, 0); err == nil {
		page.RollbackTo = target.Version
	} else if !errors.Is(err, errs.ErrNoVersion) {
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

func (s *Server) staged(w http.ResponseWriter, r *http.Request, t *table) error {
	if _, err := queryOf(r); err != nil {
		return err
	}
	finished, complete, err := recentWrites(r.Context(), t.store)
	if err != nil {
		return err
	}
	writes, err := catalog.StagedAmong(r.Context(), t.store, finished)
	if err != nil {
		return err
	}
	return s.sendJSON(w, struct {
		Writes   []schema.Commit `json:"writes"`
		Complete bool            `json:"complete"`
	}{append([]schema.Commit{}, writes[:min(len(writes), maxStaged)]...), complete && len(writes) <= maxStaged})
}

// recentWrites returns the ids of the finished writes that began lately, and whether no other can be published.
func recentWrites(ctx context.Context, st store.Store) (writeIDs []string, complete bool, _ error) {
	var latest, since, watermark int64
	if current, err := catalog.Current(ctx, st); err == nil {
		latest, since, watermark = current.Version, current.Version-recentVersions, current.Watermark
	} else if !errors.Is(err, errs.ErrNoTable) {
		return nil, false, err
	}
	listed := 0
	for _, prefix := range writePrefixes(since, latest) {
		for path, err := range st.List(ctx, prefix) {
			if listed++; err != nil || listed > maxListed {
				return writeIDs, false, err
			}
			if writeID := format.WriteOfRangeIndex(path); writeID != "" && format.WriteBase(writeID) >= since {
				writeIDs = append(writeIDs, writeID)
			}
		}
	}
	return writeIDs, since <= watermark, nil
}

// writePrefixes covers the writes begun from one version to another, newest first, and few others. A write's id
// starts with that version in decimal, so each prefix takes in a hundred.
func writePrefixes(since, latest int64) (prefixes []string) {
	if since < recentVersions {
		return []string{format.DataPrefix}
	}
	for hundreds := latest / 100; hundreds >= since/100; hundreds-- {
		prefixes = append(prefixes, fmt.Sprint(format.DataPrefix, hundreds))
	}
	return prefixes
}

func (t *table) difference(r *http.Request) (admin.Difference, error) {
	query, err := queryOf(r, "from", "to")
	if err != nil {
		return admin.Difference{}, err
	}
	return admin.Diff(r.Context(), t.store, query.Get("from"), query.Get("to"))
}

func (s *Server) diff(w http.ResponseWriter, r *http.Request, t *table) error {
	d, err := t.difference(r)
	if err != nil {
		return err
	}
	return s.sendJSON(w, d)
}

type rowChange struct {
	Change admin.ChangeKind `json:"change"`
	Key    []string         `json:"key"`
}

func (s *Server) diffRows(w http.ResponseWriter, r *http.Request, t *table) error {
	d, err := t.difference(r)
	if err != nil {
		return err
	}
	to, err := catalog.Resolve(r.Context(), t.store, nameOf(d.To))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), rowDiffTime)
	defer cancel()
	changes, complete := []rowChange{}, true
	for change, err := range admin.DiffRows(ctx, t.store, nameOf(d.From), nameOf(d.To)) {
		if err != nil && ctx.Err() == nil {
			return err
		}
		if complete = err == nil && len(changes) < maxRowChanges; !complete {
			break
		}
		key := make([]string, len(change.Key))
		for i, value := range change.Key {
			key[i] = spell(value, &to.Schema.Key[i].Type)
		}
		changes = append(changes, rowChange{change.Kind, key})
	}
	return s.sendJSON(w, struct {
		Changes  []rowChange `json:"changes"`
		Complete bool        `json:"complete"`
	}{changes, complete})
}

// nameOf returns what a version parameter calls a commit.
func nameOf(commit schema.Commit) string {
	if commit.Version == 0 {
		return commit.WriteID
	}
	return fmt.Sprint(commit.Version)
}
