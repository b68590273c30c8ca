package writer_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

func withColumns(t *testing.T, namesAndTypes ...string) writer.Options {
	return writer.Options{Key: namesAndTypes[:1], Columns: tabletest.Columns(t, namesAndTypes...)}
}

// checkRefused requires a write to fail with a message, and to leave nothing.
func checkRefused[R any](t *testing.T, message string, options writer.Options, rows ...R) {
	t.Helper()
	dir := tabletest.Dir(t)
	_, err := tabletest.TryWrite(t.Context(), dir, options, rows...)
	require.ErrorIs(t, err, writer.ErrInvalid, message)
	require.ErrorContains(t, err, message)
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}

// checkRoundTrip takes rows in key order.
func checkRoundTrip(t *testing.T, options writer.Options, rows ...[]any) {
	t.Helper()
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, rows...)
	table := tabletest.Bind[reader.Key, []any](t, tabletest.Open(t, dir, nil))
	for i, want := range rows {
		got, _, err := table.Get(t.Context(), want[:len(options.Key)])
		require.NoError(t, err)
		if !assert.ObjectsAreEqual(want, got) { // too long to print
			t.Fatalf("row %d came back changed", i)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for message, change := range map[string]func(*writer.Options){
		"a table needs a key":                        func(o *writer.Options) { o.Key = nil },
		`key: no column "di": the columns are id, b`: func(o *writer.Options) { o.Key = []string{"di"} },
		`names column "id" twice`:                    func(o *writer.Options) { o.Key = []string{"id", "id"} },
		`key column "f" is a float64`:                func(o *writer.Options) { o.Key = []string{"f"} },
		`["b"] is not a prefix`:                      func(o *writer.Options) { o.PartitionKey = []string{"b"} },
		`["id" "b"] is not a prefix`:                 func(o *writer.Options) { o.PartitionKey = []string{"id", "b"} },
		"need their columns listed":                  func(o *writer.Options) { o.Columns = nil },
		`two columns are named "id"`:                 func(o *writer.Options) { o.Columns[1].Name = "id" },
		"column 2 has no name":                       func(o *writer.Options) { o.Columns[1].Name = "" },
		"-1 partitions":                              func(o *writer.Options) { o.Partitions = -1 },
		"100001 partitions is outside the limit":     func(o *writer.Options) { o.Partitions = schema.MaxPartitions + 1 },
		"a block size of 255":                        func(o *writer.Options) { o.BlockSize = 255 },
		"a block size of 16777217":                   func(o *writer.Options) { o.BlockSize = 16<<20 + 1 },
		"a file size of 1073741825":                  func(o *writer.Options) { o.FileSize = 1<<30 + 1 },
		"below the least, 1 MiB":                     func(o *writer.Options) { o.Memory = 1<<20 - 1 },
		"3 is not a compression":                     func(o *writer.Options) { o.Compression = 3 },
		"4 is not a partitioner":                     func(o *writer.Options) { o.Partitioner = 4 },
		"OnDuplicate is 3":                           func(o *writer.Options) { o.OnDuplicate = 3 },
		"rdd-hash needs":                             func(o *writer.Options) { o.Partitioner, o.Key = schema.RDDHash, []string{"b"} },
		`the metadata "a" is not UTF-8`:              func(o *writer.Options) { o.Metadata = map[string]string{"a": "\xff"} },
	} {
		options := withColumns(t, "id", "int64", "b", "binary", "f", "float64")
		change(&options)
		checkRefused[[]any](t, message, options)
	}
}

func TestBadRowTypes(t *testing.T) {
	type chain struct {
		ID   int
		Next *chain
	}
	type twice struct {
		tabletest.Item
		Again int `cistern:"id"`
	}
	type mistagged struct {
		ID int `cistern:"id,date"`
	}
	type misspelt struct {
		ID int `cistern:"id,omitempty"`
	}
	options := tabletest.ByID()
	checkRefused[chain](t, "nests deeper than the limit of 32", options)
	checkRefused[twice](t, `stand for the column "id"`, options)
	checkRefused[mistagged](t, "cannot be tagged as a date", options)
	checkRefused[misspelt](t, `the tag option "omitempty"`, options)
	checkRefused[struct{ ID complex64 }](t, "no column type holds a complex64", options)
	checkRefused[int](t, "not a int", withColumns(t, "id", "int64"))
	checkRefused[tabletest.Item](t, `no column "text"`, withColumns(t, "id", "int64"))
	checkRefused[tabletest.Item](t, `no field for the column "more"`, withColumns(t, "id", "int64", "text", "string", "more", "bool"))
}

func TestBadValuesAreNamedByRowAndColumn(t *testing.T) {
	for _, bad := range []struct {
		columnType string
		value      any
		message    string
	}{
		{"int8", 128, "128 does not fit the type int8"},
		{"int16", -32769, "-32769 does not fit"},
		{"int32", int64(math.MaxInt32 + 1), "2147483648 does not fit"},
		{"int64", uint64(math.MaxInt64 + 1), "9223372036854775808 does not fit"},
		{"int64", 1.5, "1.5 does not fit"},
		{"int64", math.NaN(), "NaN does not fit"},
		{"uint64", -1, "-1 does not fit"},
		{"float32", 1e39, "1e+39 does not fit"},
		{"float32", 1<<24 + 1, "16777217 does not fit"},
		{"float64", int64(math.MaxInt64), "9223372036854775807 does not fit"},
		{"bool", 1, "a Go int is not a value of type bool"},
		{"string", true, "a Go bool is not a value of type string"},
		{"date", "2024-01-01", "a Go string is not a value of type date"},
		{"timestamp", time.Date(300_000, 1, 1, 0, 0, 0, 0, time.UTC), "300000-01-01 00:00:00 +0000 UTC is outside the range"},
		{"decimal(4,2)", "100", "100 is too large for decimal(4,2)"},
		{"decimal(4,2)", "0.001", "0.001 has more digits after the point"},
		{"list<int8 not null>", []any{nil}, "element: it is null"},
		{"map<string,int8>", []schema.MapEntry{{Value: 1}}, "key: it is null"},
		{"struct<a:int8>", map[string]any{"b": 1}, `there is a value for "b"`},
	} {
		checkRefused(t, `row 2, column "v": `+bad.message, withColumns(t, "id", "int64", "v", bad.columnType), []any{1, nil}, []any{2, bad.value})
	}
}

func TestBadRows(t *testing.T) {
	options := withColumns(t, "id", "string", "v", "int8")
	options.Columns[1].Nullable, options.Partitioner = false, schema.RDDHash
	checkRefused(t, `row 1, column "id": it is null or missing, and a key never is`, options, map[string]any{"v": 1})
	checkRefused(t, `row 1, column "v": it is null or missing, and the column is not nullable`, options, map[string]any{"id": ""})
	checkRefused(t, `row 1: there is a value for "w", but no such column`, options, map[string]any{"id": "", "v": 1, "w": 1})
	checkRefused(t, "row 1: it has 1 values for 2 columns", options, []any{""})
	checkRefused(t, `row 1, column "id": it is not UTF-8`, options, []any{"\xff", 1})

	type wide struct {
		ID string
		V  int64
	}
	w := begin(t, tabletest.Dir(t), options, wide{"a", 1}, wide{"b", 2})
	var rowError *writer.RowError
	require.ErrorAs(t, w.Add(t.Context(), wide{"c", 1 << 8}), &rowError)
	assert.EqualValues(t, 3, rowError.Row)
	assert.Equal(t, "v", rowError.Column)
}

func TestTimesKeepTheirMeaning(t *testing.T) {
	dir := tabletest.Dir(t)
	evening := time.Date(1969, 12, 30, 23, 30, 0, 1999, time.FixedZone("west", -2*60*60))
	tabletest.Write(t, dir, withColumns(t, "day", "date", "instant", "timestamp", "wall", "timestamp_ntz"), []any{evening, evening, evening})
	assert.Equal(t, [][]any{{
		time.Date(1969, 12, 30, 0, 0, 0, 0, time.UTC),
		time.Date(1969, 12, 31, 1, 30, 0, 1000, time.UTC),
		time.Date(1969, 12, 30, 23, 30, 0, 1000, time.UTC),
	}}, tabletest.ReadAll[[]any](t, dir, ""))
}

func TestAddCopiesItsRows(t *testing.T) {
	dir, shared := tabletest.Dir(t), []byte("a")
	w := begin(t, dir, withColumns(t, "id", "binary", "v", "binary"), []any{shared, shared})
	shared[0] = 'b'
	_, err := w.Commit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]any{{[]byte("a"), []byte("a")}}, tabletest.ReadAll[[]any](t, dir, ""))
}

func TestTinyTablesBuildWithAnyPartitionCount(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash, schema.RDDHash} {
		for _, partitions := range []int{0, 1, 2, 3, schema.MaxPartitions - 1, schema.MaxPartitions} {
			for count := range 3 {
				dir, items := tabletest.Dir(t), tabletest.Items(count, "x")
				tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, Partitioner: partitioner, Partitions: partitions, Memory: 1 << 20}, items...)
				_, found, err := tabletest.Bind[int, struct{}](t, tabletest.Open(t, dir, nil)).GetMany(t.Context(), []int{0, 1, 2})
				require.NoError(t, err)
				require.Equal(t, []bool{count > 0, false, count > 1}, found)
				if partitions != schema.MaxPartitions-1 {
					require.ElementsMatch(t, items, served(t, dir))
				}
			}
		}
	}
}

func TestKeyLimit(t *testing.T) {
	options := withColumns(t, "text", "binary", "n", "int8")
	options.Key, options.Partitions, options.BlockSize = []string{"text", "n"}, 2, 256
	row := func(fill byte, keyBytes int) []any { return []any{bytes.Repeat([]byte{fill}, keyBytes-8), int8(1)} }
	checkRoundTrip(t, options, row(0, 4095), row(0, 4096), row(0xff, 4095), row(0xff, 4096))
	checkRefused(t, "row 1: its key has 4097 bytes, past the limit of 4096", options, row(0, 4097))
}

func TestValuesAround64KiB(t *testing.T) {
	var rows [][]any
	for i := range 5 {
		text := strings.Repeat(fmt.Sprint(i), 64<<10-2+i)
		rows = append(rows, []any{int64(i), text, []any{text}})
	}
	options := withColumns(t, "id", "int64", "text", "string", "list", "list<string>")
	for _, options.BlockSize = range []int{256, 1 << 20} {
		for _, options.Compression = range []schema.Compression{schema.None, schema.Zstd} {
			checkRoundTrip(t, options, rows...)
		}
	}
}

func TestMoreRowsThanABlockCanCount(t *testing.T) {
	t.Parallel()
	dir, items := tabletest.Dir(t), tabletest.Items(1<<16+1, "")
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	blocks := tabletest.Inspect(t, dir).Files[0].Blocks
	require.Len(t, blocks, 2)
	assert.EqualValues(t, 1<<16-1, blocks[0].Count)
	got, _, err := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, dir, nil)).
		GetMany(t.Context(), []int64{2 * (1<<16 - 2), 2 * (1<<16 - 1), 2 << 16})
	require.NoError(t, err)
	assert.Equal(t, items[1<<16-2:], got)
}

func TestRowLimit(t *testing.T) {
	t.Parallel()
	options, value := withColumns(t, "id", "int64", "v", "binary"), make([]byte, schema.MaxRowBytes-8+1)
	options.Memory, options.TempDir = 1<<20, t.TempDir()
	checkRefused(t, "row 1: it has 67108865 bytes, past the limit of 64 MiB", options, []any{1, value})
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, []any{1, value[1:]}, []any{0, nil})
	found, err := tabletest.Bind[int, struct{ V []byte }](t, tabletest.Open(t, dir, nil)).View(t.Context(), 1, func(row *struct{ V []byte }) error {
		assert.Zero(t, bytes.Compare(value[1:], row.V))
		return nil
	})
	require.NoError(t, err)
	assert.True(t, found)
}

func TestColumnLimit(t *testing.T) {
	options, row := writer.Options{Key: []string{"c0"}}, []any{}
	for i := range schema.MaxColumns + 1 {
		options.Columns, row = append(options.Columns, tabletest.Columns(t, fmt.Sprint("c", i), "int64")...), append(row, int64(i))
	}
	checkRefused(t, "than the limit of 4096", options, row)
	for _, count := range []int{schema.MaxColumns, schema.MaxColumns - 1} {
		options.Columns = options.Columns[:count]
		checkRoundTrip(t, options, row[:count])
	}
	options.Columns[1].Type = schema.MapOf(options.Columns[0].Type, options.Columns[0].Type, true)
	checkRefused[[]any](t, "nested fields than the limit of 4096", options)
}

func TestDepthLimit(t *testing.T) {
	options, value := withColumns(t, "id", "int64", "v", "bool"), any(true)
	for depth := 1; depth <= schema.MaxDepth+1; depth++ {
		options.Columns[1].Type, value = schema.ListOf(options.Columns[1].Type, true), []any{value}
		if depth > schema.MaxDepth {
			checkRefused(t, "deeper than the limit of 32", options, []any{1, value})
		} else if depth >= schema.MaxDepth-1 {
			checkRoundTrip(t, options, []any{int64(1), value})
		}
	}
}
