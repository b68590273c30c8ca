package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type (
	fields  = map[string]any
	entries = []schema.MapEntry
)

// awkwardValues has, for every type, the values that a format is most likely to get wrong.
var awkwardValues = []struct {
	typ    string
	values []any
}{
	{"bool", []any{true, false}},
	{"int8", []any{int8(math.MinInt8), int8(math.MaxInt8)}},
	{"int16", []any{int16(math.MinInt16), int16(math.MaxInt16)}},
	{"int32", []any{int32(math.MinInt32), int32(math.MaxInt32)}},
	{"int64", []any{int64(math.MinInt64), int64(math.MaxInt64)}},
	{"uint64", []any{uint64(0), uint64(math.MaxUint64)}},
	{"date", []any{day(math.MinInt32), day(math.MaxInt32), day(-1), day(-719529), day(2932897)}},
	{"timestamp", []any{time.UnixMicro(math.MinInt64), time.UnixMicro(math.MaxInt64), time.UnixMicro(-1)}},
	{"timestamp_ntz", []any{time.UnixMicro(math.MinInt64).UTC(), time.UnixMicro(math.MaxInt64).UTC(), day(0)}},
	{"string", []any{"", " a ", "null", "02", "=1+1", "'x", "a,\"b\"\r\n\rc\\", "\x00\x1b\u2028", "\ufeffé🚲", "\t"}},
	{"binary", []any{[]byte{}, []byte{0xfb, 0, 0xff}, []byte("a")}},
	{"float32", []any{float32(0.1), float32(math.MaxFloat32), float32(math.SmallestNonzeroFloat32), float32(math.Inf(-1)), float32(math.NaN())}},
	{"float64", []any{math.Copysign(0, -1), 1.234, 1e21, 1e20, math.MaxFloat64, math.SmallestNonzeroFloat64, math.Inf(1), math.NaN()}},
	{"decimal(9,3)", []any{"-999999.999", "0.001", "1.234"}},
	{"decimal(18,0)", []any{"-999999999999999999", "0"}},
	{"decimal(38,10)", []any{"-9999999999999999999999999999.9999999999", "0.0000000001"}},
	{"list<list<float64 not null>>", []any{[]any{}, []any{nil, []any{}, []any{math.NaN(), 1.0}}}},
	{`struct<"a,b":int32 not null,s:struct<d:date not null,l:list<binary> not null>>`, []any{
		fields{"a,b": int32(1), "s": nil}, fields{"a,b": int32(2), "s": fields{"d": day(1), "l": []any{[]byte{1}, nil}}},
	}},
	{"map<string,decimal(20,2)>", []any{entries{}, entries{{Key: "z", Value: "1.50"}, {Key: "", Value: nil}, {Key: "z", Value: "2.00"}}}},
	{"map<int32,struct<x:string> not null>", []any{entries{}, entries{{Key: int32(2), Value: fields{"x": "y"}}, {Key: int32(1), Value: fields{"x": nil}}}}},
}

func day(n int64) time.Time { return time.Unix(n*24*60*60, 0).UTC() }

// writeTable makes a table with the SDK. Its first column is the key.
func writeTable(t *testing.T, columns []schema.Column, rows ...[]any) string {
	t.Helper()
	dir := t.TempDir()
	w, err := writer.New[[]any](t.Context(), store.Dir(dir), writer.Options{Key: []string{columns[0].Name}, Columns: columns})
	require.NoError(t, err)
	defer closeQuietly(w)
	require.NoError(t, w.Add(t.Context(), rows...))
	_, err = w.Commit(t.Context())
	require.NoError(t, err)
	return dir
}

// dump reads a table with the SDK, and spells each value so that NaN equals itself and the zeros differ.
func dump(t *testing.T, dir string) (lines []string) {
	t.Helper()
	table, err := reader.Open(t.Context(), store.Dir(dir), nil)
	require.NoError(t, err)
	defer closeQuietly(table)
	rows, err := reader.Bind[reader.Key, []any](table)
	require.NoError(t, err)
	for row, err := range rows.Scan(t.Context(), reader.Query{}) {
		require.NoError(t, err)
		for _, value := range row {
			lines = append(lines, fmt.Sprintf("%T %#[1]v", value))
		}
	}
	return lines
}

func TestEveryTypeRoundTrips(t *testing.T) {
	columns, rows := []schema.Column{listed("id", schema.Int64)}, make([][]any, 12)
	for id := range rows {
		rows[id] = []any{int64(id)}
	}
	var types []string
	for i, c := range awkwardValues {
		typ, err := schema.ParseType(c.typ)
		require.NoError(t, err)
		columns = append(columns, schema.Column{Name: fmt.Sprintf("c=%d", i), Type: typ, Nullable: true})
		types = append(types, "--type", fmt.Sprintf("c=%d=%s", i, c.typ))
		for id := range rows {
			rows[id] = append(rows[id], append([]any{nil}, c.values...)[id%(len(c.values)+1)])
		}
	}
	original := writeTable(t, columns, rows...)
	for format, flags := range map[string][]string{"parquet": nil, "arrow": nil, "jsonl": types, "csv": types} {
		t.Run(format, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "rows."+format)
			assert.Empty(t, succeed(t, "scan", original, "--output", file, "--exact-csv"))
			piped := writeFile(t, "piped", succeed(t, "scan", original, "--format", format, "--exact-csv"))
			for _, input := range []string{file, piped} {
				rebuilt := buildTable(t, input, append([]string{"--key", "id"}, flags...)...)
				assert.Equal(t, columns, infoOf(t, rebuilt).Columns)
				assert.Equal(t, dump(t, original), dump(t, rebuilt))
			}
		})
	}
	for _, format := range []string{"parquet", "arrow"} {
		empty := buildTable(t, writeFile(t, "empty", succeed(t, "scan", original, "--format", format, "--limit", "0")), "--key", "id")
		assert.Equal(t, columns, infoOf(t, empty).Columns)
		assert.Empty(t, dump(t, empty))
	}
}

func TestEveryKeyThatIsPrintedCanBeAskedFor(t *testing.T) {
	for _, c := range awkwardValues {
		typ, err := schema.ParseType(c.typ)
		require.NoError(t, err)
		if !typ.Kind.CanBeKey() {
			continue
		}
		var rows [][]any
		for _, value := range c.values {
			rows = append(rows, []any{value})
		}
		dir := writeTable(t, []schema.Column{{Name: "k", Type: typ}}, rows...)
		all := succeed(t, "scan", dir)
		keys := strings.NewReplacer(`{"k":`, "[", "}\n", "]\n").Replace(all)
		assert.Equal(t, all, cisternWith(t, keys, "get", dir, "--keys", "-").ok(t))
		for line := range strings.Lines(all) {
			assert.Equal(t, line, succeed(t, "get", dir, "--", field(t, line, "k")[0]))
		}
	}
}

func TestFailedOutputKeepsTheOldFile(t *testing.T) {
	dir := writeTable(t, []schema.Column{listed("id", schema.Int8), listed("s", schema.String)}, []any{1, "fine"}, []any{2, "a\xff"})
	old := writeFile(t, "rows.jsonl", "old")
	before := tree(t, filepath.Dir(old))
	cistern(t, "scan", dir, "--output", old).fails(t, exitUsage, `output row 2: column "s"`, `"a\xff" is not UTF-8`)
	cistern(t, "get", dir, "3", "--output", old).fails(t, exitNegative)
	assert.Equal(t, before, tree(t, filepath.Dir(old)))

	mode := func() os.FileMode {
		info, err := os.Stat(old)
		require.NoError(t, err)
		return info.Mode()
	}
	private := mode()
	succeed(t, "scan", dir, "--output", old, "--format", "csv")
	assert.Equal(t, "id,s\n1,fine\n2,a\xff\n", readFile(t, old))
	assert.Equal(t, private, mode())

	for _, format := range []string{"parquet", "arrow"} {
		rebuilt := buildTable(t, writeFile(t, "rows", succeed(t, "scan", dir, "--format", format)), "--key", "id", "--type", "s=binary")
		assert.JSONEq(t, `{"id":2,"s":"Yf8="}`, succeed(t, "get", rebuilt, "2"))
	}
}

func TestFormulasAreDefusedAndSaidToBe(t *testing.T) {
	const rows = "id,@name\n-1,=A1\n"
	dir := buildTable(t, writeFile(t, "a.csv", rows), "--key", "id")
	safe := cistern(t, "scan", dir, "--format", "csv")
	assert.Equal(t, "id,'@name\n-1,'=A1\n", safe.ok(t))
	assert.Regexp(t, "2 cells.*--exact-csv", safe.stderr)
	assert.Equal(t, result{stdout: rows}, cistern(t, "scan", dir, "--format", "csv", "--exact-csv"))
}

func TestGeoJSONKeepsItsGeometryWhateverTheColumns(t *testing.T) {
	dir := buildTable(t, writeFile(t, "a.csv", "id,at,name\n1,POINT (1 2),a\n"), "--key", "id")
	assert.JSONEq(t, `{"type":"FeatureCollection","features":[
		{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"name":"a"}}]}`,
		succeed(t, "get", dir, "1", "--geometry", "at", "--columns", "name"))
}
