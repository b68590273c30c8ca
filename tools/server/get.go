package server

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/selection"
)

// smallReplyBytes fit in net/http's buffer, so writing them cannot wait for the client.
const smallReplyBytes = 2 << 10

var (
	errNoRow       = refuse(http.StatusNotFound, codeNoRow, "no row has that key")
	typeJSONHeader = []string{typeJSON}
)

// lookup is the working memory of one get.
type lookup struct {
	parameters
	parser keyParser
	values reader.Key
	body   []byte
}

var lookups = sync.Pool{New: func() any { return new(lookup) }}

func (s *Server) get(w http.ResponseWriter, r *http.Request, t *table) error {
	l := lookups.Get().(*lookup)
	defer l.recycle()
	if err := l.parse(r.URL.RawQuery, "key", "columns", "version"); err != nil {
		return err
	}
	mediaType, err := negotiate(r, typeJSON, typeArrow)
	if err != nil {
		return err
	}
	return t.read(r.Context(), w, l.version, func(snap *snapshot) error {
		p, err := t.project(snap, l.columns, nil)
		if err != nil {
			return err
		}
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		row, err := l.find(claim, t, snap, p)
		if err != nil {
			return err
		}
		if mediaType == typeArrow {
			return s.sendRows(w, rowFormat{mediaType: typeArrow, projection: p}, func(emit func([]any) error) error { return emit(row) })
		}
		found := batch.VectorsOf(p.columns)
		selection.AppendRow(found, row)
		if l.body, err = growForJSON(claim, l.body[:0], p.object, found, 0); err != nil {
			return err
		}
		if l.body, err = p.object.Append(l.body, found, 0); err != nil {
			return err
		}
		if l.body = append(l.body, '\n'); len(l.body) > smallReplyBytes {
			return s.send(w, http.StatusOK, typeJSON, l.body)
		}
		w.Header()["Content-Type"] = typeJSONHeader
		_, err = w.Write(l.body)
		return err
	})
}

func (l *lookup) find(claim *tiers.Claim, t *table, s *snapshot, p *projection) (_ []any, err error) {
	if l.values, err = l.parser.fromQuery(l.values[:0], l.key, s.version.Schema); err != nil {
		return nil, err
	}
	stopwatch := t.traffic.Start()
	row, found, err := p.rows.Get(claim, l.values)
	stopwatch.Stop(1)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, errNoRow
	default:
		return row, nil
	}
}

func (l *lookup) recycle() {
	if cap(l.body) <= pieceBytes {
		l.parameters = parameters{key: l.key[:0]}
		lookups.Put(l)
	}
}

func (s *Server) explain(w http.ResponseWriter, r *http.Request, t *table) error {
	var p parameters
	if err := p.parse(r.URL.RawQuery, "key", "version"); err != nil {
		return err
	}
	if _, err := negotiate(r, typeJSON); err != nil {
		return err
	}
	return t.read(r.Context(), w, p.version, func(snap *snapshot) error {
		key, err := new(keyParser).fromQuery(nil, p.key, snap.version.Schema)
		if err != nil {
			return err
		}
		var explained struct {
			Key json.RawMessage `json:"key"`
			reader.Explanation
		}
		if explained.Key, err = selection.KeyAsJSON(key, snap.version.Schema.Key); err != nil {
			return err
		}
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		if explained.Explanation, err = snap.Explain(claim, key); err != nil {
			return err
		}
		return s.sendJSON(w, explained)
	})
}
