package input

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// csvFormat reads delimited text.
type csvFormat struct {
	*file
	preferTabs bool
	columns    []*column // by field, as the latest survey has found them; nil for one with no name and no values
}

func (f *csvFormat) line(row int64) int64 { return findLine(f.file, f, row) }

// csvReader is one pass over a file of delimited text.
type csvReader struct {
	*csvFormat
	layout csvLayout
	header atomic.Pointer[csvHeader] // nil until it is found, which is usually in the sample

	// The rest is for the chunk whose turn it is.
	layoutSurveyed bool
	started        bool       // the header or, with --names, the first row has been passed
	total          text.Place // of the latest row, if it looks like a total
	label          []byte     // the first value of the latest row that does not
	escapes        backslashes
}

// csvChunk is the part of a chunk that is only for CSV.
type csvChunk struct {
	scanner csvScanner // it keeps the same number of fields for each row
	line    int64      // from which its places count
	header  *csvHeader
	started bool
	// steps are what the records ask of the survey, other than to observe their values.
	steps   []func(*survey) error
	escapes backslashes
}

func (f *csvFormat) newReader(sample []byte, failure error) (textReader, error) {
	if failure != nil {
		return nil, failure
	}
	layout, err := f.detectLayout(sample)
	if err != nil {
		return nil, err
	}
	r := &csvReader{csvFormat: f, layout: layout}
	if f.settings.Names != nil {
		r.header.Store(newCSVHeader(f.settings.Names))
		return r, nil
	}
	var s csvScanner
	s.reset(sample, false, text.Place{File: f.name, Line: 1}, layout.delimiter, f.settings.Quoting)
	for r.header.Load() == nil {
		if ok, _ := s.next(); !ok { // a chunk will find the header, or the fault
			break
		}
		if r.skipAt(s.at.Line) == nil && r.isRowOrHeader(&s, &csvHeader{}) {
			r.header.Store(readCSVHeader(&s))
		}
	}
	return r, nil
}

func (r *csvReader) split(c *textChunk) {
	rows := &c.csv
	s := &rows.scanner
	s.reset(c.text, c.atEOF, text.Place{File: r.name, Line: c.line}, r.layout.delimiter, r.settings.Quoting)
	rows.header = r.header.Load()
	rows.started = !c.inTurn || r.started
	rows.steps = rows.steps[:0]
	rows.escapes = backslashes{}
	rows.line = c.line
	if rows.started && rows.header == nil { // it must wait for its turn
		return
	}
	c.err = r.splitRows(c)
	c.used = s.end
	c.lines = s.at.Line - c.line
	if c.full {
		c.lines += s.breaks
	}
}

func (r *csvReader) splitRows(c *textChunk) error {
	rows := &c.csv
	s := &rows.scanner
	hasBackslash := bytes.IndexByte(c.text, '\\') >= 0
	mostCells := c.file.mostCells()
	header := &csvHeader{}
	if rows.started || r.settings.Names != nil {
		header = rows.header
	}
	var unnamed []*textColumn // that have no value so far
	if rows.started {
		unnamed = includeFields(c)
	}
	for !c.full {
		unescaped := len(s.unescaped)
		if ok, err := s.next(); !ok {
			return err
		}
		if skip := r.skipAt(s.at.Line); skip != nil {
			rows.steps = append(rows.steps, skip.recorder(s))
			continue
		}
		if !r.isRowOrHeader(s, header) {
			continue
		}
		if !rows.started {
			header = r.start(c)
			unnamed = includeFields(c)
		}
		if s.at.Line == header.line {
			continue
		}
		if err := r.checkRow(s, header); err != nil {
			return err
		}
		if r.settings.Quoting == "" && (hasBackslash || len(s.unescaped) > unescaped && !rows.escapes.notSpark) {
			rows.escapes.observe(s)
		}
		if len(unnamed) > 0 {
			unnamed = slices.DeleteFunc(unnamed, func(col *textColumn) bool { return r.nameIfFilled(c, col) })
		}
		c.rowLines = append(c.rowLines, int32(s.at.Line-c.line))
		s.keep(header.stride())
		c.full = c.rows()*c.width() >= mostCells && s.end < len(c.text)
	}
	return nil
}

// start is for a file's first record: its header or, with --names, its first row.
func (r *csvReader) start(c *textChunk) *csvHeader {
	rows := &c.csv
	if r.settings.Names == nil {
		rows.header = readCSVHeader(&rows.scanner)
		r.header.Store(rows.header)
	}
	header := rows.header
	rows.started = true
	rows.steps = append(rows.steps, func(s *survey) error { return r.surveyHeader(header, s.columns) })
	return header
}

// includeFields gives a chunk a column for each field, and returns those that have no name.
func includeFields(c *textChunk) (unnamed []*textColumn) {
	header := c.csv.header
	for i, name := range header.names {
		col := c.column(header.columnName(i))
		if col.inChunk { // the survey refuses two of one name, but not for a field that has none
			col = &textColumn{name: col.name, unknown: col.unknown, unchosen: col.unchosen}
		}
		c.include(col)
		col.csv = csvColumn{field: i}
		if name == "" {
			unnamed = append(unnamed, col)
		}
	}
	return unnamed
}

func (r *csvReader) isRowOrHeader(s *csvScanner, header *csvHeader) bool {
	if s.at.Line < r.layout.start {
		return false
	}
	fields := s.record()
	if r.settings.Quoting == quotingCopy { // a line of separators is a row of empty strings
		only := s.text(fields[0])
		return len(fields) > 1 || (len(only) > 0 || len(header.names) == 1) && (fields[0].quoted || string(only) != copyEnd)
	}
	for _, field := range fields {
		if len(s.value(field)) > 0 || field.quoted && !header.quotesAll {
			return true
		}
	}
	return false
}

// checkRow also clears the row's nulls.
func (r *csvReader) checkRow(s *csvScanner, header *csvHeader) error {
	if len(s.record()) != len(header.names) {
		if err := r.checkWidth(s, header); err != nil {
			return err
		}
	}
	if len(r.settings.Nulls) > 0 || r.settings.Quoting == quotingCopy {
		r.clearNulls(s)
	}
	if header.line > 0 && r.settings.HeaderLine == 0 && header.isRepeatedBy(s) {
		return errs.Invalid("%s repeats the header: delete it, or pass --header-line %d to read it as a row", s.at, header.line)
	}
	return nil
}

// clearNulls makes each field that stands for a null an empty one with no quotes.
func (r *csvReader) clearNulls(s *csvScanner) {
	nulls := text.Nulls(r.settings.Nulls)
	isCopy := r.settings.Quoting == quotingCopy
	fields := s.record()
	for i, field := range fields {
		isBare := !field.quoted || isCopy && !field.rewritten
		if isBare && (nulls.Has(s.value(field)) || isCopy && string(s.text(field)) == text.CopyNull) {
			fields[i] = csvField{}
		}
	}
}

// checkWidth lets a row differ from the header only by separators at its end.
func (r *csvReader) checkWidth(s *csvScanner, header *csvHeader) error {
	fields := s.record()
	have, want := len(fields), len(header.names)
	var fix string
	switch {
	case r.settings.Quoting == "" && bytes.Contains(s.raw, []byte(`\"`)):
		fix = `pass --quoting backslash if quotes within a value are written \"`
	case have < want && s.end == len(s.src) && s.atEOF:
		fix = "the file is cut off, or ends with a line that is not a row"
	case have < want:
		fix = "add the missing separators, or quote a value that has a line break"
	case slices.ContainsFunc(fields[want:], func(field csvField) bool { return len(s.value(field)) > 0 }):
		fix = fmt.Sprintf("quote a value that has a %q in it, or name every column", string(s.delimiter))
	default:
		return nil
	}
	named := "--names"
	if header.line > 0 {
		named = fmt.Sprintf("the header on line %d", header.line)
		if s.at.Line <= header.line+2 {
			fix += "; if that is not the header, pass --header-line or --delimiter"
		}
	}
	return errs.Invalid("%s: the row that starts with %s has %d fields, but %s has %d: %s; --skip-line %d leaves it out",
		s.at, text.Quote(s.text(fields[0])), have, named, want, fix, s.at.Line)
}

func (r *csvReader) accepts(c *textChunk, line int64) bool {
	isWithin := func(s *skip) bool { return s.line >= line && s.line <= line+c.lines }
	return r.started && c.csv.header != nil && !slices.ContainsFunc(r.settings.skips, isWithin)
}
