package output

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// LargeRowBytes is the size past which a server claims the room for some JSON before it is encoded. Escapes and the names
// of fields can make it many times as long as it is stored.
const LargeRowBytes = 128 << 10

// AppendClaimed is Append, once the context's claim covers a large row.
func (o *Object) AppendClaimed(ctx context.Context, dst []byte, v *batch.Vectors, row int) ([]byte, error) {
	dst, err := claimRoom(ctx, dst, o.MostBytes(v, row, LargeRowBytes))
	if err != nil {
		return dst, err
	}
	return o.Append(dst, v, row)
}

// AppendClaimed is as Object's.
func (c *CSVRows) AppendClaimed(ctx context.Context, dst []byte, v *batch.Vectors, row int) ([]byte, error) {
	dst, err := claimRoom(ctx, dst, c.MostBytes(v, row, LargeRowBytes))
	if err != nil {
		return dst, err
	}
	return c.Append(dst, v, row)
}

func claimRoom(ctx context.Context, dst []byte, bytes int) ([]byte, error) {
	if bytes <= LargeRowBytes {
		return dst, nil
	}
	if err := tiers.CoverBuffer(ctx, bytes); err != nil {
		return dst, err
	}
	return slices.Grow(dst, bytes), nil
}

// Fields spells single values as CSV does, but with no quotes. It is safe for concurrent use.
type Fields struct {
	members []member
	growth  int
}

// NewFields keeps columns.
func NewFields(columns []schema.Column) *Fields {
	o := NewObject(columns)
	return &Fields{o.members, o.growth}
}

// AppendClaimed appends a value of a column, which must not be null, once the context's claim covers a large one.
func (f *Fields) AppendClaimed(ctx context.Context, dst []byte, column int, values *cell.Vector, row int) (_ []byte, err error) {
	m := &f.members[column]
	if values.Offsets == nil {
		return appendNumber(dst, values.Ints[row], &m.Type), nil
	}
	value := values.Bytes(row)
	if len(value) > LargeRowBytes/f.growth {
		dst, err = claimRoom(ctx, dst, mostScalarBytes+m.contentBytes(value))
		if err != nil {
			return dst, err
		}
	}
	if !m.Type.Kind.Nested() {
		return appendScalar(dst, &cell.Cell{Bytes: value}, &m.Type), nil
	}
	dst, err = exactJSON.appendBytes(dst, value, m)
	if err != nil {
		return dst, inColumn(m.Name, err)
	}
	return dst, nil
}
