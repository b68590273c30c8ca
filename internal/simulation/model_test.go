package simulation

import (
	"maps"
	"slices"

	"github.com/cistern/cistern/reader"
)

// row is one of the table's. Its text names the write that made it, so that any mixture shows.
type row struct {
	id    int64
	text  string
	shade int64  // what deletes choose by
	note  string // "" is null
}

// contents is the rows of a version or a write. It is never changed.
type contents struct {
	rows  map[int64]row
	noted bool // it has the nullable column
}

func (c contents) sorted() (rows []row) {
	for _, id := range slices.Sorted(maps.Keys(c.rows)) {
		rows = append(rows, c.rows[id])
	}
	return rows
}

func (c contents) overlaid(newer contents) contents {
	rows := map[int64]row{}
	maps.Copy(rows, c.rows)
	maps.Copy(rows, newer.rows)
	return contents{rows, c.noted || newer.noted}
}

func (c contents) hasNotes() bool {
	return slices.ContainsFunc(c.sorted(), func(r row) bool { return r.note != "" })
}

// isMistakeOver reports whether a rebuild to these contents needs force.
func (c contents) isMistakeOver(table contents) bool {
	empties := len(c.rows) > 0 && table.hasNotes() && !c.hasNotes()
	return 2*len(c.rows) < len(table.rows) || table.noted && !c.noted || empties
}

// selector says one thing twice: to the product, and to the model.
type selector struct {
	query   reader.Query
	selects func(row) bool
}

func (c contents) without(selectors []selector) contents {
	rows := maps.Clone(c.rows)
	for _, s := range selectors {
		maps.DeleteFunc(rows, func(_ int64, r row) bool { return s.selects(r) })
	}
	return contents{rows, c.noted}
}

// model is what a version should be, going only by what the processes asked for.
type model struct {
	contents
	streams map[string]int64
	held    bool
	// changed says that its commit counts as a change of rows, and written how many it appended or deleted.
	changed bool
	written int
}

func (m model) hasBatch(stream string, batch int64) bool {
	last, known := m.streams[stream]
	return known && batch <= last
}
