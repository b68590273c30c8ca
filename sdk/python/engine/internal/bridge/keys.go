package bridge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// keyList is the memory of a get's keys.
type keyList struct {
	cells []cell.Cell
	rows  []cell.Row
}

func (k *keyList) resize(count, width int) {
	k.cells = slices.Grow(k.cells[:0], count*width)[:count*width]
	k.rows = slices.AppendSeq(k.rows[:0], slices.Chunk(cell.Row(k.cells), width))
}

// readOne takes a single key. Its cells borrow from the request.
func (k *keyList) readOne(a arguments, columns []schema.Column) error {
	k.resize(1, len(columns))
	if err := readKey(&a, columns, k.rows[0]); err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	return nil
}

// readMany takes the request's batch, if it has one, or else an array of keys.
func (k *keyList) readMany(r *request, columns []schema.Column) error {
	if r.batch != nil {
		return k.readBatch(r.batch, columns)
	}
	a := r.arguments // a read may be made again
	k.resize(a.count(), len(columns))
	isInteger := len(columns) == 1 && cell.IsSigned(columns[0].Type.Kind)
	for i, key := range k.rows {
		if isInteger { // the usual key needs none of the rules
			if number, rest, err := msgp.ReadInt64Bytes(a.rest); err == nil {
				key[0] = cell.Cell{Int: number}
				a.rest = rest
				continue
			}
		}
		if err := readKey(&a, columns, key); err != nil {
			return fmt.Errorf("keys[%d]: %w", i, err)
		}
	}
	return a.err
}

func readKey(a *arguments, columns []schema.Column, key cell.Row) (err error) {
	if given := a.tupleLength(); given != len(key) {
		return errs.Invalid("the key has the columns %q, and %d values were given", format.Names(columns), given)
	}
	for i := range key {
		v := a.value()
		if a.err != nil {
			return a.err
		}
		if key[i], err = v.Operand(&columns[i]); err != nil {
			return fmt.Errorf("column %q: %w", columns[i].Name, err)
		}
	}
	return nil
}

// readBatch finds the key's columns by name. An array by itself comes as a batch of one column with no name.
func (k *keyList) readBatch(record arrow.RecordBatch, columns []schema.Column) error {
	given := make([]schema.Column, record.NumCols())
	for i := range given {
		given[i].Name = record.ColumnName(i)
	}
	if len(given) == 1 && given[0].Name == "" {
		if len(columns) > 1 {
			return errs.Invalid("the key has the columns %q, so give tuples or a frame with those columns", format.Names(columns))
		}
		given[0].Name = columns[0].Name
	}
	k.resize(int(record.NumRows()), len(columns))
	for i := range columns {
		at, err := schema.Find(given, columns[i].Name)
		if err != nil {
			return fmt.Errorf("the keys: %w", err)
		}
		if err := k.readColumn(record.Schema().Field(at), record.Column(at), &columns[i], i); err != nil {
			return err
		}
	}
	return nil
}

// readColumn converts an array as a write would, so that what was written is found by the same values.
func (k *keyList) readColumn(field arrow.Field, values arrow.Array, column *schema.Column, slot int) error {
	if values.Len() == 0 { // whatever its type: NumPy makes an empty list floats
		return nil
	}
	field.Name = column.Name
	shape, err := arrowconv.ShapeOf(field)
	if err != nil {
		return fmt.Errorf("the keys: %w", err)
	}
	given := shape.Column(column)
	if !given.Type.Kind.CanBeKey() || shape.TimeSpan() != "" {
		return errs.Invalid("the keys have Arrow's %s for column %q, of type %s", field.Type, column.Name, column.Type)
	}
	if given.Type.Kind == schema.String && cell.IsBytes(&column.Type) && !shape.DependsOnTable() {
		given = shape.ColumnToward(&schema.Type{Kind: schema.Binary}) // a stored string need not be UTF-8
	}
	vector := &batch.VectorsOf([]schema.Column{given}).Columns[0].Vector
	read := arrowconv.Decoder{}.Reader(values, &given.Type, 0)
	for err == nil && vector.Len() < values.Len() {
		if len(vector.Data) >= mostKeyBytes {
			return errs.Invalid("column %q has over 1 GiB in the keys that are asked for at once: ask for fewer", column.Name)
		}
		err = read(vector, values.Len()-vector.Len(), mostKeyBytes)
	}
	if bad, ok := errors.AsType[*arrowconv.ValueError](err); ok {
		err = bad.Err
	}
	if err != nil {
		return errs.Invalid("keys[%d]: column %q: %w", vector.Len(), column.Name, err)
	}
	for i, key := range k.rows {
		if key[slot], err = valueOf(vector.Cell(i), &given.Type).Operand(column); err != nil {
			return fmt.Errorf("keys[%d]: column %q: %w", i, column.Name, err)
		}
	}
	return nil
}

const mostKeyBytes = 1 << 30
