package output

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

const (
	// The layout is chosen from the first rows; the rest stream, and may stick out of their columns.
	sampleRows  = 500
	sampleBytes = 1 << 20

	columnGap = "  "
	// leastCutWidth is the narrowest that a column is cut to.
	leastCutWidth = 16
	nullText      = "null"
)

// table aligns rows in columns. On a terminal that is too narrow it cuts the widest text; if that will not do,
// or there is only one row, it gives each value a line of its own.
type table struct {
	out     *sink
	columns []schema.Column
	limit   int // of a line's width; 0 for none

	names      []string
	sample     [][]string
	sampleSize int

	widths  []int // nil until the layout is chosen
	cut     []bool
	stacked bool
	printed bool
	line    []byte
}

func newTable(out *sink, columns []schema.Column, limit int) *table {
	t := &table{out: out, columns: columns, limit: limit, cut: make([]bool, len(columns))}
	for _, column := range columns {
		t.names = append(t.names, Printable(column.Name))
	}
	return t
}

func (t *table) encode(row []any) error {
	cells := make([]string, len(row))
	for i, value := range row {
		cells[i] = Display(value, &t.columns[i].Type)
		t.sampleSize += len(cells[i])
	}
	if t.widths != nil {
		t.print(cells)
	} else if t.sample = append(t.sample, cells); len(t.sample) == sampleRows || t.sampleSize > sampleBytes {
		t.start()
	}
	return nil
}

func (t *table) finish() error {
	if t.widths == nil {
		t.start()
	}
	return nil
}

// start chooses the layout and prints the sample.
func (t *table) start() {
	t.widths = make([]int, len(t.columns))
	for _, cells := range append([][]string{t.names}, t.sample...) {
		for i, cell := range cells {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	if t.stacked = !t.fit(); !t.stacked {
		rules := make([]string, len(t.widths))
		for i, width := range t.widths {
			rules[i] = strings.Repeat("-", width)
		}
		t.print(t.names)
		t.print(rules)
	}
	for _, cells := range t.sample {
		t.print(cells)
	}
	t.sample = nil
}

// fit narrows the widest columns of text until a line is within the limit, and reports whether it is.
// A number, a time or a column's name is never cut.
func (t *table) fit() bool {
	if t.limit == 0 {
		return true
	}
	excess := len(columnGap)*(len(t.widths)-1) - t.limit
	for i := range t.widths {
		if t.canCut(i) && t.widths[i] > t.limit {
			t.widths[i], t.cut[i] = t.limit, true
		}
		excess += t.widths[i]
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range t.widths {
			if t.canCut(i) && (widest < 0 || width > t.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		t.widths[widest]--
		t.cut[widest] = true
	}
	return true
}

func (t *table) canCut(i int) bool {
	kind := t.columns[i].Type.Kind
	return len(t.sample) > 1 && (kind == schema.String || kind == schema.Binary || kind.Nested()) &&
		t.widths[i] > max(leastCutWidth, runewidth.StringWidth(t.names[i]))
}

func (t *table) print(cells []string) {
	if t.stacked {
		t.printStacked(cells)
		return
	}
	t.line = t.line[:0]
	for i, cell := range cells {
		if t.cut[i] {
			cell = runewidth.Truncate(cell, t.widths[i], "…")
		}
		if text.IsNumeric(t.columns[i].Type.Kind) {
			cell = runewidth.FillLeft(cell, t.widths[i])
		}
		t.line = append(append(t.line, runewidth.FillRight(cell, t.widths[i])...), columnGap...)
	}
	t.out.writeLine(bytes.TrimRight(t.line, " "))
}

func (t *table) printStacked(cells []string) {
	if t.printed {
		t.out.writeLine(nil)
	}
	t.printed = true
	width := runewidth.StringWidth(slices.MaxFunc(t.names, func(a, b string) int {
		return runewidth.StringWidth(a) - runewidth.StringWidth(b)
	}))
	for i, cell := range cells {
		t.out.writeLine([]byte(runewidth.FillRight(t.names[i], width) + columnGap + cell))
	}
}
