package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// A comparison of rows stops at maxRowChanges, or after rowDiffTime. The guards of a rebuild may read for guardTime.
const (
	maxRowChanges = 100
	rowDiffTime   = 5 * time.Second
	guardTime     = 3 * time.Second
)

func (t *table) difference(r *http.Request, guardTime time.Duration) (admin.Difference, error) {
	query, err := queryOf(r, "from", "to")
	if err != nil {
		return admin.Difference{}, err
	}
	from, fromErr := t.listedVersion(r.Context(), query.Get("from"))
	to, toErr := t.listedVersion(r.Context(), query.Get("to"))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return admin.Difference{}, err
	}
	return admin.DiffWithin(r.Context(), t.store, from, to, guardTime)
}

func (s *Server) diff(w http.ResponseWriter, r *http.Request, t *table) error {
	d, err := t.difference(r, guardTime)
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
	d, err := t.difference(r, 0)
	if err != nil {
		return err
	}
	to, err := catalog.Resolve(r.Context(), t.store, d.To.Name())
	if err != nil {
		return err
	}
	claim := s.readBudget.Claim(r.Context())
	defer claim.End()
	ctx, cancel := context.WithTimeout(claim, rowDiffTime)
	defer cancel()
	changes, complete, problem := []rowChange{}, true, ""
	for change, err := range admin.DiffRows(ctx, t.store, d.From.Name(), d.To.Name()) {
		if errors.Is(err, errs.ErrCorrupt) {
			problem = err.Error()
		} else if err != nil && ctx.Err() == nil {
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
		// Problem is the damage at which the comparison stopped.
		Problem string `json:"problem,omitempty"`
	}{changes, complete, problem})
}
