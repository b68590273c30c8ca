package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// maxUnitLines is the most lines of units, types or descriptions that are looked for under a header.
const maxUnitLines = 3

// checkUnits refuses first rows that have words where the rest of a sample has numbers or dates.
func (f *csvFormat) checkUnits(rows []outline, columns *columnSet) error {
	for count := min(maxUnitLines, len(rows)/2); count > 0; count-- {
		isUntyped := func(i int) bool {
			c := f.columns[i]
			return c == nil || columns.isText(c) || !f.holdsData(rows[count:], i) || holdsCodes(rows[count:], i)
		}
		var typed, worded []int
		for i := range f.columns {
			typed = append(typed, i)
			if !text.IsNumberOrTime(rows[0].value(i)) && len(rows[0].value(i)) > 0 {
				worded = append(worded, i)
			}
		}
		if len(slices.DeleteFunc(worded, isUntyped)) == 0 { // as is usual, and quick to see
			continue
		}
		typed = slices.DeleteFunc(typed, isUntyped)
		if !slices.ContainsFunc(rows[:count], func(row outline) bool { return len(f.unitsIn(row, typed)) == 0 }) {
			return f.refuseUnits(rows[:count], f.unitsIn(rows[0], typed)[0])
		}
	}
	return nil
}

// holdsCodes reports whether a column would be text whatever its first row has.
func holdsCodes(rows []outline, column int) bool {
	return slices.ContainsFunc(rows, func(row outline) bool { return text.IsCode(row.value(column)) })
}

// unitsIn returns which of the columns hold a word in this row, or nil unless words outnumber numbers and dates.
func (f *csvFormat) unitsIn(row outline, columns []int) (worded []int) {
	// A dash is how a column with no unit is marked, but also a null in a row that has other values.
	onlyDashes := !slices.ContainsFunc(row.values, func(value []byte) bool { return len(value) > 0 && string(value) != "-" }) &&
		!slices.Contains(f.settings.Nulls, "-")
	data := 0
	for _, i := range columns {
		switch value := row.value(i); {
		case i > 0 && string(value) == "1": // the unit of a ratio
		case text.IsNumberOrTime(value):
			data++
		case f.isWord(value), onlyDashes && len(value) > 0:
			worded = append(worded, i)
		}
	}
	if len(worded) <= data {
		return nil
	}
	return worded
}

func (f *csvFormat) refuseUnits(lines []outline, column int) error {
	var flags []string
	for _, row := range lines {
		flags = append(flags, fmt.Sprint("--skip-line ", row.line))
	}
	c := f.columns[column]
	return errs.Invalid("%s may be a line of units, since column %q has %s there and numbers or dates below: pass %s if it is, "+
		"or %s if it is a row", text.Place{File: f.name, Line: lines[0].line},
		c.Name, text.Quote(lines[0].value(column)), strings.Join(flags, " "), c.keepAsText())
}
