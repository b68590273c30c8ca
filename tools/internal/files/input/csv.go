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
	// quotesAll is set if the header is all in quotes, and bareEmpty if some cell is empty without them. Only
	// in a file that quotes everything, and so has no other way to write a null, is "" not the empty string.
	quotesAll, bareEmpty bool
	spaced               bool // spaces round values are layout, and no part of them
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
	var total text.Place // of the latest row, if it looks like a total
	var label []byte     // the first value of the latest row that does not
	err = f.scan(pass,
		func(s *csvScanner) error { return f.surveyHeader(s, columns) },
		func(s *csvScanner) error {
			if total = (text.Place{}); isTotal(s.fields[0].value()) {
				total = s.at
			} else {
				label = append(label[:0], s.fields[0].value()...)
			}
			return f.surveyRow(s, columns, notes)
		})
	if err != nil || total.Line == 0 {
		return err
	}
	if c := f.columns[0]; c != nil && text.IsNumberOrTime(label) {
		c.problem = errs.Invalid("%s looks like a total, which would turn column %q into text: delete the line, "+
			"or pass --type %[2]s=string to read it as a row", total, c.Name)
	}
	notes.addForFile("%s looks like a total, but is read as a row: delete it if it is not one", total)
	return nil
}

func isTotal(label []byte) bool {
	label = bytes.TrimRight(label, "sS:")
	return len(label) == 5 && bytes.EqualFold(label, []byte("total")) ||
		len(label) == 11 && bytes.EqualFold(label, []byte("grand total"))
}

// scan calls header, if it is not nil, at the file's first record, and then row at each row of data.
func (f *csvFormat) scan(pass *pass, header, row func(*csvScanner) error) error {
	return f.withText(pass, func(r io.Reader) error {
		s := newCSVScanner(r, f.name, f.layout.delimiter, f.settings.Quoting)
		for started := false; ; {
			if ok, err := s.next(); !ok {
				return err
			}
			if s.at.Line < f.layout.start || f.isBlank(s.fields) {
				continue
			}
			if !started && header != nil {
				if err := header(s); err != nil {
					return err
				}
			}
			if started = true; s.at.Line == f.headerLine {
				continue
			}
			if err := f.checkWidth(s); err != nil {
				return err
			}
			if err := row(s); err != nil {
				return err
			}
		}
	})
}

func (f *csvFormat) isBlank(fields []csvField) bool {
	return !slices.ContainsFunc(fields, func(field csvField) bool {
		return len(field.value()) > 0 || field.quoted && !f.quotesAll
	})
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
	if f.names = f.settings.Names; f.names == nil {
		where, f.headerLine, f.quotesAll = s.at.String(), s.at.Line, true
		for _, field := range s.fields {
			f.names = append(f.names, string(field.value()))
			f.quotesAll = f.quotesAll && (field.quoted || len(field.text) == 0)
		}
		f.spaced = spacesSeparators(s.fields)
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
	return errs.Invalid("%s: the row that starts with %s has %d fields, but %s has %d: %s",
		s.at, text.Quote(s.fields[0].text), have, header, want, fix)
}

func (f *csvFormat) surveyRow(s *csvScanner, columns *columnSet, notes *notes) (err error) {
	if f.headerLine > 0 && f.repeatsHeader(s.fields) {
		return errs.Invalid("%s repeats the header: delete it, or pass --header-line %d to read it as a row", s.at, f.headerLine)
	}
	for i, field := range s.fields[:len(f.names)] {
		value := field.value()
		if len(value) == 0 {
			f.bareEmpty = f.bareEmpty || !field.quoted
			continue
		}
		if f.columns[i] == nil {
			if f.columns[i], err = f.nameColumn(i, columns, notes); err != nil {
				return err
			}
		}
		c := f.columns[i]
		if c.survey.Observe(value, s.at); len(value) == len(field.text) {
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

// nameColumn adds a column that has values but no name.
func (f *csvFormat) nameColumn(i int, columns *columnSet, notes *notes) (*column, error) {
	name := fmt.Sprintf("column_%d", i+1)
	for slices.Contains(f.names, name) {
		name += "_"
	}
	notes.addForFile("%s: column %d has no name, so it is called %s", f.name, i+1, name)
	c, err := columns.meet(name)
	if err == nil {
		c.inFiles, c.Nullable = true, true
	}
	return c, err
}

func (f *csvFormat) read(pass *pass, out *emitter) error {
	keepEmpty := !f.quotesAll || f.bareEmpty
	return f.scan(pass, nil, func(s *csvScanner) (err error) {
		for i, field := range s.fields[:len(f.names)] {
			c, value := f.columns[i], field.value()
			if c == nil {
				continue
			}
			kind := c.Type.Kind
			if kind == schema.String && (c.given || !f.spaced) {
				value = field.text
			}
			switch {
			case len(value) == 0:
				out.row[c.at] = cell.Cell{Null: !field.quoted || !keepEmpty || kind != schema.String && kind != schema.Binary}
			case kind == schema.String: // the scanner has checked its encoding
				out.row[c.at] = cell.Cell{Bytes: value}
			default:
				if out.row[c.at], err = out.parserFor(c).Parse(value, &c.Type); err != nil {
					return out.badValue(s.at.String(), c.Name, err)
				}
			}
		}
		return out.emit()
	})
}

// errFound ends a scan that has reached the row that it was looking for.
var errFound = errors.New("found")

func (f *csvFormat) line(row int64) (line int64) {
	_ = f.scan(quietPass(context.Background()), nil, func(s *csvScanner) error { // a failure leaves line 0
		if row--; row > 0 {
			return nil
		}
		line = s.at.Line
		return errFound
	})
	return line
}
