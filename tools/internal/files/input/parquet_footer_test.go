package input_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/input"
)

// withFooter returns a Parquet file whose footer has been edited.
func withFooter(t *testing.T, content string, edit func(*metadata.FileMetaData)) string {
	t.Helper()
	reader, err := parquetfile.NewParquetReader(strings.NewReader(content))
	require.NoError(t, err)
	meta := reader.MetaData()
	edit(meta)
	footer, err := meta.Serialize(t.Context())
	require.NoError(t, err)
	return content[:len(content)-8-meta.Size()] + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

func TestParquetThatCannotBeReadIsNamed(t *testing.T) {
	inTempDir(t)
	const key = "sixteen byte key"
	encrypted := func(options ...parquet.EncryptOption) string {
		return put(t, "t", encode(t, "parquet", tripsBatch(t), parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key, options...))))
	}
	asParquet := input.Options{Format: "parquet"}
	requireRefused(t, "t: it is encrypted Parquet", asParquet, encrypted())
	requireRefused(t, `t: column "id" is encrypted`, asParquet, encrypted(parquet.WithPlaintextFooter()))
	columns := parquet.ColumnPathToEncryptionPropsMap{"km": parquet.NewColumnEncryptionProperties("km", parquet.WithKey(key))}
	requireRefused(t, `t: column "km" is encrypted`, input.Options{}, encrypted(parquet.WithPlaintextFooter(), parquet.WithEncryptedColumns(columns)))

	for want, edit := range map[string]func(*metadata.FileMetaData){
		`column "name" is compressed with LZO`: func(m *metadata.FileMetaData) {
			setCodec(&m.RowGroups[1].Columns[1].MetaData.Codec, compress.Codecs.Lzo)
		},
		"an unknown codec, number 99":        func(m *metadata.FileMetaData) { setCodec(&m.RowGroups[0].Columns[0].MetaData.Codec, 99) },
		"a row group has values but no rows": func(m *metadata.FileMetaData) { m.RowGroups[1].NumRows = 0 },
		"is stored in another file, part-0":  func(m *metadata.FileMetaData) { m.SetFilePath("part-0") },
	} {
		requireRefused(t, want, input.Options{}, put(t, "t", withFooter(t, encode(t, "parquet", tripsBatch(t)), edit)))
	}
}

// Damage often lengthens a page. The library streams one of over 1 MiB if it can, and then stops at the size in its
// header, short of the codec's checksum.
func TestALargePageThatInflatesTooFarIsRefused(t *testing.T) {
	inTempDir(t)
	value := numbered("%d,", 3000) + strings.Repeat("a", 1<<20)
	batch := batchOf(t, `{"v":"`+value+`"}`, field("v", arrow.BinaryTypes.String))
	content := []byte(encode(t, "parquet", batch, parquet.WithCompression(compress.Codecs.Gzip), parquet.WithDictionaryDefault(false), parquet.WithStats(false)))
	start := bytes.Index(content, []byte("\x1f\x8b\x08"))
	require.Positive(t, start)
	stored := content[start:]
	rest := bytes.NewReader(stored)
	inflater, err := gzip.NewReader(rest)
	require.NoError(t, err)
	inflater.Multistream(false)
	page, err := io.ReadAll(inflater)
	require.NoError(t, err)

	longer := bytes.Replace(page, []byte(value), bytes.Repeat([]byte("b"), len(value)+100), 1)
	deflate := func(padding int) []byte {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		w.Extra = make([]byte, padding)
		_, err := w.Write(longer)
		require.NoError(t, errors.Join(err, w.Close()))
		return out.Bytes()
	}
	copy(stored, deflate(len(stored)-rest.Len()-len(deflate(0))))
	requireRefused(t, "not valid Parquet", input.Options{}, put(t, "t", string(content)))
}

func setCodec[T ~int64](field *T, codec compress.Compression) { *field = T(codec) }

func TestUnknownAnnotationReadsAsItsPhysicalType(t *testing.T) {
	inTempDir(t)
	content := oneColumn(t, "parquet", arrow.FixedWidthTypes.Time64ns, `{"v":"00:00:01"}`)
	// In Thrift, the logical type TIME is a struct in field 7, and its unit NANOS one in field 3. Field 9 is unused.
	const nanosecondTime = "\x7c\x12\x1c\x3c"
	require.Equal(t, 1, strings.Count(content, nanosecondTime))
	for _, unknown := range []string{"\x9c\x12\x1c\x3c", "\x7c\x12\x1c\x9c"} {
		got := mustLoad(t, input.Options{}, put(t, "t", strings.Replace(content, nanosecondTime, unknown, 1)))
		assert.Equal(t, "v:int64\n1000000000", got.String())
		assert.Contains(t, got.notes, `t has an unknown annotation on "v"`)
	}
}

func TestIntervalIsNotTakenForNull(t *testing.T) {
	inTempDir(t)
	nulls := oneColumn(t, "parquet", arrow.Null, `{}`)
	twelveBytes := oneColumn(t, "parquet", &arrow.FixedSizeBinaryType{ByteWidth: 12}, `{"v":"AAAAAAEAAAAAAAAA"}`)
	// Java's writer gives an interval the logical type of a column of nulls.
	withFooter(t, nulls, func(ofNulls *metadata.FileMetaData) {
		put(t, "t", withFooter(t, twelveBytes, func(m *metadata.FileMetaData) {
			element := m.FileMetaData.Schema[1]
			element.LogicalType = ofNulls.FileMetaData.Schema[1].LogicalType
			setConverted(&element.ConvertedType, annotations.Interval)
		}))
	})
	requireRefused(t, "no column type holds Parquet's INTERVAL", input.Options{}, "t")
}

func setConverted[T ~int64](field **T, annotation parquetschema.ConvertedType) {
	*field = new(T(annotation))
}

func TestSparksLegacyCalendar(t *testing.T) {
	inTempDir(t)
	// The Julian 1 January 1000 is the Gregorian 6 January.
	noon := time.Date(1000, time.January, 6, 12, 0, 0, 0, time.UTC)
	day := int32(noon.Add(-12*time.Hour).Unix() / 86400)
	var int96 parquet.Int96
	binary.LittleEndian.PutUint64(int96[:], uint64(12*time.Hour))
	binary.LittleEndian.PutUint32(int96[8:], uint32(day+2440588))
	annotated := func(logical parquetschema.LogicalType, physical parquet.Type) parquetschema.Node {
		return parquetschema.MustPrimitive(parquetschema.NewPrimitiveNodeLogical("v", required, logical, physical, -1, -1))
	}
	millis := func(zoned bool) parquetschema.Node {
		return annotated(parquetschema.NewTimestampLogicalType(zoned, parquetschema.TimeUnitMillis), parquet.Types.Int64)
	}
	type column struct {
		node   parquetschema.Node
		values any
	}
	date := column{annotated(parquetschema.DateLogicalType{}, parquet.Types.Int32), []int32{day}}
	leapDay := column{date.node, []int32{day + 59}}
	beforeYear1 := column{date.node, []int32{-719164 - 366}}
	instant, clock := column{millis(true), []int64{noon.UnixMilli()}}, column{millis(false), []int64{noon.UnixMilli()}}
	in1900 := column{millis(true), []int64{time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()}}
	wide := column{parquetschema.NewInt96Node("v", required, -1), []parquet.Int96{int96}}

	for _, c := range []struct {
		column        column
		marks         string
		want, refusal string
	}{
		{date, "", "1000-01-06", ""},
		{date, "version=2.4.8", "1000-01-01", ""},
		{date, "version=3.0.0", "1000-01-06", ""},
		{date, "version=10.0.0", "1000-01-06", ""},
		{date, "version=3.5.1 legacyINT96=", "1000-01-06", ""},
		{date, "version=3.5.1 legacyDateTime= timeZone=Asia/Tokyo", "1000-01-01", ""},
		{date, "sql.parquet.row.metadata={}", "", "does not say which Spark wrote it"},
		{leapDay, "version=2.4.8", "1000-03-01", ""},
		{beforeYear1, "version=2.4.8", "0000-01-01", ""},
		{instant, "version=3.5.1 legacyDateTime= timeZone=Etc/UTC", "1000-01-01T12:00:00", ""},
		{instant, "version=3.5.1 legacyDateTime= timeZone=Europe/London", "", "the time zone Europe/London"},
		{instant, "version=2.4.8", "", "does not record its writer's time zone"},
		{instant, "version=3.0.3", "1000-01-06T12:00:00", ""},
		{in1900, "version=2.4.8", "1900-01-01", ""},
		{clock, "version=3.5.1 legacyDateTime= timeZone=UTC", "1000-01-06T12:00:00", ""},
		{wide, "version=3.0.3", "", "does not record its writer's time zone"},
		{wide, "version=3.1.0", "1000-01-06T12:00:00", ""},
		{wide, "version=3.5.1 legacyDateTime= timeZone=UTC", "1000-01-06T12:00:00", ""},
		{wide, "version=3.5.1 legacyINT96= timeZone=UTC", "1000-01-01T12:00:00", ""},
	} {
		marks := metadata.NewKeyValueMetadata()
		for mark := range strings.FieldsSeq(c.marks) {
			key, value, _ := strings.Cut(mark, "=")
			require.NoError(t, marks.Append("org.apache.spark."+key, value))
		}
		put(t, "t", rawParquet(t, c.column.node, []chunk{{values: c.column.values}}, parquetfile.WithWriteMetadata(marks)))
		if c.refusal != "" {
			requireRefused(t, c.refusal, input.Options{}, "t")
			continue
		}
		got := mustLoad(t, input.Options{}, "t")
		_, value, _ := strings.Cut(got.String(), "\n")
		assert.Equal(t, c.want, value, c.marks)
		assert.Empty(t, got.notes)
	}
}
