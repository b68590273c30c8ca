package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
)

func (s *Server) publish(w http.ResponseWriter, r *http.Request, t *table) error {
	var body struct {
		WriteID      string `json:"write_id"`
		Force        bool   `json:"force"`
		DiscardNewer bool   `json:"discard_newer"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	if body.WriteID == "" {
		return errs.Invalid(`the body needs "write_id": that of a staged write`)
	}
	return s.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) {
		return admin.Publish(ctx, t.store, body.WriteID, &admin.PublishOptions{Force: body.Force, DiscardNewer: body.DiscardNewer})
	})
}

func (s *Server) rollback(w http.ResponseWriter, r *http.Request, t *table) error {
	var body struct {
		From int64  `json:"from"`
		To   *int64 `json:"to"`
		Hold bool   `json:"hold"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	if body.From < 1 {
		return errs.Invalid(`the body needs "from": the version to leave, so that a retry cannot go back twice`)
	}
	options := &admin.RollbackOptions{From: body.From, Hold: body.Hold}
	if body.To != nil {
		if options.To = *body.To; options.To < 1 {
			return errs.Invalid(`"to" is a version's number: leave it out for the rows that were served before`)
		}
	}
	return s.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) { return admin.Rollback(ctx, t.store, options) })
}

func (s *Server) setHold(held bool) handler {
	return func(w http.ResponseWriter, r *http.Request, t *table) error {
		if err := readOptions(w, r, &struct{}{}); err != nil {
			return err
		}
		return s.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) { return admin.SetHold(ctx, t.store, held) })
	}
}

func (s *Server) refreshTable(w http.ResponseWriter, r *http.Request, t *table) error {
	if err := readOptions(w, r, &struct{}{}); err != nil {
		return err
	}
	if err := t.refresh(r.Context()); err != nil {
		return err
	}
	return s.sendJSON(w, outcome{Serving: t.serving(w)})
}

// readOptions also refuses a query, or an option put there by mistake would be ignored.
func readOptions(w http.ResponseWriter, r *http.Request, into any) error {
	if r.URL.RawQuery != "" {
		return errs.Invalid("this route takes its options in a JSON body, and none in the query")
	}
	return readJSON(w, r, into)
}

// outcome is the reply to a change, whether or not it was made.
type outcome struct {
	*wire.Error
	// Commit has landed or, with the code commit_unknown, may have.
	Commit *schema.Commit `json:"commit,omitempty"`
	// Needs is all that it would take to publish a refused write, of "force", "discard_newer" and "release".
	Needs   []string `json:"needs,omitempty"`
	Serving string   `json:"serving,omitempty"`
	// NotServed says why the server could not move to a commit that stands.
	NotServed string `json:"not_served,omitempty"`
}

// commit makes a change, and serves its result before it replies. The table need not be open: a first publish or a
// rollback may be what opens it.
func (s *Server) commit(w http.ResponseWriter, r *http.Request, t *table, change func(context.Context) (schema.Commit, error)) error {
	commit, err := change(r.Context())
	log := t.log.With("route", r.Pattern, "client", r.RemoteAddr)
	if refused, ok := errors.AsType[*catalog.Refusal](err); ok {
		return s.sendJSONAs(w, http.StatusConflict, outcome{Error: wire.ErrorOf(err), Needs: needsOf(refused)})
	}
	if errors.Is(err, errs.ErrCommitUnknown) {
		log.Error("commit may or may not have landed", "version", commit.Version, "write_id", commit.WriteID, "error", err)
		unknown := wire.ErrorOf(errs.ErrCommitUnknown) // whatever kind its cause is
		unknown.Message = err.Error()
		return s.sendJSONAs(w, unknown.Status(), outcome{Error: unknown, Commit: &commit})
	}
	if err != nil {
		return err
	}
	log.Info("table changed", "version", commit.Version, "operation", commit.Operation.String(), "write_id", commit.WriteID)
	result := outcome{Commit: &commit}
	if err := t.refresh(r.Context()); err != nil {
		result.NotServed = err.Error()
	} else if t.config.Version != "" {
		result.NotServed = "this server is pinned to version " + t.config.Version
	}
	result.Serving = t.serving(w)
	return s.sendJSON(w, result)
}

func needsOf(refused *catalog.Refusal) (needs []string) {
	if refused.NeedsForce {
		needs = append(needs, "force")
	}
	if refused.NeedsDiscardNewer {
		needs = append(needs, "discard_newer")
	}
	if refused.NeedsRelease {
		needs = append(needs, "release")
	}
	return needs
}

// serving returns the version that is being served, if any, and names it in the reply's header.
func (t *table) serving(w http.ResponseWriter) string {
	served := t.current.Load()
	if served == nil {
		return ""
	}
	w.Header()[versionHeader] = served.header
	return served.name
}
