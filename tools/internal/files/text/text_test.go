package text_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

var unaided text.Spelling

func typeOf(t testing.TB, name string) *schema.Type {
	t.Helper()
	parsed, err := schema.ParseType(name)
	require.NoError(t, err)
	return &parsed
}

func show(c cell.Cell, t *schema.Type) string {
	if at, ok := cell.Value(&c, t).(time.Time); ok {
		return at.Format("2006-01-02 15:04:05.999999")
	}
	return fmt.Sprint(cell.Value(&c, t))
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"bool", " TRUE ", "true"},
		{"bool", "n", "false"},
		{"int8", "-128", "-128"},
		{"int32", "+007", "7"},
		{"int64", "-9223372036854775808", "-9223372036854775808"},
		{"int64", "3.00", "3"},
		{"int64", "1e+05", "100000"},
		{"int64", "-1.25e+08", "-125000000"},
		{"int64", "1.0E7", "10000000"},
		{"int64", "1.2345678E7", "12345678"},
		{"int64", "1.000000000000000000e+05", "100000"},
		{"int8", "0e0", "0"},
		{"int64", "1,234,567", "1234567"},
		{"int64", "1\u202f234", "1234"},
		{"uint64", "18446744073709551615", "18446744073709551615"},
		{"uint64", "-0", "0"},
		{"float32", "0.1", "0.1"},
		{"float64", "-0.0", "-0"},
		{"float64", "1.234", "1.234"},
		{"float64", "1.234,5", "1234.5"},
		{"float64", "1,5E-3", "0.0015"},
		{"float64", "\u22122.5", "-2.5"},
		{"float64", "(1,234.50)", "-1234.5"},
		{"float64", "2.5-", "-2.5"},
		{"float64", "-Infinity", "-Inf"},
		{"float64", "-nan", "NaN"},
		{"decimal(5,2)", "-12,5", "-12.50"},
		{"decimal(38,0)", "1e37", "10000000000000000000000000000000000000"},
		{"string", " a ", " a "},
		{"binary", "AP8=", "[0 255]"},
		{"binary", "AP8", "[0 255]"},
		{"date", "2024-02-29", "2024-02-29 00:00:00"},
		{"date", "2024/2/9 0:00", "2024-02-09 00:00:00"},
		{"date", "13/01/2024", "2024-01-13 00:00:00"},
		{"date", "1/13/2024", "2024-01-13 00:00:00"},
		{"date", "02/02/2024", "2024-02-02 00:00:00"},
		{"date", "01.02.2024", "2024-02-01 00:00:00"},
		{"date", "5-Sep-2024", "2024-09-05 00:00:00"},
		{"date", "September 5, 2024", "2024-09-05 00:00:00"},
		{"date", "-0044-03-15", "-0044-03-15 00:00:00"},
		{"date", "+5881580-07-11", "5881580-07-11 00:00:00"},
		{"timestamp", "2024-01-01T00:30:00.25+01:00", "2023-12-31 23:30:00.25"},
		{"timestamp", "2024-01-01 00:30:00 -0130", "2024-01-01 02:00:00"},
		{"timestamp", "2024-01-01 00:30:00.123456000 UTC", "2024-01-01 00:30:00.123456"},
		{"timestamp", "+294247-01-10T04:00:54.775807Z", "294247-01-10 04:00:54.775807"},
		{"timestamp_ntz", "1/13/2024 12:05 AM", "2024-01-13 00:05:00"},
		{"timestamp_ntz", "Jan 2, 2024, 1:05:09 pm", "2024-01-02 13:05:09"},
		{"list<float32>", `[1, null, "NaN"]`, "[1 <nil> NaN]"},
		{"struct<a:int8,b:list<string>>", `{"b": ["\u00e9\n"]}`, "map[a:<nil> b:[é\n]]"},
		{"map<string,date>", `{"k": null, "k": null}`, "[{k <nil>} {k <nil>}]"},
		{"map<int8,bool>", `[{"value": true, "key": 2}, {"key": 1}]`, "[{2 true} {1 <nil>}]"},
	} {
		typ := typeOf(t, c.typ)
		got, err := unaided.Parse(c.text, typ)
		require.NoError(t, err, "%s %q", c.typ, c.text)
		assert.Equal(t, c.want, show(got, typ), "%s %q", c.typ, c.text)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"bool", "2", "neither true nor false"},
		{"int8", "128", "outside the range of int8"},
		{"int64", "", "not a value of type int64"},
		{"int64", "9223372036854775808", "outside the range"},
		{"int64", "1.5", "not a value"},
		{"int64", "1.23457E+11", "was rounded when it was saved"},
		{"int64", "1E+11", "was rounded when it was saved"},
		{"int64", "1.2346e+08", "was rounded when it was saved"},
		{"int64", "1.5e0", "not a value"},
		{"int64", "1e-1", "not a value"},
		{"int64", "1e19", "outside the range"},
		{"int64", "1e99999999999999999999", "outside the range"},
		{"int64", "1,234", "may be a decimal mark"},
		{"uint64", "-1", "outside the range"},
		{"uint64", "18446744073709551616", "outside the range"},
		{"float32", "1e39", "outside the range"},
		{"float64", "1e-400", "outside the range"},
		{"float64", "0x1p2", "not a value"},
		{"float64", "1_000", "not a value"},
		{"decimal(5,2)", "1.005", "more digits after the point"},
		{"string", "\xff", "not UTF-8"},
		{"binary", "a!", "not base64"},
		{"date", "2023-02-29", "not a date such as"},
		{"date", "01/02/2024", "day or its month first"},
		{"date", "13/01/24", "two-digit year"},
		{"date", "2024-01-01 10:00", "time of day"},
		{"date", "+5881580-07-12", "outside the range"},
		{"timestamp", "2024-01-01 10:00 IST", "not a timestamp"},
		{"timestamp", "2024-01-01T00:00:00.0000001Z", "finer than"},
		{"timestamp_ntz", "2024-01-01T00:00:00+02:00", "has a zone"},
		{"list<int8>", "null", "not a value"},
		{"list<int8>", "[1] 2", "not one JSON value"},
		{"list<int8>", "[1", "not one JSON value"},
		{"list<int8 not null>", "[null]", "is null or missing"},
		{"struct<a:int8>", `{"b": 1}`, `has no field "b"`},
		{"struct<a:int8>", `{"a": 1, "a": 2}`, "given twice"},
		{"map<int8,int8>", `[1]`, "not a map's entry"},
	} {
		_, err := unaided.Parse(c.text, typeOf(t, c.typ))
		require.ErrorIs(t, err, errs.ErrInvalid, "%s %q", c.typ, c.text)
		assert.ErrorContains(t, err, c.want, "%s %q", c.typ, c.text)
	}
}

func TestParseJSON(t *testing.T) {
	parser := text.Parser{Spelling: unaided}
	for _, c := range []struct{ typ, raw, want string }{
		{"int64", "null", "<nil>"},
		{"int64", " 9007199254740993 ", "9007199254740993"},
		{"int64", `"42"`, "42"},
		{"decimal(20,2)", `123456789012345678.25`, "123456789012345678.25"},
		{"string", `1.50`, "1.50"},
		{"string", `{"a": [1]}`, `{"a": [1]}`},
		{"binary", `""`, "[]"},
		{"list<bool>", `"[true]"`, "[true]"},
	} {
		typ := typeOf(t, c.typ)
		got, err := parser.ParseJSON([]byte(c.raw), typ)
		require.NoError(t, err, c.raw)
		assert.Equal(t, c.want, show(got, typ))
	}
	for _, raw := range []string{"", "1 2", "20240101", "true", `"\ud800"`} {
		_, err := parser.ParseJSON([]byte(raw), typeOf(t, "date"))
		require.ErrorIs(t, err, errs.ErrInvalid, raw)
	}
}

func TestConvert(t *testing.T) {
	for _, c := range []struct{ from, text, to, want, problem string }{
		{from: "int64", text: "300", to: "int16", want: "300"},
		{from: "int64", text: "300", to: "int8", problem: "outside the range"},
		{from: "int64", text: "300", to: "date", problem: "not a date"},
		{from: "bool", text: "true", to: "int8", want: "1"},
		{from: "float64", text: "1e18", to: "int64", want: "1000000000000000000"},
		{from: "float64", text: "0.5", to: "int64", problem: "not a value"},
		{from: "float32", text: "0.1", to: "float64", want: "0.10000000149011612"},
		{from: "decimal(20,0)", text: "18446744073709551615", to: "uint64", want: "18446744073709551615"},
		{from: "decimal(5,2)", text: "1.5", to: "decimal(30,4)", want: "1.5000"},
		{from: "binary", text: "aGk=", to: "string", want: "hi"},
		{from: "binary", text: "/w==", to: "string", problem: "not UTF-8"},
		{from: "string", text: "hi", to: "binary", want: "[104 105]"},
		{from: "date", text: "+12345-01-02", to: "timestamp", want: "12345-01-02 00:00:00"},
		{from: "timestamp", text: "-0001-01-02 03:04", to: "timestamp_ntz", want: "-0001-01-02 03:04:00"},
		{from: "map<int8,list<int8>>", text: `{"1": [2, null]}`, to: "map<string,list<float64>>", want: "[{1 [2 <nil>]}]"},
		{from: "struct<a:int8,b:int8>", text: `{"a": 1, "b": 2}`, to: "struct<c:bool,b:string,a:int64>", want: "map[a:1 b:2 c:<nil>]"},
		{from: "struct<a:int8,b:int8>", text: `{"a": 1}`, to: "struct<a:int8>", problem: `no field "b"`},
		{from: "list<int8>", text: `[]`, to: "int8", problem: "does not convert"},
	} {
		from, to := typeOf(t, c.from), typeOf(t, c.to)
		value, err := unaided.Parse(c.text, from)
		require.NoError(t, err)
		got, err := new(text.Parser).Convert(value, from, to)
		if c.problem != "" {
			require.ErrorContains(t, err, c.problem, c)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, c.want, show(got, to), c)
	}
}

func FuzzParse(f *testing.F) {
	var types []*schema.Type
	for _, name := range []string{
		"bool", "int8", "int64", "uint64", "float32", "float64", "decimal(9,2)", "decimal(38,4)", "date", "timestamp",
		"timestamp_ntz", "binary", "list<float64>", "map<int8,struct<a:date,b:list<string not null>>>",
	} {
		types = append(types, typeOf(f, name))
	}
	for _, seed := range []string{"-1,234.50", "1e5", "13/1/2024 1:02:03.5 PM +01:00", "2024-01-02T03:04:05Z", `{"1":{"b":["x"]}}`, "[1]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, typ := range types {
			if got, err := unaided.Parse(s, typ); err != nil {
				require.ErrorIs(t, err, errs.ErrInvalid)
			} else {
				require.True(t, !got.Null && cell.Valid(typ, &got), typ)
			}
		}
		// Where the standard library takes the text too, the two agree.
		if want, err := strconv.ParseInt(s, 10, 64); err == nil {
			got, err := unaided.Parse(s, &schema.Type{Kind: schema.Int64})
			require.NoError(t, err)
			require.Equal(t, want, got.Int)
		}
		if want, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(want) {
			if got, err := unaided.Parse(s, &schema.Type{Kind: schema.Float64}); err == nil {
				require.Equal(t, cell.OfFloat64(want), got)
			}
		}
		if want, err := time.Parse(time.RFC3339, s); err == nil {
			if got, err := unaided.Parse(s, &schema.Type{Kind: schema.Timestamp}); err == nil {
				require.Equal(t, want.UnixMicro(), got.Int)
			}
		}
	})
}
