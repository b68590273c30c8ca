package input_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/input"
)

var (
	required, optional, repeated = parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	annotations                  = parquetschema.ConvertedTypes
)

func group(repetition parquet.Repetition, name string, annotation parquetschema.ConvertedType, fields ...parquetschema.Node) *parquetschema.GroupNode {
	return parquetschema.MustGroup(parquetschema.NewGroupNodeConverted(name, repetition, fields, annotation, -1))
}

func number(repetition parquet.Repetition, name string) parquetschema.Node {
	return parquetschema.NewInt32Node(name, repetition, -1)
}

// chunk is the values and levels of a leaf column.
type chunk struct {
	values     any
	defs, reps []int16
}

// rawParquet writes one column as one row group, exactly as it is given.
func rawParquet(t testing.TB, column parquetschema.Node, chunks []chunk, options ...parquetfile.WriteOption) string {
	t.Helper()
	var out bytes.Buffer
	w := parquetfile.NewParquetWriter(&out, group(required, "root", annotations.None, column), options...)
	rows, err := w.AppendRowGroupChecked()
	require.NoError(t, err)
	for _, c := range chunks {
		leaf, err := rows.NextColumn()
		require.NoError(t, err)
		switch leaf := leaf.(type) {
		case *parquetfile.Int32ColumnChunkWriter:
			_, err = leaf.WriteBatch(c.values.([]int32), c.defs, c.reps)
		case *parquetfile.Int64ColumnChunkWriter:
			_, err = leaf.WriteBatch(c.values.([]int64), c.defs, c.reps)
		case *parquetfile.Int96ColumnChunkWriter:
			_, err = leaf.WriteBatch(c.values.([]parquet.Int96), c.defs, c.reps)
		case *parquetfile.ByteArrayColumnChunkWriter:
			_, err = leaf.WriteBatch(c.values.([]parquet.ByteArray), c.defs, c.reps)
		default:
			t.Fatalf("cannot write with a %T", leaf)
		}
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestEveryLayoutOfListsAndMaps(t *testing.T) {
	inTempDir(t)
	none := annotations.None
	list := func(repeatedField parquetschema.Node) parquetschema.Node {
		return group(optional, "v", annotations.List, repeatedField)
	}
	// Each has three rows: two elements, none, and null.
	single := chunk{[]int32{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}}
	second := chunk{[]int32{3, 4}, single.defs, single.reps}
	deeper := chunk{[]int32{1}, []int16{3, 2, 1, 0}, single.reps}
	double := chunk{[]int32{1, 2, 3}, []int16{3, 3, 3, 1, 0}, []int16{0, 2, 1, 0, 0}}
	pair := []parquetschema.Node{number(required, "a"), number(required, "b")}

	for name, c := range map[string]struct {
		column    parquetschema.Node
		chunks    []chunk
		typ, want string
	}{
		"repeated scalar": {list(number(repeated, "element")), []chunk{single}, "list<int32 not null>", "[1 2]"},
		"group of two": {
			list(group(repeated, "element", none, number(required, "a"), number(required, "b"))),
			[]chunk{single, second},
			"list<struct<a:int32 not null,b:int32 not null> not null>", "[map[a:1 b:3] map[a:2 b:4]]",
		},
		"list in two levels": {
			list(group(repeated, "inner", annotations.List, number(repeated, "array"))),
			[]chunk{double},
			"list<list<int32 not null> not null>", "[[1 2] [3]]",
		},
		"group of one repeated field": {
			list(group(repeated, "list", none, number(repeated, "a"))),
			[]chunk{double},
			"list<struct<a:list<int32> not null> not null>", "[map[a:[1 2]] map[a:[3]]]",
		},
		"map in two levels": {
			list(group(repeated, "array", annotations.Map, group(repeated, "map", annotations.MapKeyValue, number(required, "key"), number(required, "value")))),
			[]chunk{double, double},
			"list<map<int32,int32 not null> not null>", "[[{1 1} {2 2}] [{3 3}]]",
		},
		"group named array":   {list(group(repeated, "array", none, number(optional, "a"))), []chunk{deeper}, "list<struct<a:int32> not null>", "[map[a:1] map[a:<nil>]]"},
		"group named v_tuple": {list(group(repeated, "v_tuple", none, number(optional, "a"))), []chunk{deeper}, "list<struct<a:int32> not null>", "[map[a:1] map[a:<nil>]]"},
		"other wrapper":       {list(group(repeated, "w_tuple", none, number(optional, "a"))), []chunk{deeper}, "list<int32>", "[1 <nil>]"},
		"misnamed map":        {group(optional, "v", annotations.Map, group(repeated, "map", none, pair...)), []chunk{single, second}, "map<int32,int32 not null>", "[{1 3} {2 4}]"},
		"MAP_KEY_VALUE for MAP": {
			group(optional, "v", annotations.MapKeyValue, group(repeated, "map", none, number(required, "key"), number(optional, "value"))),
			[]chunk{single, deeper},
			"map<int32,int32>", "[{1 1} {2 <nil>}]",
		},
		"optional key": {
			group(optional, "v", annotations.Map, group(repeated, "map", none, number(optional, "key"), number(required, "value"))),
			[]chunk{{single.values, []int16{3, 3, 1, 0}, single.reps}, second},
			"map<int32,int32 not null>", "[{1 3} {2 4}]",
		},
		"keys alone": {group(optional, "v", annotations.Map, group(repeated, "key_value", none, number(required, "key"))), []chunk{single}, "list<int32 not null>", "[1 2]"},
	} {
		got := mustLoad(t, input.Options{}, put(t, "t", rawParquet(t, c.column, c.chunks)))
		assert.Equal(t, "v:"+c.typ+"\n"+c.want+"\n[]\n<nil>", got.String(), name)
	}

	nullKey := group(optional, "v", annotations.Map, group(repeated, "map", none, number(optional, "key"), number(required, "value")))
	requireRefused(t, `row 1, column "v": its "key" is null`, input.Options{}, put(t, "t", rawParquet(t, nullKey, []chunk{deeper, second})))
}

// Nothing writes this encoding any more, so a page is edited to have the example in Parquet's Encodings.md.
func TestBitPackedLevelsStartAtTheHighestBit(t *testing.T) {
	inTempDir(t)
	column := number(optional, "a")
	for range 6 {
		column = group(optional, "a", annotations.None, column)
	}
	content := rawParquet(t, column, []chunk{{[]int32{42}, []int16{0, 1, 2, 3, 4, 5, 6, 7}, nil}},
		parquetfile.WithWriterProps(parquet.NewWriterProperties(parquet.WithDictionaryDefault(false))))
	want := mustLoad(t, input.Options{}, put(t, "t", content)).rows
	for before, after := range map[string]string{
		"\x15\x06\x15\x06": "\x15\x08\x15\x06", // the header's encodings of levels
		"\x04\x00\x00\x00\x03\x88\xc6\xfa\x2a\x00\x00\x00": "\x05\x39\x77\x2a\x00\x00\x00\x00\x00\x00\x00\x00",
	} {
		require.Equal(t, 1, strings.Count(content, before))
		content = strings.Replace(content, before, after, 1)
	}
	require.Equal(t, want, mustLoad(t, input.Options{}, put(t, "t", content)).rows)
}

func TestLeavesThatDisagreeAreRefused(t *testing.T) {
	inTempDir(t)
	first := chunk{[]int32{1, 2, 3}, []int16{1, 1, 1}, []int16{0, 1, 0}}
	for _, second := range []chunk{
		{[]int32{1, 2, 3}, []int16{1, 1, 1}, []int16{0, 0, 1}},
		{[]int32{1, 2}, []int16{1, 1, 0}, []int16{0, 1, 0}},
		{[]int32{1, 2, 3, 4}, []int16{1, 1, 1, 1}, []int16{0, 1, 0, 1}},
	} {
		pairs := group(repeated, "v", annotations.None, number(required, "a"), number(required, "b"))
		requireRefused(t, `is not valid Parquet (column "v.b"`, input.Options{}, put(t, "t", rawParquet(t, pairs, []chunk{first, second})))
	}
}
