package input_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// oneColumn encodes rows of a column v.
func oneColumn(t *testing.T, format string, dt arrow.DataType, rows string) string {
	t.Helper()
	return encode(t, format, batchOf(t, rows, field("v", dt)))
}

// ontoTable returns options for appending to a table whose column v has a type.
func ontoTable(t *testing.T, typ string) input.Options {
	t.Helper()
	parsed, err := schema.ParseType(typ)
	require.NoError(t, err)
	return input.Options{Append: true, Table: []schema.Column{{Name: "v", Type: parsed, Nullable: true}}}
}

func TestUUIDs(t *testing.T) {
	const text, raw = "00000000-0000-0000-0000-0000000000ff", "[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 255]"
	for _, format := range batchFormats {
		inTempDir(t,
			"flat", oneColumn(t, format, extensions.NewUUIDType(), `{"v":"`+text+`"} {}`),
			"nested", oneColumn(t, format, arrow.StructOf(field("ids", arrow.ListOf(extensions.NewUUIDType()))), `{"v":{"ids":["`+text+`"]}}`),
			"text", oneColumn(t, format, arrow.BinaryTypes.String, `{"v":"none"}`))
		assert.Equal(t, []any{text, nil, "none"}, mustLoad(t, input.Options{}, "flat", "text").column(t, "v"))
		assert.Equal(t, []any{text, nil}, mustLoad(t, ontoTable(t, "string"), "flat").column(t, "v"))
		assert.Equal(t, "v:struct<ids:list<string>>\nmap[ids:["+text+"]]", mustLoad(t, input.Options{}, "nested").String())
		for _, opts := range []input.Options{typed(t, "v=binary"), ontoTable(t, "binary")} {
			assert.Equal(t, "v:binary\n"+raw+"\n<nil>", mustLoad(t, opts, "flat").String())
		}
		const nested = "struct<ids:list<binary>>"
		for _, opts := range []input.Options{typed(t, "v="+nested), ontoTable(t, nested)} {
			assert.Equal(t, "v:"+nested+"\nmap[ids:["+raw+"]]", mustLoad(t, opts, "nested").String())
		}
	}
}

func TestNullTypedPartsTakeTheTypeOfOthers(t *testing.T) {
	int64s, strings := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	const want = "struct<a:list<list<int64>>,b:map<string,struct<c:string>>,d:int64>"
	for _, format := range batchFormats {
		inTempDir(t,
			"untyped", oneColumn(t, format,
				arrow.StructOf(field("a", arrow.ListOf(arrow.Null)), field("b", arrow.MapOf(strings, arrow.Null)), field("d", int64s)),
				`{"v":{"a":[null],"b":[{"key":"k","value":null}],"d":1}}`),
			"typed", oneColumn(t, format,
				arrow.StructOf(field("d", arrow.Null), field("b", arrow.MapOf(strings, arrow.StructOf(field("c", strings)))),
					field("a", arrow.ListOf(arrow.ListOf(int64s)))),
				`{"v":{"a":[[2]],"b":[{"key":"k","value":{"c":"x"}}]}}`),
			"renamed", oneColumn(t, format, arrow.StructOf(field("a", arrow.Null), field("b", arrow.Null), field("e", int64s)), `{}`))
		untyped, withTypes := "\nmap[a:[<nil>] b:[{k <nil>}] d:1]", "\nmap[a:[[2]] b:[{k map[c:x]}] d:<nil>]"
		assert.Equal(t, "v:"+want+untyped+withTypes, mustLoad(t, input.Options{}, "untyped", "typed").String())
		assert.Equal(t, "v:"+want+untyped, mustLoad(t, ontoTable(t, want), "untyped").String())
		assert.Equal(t, "v:"+want+withTypes, mustLoad(t, ontoTable(t, want), "typed").String())
		assert.Equal(t, "v:struct<a:list<string>,b:map<string,string>,d:int64>"+untyped, mustLoad(t, input.Options{}, "untyped").String())
		requireRefused(t, "choose one with --type v=TYPE", input.Options{}, "untyped", "renamed")
	}
}

func TestFilesThatDifferInUnit(t *testing.T) {
	types := arrow.FixedWidthTypes
	for _, c := range []struct {
		coarse, fine arrow.DataType
		value, text  string
		count        int64
	}{
		{types.Duration_ms, types.Duration_ns, `"90s"`, "PT90S", 90_000},
		{types.Time32ms, types.Time64us, `"00:01:30"`, "00:01:30", 90_000},
		{types.Timestamp_ms, types.Timestamp_ns, `"1970-01-01T00:01:30Z"`, "1970-01-01T00:01:30Z", 90_000},
	} {
		flat, nested := `{"v":`+c.value+`}`, `{"v":[`+c.value+`]}`
		inTempDir(t,
			"coarse", oneColumn(t, "arrow", c.coarse, flat), "again", oneColumn(t, "arrows", c.coarse, flat), "fine", oneColumn(t, "arrow", c.fine, flat),
			"coarse list", oneColumn(t, "arrow", arrow.ListOf(c.coarse), nested), "fine list", oneColumn(t, "arrow", arrow.ListOf(c.fine), nested))
		assert.Equal(t, []any{c.count, c.count}, mustLoad(t, typed(t, "v=int64"), "coarse", "again").column(t, "v"))
		assert.Equal(t, []any{[]any{c.count}}, mustLoad(t, typed(t, "v=list<int64>"), "coarse list").column(t, "v"))
		assert.Equal(t, []any{c.text, c.text}, mustLoad(t, typed(t, "v=string"), "coarse", "fine").column(t, "v"))
		requireRefused(t, "[ms] in coarse but", typed(t, "v=int64"), "coarse", "fine")
		requireRefused(t, "[ms] in coarse list but", typed(t, "v=list<int64>"), "coarse list", "fine list")
	}
	// The table does not record the unit of its counts.
	requireRefused(t, "pass --type v=int64", ontoTable(t, "int64"), put(t, "t", oneColumn(t, "arrow", types.Duration_s, `{}`)))
}

func TestPandasRangeIndex(t *testing.T) {
	indexed := func(format, index string) string {
		batch := batchOf(t, `{"v":1} {"v":2}`, field("v", arrow.PrimitiveTypes.Int64))
		metadata := arrow.NewMetadata([]string{"pandas"}, []string{fmt.Sprintf(`{"index_columns":[{"kind":"range",%s}],"attributes":NaN}`, index)})
		return put(t, "t", encode(t, format, array.NewRecordBatch(arrow.NewSchema(batch.Schema().Fields(), &metadata), batch.Columns(), -1)))
	}
	inTempDir(t)
	for _, format := range batchFormats {
		assert.Equal(t, "v:int64 n:int64\n1 10\n2 7", mustLoad(t, input.Options{}, indexed(format, `"name":"n","start":10,"stop":5,"step":-3`)).String())
		assert.Equal(t, []any{"0", "1"}, mustLoad(t, typed(t, "n=string"), indexed(format, `"name":"n","start":0,"stop":2,"step":1`)).column(t, "n"))
		for _, name := range []string{`null`, `"v"`} {
			assert.Equal(t, "v:int64\n1\n2", mustLoad(t, input.Options{}, indexed(format, `"name":`+name+`,"start":5,"stop":7,"step":1`)).String())
		}
		for _, bounds := range []string{`"stop":1,"step":1`, `"stop":3,"step":1`, `"stop":2,"step":0`, `"stop":99999999999999999999,"step":1`} {
			requireRefused(t, "call reset_index()", input.Options{}, indexed(format, `"name":"n","start":0,`+bounds))
		}
	}
}
