package arrowconv_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

func arrayFromJSON(t *testing.T, dt arrow.DataType, values string) arrow.Array {
	t.Helper()
	built, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader(values))
	require.NoError(t, err, dt)
	return built
}

// retyped gives an array's buffers another type, to make values that a builder would not.
func retyped(values arrow.Array, dt arrow.DataType) arrow.Array {
	data := values.Data()
	return array.MakeFromData(array.NewData(dt, data.Len(), data.Buffers(), data.Children(), data.NullN(), 0))
}

// decodeAll returns the type that an array takes, and its values as printed.
func decodeAll(values arrow.Array, sliceBytes int) (typ string, printed []string, err error) {
	fields := arrow.NewSchema([]arrow.Field{{Name: "v", Type: values.DataType(), Nullable: true}}, nil)
	shape, err := arrowconv.ShapeOf(fields.Field(0))
	if err != nil {
		return "", nil, err
	}
	columns := []schema.Column{shape.Column(nil)}
	parts, err := arrowconv.Decoder{}.Parts([]arrow.Array{values}, int64(values.Len()), columns)
	if err != nil {
		return "", nil, err
	}
	slicer := arrowconv.Slicer{Columns: columns, Bytes: sliceBytes}
	rows := batch.VectorsOf(columns)
	for parts.Left() > 0 {
		for slice := slicer.Next(parts.Left(), 0, parts.Next); !slice.Done(); {
			if err := slice.Read(rows); err != nil {
				return "", nil, err
			}
			for i := range rows.Len() {
				printed = append(printed, strings.TrimSuffix(fmt.Sprint(cell.Value(new(rows.Columns[0].Cell(i)), &columns[0].Type)), " +0000 UTC"))
			}
		}
	}
	return columns[0].Type.String(), printed, nil
}

func TestDecodeEveryType(t *testing.T) {
	of := func(dt arrow.DataType, values string) arrow.Array { return arrayFromJSON(t, dt, values) }
	numbers, int8s, strs := arrow.PrimitiveTypes, arrow.PrimitiveTypes.Int8, arrow.BinaryTypes.String
	const (
		words    = `["", null, "longer than a view holds"]`
		blobs    = `["AAE=", null, "/wA="]`
		lists    = `[[1, 2], null, [null, 4]]`
		decimals = `["-1.50", null, "99.99"]`
	)
	wantWords, wantBlobs, wantLists, wantDecimals := "|<nil>|longer than a view holds", "[0 1]|<nil>|[255 0]", "[1 2]|<nil>|[<nil> 4]", "-1.50|<nil>|99.99"
	for _, c := range []struct {
		values    arrow.Array
		typ, want string
	}{
		{array.NewNull(2), "string", "<nil>|<nil>"},
		{of(arrow.FixedWidthTypes.Boolean, `[true, null, false]`), "bool", "true|<nil>|false"},
		{of(int8s, `[-128, null, 127]`), "int8", "-128|<nil>|127"},
		{of(numbers.Int16, `[1, -32768]`), "int16", "1|-32768"},
		{of(numbers.Int32, `[1, -2]`), "int32", "1|-2"},
		{of(numbers.Int64, `[1, -9223372036854775808]`), "int64", "1|-9223372036854775808"},
		{of(numbers.Uint8, `[1, 255]`), "int16", "1|255"},
		{of(numbers.Uint16, `[1, 65535]`), "int32", "1|65535"},
		{of(numbers.Uint32, `[1, 4294967295]`), "int64", "1|4294967295"},
		{of(numbers.Uint64, `[1, 18446744073709551615]`), "uint64", "1|18446744073709551615"},
		{retyped(of(numbers.Uint16, `[15872, 1, 32768, 64512]`), arrow.FixedWidthTypes.Float16), "float32", "1.5|5.9604645e-08|-0|-Inf"},
		{of(numbers.Float32, `[0.1, 2]`), "float32", "0.1|2"},
		{of(numbers.Float64, `[0.1, 2]`), "float64", "0.1|2"},
		{of(strs, words), "string", wantWords},
		{of(strs, `["", ""]`), "string", "|"},
		{of(arrow.BinaryTypes.LargeString, words), "string", wantWords},
		{of(arrow.BinaryTypes.StringView, words), "string", wantWords},
		{of(&arrow.DictionaryType{IndexType: numbers.Uint8, ValueType: strs}, words), "string", wantWords},
		{of(arrow.RunEndEncodedOf(numbers.Int16, strs), `["a", "a", null, "b", "b"]`), "string", "a|a|<nil>|b|b"},
		{of(arrow.BinaryTypes.Binary, blobs), "binary", wantBlobs},
		{of(arrow.BinaryTypes.LargeBinary, blobs), "binary", wantBlobs},
		{of(arrow.BinaryTypes.BinaryView, blobs), "binary", wantBlobs},
		{of(&arrow.FixedSizeBinaryType{ByteWidth: 2}, blobs), "binary", wantBlobs},
		{array.NewExtensionArrayWithStorage(extensions.NewBool8Type(), of(int8s, `[0, null, 1]`)), "int8", "0|<nil>|1"},
		{
			array.NewExtensionArrayWithStorage(extensions.NewUUIDType(), of(&arrow.FixedSizeBinaryType{ByteWidth: 16}, `[null, "D4+tW9nLRp+hZXCGdyiVDg=="]`)),
			"string", "<nil>|0f8fad5b-d9cb-469f-a165-70867728950e",
		},
		{retyped(of(numbers.Int32, `[3723, null, 86400]`), arrow.FixedWidthTypes.Time32s), "string", "01:02:03|<nil>|24:00:00"},
		{retyped(of(numbers.Int64, `[0, 10, 10500000000]`), arrow.FixedWidthTypes.Time64ns), "string", "00:00:00|00:00:00.00000001|00:00:10.5"},
		{retyped(of(numbers.Int64, `[90000, 0, -500]`), arrow.FixedWidthTypes.Duration_ms), "string", "PT90S|PT0S|-PT0.5S"},
		{retyped(of(numbers.Int64, `[-9223372036854775808]`), arrow.FixedWidthTypes.Duration_ns), "string", "-PT9223372036.854775808S"},
		{of(numbers.Date32, `[0, -1]`), "date", "1970-01-01 00:00:00|1969-12-31 00:00:00"},
		{retyped(of(numbers.Int64, `[0, -86400000]`), numbers.Date64), "date", "1970-01-01 00:00:00|1969-12-31 00:00:00"},
		{of(&arrow.TimestampType{Unit: arrow.Second}, `[null, -1]`), "timestamp_ntz", "<nil>|1969-12-31 23:59:59"},
		{of(&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "+02:00"}, `[null, 1]`), "timestamp", "<nil>|1970-01-01 00:00:00.001"},
		{of(arrow.FixedWidthTypes.Timestamp_us, `[null, 1]`), "timestamp", "<nil>|1970-01-01 00:00:00.000001"},
		{of(arrow.FixedWidthTypes.Timestamp_ns, `[null, -1000]`), "timestamp", "<nil>|1969-12-31 23:59:59.999999"},
		{of(&arrow.Decimal32Type{Precision: 4, Scale: 2}, decimals), "decimal(4,2)", wantDecimals},
		{of(&arrow.Decimal64Type{Precision: 18, Scale: 2}, decimals), "decimal(18,2)", wantDecimals},
		{of(&arrow.Decimal128Type{Precision: 38, Scale: 2}, decimals), "decimal(38,2)", wantDecimals},
		{of(&arrow.Decimal256Type{Precision: 19, Scale: 2}, decimals), "decimal(19,2)", wantDecimals},
		{of(arrow.ListOf(int8s), lists), "list<int8>", wantLists},
		{of(arrow.LargeListOf(int8s), lists), "list<int8>", wantLists},
		{of(arrow.ListViewOf(int8s), lists), "list<int8>", wantLists},
		{of(arrow.LargeListViewOf(int8s), lists), "list<int8>", wantLists},
		{of(arrow.FixedSizeListOf(2, int8s), lists), "list<int8>", wantLists},
		{
			of(arrow.StructOf(arrow.Field{Name: "a", Type: int8s}, arrow.Field{Name: "b", Type: arrow.ListOf(strs), Nullable: true}),
				`[{"a": 1, "b": ["x"]}, null, {"a": 2, "b": null}]`),
			"struct<a:int8 not null,b:list<string>>", "map[a:1 b:[x]]|<nil>|map[a:2 b:<nil>]",
		},
		{
			of(arrow.MapOf(arrow.BinaryTypes.StringView, arrow.ListOf(arrow.ListOf(int8s))),
				`[[], [{"key": "a", "value": [[1], [2, 3]]}, {"key": "b", "value": null}], null]`),
			"map<string,list<list<int8>>>", "[]|[{a [[1] [2 3]]} {b <nil>}]|<nil>",
		},
	} {
		t.Run(c.values.DataType().String(), func(t *testing.T) {
			want := strings.Split(c.want, "|")
			for from := range want {
				for _, sliceBytes := range []int{0, 1, 16} {
					typ, got, err := decodeAll(array.NewSlice(c.values, int64(from), int64(len(want))), sliceBytes)
					require.NoError(t, err)
					assert.Equal(t, c.typ, typ)
					assert.Equal(t, want[from:], got, "sliced from %d", from)
				}
			}
		})
	}
}

func TestDecodeLosesNothing(t *testing.T) {
	int64s := func(value int64, dt arrow.DataType) arrow.Array {
		return retyped(arrayFromJSON(t, arrow.PrimitiveTypes.Int64, fmt.Sprintf("[%d]", value)), dt)
	}
	for _, c := range []struct {
		values arrow.Array
		want   string
	}{
		{int64s(1, arrow.FixedWidthTypes.Timestamp_ns), "1970-01-01T00:00:00.000000001Z is finer"},
		{int64s(math.MaxInt64/1000+1, arrow.FixedWidthTypes.Timestamp_ms), "outside the range of a timestamp"},
		{int64s(1, arrow.PrimitiveTypes.Date64), "has a time of day"},
		{int64s(86400000<<31, arrow.PrimitiveTypes.Date64), "outside the range of a date"},
		{int64s(-100, &arrow.Decimal64Type{Precision: 2}), "more digits than its type"},
		{int64s(math.MinInt64, &arrow.Decimal64Type{Precision: 18}), "more digits than its type"},
		{
			retyped(arrayFromJSON(t, &arrow.Decimal256Type{Precision: 50}, `["340282366920938463463374607431768211456"]`), &arrow.Decimal256Type{Precision: 38}),
			"more digits than its type",
		},
		{retyped(arrayFromJSON(t, arrow.BinaryTypes.Binary, `["/w=="]`), arrow.BinaryTypes.String), `"\xff" is not UTF-8`},
		{arrayFromJSON(t, arrow.ListOfNonNullable(arrow.PrimitiveTypes.Int8), `[[null]]`), "not marked nullable"},
		{arrayFromJSON(t, &arrow.Decimal256Type{Precision: 39}, `[]`), `column "v": decimal256(39, 0) cannot be stored`},
		{arrayFromJSON(t, arrow.ListOf(arrow.FixedWidthTypes.MonthInterval), `[]`), `column "v": column "item": no column type holds Arrow's month_interval`},
		{int64s(-1, arrow.FixedWidthTypes.Time64us), "-1us from midnight is not a time of day"},
		{int64s(86400e6+1, arrow.FixedWidthTypes.Time64us), "is not a time of day"},
	} {
		_, _, err := decodeAll(c.values, 0)
		require.ErrorContains(t, err, c.want)
		_, isOfValue := errors.AsType[*arrowconv.ValueError](err)
		assert.True(t, isOfValue || errors.Is(err, errs.ErrInvalid), c.want)
	}
}
