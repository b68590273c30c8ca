package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Parts deals out the rows of a record batch, from the first.
type Parts struct {
	decoder Decoder
	arrays  []arrow.Array
	columns []schema.Column
	rows    int64
	taken   int64
}

// Parts starts on some arrays of a batch, which must stay as they are until its readers are done. The columns are those
// that the shapes of their fields give.
func (d Decoder) Parts(arrays []arrow.Array, rows int64, columns []schema.Column) (*Parts, error) {
	for i, values := range arrays {
		if int64(values.Len()) < rows {
			return nil, errs.Invalid("column %q has fewer values than its batch has rows", columns[i].Name)
		}
	}
	return &Parts{decoder: d, arrays: arrays, columns: columns, rows: max(0, rows)}, nil
}

// Left returns how many rows have not been dealt.
func (p *Parts) Left() int64 { return p.rows - p.taken }

// RowBytes returns the bytes of the arrays' buffers, for each row.
func (p *Parts) RowBytes() int { return int(BufferBytes(p.arrays) / max(1, p.rows)) }

// BufferBytes returns the size of some arrays without their dictionaries, which batches share.
func BufferBytes(arrays []arrow.Array) (size int64) {
	for _, values := range arrays {
		size += dataBytes(values.Data())
	}
	return size
}

func dataBytes(data arrow.ArrayData) (size int64) {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += int64(buffer.Len())
		}
	}
	for _, child := range data.Children() {
		size += dataBytes(child)
	}
	return size
}

// Next returns a reader for each array, of its next rows.
func (p *Parts) Next(rows int) []Reader {
	readers := make([]Reader, len(p.arrays))
	for i, values := range p.arrays {
		readers[i] = p.decoder.Reader(values, &p.columns[i].Type, int(p.taken))
	}
	p.taken += int64(rows)
	return readers
}
