package writer_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func appendRows(t *testing.T, st store.Store, columns []schema.Column, rows ...[]any) (schema.Commit, error) {
	return tabletest.TryWrite(t.Context(), st, writer.Options{Append: true, Columns: columns}, rows...)
}

func TestMetadataLastsUntilARebuild(t *testing.T) {
	dir := tabletest.Dir(t)
	write := func(options writer.Options, metadata map[string]string) map[string]string {
		options.Metadata = metadata
		return tabletest.Write(t, dir, options, tabletest.Items(3, "")...).Metadata
	}
	first := map[string]string{"map": "old", "month": "April"}
	assert.Equal(t, first, write(tabletest.ByID(), first))
	assert.Equal(t, first, write(tabletest.Appending(), nil))
	later := map[string]string{"map": "old", "month": "May"}
	assert.Equal(t, later, write(tabletest.Appending(), map[string]string{"month": "May"}))
	deleted, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{0}})
	require.NoError(t, err)
	assert.Equal(t, []any{int64(1), later}, []any{deleted.Written, deleted.Metadata})
	assert.Equal(t, later, tabletest.Info(t, dir).Metadata)
	assert.Empty(t, write(tabletest.ByID(), nil))
}

func TestAnAppendIsLaidOutAsTheOldestLayerUnlessToldOtherwise(t *testing.T) {
	dir := tabletest.Dir(t)
	for _, options := range []writer.Options{
		{Key: []string{"id"}, Partitioner: schema.RDDHash, Compression: schema.Zstd, BlockSize: 4096},
		{Partitioner: schema.Range, Compression: schema.None, BlockSize: 1024},
		{},
		{Partitioner: schema.Hash},
		{Compression: schema.None},
	} {
		options.Append, options.NoCompact = true, true
		tabletest.Write(t, dir, options, tabletest.Items(1, "a")...)
	}
	var layouts []string
	for _, l := range tabletest.Info(t, dir).Layers {
		layouts = append(layouts, fmt.Sprint(l.Partitioner, l.Compression, l.BlockSize))
	}
	assert.Equal(t, []string{"rdd-hash zstd 4096", "range none 1024", "rdd-hash zstd 4096", "hash zstd 4096", "rdd-hash none 4096"}, layouts)
}

func TestAnAppendThatDoesNotSuitIsRefusedAndNamesTheColumn(t *testing.T) {
	dir := tabletest.Dir(t)
	columns := tabletest.Columns(t, "a", "int64", "b", "string", "needed", "int32", "tags", "list<int8>")
	columns[2].Nullable = false
	tabletest.Write(t, dir, writer.Options{Key: []string{"a", "b"}, Columns: columns}, []any{1, "x", 2, nil})
	before := tabletest.Objects(t, dir, "")
	with := func(more ...string) []schema.Column {
		return tabletest.Columns(t, append([]string{"a", "int64", "b", "string"}, more...)...)
	}
	for want, options := range map[string]writer.Options{
		`the key is ["b" "a"], but the table's is ["a" "b"]`:       {Columns: columns, Key: []string{"b", "a"}},
		`the key is ["a"], but`:                                    {Columns: columns, Key: []string{"a"}},
		`the partition key is ["a" "b"], but the table's is ["a"]`: {Columns: columns, PartitionKey: []string{"a", "b"}},
		`no column "b"`: {Columns: tabletest.Columns(t, "a", "int64", "needed", "int32")},
		`column "a" has the type int32, but in the table it is int64`: {Columns: tabletest.Columns(t, "a", "int32", "b", "string", "needed", "int32")},
		`column "needed" has the type int64`:                          {Columns: with("needed", "int64")},
		`column "tags" has the type list<int16>`:                      {Columns: with("needed", "int32", "tags", "list<int16>")},
		`column "needed" is missing`:                                  {Columns: with()},
		`column "extra" is new, so it must be nullable`:               {Columns: append(columns[:4:4], schema.Column{Name: "extra", Type: columns[0].Type})},
		`two columns are named "needed"`:                              {Columns: with("Needed", "int32", "NEEDED", "int32")},
		`batch 3 has no stream`:                                       {Columns: columns, Batch: 3},
		`cannot be left staged`:                                       {Columns: columns, Stream: "s", NoPublish: true},
		`negative`:                                                    {Columns: columns, Stream: "s", Batch: -1},
		`limit of 1024`:                                               {Columns: columns, Stream: strings.Repeat("s", 1025)},
	} {
		options.Append = true
		_, err := writer.New[[]any](t.Context(), dir, options)
		require.ErrorIs(t, err, writer.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	_, err := appendRows(t, dir, with("needed", "int32"), []any{1, "y", 2}, []any{1, "z", nil})
	require.ErrorContains(t, err, `row 2, column "needed": it is null`)
	assert.Equal(t, before, tabletest.Objects(t, dir, ""))
}

func TestAppendedColumnsTakeTheTablesSpellingAndNullability(t *testing.T) {
	dir := tabletest.Dir(t)
	columns := tabletest.Columns(t, "id", "int64", "loose", "list<int8>", "strict", "map<string,float32 not null>")
	tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, Columns: columns}, []any{1, []any{nil}, nil})
	given := tabletest.Columns(t, "STRICT", "map<string,float32>", "Id", "int64", "Loose", "list<int8 not null>")
	entries := []schema.MapEntry{{Key: "k", Value: float32(1)}, {Key: "k", Value: float32(2)}}
	_, err := appendRows(t, dir, given, []any{entries, 2, []int8{7}}, []any{nil, 3, nil})
	require.NoError(t, err)
	assert.Equal(t, [][]any{{int64(1), []any{nil}, nil}, {int64(2), []any{int8(7)}, entries}, {int64(3), nil, nil}}, tabletest.ReadAll[[]any](t, dir, ""))
	_, err = appendRows(t, dir, given, []any{[]schema.MapEntry{{Key: "k"}}, 4, nil})
	require.ErrorContains(t, err, `row 1, column "strict"`)
}

func TestAppendsRedoOverEachOtherAndMergeTheirColumns(t *testing.T) {
	dir := tabletest.Dir(t)
	appendOne := func(st store.Store, id int, name, kind string, value any) error {
		options := writer.Options{Append: true, Key: []string{"id"}, Columns: tabletest.Columns(t, "id", "int64", name, kind)}
		_, err := tabletest.TryWrite(t.Context(), st, options, []any{id, value})
		return err
	}
	first := func() { require.NoError(t, appendOne(dir, 1, "x", "string", "one")) }
	require.NoError(t, appendOne(tabletest.BeforeSwaps(dir, first), 2, "y", "bool", true), "both began with no table")
	assert.Equal(t, [][]any{{int64(1), "one", nil}, {int64(2), nil, true}}, tabletest.ReadAll[[]any](t, dir, ""))

	rival := func() { require.NoError(t, appendOne(dir, 3, "z", "string", "three")) }
	err := appendOne(tabletest.BeforeSwaps(dir, rival), 4, "z", "bool", true)
	require.ErrorIs(t, err, writer.ErrConflict)
	require.ErrorContains(t, err, `column "z" has the type bool`)
}

func TestAnAppendConflictsOnlyWithARebuildARollbackOrAHold(t *testing.T) {
	for name, test := range map[string]struct {
		between  func(store.Dir) (schema.Commit, error)
		conflict string
	}{
		"delete": {func(dir store.Dir) (schema.Commit, error) {
			return admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{0}})
		}, ""},
		"compaction": {func(dir store.Dir) (schema.Commit, error) { return admin.Compact(t.Context(), dir, nil) }, ""},
		"rebuild": {func(dir store.Dir) (schema.Commit, error) {
			return tabletest.TryWrite(t.Context(), dir, tabletest.ByID(), tabletest.Items(3, "rebuilt")...)
		}, "version 3 replaced the rows"},
		"rollback": {func(dir store.Dir) (schema.Commit, error) { return admin.Rollback(t.Context(), dir, nil) }, "version 3 replaced the rows"},
		"hold":     {func(dir store.Dir) (schema.Commit, error) { return admin.SetHold(t.Context(), dir, true) }, "held"},
	} {
		for _, stream := range []string{"", "stream"} {
			t.Run(name+stream, func(t *testing.T) {
				dir, options := tabletest.Dir(t), tabletest.Appending()
				tabletest.Write(t, dir, options, tabletest.Items(3, "a")...)
				tabletest.Write(t, dir, options, tabletest.Items(3, "b")...)
				var before []string
				st := tabletest.BeforeSwaps(dir, func() {
					_, err := test.between(dir)
					require.NoError(t, err)
					before = tabletest.Objects(t, dir, format.DataPrefix)
				})
				options.Stream = stream
				commit, err := tabletest.TryWrite(t.Context(), st, options, tabletest.Item{Text: "last"})
				if test.conflict == "" {
					require.NoError(t, err)
					require.Equal(t, "last", tabletest.ReadAll[tabletest.Item](t, dir, "4")[0].Text)
					return
				}
				require.ErrorIs(t, err, writer.ErrConflict)
				require.ErrorContains(t, err, test.conflict)
				if stream != "" {
					require.Len(t, tabletest.Objects(t, dir, format.DataPrefix), len(before)-2, "a batch is never staged")
					return
				}
				require.Equal(t, []tabletest.Item{{Text: "last"}}, tabletest.ReadAll[tabletest.Item](t, dir, commit.WriteID))
				_, err = admin.SetHold(t.Context(), dir, false)
				require.NoError(t, err)
				_, err = admin.Publish(t.Context(), dir, commit.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
				require.Equal(t, name == "hold", err == nil, err)
			})
		}
	}
}

func TestAReplayedBatchCommitsNothing(t *testing.T) {
	dir := tabletest.Dir(t)
	send := func(st store.Store, stream string, batch int64, text string) schema.Commit {
		options := tabletest.Appending()
		options.Stream, options.Batch = stream, batch
		return tabletest.Write(t, st, options, tabletest.Item{Text: text})
	}
	require.False(t, send(dir, "a", 0, "a0").Unchanged)
	require.False(t, send(dir, "a", 5, "a5").Unchanged)
	require.False(t, send(dir, "b", 1, "b1").Unchanged)
	twin := tabletest.BeforeSwaps(dir, func() { send(dir, "b", 2, "first") })
	require.True(t, send(twin, "b", 2, "second").Unchanged)
	require.Len(t, tabletest.Objects(t, dir, format.DataPrefix), 2*4, "the loser's files are gone")
	require.Equal(t, "first", tabletest.ReadAll[tabletest.Item](t, dir, "")[0].Text)

	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{Text: "rebuilt"})
	retyped := tabletest.Write(t, dir, writer.Options{Append: true, Stream: "a", Batch: 5}, struct{ ID, Text bool }{})
	require.True(t, retyped.Unchanged, "a replay comes before any check of the columns")
	_, err := admin.Rollback(t.Context(), dir, &admin.RollbackOptions{To: 1, Hold: true})
	require.NoError(t, err)
	before := tabletest.Objects(t, dir, "")
	for _, batch := range []int64{0, 5} {
		commit := send(dir, "a", batch, "replayed")
		require.True(t, commit.Unchanged)
		require.Equal(t, []int64{6, 0}, []int64{commit.Version, commit.Written})
	}
	assert.Equal(t, before, tabletest.Objects(t, dir, ""))
	assert.Equal(t, map[string]int64{"a": 5, "b": 2}, tabletest.Info(t, dir).Streams)
}

func TestAnEmptyAppendAddsNoLayerAndChangesNoRows(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "a")...)
	empty := tabletest.BeforeSwaps(dir, func() {
		tabletest.Write[tabletest.Item](t, dir, writer.Options{Append: true, Stream: "s", Batch: 7})
		require.Len(t, tabletest.Info(t, dir).Layers, 1)
	})
	tabletest.Write(t, empty, tabletest.ByID(), tabletest.Items(3, "b")...)
	assert.Equal(t, map[string]int64{"s": 7}, tabletest.Info(t, dir).Streams)
}

func TestAppendsKeepTheirLayersFew(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.NoCompact = false
	var layers []int
	for id := range int64(12) {
		commit := tabletest.Write(t, dir, options, tabletest.Item{ID: id})
		require.Equal(t, []any{schema.Append, int64(1)}, []any{commit.Operation, commit.Written})
		layers = append(layers, len(tabletest.Info(t, dir).Layers))
	}
	assert.Equal(t, []int{1, 2, 3, 1}, layers[:4])
	assert.Less(t, layers[11], 6)
	assert.Len(t, tabletest.ReadAll[tabletest.Item](t, dir, ""), 12)
}

func TestAnAppendStandsIfItsCompactionFails(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.Appending()
	for id := range int64(3) {
		tabletest.Write(t, dir, options, tabletest.Item{ID: id})
	}
	errDown := errors.New("down")
	st := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "ReadAt" && strings.HasSuffix(call.Name, ".cst") {
			return errDown
		}
		return apply()
	}}
	var reported error
	options.NoCompact, options.OnCompact = false, func(_ schema.Commit, err error) { reported = err }
	assert.EqualValues(t, 4, tabletest.Write(t, st, options, tabletest.Item{ID: 3}).Version)
	require.ErrorIs(t, reported, errDown)
	assert.Len(t, tabletest.Objects(t, dir, format.DataPrefix), 2*4)
}
