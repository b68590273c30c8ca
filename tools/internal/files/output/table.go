package output

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/cistern/cistern/internal/batch"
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
)

// table aligns rows in columns. On a terminal that is too narrow it cuts the widest text; if that will not do,
// or there is only one row, it gives each value a line of its own.
type table struct {
	plainLines
	columns []member
	names   []string
	right   []bool // which columns are aligned to the right
	limit   int    // of a line's width; 0 for none

	widths       []int
	sampledRows  int
	sampledBytes int

	// The rest is chosen with the header.
	cut        []bool
	stacked    bool
	widestName int
}

func newTable(opts Options) *table {
	t := &table{columns: membersOf(opts.Columns), limit: opts.TerminalWidth, cut: make([]bool, len(opts.Columns))}
	for _, column := range opts.Columns {
		name := Printable(column.Name)
		t.names = append(t.names, name)
		t.widths = append(t.widths, runewidth.StringWidth(name))
		t.widestName = max(t.widestName, runewidth.StringWidth(name))
		t.right = append(t.right, text.IsNumeric(column.Type.Kind) || slices.Contains(opts.AlignRight, column.Name))
	}
	return t
}

func (t *table) ready() bool { return t.sampledRows == sampleRows || t.sampledBytes > sampleBytes }

func (t *table) survey(v *batch.Vectors) {
	var shown []byte
	for row := 0; row < v.Len() && !t.ready(); row++ {
		for i := range t.columns {
			shown = t.appendValue(shown[:0], v, row, i)
			t.widths[i] = max(t.widths[i], widthOf(shown))
			t.sampledBytes += len(shown)
		}
		t.sampledRows++
	}
}

func (t *table) appendValue(dst []byte, v *batch.Vectors, row, column int) []byte {
	value := v.Columns[column].Cell(row)
	return appendDisplay(dst, &value, &t.columns[column])
}

func widthOf(shown []byte) int {
	if !unusual.hasAny(shown) {
		return len(shown)
	}
	return runewidth.StringWidth(string(shown))
}

// appendHeader also chooses the layout.
func (t *table) appendHeader(dst []byte, _ bool) []byte {
	t.stacked = !t.fit()
	if t.stacked {
		return dst
	}
	for i, name := range t.names {
		dst = t.align(append(dst, name...), len(dst), i)
	}
	dst = endLine(dst)
	for i, width := range t.widths {
		dst = t.align(append(dst, strings.Repeat("-", width)...), len(dst), i)
	}
	return endLine(dst)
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
	return t.sampledRows > 1 && (kind == schema.String || kind == schema.Binary || kind.Nested()) &&
		t.widths[i] > max(leastCutWidth, runewidth.StringWidth(t.names[i]))
}

func (t *table) appendRow(dst []byte, v *batch.Vectors, row int, first, _ bool) ([]byte, error) {
	if t.stacked {
		return t.appendStacked(dst, v, row, first), nil
	}
	for i := range t.columns {
		dst = t.align(t.appendValue(dst, v, row, i), len(dst), i)
	}
	return endLine(dst), nil
}

// align cuts or pads the value that starts at some place and ends the line, and adds the gap after it.
func (t *table) align(line []byte, start, column int) []byte {
	if t.cut[column] {
		line = append(line[:start], runewidth.Truncate(string(line[start:]), t.widths[column], "…")...)
	}
	end := len(line)
	padding := max(t.widths[column]-widthOf(line[start:]), 0)
	line = appendSpaces(line, padding)
	if t.right[column] && padding > 0 {
		copy(line[start+padding:], line[start:end])
		appendSpaces(line[:start], padding)
	}
	return append(line, columnGap...)
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

func endLine(text []byte) []byte { return append(bytes.TrimRight(text, " "), '\n') }

func (t *table) appendStacked(dst []byte, v *batch.Vectors, row int, first bool) []byte {
	if !first {
		dst = append(dst, '\n')
	}
	for i, name := range t.names {
		dst = append(dst, runewidth.FillRight(name, t.widestName)...)
		dst = append(dst, columnGap...)
		dst = append(t.appendValue(dst, v, row, i), '\n')
	}
	return dst
}
