package readtest_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

var seeds = flag.Uint64("seeds", tabletest.Work(100), "how many random tables to compare with the model")

// overEverySource runs a test on a mapped table, with ranged reads, and through a server.
func overEverySource(t *testing.T, dir store.Dir, test func(*testing.T, store.Store)) {
	tabletest.OverEachSource(t, dir, test)
	t.Run("remote", func(t *testing.T) { test(t, onServers(t, &tabletest.Spy{Store: dir})) })
}

func TestRandomTablesAgreeWithASortedSlice(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			newWorkload(seed).check(t)
		})
	}
}

func TestHotPartitionKeySpansBlocksLeavesAndFiles(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash, schema.RDDHash} {
		t.Run(partitioner.String(), func(t *testing.T) {
			w := newWorkload(0)
			w.model = model{columns: tabletest.Columns(t, "at", "int64", "tile", "string"), key: []int{1, 0}}
			w.sources = []source{
				func(int) any { return w.Int64() },
				func(int) any { return oneOf(w.dice, "hot", "hot", "hot", "hot", w.text("hot", 3)) },
			}
			w.options = writer.Options{
				Columns: w.model.columns, Key: []string{"tile", "at"},
				Partitioner: partitioner, Partitions: 3, BlockSize: 256, FileSize: 12 << 10,
			}
			w.input = make([][]any, 4000)
			for i := range w.input {
				w.input[i] = []any{w.sources[0](i), w.sources[1](i)}
			}
			w.load(w.input, writer.Fail)
			layout := w.check(t)
			require.Greater(t, len(layout.Files), 3)
			require.True(t, slices.ContainsFunc(layout.Files, func(f tabletest.File) bool { return len(f.Leaves) > 1 }))
		})
	}
}

func (w *workload) check(t *testing.T) tabletest.Layout {
	dir := tabletest.Dir(t)
	commit := tabletest.Write(t, dir, w.options, w.input...)
	require.EqualValues(t, len(w.rows), commit.Rows)
	layout := tabletest.Inspect(t, dir)
	checkBlockSizes(t, layout)
	ranged := &tabletest.Spy{Store: dir}
	for _, source := range []struct {
		name    string
		store   store.Store
		options reader.Options
	}{
		{"mmap", dir, reader.Options{}},
		{"ranged", ranged, reader.Options{}},
		{"tiny cache", ranged, reader.Options{Cache: reader.NewCache(w.Int64N(20_000))}},
		{"faulty shared cache", ranged, reader.Options{Cache: reader.NewCache(8000), Shared: &tabletest.MapCache{Faulty: true}}},
		{"mirror", ranged, reader.Options{MirrorDir: string(tabletest.DirToDamage(t))}},
		{"remote", onServers(t, ranged, dir), reader.Options{Cache: oneOf(w.dice, nil, reader.NewCache(20_000), reader.NewCache(1<<20))}},
	} {
		t.Run(source.name, func(t *testing.T) {
			names := w.projection()
			opened := tabletest.Open(t, source.store, &source.options)
			rows := tabletest.Bind[reader.Key, []any](t, opened, names...)
			steps := []func(){
				func() { w.checkArrow(t, opened) },
				func() { w.checkOutput(t, opened, oneOf(w.dice, fileFormats...)) },
				func() { w.checkLookups(t, rows, names, 100) },
				func() { rows.Prefetch(w.probe(), w.probe()) },
				func() { w.checkScan(t, rows, names, []reader.Query{{}}) },
				func() { w.checkScan(t, rows, names, []reader.Query{{Reverse: true}}) },
			}
			for range 8 {
				steps = append(steps, func() {
					w.checkScan(t, rows, names, []reader.Query{w.query(), w.query(), w.query()}[:w.IntN(4)])
				})
			}
			for _, i := range w.Perm(len(steps)) { // any may find the caches cold
				steps[i]()
			}
		})
	}
	return layout
}

func checkBlockSizes(t *testing.T, layout tabletest.Layout) {
	for _, file := range layout.Files {
		for _, child := range file.Blocks {
			block, err := format.ParseBlock(file.Bytes(child.Extent), int(child.Count), layout.Index.Schema, new([]byte))
			require.NoError(t, err)
			if child.Count > 1 {
				require.LessOrEqual(t, len(block), layout.Index.BlockSize)
			}
		}
	}
}

func (w *workload) checkLookups(t *testing.T, rows *reader.Rows[reader.Key, []any], names []string, count int) {
	keys := make([]reader.Key, count)
	for i := range keys {
		keys[i] = w.probe()
	}
	many, manyFound, err := rows.GetMany(t.Context(), keys)
	require.NoError(t, err)
	for i, key := range keys {
		want := w.project(w.get(key), names)
		check := func(call string, got []any, found bool, err error) {
			if err != nil || found != (want != nil) || !tabletest.Same(want, got) {
				t.Fatalf("%s(%#v) = %#v, %v, %v; want %#v", call, key, got, found, err, want)
			}
		}
		check("GetMany", many[i], manyFound[i], nil)
		got, found, err := rows.Get(t.Context(), key)
		check("Get", got, found, err)
		got = nil
		found, err = rows.View(t.Context(), key, func(row *[]any) error {
			got = *row
			return nil
		})
		check("View", got, found, err)
	}
}

func (w *workload) checkScan(t *testing.T, rows *reader.Rows[reader.Key, []any], names []string, queries []reader.Query) {
	want := w.scan(queries)
	var got [][]any
	var err error
	if w.oneIn(2) {
		got, err = tabletest.Collect(rows.Scan(t.Context(), queries...))
	} else {
		err = rows.ViewScan(t.Context(), func(row *[]any) error {
			got = append(got, *row)
			return nil
		}, queries...)
	}
	require.NoError(t, err, "%#v", queries)
	for i := range min(len(want), len(got)) {
		if row := w.project(want[i], names); !tabletest.Same(row, got[i]) {
			t.Fatalf("row %d of %#v is %#v; want %#v", i, queries, got[i], row)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%#v gave %d rows; want %d", queries, len(got), len(want))
	}
}
