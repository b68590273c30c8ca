package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// A lookup sends at most maxShownValueBytes of a value, and of the later ones less once the row has had maxShownRowBytes.
const (
	maxShownValueBytes = 16 << 10
	maxShownRowBytes   = 1 << 20
	leastShownBytes    = 64
)

type shownValue struct {
	Name  string  `json:"name"`
	Type  string  `json:"type"`
	Value *string `json:"value"`
	Cut   bool    `json:"cut,omitempty"`
}

// lookUp explains a key and then gets its row, as text to show. In the other order, every key would be in memory.
func (s *Server) lookUp(w http.ResponseWriter, r *http.Request, t *table) error {
	var l lookup
	if err := l.parse(r.URL.RawQuery, "key", "version"); err != nil {
		return err
	}
	version, err := t.listedVersion(r.Context(), l.version)
	if err != nil {
		return err
	}
	return t.read(r.Context(), w, version, func(snap *snapshot) error {
		key, err := l.parser.fromQuery(nil, l.key, snap.version.Schema)
		if err != nil {
			return err
		}
		var found struct {
			reader.Explanation
			Version string       `json:"version"`
			Seconds float64      `json:"seconds"`
			Row     []shownValue `json:"row,omitempty"`
		}
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		began := time.Now()
		if found.Explanation, err = snap.Explain(claim, key); err != nil {
			return err
		}
		if found.Version, found.Seconds = snap.name, time.Since(began).Seconds(); found.Found {
			row, err := snap.rereadRow(claim, l.parser.cells)
			if err != nil {
				return err
			}
			found.Row = showRow(snap.version.Schema.Columns, row)
		}
		return s.sendJSON(w, found)
	})
}

func showRow(columns []schema.Column, row []any) []shownValue {
	shown, room := make([]shownValue, len(row)), maxShownRowBytes
	for i, value := range row {
		column := &columns[i]
		if shown[i] = (shownValue{Name: column.Name, Type: column.Type.String()}); value == nil {
			continue
		}
		text := spell(value, &column.Type)
		if most := min(max(room, leastShownBytes), maxShownValueBytes); len(text) > most {
			text, shown[i].Cut = strings.ToValidUTF8(text[:most], ""), true
		}
		shown[i].Value, room = &text, room-len(text)
	}
	return shown
}
