package adminapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// What a change drops is looked for in the last maxDropped versions, for up to droppedTime.
const (
	maxDropped  = 200
	droppedTime = 5 * time.Second
)

// outcome is the reply to a change, whether or not it was made.
type outcome struct {
	*wire.Error
	// Commit has landed or, with the code commit_unknown, may have. If it is Unchanged, Current is the table's latest.
	Commit  *schema.Commit `json:"commit,omitempty"`
	Current *schema.Commit `json:"current,omitempty"`
	// Needs is all that it would take to publish a refused write, of "force", "discard_newer" and "release".
	Needs []string `json:"needs,omitempty"`
	// RefusedAt is the version against which a rebuild was judged.
	RefusedAt int64 `json:"refused_at,omitempty"`
	// Dropped is what the commit undid, and WouldDrop what a refused one would have.
	Dropped   *rowChanges `json:"dropped,omitempty"`
	WouldDrop *rowChanges `json:"would_drop,omitempty"`
	Serving   string      `json:"serving,omitempty"`
	// NotServed says why the server could not move to a commit that stands.
	NotServed string `json:"not_served,omitempty"`
}

// rowChanges are the commits that changed the rows after a version, newest first.
type rowChanges struct {
	After    int64           `json:"after"`
	Commits  []schema.Commit `json:"commits"`
	Complete bool            `json:"complete"`
}

// commit makes a change, and serves its result before it replies. The table need not be open: a first publish or a
// rollback may be what opens it.
func (a *API) commit(w http.ResponseWriter, r *http.Request, t *tables.Table, change func(context.Context) (schema.Commit, error)) error {
	ctx := r.Context()
	commit, err := change(ctx)
	log := web.LogOf(w, r, t.Log)
	refused, isRefusal := errors.AsType[*catalog.Refusal](err)
	switch {
	case isRefusal:
		return a.SendJSONAs(w, http.StatusConflict, refusalOutcome(ctx, t, refused))
	case errors.Is(err, errs.ErrCommitUnknown):
		log.Error("commit may or may not have landed", "version", commit.Version, "write_id", commit.WriteID, "error", err)
		unknown := wire.ErrorOf(errs.ErrCommitUnknown) // whatever kind its cause is
		unknown.Message = err.Error()
		return a.SendJSONAs(w, unknown.Status(), outcome{Error: unknown, Commit: &commit})
	case errors.Is(err, catalog.ErrNotCompared):
		log.Error("rebuild cannot be compared with the table", "error", err)
		failure := wire.ErrorOf(err)
		return a.SendJSONAs(w, failure.Status(), outcome{Error: failure, Needs: []string{"force"}})
	case err != nil:
		return err
	}
	result := outcome{Commit: &commit}
	if commit.Unchanged {
		if current, err := catalog.Current(ctx, t.Store); err == nil {
			result.Current = new(current.Commit())
		}
	} else {
		log.Info("table changed", "version", commit.Version, "operation", commit.Operation.String(), "write_id", commit.WriteID)
	}
	err = t.Refresh(ctx)
	switch {
	case err != nil:
		result.NotServed = err.Error()
	case t.Pin != "":
		result.NotServed = "this server is pinned to version " + t.Pin
	default:
		result.NotServed = t.WhyHeldBack(commit.Version)
	}
	result.Dropped = findRowChanges(ctx, t, catalog.DropsAfter(commit), commit.Version-1)
	result.Serving = serving(w, t)
	return a.SendJSON(w, result)
}

func refusalOutcome(ctx context.Context, t *tables.Table, refused *catalog.Refusal) outcome {
	result := outcome{Error: wire.ErrorOf(refused), RefusedAt: refused.Version}
	if refused.NeedsForce {
		result.Needs = append(result.Needs, "force")
	}
	if refused.NeedsDiscardNewer {
		result.Needs = append(result.Needs, "discard_newer")
		result.WouldDrop = findRowChanges(ctx, t, format.WriteBase(refused.WriteID), refused.Version)
	}
	if refused.NeedsRelease {
		result.Needs = append(result.Needs, "release")
	}
	return result
}

// findRowChanges returns nil if there surely are none. A failure only makes the list incomplete, since the outcome stands.
func findRowChanges(ctx context.Context, t *tables.Table, after, through int64) *rowChanges {
	ctx, cancel := context.WithTimeout(ctx, droppedTime)
	defer cancel()
	searched := max(after, through-maxDropped)
	commits, complete, _ := catalog.RowChanges(ctx, t.Store, searched, through)
	complete = complete && searched == after
	if complete && len(commits) == 0 {
		return nil
	}
	return &rowChanges{After: after, Commits: append([]schema.Commit{}, commits...), Complete: complete}
}

// serving returns the version that is being served, if any, and names it in the reply's header.
func serving(w http.ResponseWriter, t *tables.Table) string {
	served := t.Served()
	if served == nil {
		return ""
	}
	web.NameVersion(w, served)
	return served.Name()
}
