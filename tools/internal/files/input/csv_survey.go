package input

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

func (r *csvReader) admit(c *textChunk, s *survey) error {
	if s != nil {
		r.surveyLayout(s)
		for _, step := range c.csv.steps {
			if err := step(s); err != nil {
				return err
			}
		}
	}
	for _, col := range c.columns {
		if col.csv.field < len(r.columns) {
			col.surveyed = r.columns[col.csv.field]
		}
		col.absent = col.surveyed == nil
	}
	return nil
}

// surveyLayout does its work only the first time.
func (r *csvReader) surveyLayout(s *survey) {
	if r.layoutSurveyed {
		return
	}
	r.layoutSurveyed = true
	r.columns = nil
	if r.layout.titles > 0 {
		s.notes.addForFile("%s: the header is taken to be line %d, and the lines above it are skipped; "+
			"--header-line chooses another", r.name, r.layout.start)
	}
	habits := &s.columns.habits
	habits.CommaSeparated = habits.CommaSeparated || r.layout.delimiter == ','
	habits.SemicolonSeparated = habits.SemicolonSeparated || r.layout.delimiter == ';'
}

func (r *csvReader) surveyHeader(header *csvHeader, columns *columnSet) error {
	where := "--names"
	if header.line > 0 {
		where = text.Place{File: r.name, Line: header.line}.String()
	}
	if !header.quotesAll || len(r.settings.Nulls) > 0 || r.settings.Quoting == quotingCopy {
		columns.bareNulls = true
	}
	r.columns = make([]*column, len(header.names))
	named, err := columns.addDistinct(slices.DeleteFunc(slices.Clone(header.names), func(name string) bool { return name == "" }), where)
	if err != nil {
		return err
	}
	for i, name := range header.names {
		if name != "" {
			r.columns[i], named = named[0], named[1:]
			r.columns[i].Nullable = true
		}
	}
	return r.checkUnits(slices.DeleteFunc(r.layout.records[r.layout.titles:], func(row outline) bool { return row.line <= header.line }), columns)
}

// nameIfFilled reports whether the current record has a value in a field with no name, which makes it a column.
func (r *csvReader) nameIfFilled(c *textChunk, col *textColumn) bool {
	scanner := &c.csv.scanner
	field := col.csv.field
	if len(scanner.value(scanner.record()[field])) == 0 {
		return false
	}
	row := c.rows()
	name := c.csv.header.columnName(field)
	c.csv.steps = append(c.csv.steps, func(s *survey) error {
		if r.columns[field] != nil {
			return nil
		}
		if !col.unchosen {
			s.notes.addForFile("%s: column %d has no name, so it is called %s", r.name, field+1, name)
		}
		named, err := s.columns.addColumn(name)
		if err != nil {
			return err
		}
		named.inFiles = true
		named.Nullable = true
		r.columns[field] = named
		col.csv.namedAt = row
		col.fork = nil // it has observed the rows before
		return nil
	})
	return true
}

func (r *csvReader) advance(c *textChunk, s *survey) error {
	r.started = c.csv.started
	if s == nil || c.err != nil {
		return c.err
	}
	for _, col := range c.columns {
		s.columns.bareNulls = s.columns.bareNulls || col.csv.hasBareNull
		if col.surveyed != nil {
			r.surveyMarks(c, &col.csv, col.surveyed)
		}
	}
	r.escapes.add(c.csv.escapes, c.line-c.csv.line)
	r.findTotal(c)
	return nil
}

func (r *csvReader) surveyMarks(c *textChunk, marks *csvColumn, surveyed *column) {
	place := func(mark rowMark) text.Place {
		if mark == 0 {
			return text.Place{}
		}
		return c.place(mark.row())
	}
	surveyed.quotedEmpty = cmp.Or(surveyed.quotedEmpty, place(marks.quotedEmpty))
	if c.csv.header.spaced {
		surveyed.trimmed = cmp.Or(surveyed.trimmed, place(marks.spaces))
	} else {
		surveyed.padded = cmp.Or(surveyed.padded, place(marks.spaces))
	}
	if marks.copyNull > 0 && surveyed.problem == nil {
		surveyed.problem = errs.Invalid(`%s has \N in column %q, which may stand for a null: pass --quoting copy if PostgreSQL's COPY or `+
			`MySQL wrote the file, --null '\N' if another program did, or %s to keep it`,
			place(marks.copyNull), surveyed.Name, text.TypeFlag(surveyed.Name, "string"))
	}
}

// findTotal looks at the last of a chunk's rows.
func (r *csvReader) findTotal(c *textChunk) {
	scanner := &c.csv.scanner
	for row := c.rows() - 1; row >= 0; row-- {
		label := scanner.value(scanner.fields[row*c.csv.header.stride()])
		isLast := row == c.rows()-1
		if isLast {
			r.total = text.Place{}
		}
		if !isTotal(label) {
			r.label = append(r.label[:0], label...)
			return
		}
		if isLast {
			r.total = c.place(row)
		}
	}
}

func isTotal(label []byte) bool {
	label = bytes.TrimRight(label, "sS:")
	return len(label) == 5 && bytes.EqualFold(label, []byte("total")) ||
		len(label) == 11 && bytes.EqualFold(label, []byte("grand total"))
}

func (r *csvReader) end(s *survey) error {
	total := r.total
	if err := r.escapes.check(r.layout.delimiter); err != nil || total.Line == 0 {
		return err
	}
	if c := r.columns[0]; c != nil && text.IsNumberOrTime(r.label) {
		c.problem = errs.Invalid("%s looks like a total, which would turn column %q into text: pass --skip-line %d to leave it out, "+
			"or %s to read it as a row", total, c.Name, total.Line, c.keepAsText())
		if c.unchosen { // the row is no less a total
			return c.problem
		}
	}
	s.notes.addForFile("%s looks like a total, but is read as a row; --skip-line %d leaves it out", total, total.Line)
	return nil
}
