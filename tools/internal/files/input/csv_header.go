package input

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// checkHeader refuses a detected header that may well be a row, which would be lost without a trace.
func (f *csvFormat) checkHeader(layout csvLayout) error {
	if f.settings.HeaderLine > 0 || f.settings.Names != nil || len(layout.records) == 0 {
		return nil
	}
	header, rows := layout.records[layout.titles], layout.records[layout.titles+1:]
	at := text.Place{File: f.name, Line: header.line}
	labelled := header.labelsData(rows)
	datum := slices.IndexFunc(header.values, text.IsNumberOrTime)
	if (datum == 0 || datum > 0 && !labelled) && !countsYears(header.values[datum:]) {
		return errs.Invalid("%s has %s where a column's name should be: pass --names if the file has no header, "+
			"or --header-line with the header's line, even if it is this one", at, text.Quote(header.values[datum]))
	}
	if layout.titles == 0 || labelled || datum >= 0 {
		return nil
	}
	if above := layout.records[layout.titles-1]; above.mayBeHeaderOf(header) {
		return errs.Invalid("%s may be the header under a title, or a row with more fields than its header: "+
			"pass --header-line %d or --header-line %d", at, header.line, above.line)
	}
	return nil
}

// labelsData reports whether one of a record's words stands above a number or a time, as only a name would.
func (r outline) labelsData(rows []outline) bool {
	for i, name := range r.values {
		if len(name) > 0 && !text.IsNumberOrTime(name) && slices.ContainsFunc(rows, func(row outline) bool {
			return i < row.width && text.IsNumberOrTime(row.values[i])
		}) {
			return true
		}
	}
	return false
}

// countsYears reports whether names start like 2023,2024, as in a table with a column for each year.
func countsYears(names [][]byte) bool {
	year, _ := strconv.Atoi(string(names[0])) // anything else is 0
	return year >= 1800 && year <= 2100 && len(names) > 1 && string(names[1]) == strconv.Itoa(year+1)
}

// mayBeHeaderOf reports whether what was taken for a title could name the values of the next record,
// as "tags" does "a;b;c", and "full name" does "Doe, Jo".
func (r outline) mayBeHeaderOf(next outline) bool {
	if r.first == '#' || r.line+1 < next.line {
		return false
	}
	return r.filled > 1 || r.width == 1 && (next.width == 2 || !bytes.ContainsRune(r.values[0], ' '))
}

// spacesSeparators reports whether a header has a space beside every separator, as in "a, b, c".
// The spaces round the file's values are then layout too.
func spacesSeparators(header []csvField) bool {
	for i := 1; i < len(header); i++ {
		left, right := header[i-1], header[i]
		before := left.padded || !left.quoted && bytes.HasSuffix(left.text, []byte{' '})
		after := right.padded || !right.quoted && bytes.HasPrefix(right.text, []byte{' '})
		if !before && !after {
			return false
		}
	}
	return len(header) > 1
}

// repeatsHeader reports whether a row is the header again, as where files were joined end to end.
func (f *csvFormat) repeatsHeader(fields []csvField) bool {
	return len(f.names) > 1 && f.settings.HeaderLine == 0 &&
		slices.EqualFunc(f.names, fields[:len(f.names)], func(name string, field csvField) bool {
			return name == string(field.value())
		})
}
