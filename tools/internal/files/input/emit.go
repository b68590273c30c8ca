package input

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// emitter puts rows together and hands them on. A format sets the cells that its file has, then calls emit.
type emitter struct {
	row    cell.Row
	parser text.Parser // owns the bytes of the cells that it makes, until emit

	columns *columnSet
	add     func(rows ...cell.Row) error
	rows    []cell.Row // row, as add takes it
	part    *part
	count   int64
	trial   *trial // nil unless the rows are read only to try types
}

func newEmitter(columns *columnSet, add func(rows ...cell.Row) error) *emitter {
	row := make(cell.Row, len(columns.settled))
	parser := text.Parser{Nulls: columns.settings.Nulls}
	return &emitter{row: row, parser: parser, columns: columns, add: add, rows: []cell.Row{row}}
}

// startFile sets the cells that are the same for a whole file: its folders' values, and null for what it lacks.
func (e *emitter) startFile(p *part) error {
	e.part = p
	p.rows = 0
	for i := range e.row {
		e.row[i] = cell.Cell{Null: true}
	}
	for _, folder := range p.folders {
		c := folder.column
		if folder.null || e.skips(c) || folder.value == "" && !holdsEmpty(c.Type.Kind) {
			continue
		}
		parser := text.Parser{Spelling: c.spelling, Exact: c.exact} // a parser of its own, since the cell must outlive each row
		value, err := parser.Parse([]byte(folder.value), &c.Type)
		if err != nil {
			if err := e.reject("the folder of "+p.name, c, err); err != nil {
				return err
			}
		}
		e.row[c.at] = value
	}
	return nil
}

// holdsEmpty reports whether a type has a value that is written as no text at all.
func holdsEmpty(kind schema.Kind) bool { return kind == schema.String || kind == schema.Binary }

// skips reports whether a column's values need not be read.
func (e *emitter) skips(c *column) bool { return e.trial != nil && !c.onTrial }

// parserFor returns the parser, set to a column's spelling.
func (e *emitter) parserFor(c *column) *text.Parser {
	e.parser.Spelling = c.spelling
	e.parser.Exact = c.exact
	return &e.parser
}

func (e *emitter) emit() error {
	e.count++
	e.part.rows++
	if e.columns.numbered {
		e.row[0] = cell.Cell{Int: e.count}
	}
	err := e.add(e.rows...)
	e.parser.Reset()
	return err
}

// reject returns the error for text that is not a valid value of its column. In a trial it may return nil, to read on.
func (e *emitter) reject(where string, c *column, err error) error {
	if e.trial != nil {
		return e.trial.fail(c, where, err)
	}
	return e.badValue(where, c.Name, err)
}

// badValue explains why a value cannot be stored, and what to do.
func (e *emitter) badValue(where, column string, err error) error {
	fix := "correct it, or choose another type with " + text.TypeFlag(column, "TYPE")
	null, looksNull := errors.AsType[*text.LooksNullError](err)
	switch {
	case errors.Is(err, errs.ErrNanos):
		fix = "pass --drop-nanos to round it down"
	case errors.Is(err, text.ErrChanged):
		fix = fmt.Sprintf("correct it, or pass %s to accept that", text.TypeFlag(column, e.columns.byName[column].Type.String()))
	case looksNull && e.part.isText():
		fix = nullAdvice(null)
	case e.columns.settings.Append && e.columns.inTable(column) != nil:
		fix = "correct it, or rebuild the table with another type, which an append cannot change"
	case errors.Is(err, arrowconv.ErrNotUTF8):
		fix = fmt.Sprintf("pass %s to keep its bytes", text.TypeFlag(column, "binary"))
	}
	return errs.Invalid("%s, column %q: %w; %s", where, column, err, fix)
}

func nullAdvice(null *text.LooksNullError) string {
	return fmt.Sprintf("pass --null %s if it stands for a null", text.ShellWord(null.Text))
}

func notUTF8(at text.Place) error {
	return errs.Invalid("%s is not UTF-8: save the file as UTF-8, or name its encoding, "+
		"as in --encoding windows-1252", at)
}
