package input_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/input"
)

// typedModel makes random Arrow values, and says how each should print once it has been read.
type typedModel struct {
	*rand.Rand
	nulls    float64 // the share of values
	distinct uint64
	spoil    bool // the next value that can be is one that no column holds
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (m *typedModel) field(name string, depth int) arrow.Field {
	numbers := arrow.PrimitiveTypes
	f := arrow.Field{Name: name, Nullable: m.IntN(4) > 0}
	switch kind := m.IntN(7); {
	case depth > 0 && kind <= 1:
		f.Type = arrow.ListOfField(m.field("element", depth-1))
	case depth > 0 && kind == 2:
		f.Type = arrow.StructOf(m.field("a", depth-1), m.field("b", depth-1))
	case kind == 3:
		f.Type = arrow.BinaryTypes.String
	default:
		f.Type = oneOf[arrow.DataType](m.Rand, arrow.FixedWidthTypes.Boolean, numbers.Int8, numbers.Int32, numbers.Int64, numbers.Uint32, numbers.Uint64,
			numbers.Float32, numbers.Float32, numbers.Float64, arrow.FixedWidthTypes.Timestamp_ns, arrow.FixedWidthTypes.Timestamp_ms,
			&arrow.Decimal128Type{Precision: 12}, &arrow.Decimal128Type{Precision: 25})
	}
	return f
}

func appended[T any](add func(T), value T) any {
	add(value)
	return value
}

// add appends a value to a builder, and returns what prints as it should.
func (m *typedModel) add(builder array.Builder, f arrow.Field) any {
	if f.Nullable && m.Float64() < m.nulls {
		builder.AppendNull()
		return nil
	}
	bits := (m.Uint64N(m.distinct) + 1) * 0x9e3779b97f4a7c15
	small := int64(bits) >> 28
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		return appended(b.Append, small < 0)
	case *array.Int8Builder:
		return appended(b.Append, int8(small))
	case *array.Int32Builder:
		return appended(b.Append, int32(small))
	case *array.Int64Builder:
		return appended(b.Append, small)
	case *array.Uint32Builder:
		return appended(b.Append, uint32(bits))
	case *array.Uint64Builder:
		return appended(b.Append, bits)
	case *array.Float32Builder:
		return appended(b.Append, float32(small))
	case *array.Float64Builder:
		return appended(b.Append, float64(small)/3)
	case *array.Decimal128Builder:
		b.Append(decimal128.FromI64(small))
		return small
	case *array.TimestampBuilder:
		return m.addTime(b, small)
	case *array.StringBuilder:
		return appended(b.Append, m.text(bits))
	case *array.StructBuilder:
		b.Append(true)
		fields := f.Type.(*arrow.StructType).Fields()
		return map[string]any{"a": m.add(b.FieldBuilder(0), fields[0]), "b": m.add(b.FieldBuilder(1), fields[1])}
	default:
		lists := b.(*array.ListBuilder)
		lists.Append(true)
		elements := make([]any, oneOf(m.Rand, 0, 1, 2, 3, 11))
		for i := range elements {
			elements[i] = m.add(lists.ValueBuilder(), f.Type.(*arrow.ListType).ElemField())
		}
		return elements
	}
}

func (m *typedModel) addTime(b *array.TimestampBuilder, count int64) any {
	if b.Type().(*arrow.TimestampType).Unit == arrow.Millisecond {
		b.Append(arrow.Timestamp(count))
		return time.UnixMilli(count).UTC()
	}
	nanos := count * 1000
	if m.spoil {
		nanos++
		m.spoil = false
	}
	b.Append(arrow.Timestamp(nanos))
	return time.UnixMicro(count).UTC()
}

func (m *typedModel) text(bits uint64) string {
	switch {
	case m.spoil:
		m.spoil = false
		return oneOf(m.Rand, "a\xc3", "\xa9b") // valid if they are read as one
	case m.IntN(300) == 0:
		return strings.Repeat("long", 2000)
	}
	return strings.Repeat("é", int(bits>>59)) + fmt.Sprint(bits)[:bits%5]
}

// write returns a file of some batch's rows, in any format and layout.
func (m *typedModel) write(t *testing.T, record arrow.RecordBatch) string {
	var out bytes.Buffer
	var w interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	var err error
	switch m.IntN(6) {
	case 0:
		w, err = ipc.NewFileWriter(&out, ipc.WithSchema(record.Schema()), ipc.WithLZ4())
	case 1:
		w = ipc.NewWriter(&out, ipc.WithSchema(record.Schema()))
	default:
		properties := []parquet.WriterProperty{
			parquet.WithDataPageSize(oneOf[int64](m.Rand, 50, 2000, 1<<20)), parquet.WithBatchSize(oneOf[int64](m.Rand, 7, 1024)),
			parquet.WithDictionaryDefault(m.IntN(3) > 0), parquet.WithDictionaryPageSizeLimit(oneOf[int64](m.Rand, 500, 1<<20)),
			parquet.WithDataPageVersion(oneOf(m.Rand, parquet.DataPageV1, parquet.DataPageV2)),
			parquet.WithCompression(oneOf(m.Rand, compress.Codecs.Uncompressed, compress.Codecs.Snappy)),
		}
		for _, f := range record.Schema().Fields() {
			if encoding, ok := rarerEncodings[f.Type.ID()]; ok && m.IntN(2) == 0 {
				properties = append(properties, parquet.WithDictionaryFor(f.Name, false), parquet.WithEncodingFor(f.Name, encoding))
			}
		}
		w, err = pqarrow.NewFileWriter(record.Schema(), &out, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	}
	require.NoError(t, err)
	groupRows := oneOf(m.Rand, 1+record.NumRows()/20, 1+record.NumRows()/2, record.NumRows())
	for from := int64(0); from < record.NumRows(); from += groupRows {
		require.NoError(t, w.Write(record.NewSlice(from, min(from+groupRows, record.NumRows()))))
	}
	require.NoError(t, w.Close())
	return out.String()
}

var rarerEncodings = map[arrow.Type]parquet.Encoding{
	arrow.BOOL: parquet.Encodings.RLE, arrow.INT32: parquet.Encodings.DeltaBinaryPacked, arrow.INT64: parquet.Encodings.DeltaBinaryPacked,
	arrow.FLOAT64: parquet.Encodings.ByteStreamSplit, arrow.DECIMAL128: parquet.Encodings.ByteStreamSplit, arrow.STRING: parquet.Encodings.DeltaByteArray,
}

func TestTypedRowsAndFirstErrorAreTheSameHoweverTheyAreCut(t *testing.T) {
	inTempDir(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	refused := 0
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &typedModel{Rand: rand.New(rand.NewPCG(seed, 0))}
			m.nulls = oneOf(m.Rand, 0, 0.002, 0.3, 0.95)
			m.distinct = oneOf[uint64](m.Rand, 1, 5, 300, 1<<40)
			fields := make([]arrow.Field, 1+m.IntN(5))
			for i := range fields {
				fields[i] = m.field(fmt.Sprint("c", i), 2)
			}
			builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
			var paths, want []string
			var wantErr string
			for file := range 1 + m.IntN(3) {
				path := fmt.Sprint("f", file)
				rows := oneOf(m.Rand, 1, 40, 300, 2500)
				spoiledFrom := m.IntN(3 * rows) // bad values are then close together, in any columns
				for row := range rows {
					values := make([]any, len(fields))
					for i, f := range fields {
						spoil := row >= spoiledFrom && m.IntN(3) == 0
						m.spoil = spoil
						values[i] = m.add(builder.Field(i), f)
						if spoil && !m.spoil && wantErr == "" {
							wantErr = fmt.Sprintf("%s row %d, column %q: ", path, row+1, f.Name)
							refused++
						}
					}
					if wantErr == "" {
						want = append(want, fmt.Sprint(values))
					}
				}
				paths = append(paths, put(t, path, m.write(t, builder.NewRecordBatch())))
			}
			for _, chunkBytes := range []int{0, 100, 5000} {
				runtime.GOMAXPROCS(oneOf(m.Rand, 1, 2, 9))
				got, err := load(t.Context(), input.Options{ChunkBytes: chunkBytes}, paths...)
				if wantErr == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, wantErr)
				}
				require.Len(t, got.rows, len(want))
				for i, row := range got.rows {
					require.Equal(t, want[i], fmt.Sprint(row), "row %d", i)
				}
			}
		})
	}
	require.Greater(t, refused, 10)
}
