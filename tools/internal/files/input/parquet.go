package input

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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

func (f *file) openParquet(ctx context.Context, stored *io.SectionReader) (*batches, error) {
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
	rows := &parquetRows{file: groups, meta: meta, scratch: file{name: f.name, settings: f.settings}}
	opened.scratch = &rows.scratch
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
	file    *pqarrow.FileReader
	meta    *metadata.FileMetaData
	scratch file                 // spools the columns of a wide group
	bands   []array.RecordReader // of the open group
	batch   arrow.RecordBatch
	opened  int   // row groups
	taken   int64 // rows
	due     int64 // by the end of the open group
}

func (r *parquetRows) next(ctx context.Context) (_ arrow.RecordBatch, err error) {
	if r.batch != nil {
		r.batch.Release()
	}
	for {
		if r.batch, err = nextAcross(r.bands); err != nil {
			return nil, err
		}
		if r.batch != nil {
			r.taken += r.batch.NumRows()
			return r.batch, nil
		}
		if r.taken != r.due {
			return nil, fmt.Errorf("%d rows were read where its footer promises %d", r.taken, r.due)
		}
		if err := r.closeGroup(); err != nil || r.opened == r.meta.NumRowGroups() {
			return nil, err
		}
		if err := r.openGroup(ctx); err != nil {
			return nil, err
		}
	}
}

func (r *parquetRows) openGroup(ctx context.Context) error {
	index, group := r.opened, r.meta.RowGroup(r.opened)
	r.opened++
	if r.due += group.NumRows(); group.NumRows() == 0 {
		return nil
	}
	rowBytes := max(1, group.TotalByteSize()/group.NumRows())
	r.file.Props.BatchSize = min(max(1, batchBytes/rowBytes), maxBatchRows)
	bands, err := columnBands(group)
	if err != nil {
		return err
	}
	last := len(bands) - 1
	if last > 0 {
		if err := r.openCopies(ctx, index, bands[:last]); err != nil {
			return err
		}
	}
	direct, err := r.file.GetRecordReader(ctx, bands[last], []int{index})
	if err == nil {
		r.bands = append(r.bands, direct)
	}
	return err
}

func (r *parquetRows) closeGroup() error {
	for _, band := range r.bands {
		band.Release()
	}
	r.bands = nil
	return r.scratch.dropSpool()
}
