package output

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/cistern/cistern/schema"
)

const (
	arrowBatchBytes = 4 << 20
	rowGroupBytes   = 32 << 20
)

// batches gathers rows into Arrow batches for the Parquet and Arrow formats.
type batches struct {
	file interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	columns     []schema.Column
	builder     *array.RecordBuilder
	size, limit int // of a batch, in bytes
}

func newBatches(columns []schema.Column, limit int) *batches {
	fields := arrow.NewSchema(arrowFields(columns), nil)
	return &batches{columns: columns, builder: array.NewRecordBuilder(memory.DefaultAllocator, fields), limit: limit}
}

func newParquet(out *sink, columns []schema.Column) (_ *batches, err error) {
	b := newBatches(columns, rowGroupBytes)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	b.file, err = pqarrow.NewFileWriter(b.builder.Schema(), out, properties, pqarrow.DefaultWriterProps())
	return b, err
}

func newArrow(out *sink, columns []schema.Column, stream bool, batchBytes int) (_ *batches, err error) {
	b := newBatches(columns, batchBytes)
	if fields := ipc.WithSchema(b.builder.Schema()); stream {
		b.file = ipc.NewWriter(out, fields)
	} else {
		b.file, err = ipc.NewFileWriter(out, fields)
	}
	return b, err
}

func (b *batches) encode(row []any) error {
	for i, value := range row {
		b.size += appendArrow(b.builder.Field(i), value, &b.columns[i].Type)
	}
	if b.size < b.limit {
		return nil
	}
	return b.flush()
}

func (b *batches) flush() error {
	batch := b.builder.NewRecordBatch()
	defer batch.Release()
	b.size = 0
	return b.file.Write(batch)
}

func (b *batches) finish() error {
	if b.size > 0 {
		if err := b.flush(); err != nil {
			return err
		}
	}
	return b.file.Close()
}
