package input

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// checkHeader refuses a detected header that may really be a row of data, which would otherwise be silently lost.
func (f *csvFormat) checkHeader(layout csvLayout) error {
	if f.settings.HeaderLine > 0 || f.settings.Names != nil || len(layout.records) == 0 {
		return nil
	}
	header := layout.records[layout.titles]
	rows := layout.records[layout.titles+1:]
	if slices.ContainsFunc(header.values, f.namesKey) {
		return nil
	}
	at := text.Place{File: f.name, Line: header.line}
	labelled := f.hasNameAboveData(header, rows)
	datum := slices.IndexFunc(header.values, text.IsNumberOrTime)
	doubtful := datum
	switch {
	case datum >= 0 && countsYears(header.values[datum:]) && !holdsYears(rows, datum):
		doubtful = -1
	case datum > 0 && labelled && countsFromZero(header.values[datum:]):
		doubtful = -1
	case datum > 0 && labelled:
		doubtful = header.indexFunc(rows, isShapedLike)
	case datum < 0 && !labelled && strings.HasPrefix(filepath.Base(f.name), "part-"): // Spark writes no header by default
		doubtful = 0
	case datum < 0 && !labelled:
		doubtful = header.indexFunc(slices.DeleteFunc(slices.Clone(rows), header.isSame), f.isLikeAValue)
	}
	if doubtful >= 0 {
		return errs.Invalid("%s has %s where a column's name should be: pass --names if the file has no header, "+
			"or --header-line with the header's line, even if it is this one", at, text.Quote(header.values[doubtful]))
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

func (f *csvFormat) namesKey(value []byte) bool {
	return f.isWord(value) && slices.ContainsFunc(f.settings.Key, func(name string) bool { return strings.EqualFold(name, string(value)) })
}

// hasNameAboveData reports whether the record has a word above a column of only numbers or times, as a header would. A
// line of units may come between.
func (f *csvFormat) hasNameAboveData(r outline, rows []outline) bool {
	rows = rows[min(maxUnitLines, len(rows)/2):]
	for i, name := range r.values {
		if f.isWord(name) && f.holdsData(rows, i) {
			return true
		}
	}
	return false
}

// isWord reports whether a value is neither empty, nor a number or a time, nor something that may be a null.
func (f *csvFormat) isWord(value []byte) bool {
	return len(value) > 0 && !text.IsNumberOrTime(value) && !text.IsNonFinite(value) && !text.LooksNull(value) &&
		!text.Nulls(f.settings.Nulls).Has(value)
}

// holdsData reports whether a column of some rows has numbers or times, and no words.
func (f *csvFormat) holdsData(rows []outline, column int) bool {
	return !slices.ContainsFunc(rows, func(row outline) bool { return f.isWord(row.value(column)) }) &&
		slices.ContainsFunc(rows, func(row outline) bool { return text.IsNumberOrTime(row.value(column)) })
}

// indexFunc returns the first column in which the record's value is like one below it, or -1.
func (r outline) indexFunc(rows []outline, isLike func(value, below []byte) bool) int {
	for i, value := range r.values {
		if len(value) > 0 && slices.ContainsFunc(rows, func(row outline) bool { return isLike(value, row.value(i)) }) {
			return i
		}
	}
	return -1
}

func (r outline) isSame(other outline) bool {
	return slices.EqualFunc(r.values, other.values, bytes.Equal)
}

var digitRun = regexp.MustCompile(`[0-9]+`)

// isLikeAValue reports whether a supposed name could as well be a value of the column below it: a null, a bool among
// bools, or text that differs from another at most in its numbers, as 12:30 and $5 do.
func (f *csvFormat) isLikeAValue(name, below []byte) bool {
	switch {
	case string(name) == text.CopyNull, text.Nulls(f.settings.Nulls).Has(name):
		return true
	case text.LooksNull(name):
		return text.IsNumberOrTime(below)
	case text.IsBool(name):
		return text.IsBool(below)
	default:
		return bytes.Equal(digitRun.ReplaceAll(name, []byte{'0'}), digitRun.ReplaceAll(below, []byte{'0'}))
	}
}

func isShapedLike(value, below []byte) bool {
	shape := text.Shape(value)
	return shape != 0 && shape == text.Shape(below)
}

// countsYears reports whether names start like 2023,2024, as in a table with a column for each year.
func countsYears(names [][]byte) bool {
	year := yearOf(names[0])
	return year > 0 && len(names) > 1 && yearOf(names[1]) == year+1
}

// countsFromZero reports whether names are 0, 1 and so on, as a data frame numbers its columns.
func countsFromZero(names [][]byte) bool {
	for i, name := range names {
		if string(name) != strconv.Itoa(i) {
			return false
		}
	}
	return len(names) > 1
}

func holdsYears(rows []outline, column int) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(row outline) bool { return yearOf(row.value(column)) == 0 })
}

// yearOf returns a value as a year of recent times, or 0.
func yearOf(value []byte) int {
	if year, err := strconv.Atoi(string(value)); err == nil && year >= 1800 && year <= 2100 {
		return year
	}
	return 0
}

// mayBeHeaderOf reports whether a supposed title could be the header of the next record, as "tags" is of "a;b;c", and
// "full name" of "Doe, Jo".
func (r outline) mayBeHeaderOf(next outline) bool {
	if r.first == '#' || r.line+1 < next.line {
		return false
	}
	return r.filled > 1 || r.width == 1 && (next.width == 2 || !bytes.ContainsRune(r.values[0], ' '))
}
