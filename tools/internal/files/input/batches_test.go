package input_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func batchOf(t testing.TB, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows), array.WithMultipleDocs())
	require.NoError(t, err)
	return batch
}

func field(name string, dt arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dt, Nullable: true}
}

func tripsBatch(t testing.TB) arrow.RecordBatch {
	return batchOf(t, tripsJSON, field("id", arrow.PrimitiveTypes.Int64), field("name", arrow.BinaryTypes.String),
		field("day", arrow.FixedWidthTypes.Date32), field("km", arrow.PrimitiveTypes.Float64), field("paid", arrow.FixedWidthTypes.Boolean))
}

// encode writes each row as a batch or row group of its own.
func encode(t testing.TB, format string, batch arrow.RecordBatch, props ...parquet.WriterProperty) string {
	t.Helper()
	var out bytes.Buffer
	var w interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	var err error
	switch format {
	case "parquet":
		w, err = pqarrow.NewFileWriter(batch.Schema(), &out, parquet.NewWriterProperties(props...), pqarrow.DefaultWriterProps())
	case "arrow":
		w, err = ipc.NewFileWriter(&out, ipc.WithSchema(batch.Schema()))
	default:
		w = ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()))
	}
	require.NoError(t, err)
	for i := range batch.NumRows() {
		require.NoError(t, w.Write(batch.NewSlice(i, i+1)))
	}
	require.NoError(t, w.Close())
	return out.String()
}

var batchFormats = []string{"parquet", "arrow", "arrows"}

func TestParquetAndArrow(t *testing.T) {
	inTempDir(t)
	for _, format := range batchFormats {
		content := encode(t, format, tripsBatch(t))
		for _, content := range []string{content, gzipped(t, content)} {
			assert.Equal(t, trips, mustLoad(t, input.Options{}, put(t, "trips", content)).String())
			assert.Equal(t, trips, mustLoad(t, input.Options{Stdin: strings.NewReader(content)}, "-").String())
		}
	}
	unframed := encode(t, "parquet", tripsBatch(t), parquet.WithCompression(compress.Codecs.Lz4))
	assert.Equal(t, trips, mustLoad(t, input.Options{}, put(t, "trips", unframed)).String())
}

func TestCutOffAnywhere(t *testing.T) {
	inTempDir(t)
	for _, format := range batchFormats {
		content := encode(t, format, tripsBatch(t))
		for size := range len(content) {
			requireRefused(t, "t."+format+" is cut off", input.Options{}, put(t, "t."+format, content[:size]))
		}
	}
	stream := encode(t, "arrows", tripsBatch(t))
	requireRefused(t, "more data follows", input.Options{}, put(t, "t", stream+stream))
}

// These files have no checksums, so damage may change a value. It must do nothing worse.
func TestDamageAnywhere(t *testing.T) {
	inTempDir(t)
	for _, format := range batchFormats {
		content := []byte(encode(t, format, tripsBatch(t)))
		for i := range content {
			content[i] ^= 0x55
			if _, err := load(t.Context(), input.Options{}, put(t, "t."+format, string(content))); err != nil {
				require.ErrorIs(t, err, errs.ErrInvalid, "%s, byte %d", format, i)
			}
			content[i] ^= 0x55
		}
	}
}

func TestCompressedArrow(t *testing.T) {
	batch := batchOf(t, strings.Repeat(`{"n":7}`, 1000), field("n", arrow.PrimitiveTypes.Int64))
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()), ipc.WithLZ4())
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	assert.Len(t, mustLoad(t, input.Options{Stdin: bytes.NewReader(out.Bytes())}, "-").rows, 1000)

	// A buffer's inflated size comes just before the magic of its LZ4 frame.
	lz4Magic := "\x04\x22\x4d\x18"
	sized := func(size uint64) string { return string(binary.LittleEndian.AppendUint64(nil, size)) + lz4Magic }
	damaged := strings.Replace(out.String(), sized(8000), sized(1<<40), 1)
	requireRefused(t, "claims a buffer of 1099511627776 bytes", input.Options{Stdin: strings.NewReader(damaged)}, "-")
}

// The race detector finds what this may miss.
func TestArrowFileOfManyDictionaryBatches(t *testing.T) {
	inTempDir(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	const rows = 40
	fields := []arrow.Field{field("padding", arrow.BinaryTypes.String)}
	members := []string{`"padding":"` + strings.Repeat("x", 40_000) + `"`}
	var want []any
	for i := range 100 {
		name := fmt.Sprint("c", i)
		fields = append(fields, field(name, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}))
		members = append(members, fmt.Sprintf("%q:%[1]q", name))
		want = append(want, name)
	}
	batch := batchOf(t, strings.Repeat("{"+strings.Join(members, ",")+"}", rows), fields...)
	got := mustLoad(t, input.Options{}, put(t, "t", encode(t, "arrow", batch)))
	require.Len(t, got.rows, rows)
	for _, values := range got.rows {
		require.Equal(t, want, values[1:])
	}
}

func TestTypesOverrideASchema(t *testing.T) {
	inTempDir(t, "t.parquet", encode(t, "parquet", tripsBatch(t)))
	got := mustLoad(t, typed(t, "id=string", "name=binary", "day=timestamp", "km=decimal(6,2)"), "t.parquet")
	assert.Equal(t, `id:string name:binary day:timestamp km:decimal(6,2) paid:bool
"1" [90 111 195 171] 2024-01-02 "1234.50" true
"2" <nil> 2024-03-15 "-0.25" false`, got.String())
	requireRefused(t, `t.parquet row 2, column "km": -0.25 has more digits after the point`, typed(t, "km=decimal(6,1)"), "t.parquet")
}

func TestValuesThatNeedAnOption(t *testing.T) {
	inTempDir(t,
		"nanos", encode(t, "parquet", batchOf(t, `{"at":1000} {"at":-1}`, field("at", arrow.FixedWidthTypes.Timestamp_ns))),
		"clock", encode(t, "arrow", batchOf(t, `{"at":"00:01:00"}`, field("at", arrow.FixedWidthTypes.Time32s))),
		"span", encode(t, "arrow", batchOf(t, `{}`, field("at", arrow.FixedWidthTypes.MonthInterval))))
	requireRefused(t, `nanos row 2, column "at": 1969-12-31T23:59:59.999999999Z is finer than the microseconds that a timestamp holds; pass --drop-nanos`,
		input.Options{}, "nanos")
	assert.Equal(t, "at:timestamp\n1970-01-01T00:00:00.000001\n1969-12-31T23:59:59.999999", mustLoad(t, input.Options{DropNanos: true}, "nanos").String())
	assert.Equal(t, "at:int64\n1000\n-1", mustLoad(t, typed(t, "at=int64"), "nanos").String())
	requireRefused(t, "pass --type at=int64", input.Options{}, "clock")
	assert.Equal(t, "at:int64\n60", mustLoad(t, typed(t, "at=int64"), "clock").String())
	requireRefused(t, `span: column "at": no column type holds Arrow's month_interval`, input.Options{}, "span")
}

func TestParquetEnumAndRepeatedINT96(t *testing.T) {
	enum, err := parquetschema.NewPrimitiveNodeLogical("e", parquet.Repetitions.Required, parquetschema.EnumLogicalType{}, parquet.Types.ByteArray, -1, -1)
	require.NoError(t, err)
	times := parquetschema.NewInt96Node("t", parquet.Repetitions.Repeated, -1)
	root, err := parquetschema.NewGroupNode("root", parquet.Repetitions.Required, parquetschema.FieldList{enum, times}, -1)
	require.NoError(t, err)
	var out bytes.Buffer
	w := parquetfile.NewParquetWriter(&out, root)
	group, err := w.AppendRowGroupChecked()
	require.NoError(t, err)
	column, err := group.NextColumn()
	require.NoError(t, err)
	_, err = column.(*parquetfile.ByteArrayColumnChunkWriter).WriteBatch([]parquet.ByteArray{[]byte("RED")}, nil, nil)
	require.NoError(t, err)
	column, err = group.NextColumn()
	require.NoError(t, err)
	const julianDayOfYear1 = 1721426
	_, err = column.(*parquetfile.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{parquet.NewInt96([3]uint32{5000, 0, julianDayOfYear1})}, []int16{1}, []int16{0})
	require.NoError(t, err)
	require.NoError(t, w.Close())

	got := mustLoad(t, input.Options{Stdin: &out}, "-")
	assert.Equal(t, "e:string t:list<timestamp>\n\"RED\" [0001-01-01 00:00:00.000005 +0000 UTC]", got.String())
}

func FuzzBatches(f *testing.F) {
	for _, format := range batchFormats {
		f.Add([]byte(encode(f, format, tripsBatch(f))))
	}
	path := filepath.Join(f.TempDir(), "t.arrow")
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := load(t.Context(), input.Options{}, put(t, path, string(content))); err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
		}
	})
}

func FuzzHadoopLZ4(f *testing.F) {
	codec, err := compress.GetCodec(compress.Codecs.Lz4)
	require.NoError(f, err)
	f.Add([]byte("one frame of two blocks, two blocks, two blocks"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if decoded, err := compress.Decode(codec, make([]byte, 64), data); err == nil {
			require.LessOrEqual(t, len(decoded), 64)
		}
		if len(data) < 2 {
			return
		}
		frame := binary.BigEndian.AppendUint32(nil, uint32(len(data)))
		for _, half := range [][]byte{data[:len(data)/2], data[len(data)/2:]} {
			block := codec.Encode(nil, half)
			frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(block))), block...)
		}
		decoded, err := compress.Decode(codec, make([]byte, 2*len(data)), bytes.Repeat(frame, 2))
		require.NoError(t, err)
		require.Equal(t, bytes.Repeat(data, 2), decoded)
	})
}
