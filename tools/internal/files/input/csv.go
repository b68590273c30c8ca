package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// csvFormat reads delimited text.
type csvFormat struct {
	*file
	preferTabs bool

	layout     csvLayout
	headerLine int64     // 0 if Options.Names stands in for it
	names      []string  // up to the last that is not empty
	columns    []*column // by field; nil for one with no name and no values
	// quotesAll is set if the header is all in quotes. Such a file may have no other way to write a null than "".
	quotesAll bool
	spaced    bool // spaces around values are only layout, and are dropped
}

func (f *csvFormat) survey(pass *pass, columns *columnSet, notes *notes) error {
	err := f.withText(quietPass(pass.ctx), func(r io.Reader) error {
		sample, err := head(r, sampleBytes)
		if err == nil {
			f.layout, err = f.detectLayout(sample)
		}
		return err
	})
	if err != nil {
		return err
	}
	if f.layout.titles > 0 {
		notes.addForFile("%s: the header is taken to be line %d, and the lines above it are skipped; "+
			"--header-line chooses another", f.name, f.layout.start)
	}
	columns.habits.CommaSeparated = columns.habits.CommaSeparated || f.layout.delimiter == ','
	columns.habits.SemicolonSeparated = columns.habits.SemicolonSeparated || f.layout.delimiter == ';'
	sample := f.layout.records[f.layout.titles:]
	f.layout.records = nil // the layout is kept for every file
	var total text.Place   // of the latest row, if it looks like a total
	var label []byte       // the first value of the latest row that does not
	var escapes backslashes
	err = f.scan(pass, csvVisitor{
		header: func(s *csvScanner) error {
			if err := f.surveyHeader(s, columns); err != nil {
				return err
			}
			return f.checkUnits(slices.DeleteFunc(sample, func(r outline) bool { return r.line <= f.headerLine }), columns)
		},
		skipped: func(s *csvScanner) error { return f.skipAt(s.at.Line).record(s, notes) },
		row: func(s *csvScanner) error {
			total = text.Place{}
			if isTotal(s.fields[0].value()) {
				total = s.at
			} else {
				label = append(label[:0], s.fields[0].value()...)
			}
			if f.settings.Quoting == "" {
				escapes.observe(s)
			}
			return f.surveyRow(s, columns, notes)
		},
	})
	if err == nil {
		err = escapes.check(f.layout.delimiter)
	}
	if err != nil || total.Line == 0 {
		return err
	}
	if c := f.columns[0]; c != nil && text.IsNumberOrTime(label) {
		c.problem = errs.Invalid("%s looks like a total, which would turn column %q into text: pass --skip-line %d to leave it out, "+
			"or %s to read it as a row", total, c.Name, total.Line, text.TypeFlag(c.Name, "string"))
	}
	notes.addForFile("%s looks like a total, but is read as a row; --skip-line %d leaves it out", total, total.Line)
	return nil
}

func isTotal(label []byte) bool {
	label = bytes.TrimRight(label, "sS:")
	return len(label) == 5 && bytes.EqualFold(label, []byte("total")) ||
		len(label) == 11 && bytes.EqualFold(label, []byte("grand total"))
}

// csvVisitor is told of a file's records. Only row is required.
type csvVisitor struct {
	header  func(*csvScanner) error // at the first record, which with --names is a row too
	row     func(*csvScanner) error
	skipped func(*csvScanner) error // at each line that --skip-line names
}

func (f *csvFormat) scan(pass *pass, visit csvVisitor) error {
	return f.withText(pass, func(r io.Reader) error {
		s := newCSVScanner(r, f.name, f.layout.delimiter, f.settings.Quoting)
		for started := false; ; {
			if ok, err := s.next(); !ok {
				return err
			}
			skipped := f.skipAt(s.at.Line) != nil
			if skipped && visit.skipped != nil {
				if err := visit.skipped(s); err != nil {
					return err
				}
			}
			if skipped || s.at.Line < f.layout.start || f.isBlank(s.fields) {
				continue
			}
			if !started && visit.header != nil {
				if err := visit.header(s); err != nil {
					return err
				}
			}
			started = true
			if s.at.Line == f.headerLine {
				continue
			}
			if err := f.checkWidth(s); err != nil {
				return err
			}
			f.clearNulls(s.fields)
			if err := visit.row(s); err != nil {
				return err
			}
		}
	})
}

func (f *csvFormat) isBlank(fields []csvField) bool {
	only := fields[0]
	if f.settings.Quoting == quotingCopy { // a line of separators is a row of empty strings
		return len(fields) == 1 && (len(only.text) == 0 && len(f.names) != 1 || !only.quoted && string(only.text) == copyEnd)
	}
	return !slices.ContainsFunc(fields, func(field csvField) bool {
		return len(field.value()) > 0 || field.quoted && !f.quotesAll
	})
}

// clearNulls makes each field that stands for a null an empty one with no quotes.
func (f *csvFormat) clearNulls(fields []csvField) {
	nulls := text.Nulls(f.settings.Nulls)
	isCopy := f.settings.Quoting == quotingCopy
	if len(nulls) == 0 && !isCopy {
		return
	}
	for i, field := range fields {
		isBare := !field.quoted || isCopy && !field.escaped
		if isBare && (nulls.Has(field.value()) || isCopy && string(field.text) == text.CopyNull) {
			fields[i] = csvField{}
		}
	}
}

// value returns a field's text without the spaces round it, unless quotes protect them.
func (f csvField) value() []byte {
	if last := len(f.text) - 1; f.quoted || last < 0 || f.text[0] > ' ' && f.text[last] > ' ' {
		return f.text
	}
	return bytes.Trim(f.text, " \t")
}

func (f *csvFormat) surveyHeader(s *csvScanner, columns *columnSet) error {
	where := "--names"
	f.names = f.settings.Names
	if f.names == nil {
		where = s.at.String()
		f.headerLine = s.at.Line
		f.quotesAll = true
		for _, field := range s.fields {
			f.names = append(f.names, string(field.value()))
			f.quotesAll = f.quotesAll && (field.quoted || len(field.text) == 0)
		}
		f.spaced = hasSpacedSeparators(s.fields)
	}
	if !f.quotesAll || len(f.settings.Nulls) > 0 || f.settings.Quoting == quotingCopy {
		columns.bareNulls = true
	}
	f.columns = make([]*column, len(f.names))
	named, err := columns.addDistinct(slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return name == "" }), where)
	if err != nil {
		return err
	}
	for i, name := range f.names {
		if name != "" {
			f.columns[i], named = named[0], named[1:]
			f.columns[i].Nullable = true
		}
	}
	for len(f.names) > 0 && f.names[len(f.names)-1] == "" {
		f.names = f.names[:len(f.names)-1]
	}
	return nil
}

// checkWidth lets a row differ from the header only by separators at its end.
func (f *csvFormat) checkWidth(s *csvScanner) error {
	have, want := len(s.fields), len(f.names)
	var fix string
	switch {
	case have != want && f.settings.Quoting == "" && bytes.Contains(s.raw, []byte(`\"`)):
		fix = `pass --quoting backslash if quotes within a value are written \"`
	case have < want && len(s.pending) == 0 && s.atEOF:
		fix = "the file is cut off, or ends with a line that is not a row"
	case have < want:
		fix = "add the missing separators, or quote a value that has a line break"
	case have > want && slices.ContainsFunc(s.fields[want:], func(field csvField) bool { return len(field.value()) > 0 }):
		fix = fmt.Sprintf("quote a value that has a %q in it, or name every column", string(s.delimiter))
	default:
		return nil
	}
	header := "--names"
	if f.headerLine > 0 {
		header = fmt.Sprintf("the header on line %d", f.headerLine)
		if s.at.Line <= f.headerLine+2 {
			fix += "; if that is not the header, pass --header-line or --delimiter"
		}
	}
	return errs.Invalid("%s: the row that starts with %s has %d fields, but %s has %d: %s; --skip-line %d leaves it out",
		s.at, text.Quote(s.fields[0].text), have, header, want, fix, s.at.Line)
}

func (f *csvFormat) surveyRow(s *csvScanner, columns *columnSet, notes *notes) (err error) {
	if f.headerLine > 0 && f.repeatsHeader(s.fields) {
		return errs.Invalid("%s repeats the header: delete it, or pass --header-line %d to read it as a row", s.at, f.headerLine)
	}
	for i, field := range s.fields[:len(f.names)] {
		value := field.value()
		if len(value) == 0 {
			if !field.quoted {
				columns.bareNulls = true
			} else if c := f.columns[i]; c != nil {
				f.surveyEmpty(c, s.at)
			}
			continue
		}
		if f.columns[i] == nil {
			if f.columns[i], err = f.nameColumn(i, columns, notes); err != nil {
				return err
			}
		}
		c := f.columns[i]
		if !field.quoted && string(value) == text.CopyNull && c.problem == nil {
			c.problem = errs.Invalid(`%s has \N in column %q, which may stand for a null: pass --quoting copy if PostgreSQL's COPY or `+
				`MySQL wrote the file, --null '\N' if another program did, or %s to keep it`, s.at, c.Name, text.TypeFlag(c.Name, "string"))
		}
		c.survey.Observe(value, s.at)
		if len(value) == len(field.text) {
			continue
		}
		if f.spaced {
			c.trimmed = cmp.Or(c.trimmed, s.at)
		} else {
			c.padded = cmp.Or(c.padded, s.at)
		}
	}
	return nil
}

// surveyEmpty records an empty string. COPY has its own null, so in that format it shows that the column is text.
func (f *csvFormat) surveyEmpty(c *column, at text.Place) {
	c.quotedEmpty = cmp.Or(c.quotedEmpty, at)
	if f.settings.Quoting == quotingCopy {
		c.survey.Observe(nil, at)
	}
}

// nameColumn adds a column that has values but no name.
func (f *csvFormat) nameColumn(i int, columns *columnSet, notes *notes) (*column, error) {
	name := fmt.Sprintf("column_%d", i+1)
	for slices.Contains(f.names, name) {
		name += "_"
	}
	notes.addForFile("%s: column %d has no name, so it is called %s", f.name, i+1, name)
	c, err := columns.addColumn(name)
	if err == nil {
		c.inFiles = true
		c.Nullable = true
	}
	return c, err
}

func (f *csvFormat) read(pass *pass, chunks *pipeline) error {
	named := slices.DeleteFunc(slices.Clone(f.columns), func(c *column) bool { return c == nil })
	return chunks.byRow(named, func(out *rowBuffer) error { return f.readRows(pass, out) })
}

func (f *csvFormat) readRows(pass *pass, out *rowBuffer) error {
	return f.scan(pass, csvVisitor{row: func(s *csvScanner) error {
		for i, field := range s.fields[:len(f.names)] {
			c := f.columns[i]
			if c == nil || out.skips(c) {
				continue
			}
			if err := f.setCell(out, c, field); err != nil {
				if err := out.reject(s.at.String(), c, err); err != nil {
					return err
				}
			}
		}
		return out.endRow()
	}})
}

func (f *csvFormat) setCell(out *rowBuffer, c *column, field csvField) (err error) {
	kind := c.Type.Kind
	value := field.value()
	if kind == schema.String && (c.given || !f.spaced) {
		value = field.text
	}
	switch {
	case len(value) == 0:
		out.row[c.at] = cell.Cell{Null: !field.quoted || !out.columns.bareNulls || !holdsEmpty(kind)}
	case kind == schema.String: // the scanner has checked its encoding
		out.row[c.at] = cell.Cell{Bytes: value}
	case field.quoted && out.parser.Nulls.Has(value): // quotes cannot make it text in such a column
		out.row[c.at] = cell.Cell{Null: true}
	default:
		out.row[c.at], err = out.parserFor(c).Parse(value, &c.Type)
	}
	return err
}

// errFound ends a scan that has reached the row that it was looking for.
var errFound = errors.New("found")

func (f *csvFormat) line(row int64) (line int64) {
	_ = f.scan(quietPass(context.Background()), csvVisitor{row: func(s *csvScanner) error { // a failure leaves line 0
		row--
		if row > 0 {
			return nil
		}
		line = s.at.Line
		return errFound
	}})
	return line
}
