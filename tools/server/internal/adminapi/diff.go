package adminapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// A comparison of rows stops at maxRowChanges, or after rowDiffTime. The guards of a rebuild may read for guardTime.
const (
	maxRowChanges = 100
	rowDiffTime   = 5 * time.Second
	guardTime     = 3 * time.Second
)

func difference(r *http.Request, t *tables.Table, guardTime time.Duration) (admin.Difference, error) {
	query, err := web.QueryOf(r, "from", "to")
	if err != nil {
		return admin.Difference{}, err
	}
	from, fromErr := listedVersion(r.Context(), t, query.Get("from"))
	to, toErr := listedVersion(r.Context(), t, query.Get("to"))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return admin.Difference{}, err
	}
	return admin.DiffWithin(r.Context(), t.Store, from, to, guardTime)
}

func (a *API) diff(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	d, err := difference(r, t, guardTime)
	if err != nil {
		return err
	}
	return a.SendJSON(w, d)
}

type rowChange struct {
	Change admin.ChangeKind `json:"change"`
	Key    []string         `json:"key"`
}

func (a *API) diffRows(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	d, err := difference(r, t, 0)
	if err != nil {
		return err
	}
	to, err := catalog.Resolve(r.Context(), t.Store, d.To.Name())
	if err != nil {
		return err
	}
	claim := a.Limits.Memory.Claim(r.Context())
	defer claim.End()
	ctx, cancel := context.WithTimeout(claim, rowDiffTime)
	defer cancel()
	changes := []rowChange{}
	complete := true
	problem := ""
	for change, err := range admin.DiffRows(ctx, t.Store, d.From.Name(), d.To.Name()) {
		switch {
		case errors.Is(err, errs.ErrCorrupt):
			problem = err.Error()
		case err != nil && ctx.Err() == nil:
			return err
		}
		complete = err == nil && len(changes) < maxRowChanges
		if !complete {
			break
		}
		key := make(cell.Row, len(change.Key))
		if err := bind.Operands(key, change.Key, to.Schema.Key); err != nil {
			return err
		}
		changes = append(changes, rowChange{change.Kind, spellKey(key, to.Schema.Key)})
	}
	return a.SendJSON(w, struct {
		Changes  []rowChange `json:"changes"`
		Complete bool        `json:"complete"`
		// Problem is the damage at which the comparison stopped.
		Problem string `json:"problem,omitempty"`
	}{changes, complete, problem})
}
