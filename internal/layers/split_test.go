package layers_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The stored values of a key column are each other's neighbours, and the extremes of their type.
var keyCells = map[string][]cell.Cell{
	"bool":      ints(0, 1),
	"int8":      ints(math.MinInt8, math.MinInt8+1, 0, 1, math.MaxInt8-1, math.MaxInt8),
	"date":      ints(math.MinInt32, -1, 0, math.MaxInt32-1, math.MaxInt32),
	"int64":     ints(math.MinInt64, -1, 0, 1, 2, math.MaxInt64-1, math.MaxInt64),
	"uint64":    ints(math.MinInt64, -1, 0, math.MaxInt64-1, math.MaxInt64),
	"timestamp": ints(-1, 0, 1, 1<<50),
	"binary":    texts("", "\x00", "\x00\x00", "\x00\x01", "\x01", "\xff", "\xff\x00"),
	"string":    texts("", "a", "a\x00", "aa", "b", "é"),
}

func ints(values ...int64) (cells []cell.Cell) {
	for _, value := range values {
		cells = append(cells, cell.Cell{Int: value})
	}
	return cells
}

func texts(values ...string) (cells []cell.Cell) {
	for _, value := range values {
		cells = append(cells, cell.Cell{Bytes: []byte(value)})
	}
	return cells
}

// writeRandomLayers writes three layers of rows, each with a column more than the last, and deletes some after each.
func writeRandomLayers(t *testing.T, r *rand.Rand, dir store.Dir) {
	names := slices.Sorted(maps.Keys(keyCells))
	types := []string{names[r.IntN(len(names))], names[r.IntN(len(names))]}
	options := writer.Options{
		Columns: tabletest.Columns(t, "a", types[0], "b", types[1], "n", "int64", "v", "int64"), Key: []string{"a", "b", "n"},
		Append: true, NoCompact: true, BlockSize: 512, OnDuplicate: writer.KeepLast, Partitions: 3,
	}
	options.PartitionKey = options.Key[:1+r.IntN(3)]
	randomKey := func() (key []any) {
		for i, name := range types {
			key = append(key, cell.Value(&keyCells[name][r.IntN(len(keyCells[name]))], &options.Columns[i].Type))
		}
		return append(key, r.IntN(100))
	}
	for layer, added := range tabletest.RandomColumns(r, 3) {
		var rows [][]any
		for range 800 {
			rows = append(rows, slices.Concat(randomKey(), []any{r.Int64()}, tabletest.RandomRow(r, options.Columns[4:])))
		}
		tabletest.Write(t, dir, options, rows...)
		_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: randomKey()[:1+min(r.IntN(4), 1)]})
		require.NoError(t, err)

		added.Nullable = true
		options.Columns = slices.Insert(options.Columns, 4, added)
		if layer > 0 { // the two before, of which a merge may take its layout, have ranges
			options.Partitioner = schema.Hash
		}
	}
}

func TestAMergeThatIsSplitByKeyRangeKeepsEveryRow(t *testing.T) {
	const seeds = 24
	partitions := 0
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		dir := tabletest.Dir(t)
		writeRandomLayers(t, r, dir)
		want := tabletest.ReadAll[[]any](t, dir, "")
		keepingDeadKeys := func(all []format.Layer) (from, to int) { return 1, len(all) }
		for _, policy := range []layers.Policy{keepingDeadKeys, layers.Full}[r.IntN(2):] {
			_, err := layers.Work{Store: dir, PartitionBytes: 2000 << r.IntN(4)}.Compact(t.Context(), policy)
			require.NoError(t, err, "seed %d", seed)
			require.NoError(t, admin.Verify(t.Context(), dir, ""), "seed %d", seed) // each row's partition, and the counts of values
			tabletest.RequireSameRows(t, want, tabletest.ReadAll[[]any](t, dir, ""), "seed %d", seed)
		}
		partitions += tabletest.Info(t, dir).Layers[0].Partitions
	}
	assert.Greater(t, partitions, 3*seeds)
}

// interleavedLayers has two layers whose keys alternate, and returns how many bytes they have.
func interleavedLayers(t *testing.T) (store.Dir, int64) {
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.BlockSize = 256
	var commit schema.Commit
	for layer := range int64(2) {
		items := tabletest.Items(10_000, "")
		for i := range items {
			n := 2*int64(i) + layer
			items[i] = tabletest.Item{ID: n * n, Text: fmt.Sprint(i)}
		}
		commit = tabletest.Write(t, dir, options, items...)
	}
	return dir, commit.Bytes
}

func isUpload(call tabletest.Call) bool {
	return call.Method == "Create" && strings.HasSuffix(call.Name, ".cst")
}

// mergesSideBySide makes a full compaction, and reports whether it had several uploads under way at once.
func mergesSideBySide(t *testing.T, dir store.Dir, work layers.Work) bool {
	var uploads atomic.Int32
	var overlapped atomic.Bool
	work.Store = &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if isUpload(call) {
			overlapped.CompareAndSwap(false, uploads.Add(1) > 1)
			defer uploads.Add(-1)
			time.Sleep(time.Second)
		}
		return apply()
	}}
	synctest.Test(t, func(t *testing.T) {
		_, err := work.Compact(t.Context(), layers.Full)
		require.NoError(t, err)
	})
	return overlapped.Load()
}

func TestRangesAreEvenAndAreMergedSideBySideIfMemoryAllows(t *testing.T) {
	for memory, sideBySide := range map[int64]bool{256 << 20: true, 32 << 20: false} {
		dir, bytes := interleavedLayers(t)
		assert.Equal(t, sideBySide, mergesSideBySide(t, dir, layers.Work{Memory: memory, PartitionBytes: bytes/4 + 1}))
		files := tabletest.Inspect(t, dir).Index.Files
		require.Len(t, files, 4)
		for _, file := range files {
			assert.InEpsilon(t, bytes/4, file.Size, 0.15)
		}
	}
}

func TestAFewHugeRowsKeepRangesFromBeingMergedSideBySide(t *testing.T) {
	dir, _ := interleavedLayers(t)
	commit := tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(3, string(tabletest.Noise(2<<20)))...)
	assert.False(t, mergesSideBySide(t, dir, layers.Work{Memory: 128 << 20, PartitionBytes: commit.Bytes/2 + 1}))
	assert.Equal(t, 2, tabletest.Info(t, dir).Layers[0].Partitions)
}

func TestRangesAreEvenThoughOneLeafIndexesAllOfAFile(t *testing.T) {
	const stacked, rows = 6, 2000
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		dir, options := tabletest.Dir(t), tabletest.Appending()
		options.BlockSize = 1024
		noise := string(tabletest.Noise(rows + 20))
		var commit schema.Commit
		for layer := range int64(stacked) {
			items := make([]tabletest.Item, rows)
			for i := range items {
				items[i] = tabletest.Item{ID: stacked*int64(i) + layer, Text: noise[i:][:20]}
			}
			commit = tabletest.Write(t, dir, options, items...)
			options.Partitioner = partitioner
			options.Partitions = 2
		}
		require.Len(t, tabletest.Inspect(t, dir).Files[0].Leaves, 1)
		_, err := layers.Work{Store: dir, PartitionBytes: commit.Bytes/3 + 1}.Compact(t.Context(), layers.Full)
		require.NoError(t, err)
		files := tabletest.Inspect(t, dir).Index.Files
		require.Len(t, files, 3)
		for _, file := range files {
			assert.InEpsilon(t, stacked*rows/3, file.Rows, 0.15)
		}
	}
}

func TestAFailedRangeLeavesNoFilesAndASpoiledOneIsWrittenAgain(t *testing.T) {
	dir, bytes := interleavedLayers(t)
	compactWith := func(failure error) error {
		var uploads atomic.Int32
		spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if isUpload(call) && uploads.Add(1) == 3 {
				return failure
			}
			return apply()
		}}
		_, err := layers.Work{Store: spy, PartitionBytes: bytes/4 + 1}.Compact(t.Context(), layers.Full)
		return err
	}
	objects, rows := tabletest.Objects(t, dir, "data/"), tabletest.ReadAll[tabletest.Item](t, dir, "")
	require.ErrorContains(t, compactWith(errors.New("the disk is full")), "the disk is full")
	require.Equal(t, objects, tabletest.Objects(t, dir, "data/"))

	require.NoError(t, compactWith(errs.ErrUploadSpoiled))
	assert.Len(t, tabletest.Objects(t, dir, "data/"), len(objects)+4+1)
	assert.Equal(t, rows, tabletest.ReadAll[tabletest.Item](t, dir, ""))
}

func TestAFailedReadAnywhereInASplitMergeChangesAllOrNothing(t *testing.T) {
	errInjected := errors.New("injected")
	dir, bytes := interleavedLayers(t)
	objects, rows := tabletest.Objects(t, dir, "data/"), tabletest.ReadAll[tabletest.Item](t, dir, "")
	for allowed := int64(0); ; allowed++ {
		var reads atomic.Int64
		spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if call.Method == "ReadAt" && strings.HasSuffix(call.Name, ".cst") && reads.Add(1) > allowed {
				return errInjected
			}
			return apply()
		}}
		_, err := layers.Work{Store: spy, PartitionBytes: bytes/3 + 1}.Compact(t.Context(), layers.Full)
		if err == nil {
			break
		}
		require.ErrorIs(t, err, errInjected, "after %d reads", allowed)
		require.Equal(t, objects, tabletest.Objects(t, dir, "data/"), "after %d reads", allowed)
	}
	assert.Equal(t, rows, tabletest.ReadAll[tabletest.Item](t, dir, ""))
}

// A merge that catches up with a stream keeps only the dead keys that hide a row of its own.
func TestACatchUpIsSplitToo(t *testing.T) {
	dir, bytes := interleavedLayers(t)
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{ID: -1})
	var want []tabletest.Item
	stream := func() {
		_, err := admin.Delete(t.Context(), dir, reader.Query{From: reader.Key{1000 * 1000}, To: reader.Key{19_000 * 19_000}})
		require.NoError(t, err)
		_, err = layers.Work{Store: dir}.Compact(t.Context(), func(all []format.Layer) (from, to int) { return 2, len(all) })
		require.NoError(t, err)
		want = tabletest.ReadAll[tabletest.Item](t, dir, "")
	}
	_, err := layers.Work{Store: tabletest.BeforeSwaps(dir, stream), PartitionBytes: bytes / 50}.Compact(t.Context(), layers.Full)
	require.NoError(t, err)
	assert.Equal(t, want, tabletest.ReadAll[tabletest.Item](t, dir, ""))
	top := tabletest.Info(t, dir).Layers[1]
	assert.EqualValues(t, 18_000, top.Dead)
	assert.Greater(t, top.Partitions, 1)
}
