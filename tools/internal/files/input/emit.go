package input

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// emitBytes is about the most that the emitter adds to the rows that it hands on at once.
const emitBytes = 1 << 20

// emitter completes the rows of one file after another, and hands them on. Only a chunk's finish may use it.
type emitter struct {
	columns *columnSet
	add     func(rows *batch.Vectors) error
	trial   *trial // nil unless the rows are read only to try types

	part    *part          // whose rows come next
	count   int64          // of the rows of all the files so far
	whole   *batch.Vectors // what add is lent; it has no memory of its own
	folders []constant     // the file's, but for nulls
	nulls   [2]constant    // for the columns that the file lacks: one of integers, and one of bytes
	numbers []int64
}

// constant is a column with one value for a whole file.
type constant struct {
	at     int
	value  cell.Cell
	vector cell.Vector // the value, for the most rows so far
}

func newConstant(at int, value cell.Cell, isBytes bool) constant {
	c := constant{at: at, value: value}
	if isBytes {
		c.vector.Offsets = []int32{0}
	}
	return c
}

func (c *constant) repeated(rows int) cell.Vector {
	for c.vector.Len() < rows {
		c.vector.AppendCell(&c.value)
	}
	return c.vector.Slice(0, rows)
}

func newEmitter(columns *columnSet, add func(rows *batch.Vectors) error) *emitter {
	null := cell.Cell{Null: true}
	nulls := [2]constant{newConstant(0, null, false), newConstant(0, null, true)}
	return &emitter{columns: columns, add: add, whole: batch.VectorsOf(columns.settled), nulls: nulls}
}

// vectorsOf returns empty vectors for some columns, with their settled types.
func vectorsOf(columns []*column) *batch.Vectors {
	typed := make([]schema.Column, len(columns))
	for i, c := range columns {
		typed[i] = c.Column
	}
	return batch.VectorsOf(typed)
}

func (e *emitter) startFile(p *part) error {
	e.part = p
	p.rows = 0
	return e.setFolders(p.folders)
}

// setFolders reads the values of the file's folders.
func (e *emitter) setFolders(folders []folderValue) error {
	e.folders = e.folders[:0]
	for _, folder := range folders {
		c := folder.column
		if folder.null || e.skips(c) || folder.value == "" && !holdsEmpty(c.Type.Kind) {
			continue
		}
		parser := text.Parser{Spelling: c.spelling, Exact: c.exact}
		value, err := parser.Parse([]byte(folder.value), &c.Type)
		if err != nil {
			if err := e.reject("the folder of "+e.part.name, c, err); err != nil {
				return err
			}
		}
		e.folders = append(e.folders, newConstant(c.at, value, cell.IsBytes(&c.Type)))
	}
	return nil
}

// holdsEmpty reports whether a type has a value that is written as no text at all.
func holdsEmpty(kind schema.Kind) bool { return kind == schema.String || kind == schema.Binary }

// skips reports whether a column's values need not be read.
func (e *emitter) skips(c *column) bool { return e.trial != nil && !c.onTrial }

// emit hands on the file's next rows, which have a vector for each of some columns. It adds the folders' values, the
// row numbers, and nulls for the other columns. It neither copies nor keeps the vectors.
func (e *emitter) emit(columns []*column, rows *batch.Vectors) error {
	addedBytes := 8 * (len(e.whole.Columns) - len(columns))
	for _, folder := range e.folders {
		addedBytes += len(folder.value.Bytes)
	}
	most := max(1, emitBytes/max(1, addedBytes))
	for from := 0; from < rows.Len(); from += most {
		to := min(from+most, rows.Len())
		if addedBytes > 0 {
			e.setAdded(to - from)
		}
		for i, c := range columns {
			e.whole.Columns[c.at].Vector = rows.Columns[i].Slice(from, to)
		}
		e.whole.SetLen(to - from)
		e.count += int64(to - from)
		e.part.rows += int64(to - from)
		if err := e.add(e.whole); err != nil {
			return err
		}
	}
	return nil
}

// setAdded fills every column as if the file had none.
func (e *emitter) setAdded(rows int) {
	for i := range e.whole.Columns {
		c := &e.whole.Columns[i]
		null := &e.nulls[0]
		if cell.IsBytes(&c.Column.Type) {
			null = &e.nulls[1]
		}
		c.Vector = null.repeated(rows)
	}
	for i := range e.folders {
		e.whole.Columns[e.folders[i].at].Vector = e.folders[i].repeated(rows)
	}
	if e.columns.numbered {
		e.numbers = e.numbers[:0]
		for i := range int64(rows) {
			e.numbers = append(e.numbers, e.count+i+1)
		}
		e.whole.Columns[0].Vector = cell.Vector{Ints: e.numbers}
	}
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
