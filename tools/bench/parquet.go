package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Milliseconds are Parquet's coarsest unit, so its smallest for times in whole seconds.
var tripSchema = arrow.NewSchema([]arrow.Field{
	{Name: "edge_id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "time", Type: arrow.FixedWidthTypes.Timestamp_ms},
	{Name: "activity_id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "secs", Type: arrow.PrimitiveTypes.Int32},
	{Name: "sport", Type: arrow.PrimitiveTypes.Int8},
	{Name: "purpose", Type: arrow.PrimitiveTypes.Int8},
	{Name: "forward", Type: arrow.FixedWidthTypes.Boolean},
}, nil)

const rowGroupRows = 1 << 20

func tripBatches(rows iter.Seq[trip]) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, tripSchema)
		for t := range rows {
			b.Field(0).(*array.Int64Builder).Append(t.Edge)
			b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(t.At.UnixMilli()))
			b.Field(2).(*array.Int64Builder).Append(t.Activity)
			b.Field(3).(*array.Int32Builder).Append(t.Seconds)
			b.Field(4).(*array.Int8Builder).Append(t.Sport)
			b.Field(5).(*array.Int8Builder).Append(t.Purpose)
			b.Field(6).(*array.BooleanBuilder).Append(t.Forward)
			if b.Field(0).Len() == rowGroupRows && !yield(b.NewRecordBatch()) {
				return
			}
		}
		if b.Field(0).Len() > 0 {
			yield(b.NewRecordBatch())
		}
	}
}

func writeParquet(w io.Writer, batches iter.Seq[arrow.RecordBatch], encodings []parquet.WriterProperty) error {
	properties := append([]parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(9), parquet.WithMaxRowGroupLength(rowGroupRows),
	}, encodings...)
	out, err := pqarrow.NewFileWriter(tripSchema, w, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for batch := range batches {
		if err := out.Write(batch); err != nil {
			return errors.Join(err, out.Close())
		}
	}
	return out.Close()
}

func encodeAs(column arrow.Field, encoding parquet.Encoding) []parquet.WriterProperty {
	if encoding == parquet.Encodings.RLEDict || column.Type.ID() == arrow.BOOL {
		return nil // the default
	}
	return []parquet.WriterProperty{parquet.WithDictionaryFor(column.Name, false), parquet.WithEncodingFor(column.Name, encoding)}
}

// tuneParquet tries each encoding on a sample, and picks the smallest for each column.
func tuneParquet(sample arrow.RecordBatch) ([]parquet.WriterProperty, error) {
	best := make([][]parquet.WriterProperty, sample.NumCols())
	least := make([]int64, sample.NumCols())
	all := parquet.Encodings
	for _, encoding := range []parquet.Encoding{all.RLEDict, all.Plain, all.DeltaBinaryPacked, all.ByteStreamSplit} {
		var properties []parquet.WriterProperty
		for _, column := range tripSchema.Fields() {
			properties = append(properties, encodeAs(column, encoding)...)
		}
		var written bytes.Buffer
		if err := writeParquet(&written, slices.Values([]arrow.RecordBatch{sample}), properties); err != nil {
			return nil, err
		}
		r, err := file.NewParquetReader(bytes.NewReader(written.Bytes()))
		if err != nil {
			return nil, err
		}
		for i, column := range tripSchema.Fields() {
			chunk, err := r.MetaData().RowGroup(0).ColumnChunk(i)
			if err != nil {
				return nil, err
			}
			if least[i] == 0 || chunk.TotalCompressedSize() < least[i] {
				best[i] = encodeAs(column, encoding)
				least[i] = chunk.TotalCompressedSize()
			}
		}
	}
	return slices.Concat(best...), nil
}

// loadTripsParquet adds a sorted, tuned Parquet file to the traversals.
func loadTripsParquet(b *bench) (data *keyed[tripKey], path string, err error) {
	if data, err = loadTrips(b); err != nil {
		return nil, "", err
	}
	path = data.path("trips.parquet")
	if _, err := os.Stat(path); err == nil {
		return data, path, nil
	}
	batches := tripBatches(trips(int(data.commit.Rows)).rows)
	var encodings []parquet.WriterProperty
	for sample := range batches {
		if encodings, err = tuneParquet(sample); err != nil {
			return nil, "", err
		}
		break
	}
	return data, path, writeParquetFile(path, batches, encodings)
}

// writePlainParquet trades size for speed: with no encoding or compression, a read is little more than a copy.
func writePlainParquet(path string, rows int64) error {
	plain := []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Uncompressed), parquet.WithDictionaryDefault(false)}
	return writeParquetFile(path, tripBatches(trips(int(rows)).rows), plain)
}

func writeParquetFile(path string, batches iter.Seq[arrow.RecordBatch], properties []parquet.WriterProperty) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return writeParquet(out, batches, properties) // it closes out
}

// sumParquetColumn uses Arrow's fastest way in: one column's own reader, over a mapped file, with no Arrow arrays.
func sumParquetColumn(path, name string) (sum uint64, err error) {
	r, err := file.OpenParquetFile(path, true)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	values := make([]int32, 4096)
	for group := range r.NumRowGroups() {
		column, err := r.RowGroup(group).Column(r.MetaData().Schema.ColumnIndexByName(name))
		if err != nil {
			return 0, err
		}
		ints, ok := column.(*file.Int32ColumnChunkReader)
		if !ok {
			return 0, fmt.Errorf("column %s is not of int32", name)
		}
		for ints.HasNext() {
			_, n, err := ints.ReadBatch(int64(len(values)), values, nil, nil)
			if err != nil {
				return 0, err
			}
			for _, v := range values[:n] {
				sum += uint64(v)
			}
		}
		if err := errors.Join(ints.Err(), ints.Close()); err != nil {
			return 0, err
		}
	}
	return sum, nil
}
