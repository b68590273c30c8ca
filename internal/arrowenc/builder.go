package arrowenc

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/batch"
)

// Builder gathers rows into one record batch. It is for one goroutine at a time. A column's strings must come to
// under 2 GiB.
type Builder struct {
	schema  *Schema
	columns []column
	rows    int
	message message // working memory for a Stream
}

// NewBuilder returns an empty Builder.
func (s *Schema) NewBuilder() *Builder {
	b := &Builder{schema: s, columns: make([]column, len(s.columns))}
	for i := range s.columns {
		b.columns[i] = newColumn(&s.columns[i], s.arrow.Field(i).Type)
	}
	return b
}

// NewParquetBuilder is NewBuilder for records that go only to package pqarrow. Unless an array of decimals has a null
// of its own, that takes the values under null structs for real ones, and so moves every later value to another row.
func (s *Schema) NewParquetBuilder() *Builder {
	b := s.NewBuilder()
	for i := range b.columns {
		b.columns[i].nullDecimalsUnderNulls()
	}
	return b
}

// Record returns a copy of some rows.
func (s *Schema) Record(v *batch.Vectors) arrow.RecordBatch {
	b := s.NewBuilder()
	b.Append(v)
	return b.Record()
}

// Append copies rows, which have the columns that the schema was made from.
func (b *Builder) Append(v *batch.Vectors) {
	for i := range v.Columns {
		b.columns[i].appendVector(&v.Columns[i], v.Len())
	}
	if b.schema.withFound {
		found := &b.columns[len(v.Columns)]
		for row := range v.Len() {
			found.appendBool(!v.IsAbsent(row))
		}
	}
	b.rows += v.Len()
}

// Size returns about how many bytes the rows take.
func (b *Builder) Size() (bytes int) {
	for i := range b.columns {
		bytes += b.columns[i].size()
	}
	return bytes
}

// Reserve makes room for some times as many rows as there are, if the rest are like them.
func (b *Builder) Reserve(times float64) {
	for i := range b.columns {
		b.columns[i].reserve(times)
	}
}

// Record returns the rows. They share the builder's memory, so they last until it is next used.
// That memory is Go's, so releasing the record is optional.
func (b *Builder) Record() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.columns))
	for i := range b.columns {
		arrays[i] = array.MakeFromData(b.columns[i].data())
	}
	return array.NewRecordBatch(b.schema.arrow, arrays, int64(b.rows))
}

// Reset drops the rows, and keeps their memory for the next.
func (b *Builder) Reset() {
	for i := range b.columns {
		b.columns[i].reset()
	}
	b.rows = 0
}
