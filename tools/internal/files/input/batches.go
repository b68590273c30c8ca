package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// batchFormat reads a file that has a schema: Parquet or Arrow.
type batchFormat struct {
	*file
	title string
	open  func(*io.SectionReader) (*typedFile, error)

	previewed  *description // for the first survey, or nil
	groupBytes int          // as in typedFile
	columns    []*column    // once it is surveyed
}

// description is what a survey takes from a Parquet or Arrow file.
type description struct {
	allNames []string // of its columns, wanted or not
	notes    []string

	// describe sets these, for the wanted columns.
	names  []string
	shapes []arrowconv.Shape
}

// typedFile is an open Parquet or Arrow file.
type typedFile struct {
	*description
	schema *arrow.Schema // of the columns that are wanted
	// groupBytes is the inflated size of its largest row group, if that is known.
	groupBytes int
	// expect tells the file what reading the rows will take.
	expect func()
	// start begins to read rows, as the columns that the shapes of the schema's fields give.
	start func(ctx context.Context, columns []schema.Column) typedRows

	// openTyped sets these.
	indexes arrowconv.RangeIndexes // last columns, which are not stored
	close   func() error
}

// typedRows deals out the rows of a typedFile.
type typedRows interface {
	// advance returns how many rows are left in the row group or record batch, after starting the next if none are, and a
	// guess at the bytes of each. There are none at the end of the file.
	advance() (left int64, rowBytes int, err error)
	// next returns a reader for each column, of some of those rows.
	next(rows int) []arrowconv.Reader
	// done returns the share of the file that has been dealt.
	done() float64
	// close is called when no reader is in use.
	close()
}

// wants reports whether a column of a file that has a schema is to be read.
func (f *file) wants(name string) bool { return f.settings.choice.has(name) }

// catchPanic runs a step that decodes the file, and reports a panic as damage. Arrow's libraries panic on damaged
// input.
func (f *batchFormat) catchPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = f.damaged(f.title, err)
		}
	}()
	return step()
}

// openTyped reads the file's schema. The caller must close the result.
func (f *batchFormat) openTyped() (opened *typedFile, _ error) {
	stored, closeBytes, err := f.openBytes()
	if err != nil {
		return nil, err
	}
	err = f.catchPanic(func() (err error) {
		if opened, err = f.open(stored); err == nil {
			err = opened.describe(f.wants)
		}
		if errors.Is(err, errs.ErrInvalid) {
			return errs.Invalid("%s: %w", f.name, err)
		}
		return err
	})
	if err != nil {
		return nil, cmp.Or(closeBytes(), err)
	}
	opened.close = closeBytes
	return opened, nil
}

func (t *typedFile) describe(wanted func(name string) bool) error {
	indexes, err := arrowconv.RangeIndexesOf(t.schema)
	if err != nil {
		return err
	}
	for _, index := range indexes.Fields() {
		t.allNames = append(t.allNames, index.Name)
	}
	t.indexes = indexes.Only(wanted)
	for _, index := range t.indexes.Fields() {
		t.notes = append(t.notes, fmt.Sprintf("stores the pandas index %q as a range, so each row's value comes from its position: "+
			"if the rows were reordered after they left pandas, call reset_index() there", index.Name))
	}
	for _, field := range append(t.schema.Fields(), t.indexes.Fields()...) {
		shape, err := arrowconv.ShapeOf(field)
		if err != nil {
			return fmt.Errorf("%w; %s", err, castOrDrop)
		}
		t.names = append(t.names, field.Name)
		t.shapes = append(t.shapes, shape)
	}
	return nil
}

const castOrDrop = "cast it where the file is written, or leave it out with --columns"

// readDescription also prepares for reading the rows.
func (f *batchFormat) readDescription() (*description, error) {
	opened, err := f.openTyped()
	if err != nil {
		return nil, err
	}
	if err := opened.close(); err != nil {
		return nil, err
	}
	opened.expect()
	f.groupBytes = opened.groupBytes
	return opened.description, nil
}

// previews are the different descriptions that files keep for the first survey.
type previews []*description

// mostPreviews bounds their memory. After so many, files are opened again.
const mostPreviews = 32

// add describes a file while its bytes are at hand, so that the survey need not fetch it again.
func (p *previews) add(f *batchFormat) {
	if len(*p) == mostPreviews {
		return
	}
	described, err := f.readDescription()
	if err != nil {
		return // the survey meets it again, in its turn
	}
	at := slices.IndexFunc(*p, func(known *description) bool { return reflect.DeepEqual(known, described) })
	if at < 0 {
		at = len(*p)
		*p = append(*p, described)
	}
	f.previewed = (*p)[at]
}

func (f *batchFormat) survey(columns *columnSet, notes *notes) (err error) {
	described := f.previewed
	f.previewed = nil // a later survey wants other columns
	if described == nil {
		if described, err = f.readDescription(); err != nil {
			return err
		}
	}
	for _, note := range described.notes {
		notes.addForFile("%s %s", f.name, note)
	}
	for _, name := range described.allNames {
		if !f.wants(name) {
			columns.leaveOut(name)
		}
	}
	if f.columns, err = columns.addDistinct(described.names, f.name); err != nil {
		return err
	}
	for i, c := range f.columns {
		c.declare(described.shapes[i], f.name)
	}
	return nil
}

func (*batchFormat) line(int64) int64 { return 0 }
