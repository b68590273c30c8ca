package output

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
)

func columnsOf(t *testing.T, fields string) []schema.Column {
	row, err := schema.ParseType("struct<" + fields + ">")
	require.NoError(t, err)
	return row.Fields
}

func render(t *testing.T, opts Options, rows ...[]any) string {
	var out bytes.Buffer
	w, err := New(&out, opts)
	require.NoError(t, err)
	for _, row := range rows {
		require.NoError(t, w.Write(tabletest.Vectors(t, opts.Columns, row)))
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestJSONSpellings(t *testing.T) {
	for _, c := range []struct {
		typ   string
		value any
		want  string
	}{
		{"uint64", uint64(math.MaxUint64), `18446744073709551615`},
		{"float32", float32(0.1), `0.1`},
		{"float64", 3.0, `3.0`},
		{"float64", 1e-7, `1e-7`},
		{"list<float64>", []any{math.Copysign(0, -1), math.NaN(), math.Inf(-1), nil}, `[-0.0,"NaN","-Infinity",null]`},
		{"decimal(4,2)", "-1.50", `"-1.50"`},
		{"binary", []byte{0xfb}, `"+w=="`},
		{"string", "<é\n>", `"<é\n>"`},
		{"date", time.Date(-1, 2, 3, 0, 0, 0, 0, time.UTC), `"-0001-02-03"`},
		{"timestamp", time.Date(10000, 1, 2, 3, 4, 5, 6000, time.UTC), `"+10000-01-02T03:04:05.000006Z"`},
		{"timestamp_ntz", time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), `"2026-01-02T03:04:05"`},
		{"struct<z:bool,a:int8>", map[string]any{"a": int8(1), "z": true}, `{"z":true,"a":1}`},
		{"map<string,int8>", []schema.MapEntry{{Key: "b", Value: int8(1)}, {Key: "a"}}, `{"b":1,"a":null}`},
		{"map<int8,string>", []schema.MapEntry{{Key: int8(1), Value: "a"}}, `[{"key":1,"value":"a"}]`},
	} {
		assert.Equal(t, `{"v":`+c.want+"}\n", render(t, Options{Format: JSONL, Columns: columnsOf(t, "v:"+c.typ)}, []any{c.value}))
	}
}

func TestCSV(t *testing.T) {
	opts := Options{Format: CSV, Columns: columnsOf(t, `"-s":string,d:decimal(3,1),l:list<string>`)}
	assert.Equal(t, "'-s,d,l\n\"\",-1.5,\n,,\"[\"\"=a\"\"]\"\n'+1,,\n\"'\t=1\",,\n\"a;=1\",,\n\" a\",,\n", render(t, opts,
		[]any{"", "-1.5", nil}, []any{nil, nil, []any{"=a"}}, []any{"+1", nil, nil}, []any{"\t=1", nil, nil},
		[]any{"a;=1", nil, nil}, []any{" a", nil, nil}))
	assert.Equal(t, "n\n\"\"\n", render(t, Options{Format: CSV, Columns: columnsOf(t, "n:int8")}, []any{nil}))
}

func TestTableFitsTheTerminal(t *testing.T) {
	long := "Avenue of the Quite Remarkably Long Name"
	rows := [][]any{{int64(7), long, "null"}, {int64(1234), "東京\n", nil}}
	table := func(width int, rows ...[]any) string {
		return "\n" + render(t, Options{Format: Table, Columns: columnsOf(t, "id:int64,name:string,note:string"), TerminalWidth: width}, rows...)
	}
	assert.Contains(t, table(0, rows...), long)
	assert.Equal(t, `
  id  name                  note
----  --------------------  ------
   7  Avenue of the Quite…  "null"
1234  "東京\n"              null
`, table(34, rows...))
	assert.Equal(t, "\nid    7\nname  "+long+"\nnote  \"null\"\n", table(34, rows[0]))
	assert.Contains(t, table(20, rows...), "\"null\"\n\nid    1234\n")
}

func TestTerminalGetsNothingThatItWouldObey(t *testing.T) {
	opts := Options{Columns: columnsOf(t, "s:string"), TerminalWidth: 80}
	for _, opts.Format = range []string{Table, JSONL, CSV} {
		assert.Contains(t, render(t, opts, []any{"a\x1b\u009b\u202eb"}), `a\u001b\u009b\u202eb`)
	}
	for _, opts.Format = range []string{Parquet, Arrow} {
		_, err := New(new(bytes.Buffer), opts)
		require.ErrorIs(t, err, errs.ErrInvalid)
	}
	assert.Equal(t, `a\xff�`, Printable("a\xff\ufffd"))
	list := columnsOf(t, "l:list<string>")
	assert.Equal(t, `["a\xff"]`, Display(new(tabletest.Vectors(t, list, []any{[]any{"a\xff"}}).Columns[0].Cell(0)), &list[0].Type))
}

func TestArrowBatchesHoldEveryRow(t *testing.T) {
	rows := make([][]any, 100)
	for i := range rows {
		rows[i] = []any{int64(i), make([]byte, 100<<10)}
	}
	stream, err := ipc.NewReader(strings.NewReader(render(t, Options{Format: Arrow, ArrowStream: true, Columns: columnsOf(t, "i:int64,b:binary")}, rows...)))
	require.NoError(t, err)
	batches, next := 0, int64(0)
	for ; stream.Next(); batches++ {
		for _, id := range stream.RecordBatch().Column(0).(*array.Int64).Int64Values() {
			require.Equal(t, next, id)
			next++
		}
	}
	require.NoError(t, stream.Err())
	assert.Equal(t, []any{3, int64(100)}, []any{batches, next})
}

func unhex(t testing.TB, s string) []byte {
	decoded, err := hex.DecodeString(s)
	require.NoError(t, err)
	return decoded
}

const (
	one, two = "000000000000f03f", "0000000000000040"
	pointWKB = "0101000000" + one + two
)

func geometryOf(value any) ([]byte, error) {
	switch value := value.(type) {
	case string:
		return geometryJSON(cell.Cell{Bytes: []byte(value)}, schema.String)
	case []byte:
		return geometryJSON(cell.Cell{Bytes: value}, schema.Binary)
	default:
		return geometryJSON(cell.Cell{Null: true}, schema.String)
	}
}

func TestGeometry(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, `null`},
		{"POINT (0 0)", `{"type":"Point","coordinates":[0,0]}`},
		{unhex(t, pointWKB), `{"type":"Point","coordinates":[1,2]}`},
		{"LINESTRING EMPTY", `{"type":"LineString","coordinates":[]}`},
		{"polygon((0 0, 1 0, 1 1, 0 0))", `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,0]]]}`},
		{unhex(t, "0101000020e6100000"+one+two), `{"type":"Point","coordinates":[1,2]}`},
		{"POLYGON((0 0,9 9,9 0,0 0),(5 1,8 1,8 4,5 1))", `{"type":"Polygon","coordinates":[[[0,0],[9,0],[9,9],[0,0]],[[5,1],[8,4],[8,1],[5,1]]]}`},
		{"GEOMETRYCOLLECTION(MULTIPOLYGON(((0 0,1 1,1 0,0 0))))", `{"type":"GeometryCollection","geometries":[
			{"type":"MultiPolygon","coordinates":[[[[0,0],[1,0],[1,1],[0,0]]]]}]}`},
		{unhex(t, "01030000000100000000000000"), `{"type":"Polygon","coordinates":[[]]}`},
		{"GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4))", `{"type":"GeometryCollection","geometries":[
			{"type":"Point","coordinates":[1,2]},{"type":"LineString","coordinates":[[1,2],[3,4]]}]}`},
	} {
		got, err := geometryOf(c.value)
		require.NoError(t, err, c.value)
		assert.JSONEq(t, c.want, string(got))
	}
	for _, bad := range []any{
		"", "Main Street", "POINT Z (1 2 3)", "POINT (1 2 3)", "POINT (NaN 1)",
		[]byte{},
		unhex(t, pointWKB[:20]),
		unhex(t, "0101000020110f0000"+one+two), "SRID=3857;POINT(1 2)",
		unhex(t, "01010000a0e6100000"+one+two+two), unhex(t, "01d1070000"+one+two+two),
	} {
		_, err := geometryOf(bad)
		require.ErrorIs(t, err, errs.ErrInvalid, "%q", bad)
	}
	opts := Options{Format: GeoJSON, Columns: columnsOf(t, "g:string,n:int8"), Geometry: "g"}
	assert.JSONEq(t, `{"type":"FeatureCollection","features":[]}`, render(t, opts))
	assert.JSONEq(t, `{"type":"FeatureCollection","features":[{"type":"Feature","geometry":null,"properties":{"n":1}},
		{"type":"Feature","geometry":null,"properties":{"n":2}}]}`, render(t, opts, []any{nil, int8(1)}, []any{nil, int8(2)}))
}

func FuzzUntrustedText(f *testing.F) {
	for _, seed := range []string{"GEOMETRYCOLLECTION(POINT(1 2),POLYGON((0 0,1 1,0 0)))", "MULTIPOINT((1 2))", string(unhex(f, pointWKB))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, value := range []any{s, []byte(s)} {
			if shape, err := geometryOf(value); err == nil {
				require.True(t, json.Valid(shape))
			}
		}
		shown := Printable(s)
		require.True(t, utf8.ValidString(shown))
		require.False(t, strings.ContainsFunc(shown, isControl))
	})
}
