package input

import (
	"bytes"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

const (
	sampleBytes   = 256 << 10
	sampleRecords = 100
)

// csvLayout is how a file is separated and where its table starts.
type csvLayout struct {
	delimiter byte
	start     int64     // the line of the header or, without one, of the first row
	titles    int       // how many lines with text are passed over above it
	records   []outline // the sample, from the first title
	support   int       // how many sampled records agree with it
}

// outline is the shape of a record that is not blank.
type outline struct {
	line          int64
	width, filled int
	first         byte // of the first field; 0 if that is empty
	values        [][]byte
}

// value returns a field, or nothing if the record is too short.
func (r outline) value(i int) []byte {
	if i >= r.width {
		return nil
	}
	return r.values[i]
}

// detectLayout chooses the delimiter under which the start of a file looks most like a table.
func (f *csvFormat) detectLayout(sample []byte) (csvLayout, error) {
	if err := f.checkNoNULs(firstLine(sample)); err != nil {
		return csvLayout{}, err
	}
	candidates := []byte(",\t;|")
	from := int64(1)
	if f.preferTabs {
		candidates = []byte("\t,;|")
	}
	if declared, ok := declaredDelimiter(sample); ok {
		candidates = []byte{declared}
		from = 2
	}
	if f.settings.delimiter != 0 {
		candidates = []byte{f.settings.delimiter}
	}
	from = max(from, int64(f.settings.HeaderLine))
	var best csvLayout
	for i, delimiter := range candidates {
		if layout := f.layoutWith(delimiter, sample, from); i == 0 || layout.support > best.support {
			best = layout
		}
	}
	return best, f.checkHeader(best)
}

func (f *csvFormat) checkNoNULs(line []byte) error {
	switch {
	case bytes.IndexByte(line, 0) < 0:
		return nil
	case bytes.Contains(line, []byte{0, 0}): // no character of UTF-16 has two
		return errs.Invalid("%s is not text, Parquet or Arrow: it has NUL bytes in its first line", f.name)
	default:
		return errs.Invalid("%s has NUL bytes in its first line, so it is not UTF-8 text: "+
			"if it is UTF-16, pass --encoding utf-16le or utf-16be", f.name)
	}
}

// declaredDelimiter reads a first line such as sep=; which Excel understands.
func declaredDelimiter(sample []byte) (byte, bool) {
	line := bytes.Trim(firstLine(sample), `"`)
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || !isDelimiter(line[4]) {
		return 0, false
	}
	return line[4], len(bytes.Trim(line[4:], string(line[4]))) == 0
}

func (f *csvFormat) layoutWith(delimiter byte, sample []byte, from int64) csvLayout {
	records := f.outlines(delimiter, sample, from)
	layout := csvLayout{delimiter: delimiter, start: from, records: records}
	if len(records) == 0 {
		return layout
	}
	width, filled := usualShape(records)
	titles := 0
	if f.settings.HeaderLine == 0 && f.settings.Names == nil {
		titles = max(0, slices.IndexFunc(records, func(r outline) bool { return !r.isTitle(width, filled) }))
	}
	table := records[titles:]
	support := 0
	for _, r := range table {
		if r.width > 1 && (r.width == width || r.width == table[0].width) {
			support++
		}
	}
	// A list of names in which a few have a comma is one column, and has no title.
	if table[0].width > 1 && (titles == 0 || support > 1 && 2*support > len(table)) {
		layout.start = table[0].line
		layout.titles = titles
		layout.support = support
	}
	return layout
}

// outlines scans as much of the sample as it can. It ignores errors, which the full scan will report.
func (f *csvFormat) outlines(delimiter byte, sample []byte, from int64) (records []outline) {
	var scanner csvScanner
	var kept []byte // the values, end to end
	scanner.reset(sample, true, text.Place{File: f.name, Line: 1}, delimiter, f.settings.Quoting)
	for len(records) < sampleRecords {
		if ok, _ := scanner.next(); !ok {
			break
		}
		r := outline{line: scanner.at.Line, width: len(scanner.record())}
		r.values = make([][]byte, 0, r.width)
		for i, field := range scanner.record() {
			value := bytes.TrimSpace(scanner.text(field))
			kept = append(kept, value...)
			r.values = append(r.values, slices.Clip(kept[len(kept)-len(value):]))
			if len(value) > 0 {
				r.filled++
				if i == 0 {
					r.first = value[0]
				}
			}
		}
		if r.filled > 0 && r.line >= from && f.skipAt(r.line) == nil {
			records = append(records, r)
		}
	}
	return records
}

// usualShape returns the commonest width above one, and the most fields that a record of that width fills.
func usualShape(records []outline) (width, filled int) {
	counts := map[int]int{}
	for _, r := range records {
		counts[r.width]++
		if r.width > 1 && (width == 0 || counts[r.width] >= counts[width]) {
			width = r.width
		}
	}
	for _, r := range records {
		if r.width == width {
			filled = max(filled, r.filled)
		}
	}
	return width, filled
}

// isTitle reports whether a record above the table is a title or comment. A header may start with an
// empty name, as a data frame's index does.
func (r outline) isTitle(width, filled int) bool {
	if r.first == '#' && r.width != width || r.width == 1 {
		return true
	}
	return 2*r.filled <= filled && (r.first != 0 || r.filled == 1 && filled > 2)
}
