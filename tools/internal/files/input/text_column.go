package input

import (
	"cmp"
	"math"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// textColumn is one column of a chunk.
type textColumn struct {
	name        string  // as a columnSet has it
	target      *column // whose type its values are given; nil if they are not wanted
	unknown     bool    // the pass has no column of its name
	unchosen    bool    // --columns leaves it out
	inChunk     bool
	nestedCells int

	surveyed *column      // in the survey's set, once it is admitted
	absent   bool         // it is a CSV field with no name and, so far, no value
	fork     *text.Survey // nil unless the survey had the column when the chunk was decoded
	forkRoom text.Survey

	values  cell.Vector // up to any failure
	failure failure

	csv  csvColumn
	json jsonColumn
}

// failure is the first of a column's values that is not of its type.
type failure struct {
	row    int
	offset int // orders the values of a row
	err    error
}

func (f failure) compare(other failure) int {
	return cmp.Or(cmp.Compare(f.row, other.row), cmp.Compare(f.offset, other.offset))
}

// column returns the column that a name stands for, which may not yet be in the chunk.
func (c *textChunk) column(name string) *textColumn {
	if col := c.byName[name]; col != nil {
		return col
	}
	pass := c.file.pass
	shared := pass.columns.tableName(name)
	col := c.byName[shared]
	if col == nil {
		target, known := pass.targets[shared]
		chosen := pass.columns.settings.choice.has(shared)
		col = &textColumn{name: shared, target: target, unknown: chosen && !known, unchosen: !chosen}
		if target != nil && cell.IsBytes(&target.Type) {
			col.values.Offsets = []int32{0}
			col.nestedCells = countFields(&target.Type) / 8 // a null field takes one byte
		}
		c.byName[shared] = col
	}
	c.byName[name] = col
	return col
}

// include adds a column to the chunk, with no values.
func (c *textChunk) include(col *textColumn) {
	col.inChunk = true
	col.surveyed = nil
	col.absent = false
	col.fork = nil
	col.values.Truncate(0)
	col.failure = failure{}
	c.columns = append(c.columns, col)
	c.nestedCells += col.nestedCells
}

// keepColumns drops all but the first columns from the chunk.
func (c *textChunk) keepColumns(count int) {
	for _, col := range c.columns[count:] {
		col.inChunk = false
		c.nestedCells -= col.nestedCells
	}
	c.columns = c.columns[:count]
}

func countFields(t *schema.Type) int {
	count := len(t.Fields)
	for i := range t.Fields {
		count += countFields(&t.Fields[i].Type)
	}
	return count
}

// parserFor returns the chunk's parser, set to a target's spelling, and the target's type. With no target, that is nil.
func (c *textChunk) parserFor(target *column) (*text.Parser, *schema.Type) {
	if target == nil {
		return &c.parser, nil
	}
	c.parser.Spelling = target.spelling
	c.parser.Exact = target.exact
	return &c.parser, &target.Type
}

// The methods that add values leave Nulls short after the last null.

func (col *textColumn) addNull() {
	v := &col.values
	if len(v.Nulls) < v.Len() {
		v.PadNulls(v.Len())
	}
	v.Nulls = append(v.Nulls, true)
	if v.Offsets == nil {
		v.Ints = append(v.Ints, 0)
	} else {
		col.endBytes()
	}
}

func (col *textColumn) addInt(value int64) { col.values.Ints = append(col.values.Ints, value) }

func (col *textColumn) addBytes(value []byte) {
	col.values.Data = append(col.values.Data, value...)
	col.endBytes()
}

func (col *textColumn) endBytes() {
	col.values.Offsets = append(col.values.Offsets, int32(len(col.values.Data)))
}

func (col *textColumn) addCell(value cell.Cell) error {
	switch {
	case value.Null:
		col.addNull()
	case col.values.Offsets == nil:
		col.addInt(value.Int)
	case len(col.values.Data)+len(value.Bytes) > math.MaxInt32: // a struct with many fields can be far larger than its text
		return errs.Invalid("the value is larger than a row's limit of %d MiB", schema.MaxRowBytes>>20)
	default:
		col.addBytes(value.Bytes)
	}
	return nil
}
