package server

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader"
)

type batchRequest struct {
	Keys    list[jsontext.Value] `json:"keys"`
	Columns list[string]         `json:"columns"`
}

func (s *Server) getBatch(w http.ResponseWriter, r *http.Request, t *table) error {
	var body batchRequest
	p, mediaType, err := readRowsRequest(w, r, &body, typeJSON, typeNDJSON, typeJSONL, typeArrow)
	if err != nil {
		return err
	}
	if body.Keys == nil {
		return errs.Invalid(`the body has no keys: send {"keys": [[VALUE, ...], ...]}`)
	}
	return t.read(r.Context(), w, p.version, func(snap *snapshot) error {
		shown, err := t.project(snap, p.columns, body.Columns)
		if err != nil {
			return err
		}
		keys, err := prefixQueries(snap, "keys", body.Keys, len(snap.version.Schema.Key))
		if err != nil {
			return err
		}
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		return s.sendRows(w, rowFormat{mediaType: mediaType, projection: shown, claim: claim, withAbsent: true}, func(emit func([]any) error) error {
			return findEach(claim, snap, shown, keys, t.whileLive(snap, emit))
		})
	})
}

// findEach emits a row or nil for each key. A scan of whole keys shares its round trips as GetMany does, but holds
// only a block's rows at a time. Each row is read with its key after it, which shows the keys that were passed over.
func findEach(claim *tiers.Claim, s *snapshot, shown *projection, keys []reader.Query, emit func([]any) error) error {
	width, next := len(shown.columns), 0
	rows := shown.rows.Select(format.Names(slices.Concat(shown.columns, s.version.Schema.Key))...)
	emitAbsentBefore := func(found reader.Key) (err error) {
		for ; err == nil && next < len(keys) && !reflect.DeepEqual(keys[next].Prefix, found); next++ {
			err = emit(nil)
		}
		return err
	}
	for row, err := range rows.Scan(claim, keys...) {
		if err != nil {
			return err
		}
		if err := emitAbsentBefore(reader.Key(row[width:])); err != nil {
			return err
		}
		if next++; next > len(keys) {
			return errs.Corrupt("a scan of a key gave another key's row")
		}
		if err := emit(row[:width]); err != nil {
			return err
		}
	}
	return emitAbsentBefore(nil)
}
