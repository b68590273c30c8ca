package adminapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

func (a *API) publish(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var body struct {
		WriteID      string `json:"write_id"`
		Force        bool   `json:"force"`
		DiscardNewer bool   `json:"discard_newer"`
		From         *int64 `json:"from"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	if body.WriteID == "" {
		return errs.Invalid(`the body needs "write_id": that of a staged write`)
	}
	from, err := optionalVersion("from", body.From)
	if err != nil {
		return err
	}
	options := &admin.PublishOptions{Force: body.Force, DiscardNewer: body.DiscardNewer, From: from}
	return a.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) {
		return admin.Publish(ctx, t.Store, body.WriteID, options)
	})
}

func (a *API) rollback(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var body struct {
		From     int64        `json:"from"`
		To       *versionName `json:"to"`
		Hold     bool         `json:"hold"`
		HoldFrom *int64       `json:"hold_from"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	if body.From < 1 {
		return errs.Invalid(`the body needs "from": the version to leave, so that a retry cannot go back twice`)
	}
	to, toErr := rollbackTarget(r.Context(), t, body.To)
	holdFrom, holdErr := optionalVersion("hold_from", body.HoldFrom)
	if err := cmp.Or(toErr, holdErr); err != nil {
		return err
	}
	options := &admin.RollbackOptions{From: body.From, To: to, Hold: body.Hold, HoldFrom: holdFrom}
	return a.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) { return admin.Rollback(ctx, t.Store, options) })
}

// rollbackTarget returns the number of the version to restore, or 0 if none is given.
func rollbackTarget(ctx context.Context, t *tables.Table, to *versionName) (int64, error) {
	if to == nil {
		return 0, nil
	}
	if strings.HasPrefix(string(*to), catalog.EditionPrefix) {
		version, err := catalog.Resolve(ctx, t.Store, string(*to))
		if err != nil {
			return 0, err
		}
		return version.Version, nil
	}
	number, err := strconv.ParseInt(string(*to), 10, 64)
	if err != nil {
		return 0, errs.Invalid(`"to" is a version's number or "edition=NAME", or else is left out`)
	}
	return optionalVersion("to", &number)
}

func (a *API) setHold(held bool) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
		var body struct {
			From *int64 `json:"from"`
		}
		if err := readOptions(w, r, &body); err != nil {
			return err
		}
		from, err := optionalVersion("from", body.From)
		if err != nil {
			return err
		}
		return a.commit(w, r, t, func(ctx context.Context) (schema.Commit, error) { return admin.SetHoldFrom(ctx, t.Store, held, from) })
	}
}

func (a *API) refreshTable(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	if err := readOptions(w, r, &struct{}{}); err != nil {
		return err
	}
	if err := t.Refresh(r.Context()); err != nil {
		return err
	}
	return a.SendJSON(w, outcome{Serving: serving(w, t)})
}

// optionalVersion refuses 0, which package admin would take for no version at all.
func optionalVersion(name string, given *int64) (int64, error) {
	switch {
	case given == nil:
		return 0, nil
	case *given < 1:
		return 0, errs.Invalid("%q is a version's number, from 1 up, or else is left out", name)
	default:
		return *given, nil
	}
}

// readOptions also refuses a query, or an option put there by mistake would be ignored.
func readOptions(w http.ResponseWriter, r *http.Request, into any) error {
	if r.URL.RawQuery != "" {
		return errs.Invalid("this route takes its options in a JSON body, and none in the query")
	}
	return web.ReadJSON(w, r, into)
}
