package input

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/schema"
)

const (
	batchBytes   = 2 << 20
	maxBatchRows = 1024 // a dictionary can make rows far larger than the row group's size suggests
)

func openParquet(ctx context.Context, stored *io.SectionReader) (*batches, error) {
	props := parquet.NewReaderProperties(nil)
	props.BufferedStreamEnabled = true // or a column's whole chunk is read at once
	props.PageStreamingEnabled = true
	props.MaxCompressedPageSize = min(stored.Size(), 4*schema.MaxRowBytes)
	reader, err := parquetfile.NewParquetReader(stored, parquetfile.WithReadProps(props))
	if err != nil {
		return nil, err
	}
	meta := reader.MetaData()
	opened := &batches{}
	if meta.KeyValueMetadata().FindValue("org.apache.spark.legacyDateTime") != nil ||
		meta.KeyValueMetadata().FindValue("org.apache.spark.legacyINT96") != nil {
		opened.note = "was written in Spark's legacy calendar, so its dates before 1582 and times before 1900 may be shifted"
	}
	// Parquet's own types say all that a column can hold, so the Arrow schema that some writers add is left out.
	meta.FileMetaData.KeyValueMetadata = nil
	if err := retypeText(meta); err != nil {
		return nil, err
	}
	if opened.schema, err = pqarrow.FromParquet(meta.Schema, nil, nil); err != nil {
		return nil, err
	}
	if err := retypeINT96(meta); err != nil {
		return nil, err
	}
	groups, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	rows := &parquetRows{file: groups, meta: meta}
	opened.next = func() (arrow.RecordBatch, float64, error) {
		batch, err := rows.next(ctx)
		return batch, float64(rows.taken) / float64(max(1, meta.NumRows)), err
	}
	return opened, nil
}

// retypeText makes strings of ENUM and JSON columns, which Arrow would read as binary.
func retypeText(meta *metadata.FileMetaData) error {
	for _, element := range meta.FileMetaData.Schema {
		converted := parquetschema.ConvertedType(element.GetConvertedType())
		if logical := element.LogicalType; logical != nil && (logical.IsSetENUM() || logical.IsSetJSON()) ||
			converted == parquetschema.ConvertedTypes.Enum || converted == parquetschema.ConvertedTypes.JSON {
			element.LogicalType = nil
			setEnum(&element.ConvertedType, int64(parquetschema.ConvertedTypes.UTF8))
		}
	}
	return rebuildSchema(meta)
}

// retypeINT96 has INT96 timestamps read as their twelve bytes, which are stored alike. Arrow would turn
// them into nanoseconds, and overflow outside the years 1678 to 2261.
func retypeINT96(meta *metadata.FileMetaData) error {
	for _, element := range meta.FileMetaData.Schema {
		if element.IsSetType() && parquet.Type(element.GetType()) == parquet.Types.Int96 {
			setEnum(&element.Type, int64(parquet.Types.FixedLenByteArray))
			element.TypeLength = new(int32(parquet.Int96SizeBytes))
		}
	}
	return rebuildSchema(meta)
}

// setEnum sets an optional Thrift field, whose type is internal to Arrow and so cannot be named.
func setEnum[T ~int64](field **T, value int64) { *field = new(T(value)) }

func rebuildSchema(meta *metadata.FileMetaData) error {
	root, err := parquetschema.FromParquet(meta.FileMetaData.Schema)
	if err == nil {
		meta.Schema = parquetschema.NewSchema(root.(*parquetschema.GroupNode))
	}
	return err
}

// parquetRows reads one row group after another, in batches sized for each, and checks their row counts.
type parquetRows struct {
	file   *pqarrow.FileReader
	meta   *metadata.FileMetaData
	group  pqarrow.RecordReader
	opened int   // row groups
	taken  int64 // rows
	due    int64 // by the end of the open group
}

func (r *parquetRows) next(ctx context.Context) (arrow.RecordBatch, error) {
	for r.group == nil || !r.group.Next() {
		if r.group != nil {
			if err := r.group.Err(); err != nil {
				return nil, err
			}
			r.group.Release()
			r.group = nil
		}
		if r.taken != r.due {
			return nil, fmt.Errorf("%d rows were read where its footer promises %d", r.taken, r.due)
		}
		if r.opened == r.meta.NumRowGroups() {
			return nil, nil
		}
		if err := r.openGroup(ctx); err != nil {
			return nil, err
		}
	}
	r.taken += r.group.RecordBatch().NumRows()
	return r.group.RecordBatch(), nil
}

func (r *parquetRows) openGroup(ctx context.Context) (err error) {
	group := r.meta.RowGroup(r.opened)
	r.opened++
	if r.due += group.NumRows(); group.NumRows() == 0 {
		return nil
	}
	rowBytes := max(1, group.TotalByteSize()/group.NumRows())
	r.file.Props.BatchSize = min(max(1, batchBytes/rowBytes), maxBatchRows)
	r.group, err = r.file.GetRecordReader(ctx, nil, []int{r.opened - 1})
	return err
}
