package adminapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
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

type lookupReport struct {
	engine.Explanation
	Version string       `json:"version"`
	Seconds float64      `json:"seconds"`
	Row     []shownValue `json:"row,omitempty"`
}

// lookUp explains a key and then gets its row, as text to show. In the other order, every key would be in memory.
func (a *API) lookUp(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var p web.Parameters
	if err := p.Parse(r.URL.RawQuery, "key", "version"); err != nil {
		return err
	}
	version, err := listedVersion(r.Context(), t, p.Version)
	if err != nil {
		return err
	}
	return web.Read(r.Context(), w, t, version, func(c *table.Call, v *tables.Version) error {
		keys, err := new(request.KeyParser).FromText(p.Key, v.Schema)
		if err != nil {
			return err
		}
		claim := a.Limits.Memory.Claim(r.Context())
		defer claim.End()
		began := time.Now()
		explanation, err := c.Explain(claim, keys[0])
		if err != nil {
			return err
		}
		report := lookupReport{Explanation: explanation, Version: v.Name(), Seconds: time.Since(began).Seconds()}
		if report.Found {
			row, err := rereadRow(claim, v, keys)
			if err != nil {
				return err
			}
			report.Row = showRow(row)
		}
		return a.SendJSON(w, report)
	})
}

// rereadRow returns a row that the request has already found, so it counts as no other read. It claims the row's text too.
func rereadRow(claim *tiers.Claim, v *tables.Version, key []cell.Row) (*batch.Vectors, error) {
	columns := v.Schema.Columns
	row := batch.VectorsOf(columns)
	copyRow := func(_ int, found engine.Record) error {
		cells := make(cell.Row, len(columns))
		for i := range columns {
			slot, err := v.Schema.Slot(columns[i].Name)
			if err != nil {
				return err
			}
			cells[i] = found.Row[slot]
		}
		row.AppendRow(cells)
		return nil
	}
	err := v.Guarded(func() error { return v.FindRows(claim, key, copyRow) })
	if err != nil {
		return nil, err
	}
	return row, tiers.CoverBuffer(claim, output.NewObject(columns).MostBytes(row, 0, maxShownValueBytes))
}

func showRow(row *batch.Vectors) []shownValue {
	shown := make([]shownValue, len(row.Columns))
	room := maxShownRowBytes
	for i := range row.Columns {
		values := &row.Columns[i]
		column := values.Column
		shown[i] = shownValue{Name: column.Name, Type: column.Type.String()}
		if values.Null(0) {
			continue
		}
		text := spell(values.Cell(0), &column.Type)
		if most := min(max(room, leastShownBytes), maxShownValueBytes); len(text) > most {
			text = strings.ToValidUTF8(text[:most], "")
			shown[i].Cut = true
		}
		shown[i].Value = &text
		room -= len(text)
	}
	return shown
}
