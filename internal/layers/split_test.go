package layers_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The values of a key column are each other's neighbours, and the extremes of their type.
var keyValues = map[string][]any{
	"int64":  {math.MinInt64, -1, 0, 1, 2, math.MaxInt64 - 1, math.MaxInt64},
	"int8":   {-128, -127, 0, 1, 125, 126, 127},
	"binary": {[]byte{}, []byte{0}, []byte{0, 0}, []byte{0, 1}, []byte{1}, []byte{255}, []byte{255, 0}},
}

func writeRandomLayers(t *testing.T, r *rand.Rand, dir store.Dir) {
	types := []string{"int64", "int8", "binary"}
	first, second := types[r.IntN(len(types))], types[r.IntN(len(types))]
	options := writer.Options{
		Columns: tabletest.Columns(t, "a", first, "b", second, "n", "int64", "v", "int64"), Key: []string{"a", "b", "n"},
		Append: true, NoCompact: true, BlockSize: 256, OnDuplicate: writer.KeepLast, Partitions: 3,
	}
	options.PartitionKey = options.Key[:1+r.IntN(3)]
	randomKey := func() []any { return []any{keyValues[first][r.IntN(7)], keyValues[second][r.IntN(7)], r.IntN(40)} }
	for range 3 {
		var rows [][]any
		for range 1200 {
			rows = append(rows, append(randomKey(), r.Int64()))
		}
		tabletest.Write(t, dir, options, rows...)
		options.Partitioner = schema.Partitioner(r.IntN(int(schema.Hash) + 1))
		_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: randomKey()[:2]})
		require.NoError(t, err)
	}
}

func TestAMergeThatIsSplitByKeyRangeKeepsEveryRow(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		dir := tabletest.Dir(t) // whose clean-up verifies each row's partition, and the counts of values
		writeRandomLayers(t, r, dir)
		want := tabletest.ReadAll[[]any](t, dir, "")
		_, err := layers.Work{Store: dir, PartitionBytes: 500 << r.IntN(4)}.Compact(t.Context(), layers.Full)
		require.NoError(t, err)
		require.Equal(t, want, tabletest.ReadAll[[]any](t, dir, ""), "seed %d", seed)
		require.Greater(t, tabletest.Info(t, dir).Layers[0].Partitions, 2, "seed %d", seed)
	}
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

func TestRangesAreEvenAndAreMergedSideBySideIfMemoryAllows(t *testing.T) {
	for memory, sideBySide := range map[int64]bool{256 << 20: true, 32 << 20: false} {
		dir, bytes := interleavedLayers(t)
		var uploads atomic.Int32
		var overlapped atomic.Bool
		spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if isUpload(call) {
				overlapped.CompareAndSwap(false, uploads.Add(1) > 1)
				defer uploads.Add(-1)
				time.Sleep(time.Second)
			}
			return apply()
		}}
		synctest.Test(t, func(t *testing.T) {
			_, err := layers.Work{Store: spy, Memory: memory, PartitionBytes: bytes/4 + 1}.Compact(t.Context(), layers.Full)
			require.NoError(t, err)
		})
		assert.Equal(t, sideBySide, overlapped.Load())
		files := tabletest.Inspect(t, dir).Index.Files
		require.Len(t, files, 4)
		for _, file := range files {
			assert.InEpsilon(t, 5000, file.Rows, 0.35) // a leaf has about 800 keys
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
