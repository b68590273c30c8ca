package server

import (
	"context"
	"net/http"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
)

// A comparison of rows stops at maxRowChanges, or after rowDiffTime.
const (
	maxRowChanges = 100
	rowDiffTime   = 5 * time.Second
)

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
	to, err := catalog.Resolve(r.Context(), t.store, d.To.Name())
	if err != nil {
		return err
	}
	claim := s.claim(r.Context(), to.Schema.Columns)
	defer claim.End()
	ctx, cancel := context.WithTimeout(claim, rowDiffTime)
	defer cancel()
	changes, complete := []rowChange{}, true
	for change, err := range admin.DiffRows(ctx, t.store, d.From.Name(), d.To.Name()) {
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
