package adminapi

import (
	"context"
	"errors"
	"fmt"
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
	// Writes are looked for among those begun in the last recentVersions, in a listing of up to maxListed objects.
	recentVersions = 500
	maxListed      = 20_000
	maxStaged      = 100
)

func (a *API) staged(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	if _, err := web.QueryOf(r); err != nil {
		return err
	}
	finished, complete, err := recentWrites(r.Context(), t.Store)
	if err != nil {
		return err
	}
	writes, err := catalog.StagedAmong(r.Context(), t.Store, finished)
	if err != nil {
		return err
	}
	shown := append([]schema.Commit{}, writes[:min(len(writes), maxStaged)]...) // never null in JSON
	return a.SendJSON(w, struct {
		Writes   []schema.Commit `json:"writes"`
		Complete bool            `json:"complete"`
	}{shown, complete && len(writes) <= maxStaged})
}

// recentWrites returns the ids of the finished writes that began lately, and whether no other can be published.
func recentWrites(ctx context.Context, st store.Store) (writeIDs []string, complete bool, _ error) {
	var latest, since, watermark int64
	current, err := catalog.Current(ctx, st)
	switch {
	case err == nil:
		latest = current.Version
		since = current.Version - recentVersions
		watermark = current.Watermark
	case !errors.Is(err, errs.ErrNoTable):
		return nil, false, err
	}
	listed := 0
	for _, prefix := range writePrefixes(since, latest) {
		for path, err := range st.List(ctx, prefix) {
			listed++
			if err != nil || listed > maxListed {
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
