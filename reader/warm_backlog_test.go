package reader_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// slowToSet is a shared cache that takes a second over each write.
type slowToSet struct{ *tabletest.MapCache }

func (s slowToSet) Set(ctx context.Context, keys []string, values [][]byte) error {
	time.Sleep(time.Second)
	return s.MapCache.Set(ctx, keys, values)
}

// The hot rows take over 9 MB, which is more than may wait to be written.
func TestWarmingKeysWaitsForASlowSharedCache(t *testing.T) {
	dir := tabletest.Dir(t)
	items := numbered(54_000, 1000, "a")
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	hot := every(6, items)
	synctest.Test(t, func(t *testing.T) {
		spy := &tabletest.Spy{Store: dir}
		options := &reader.Options{Shared: slowToSet{new(tabletest.MapCache)}, Poll: -1}
		table := tabletest.Open(t, spy, options)
		snapshot := tabletest.Snapshot(t, table)
		require.NoError(t, snapshot.Warm(t.Context(), wholeKeys(hot)...))
		require.NoError(t, snapshot.Close())
		require.NoError(t, table.Close())
		require.NoError(t, table.Stats().Shared.LastError)

		rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, spy, options))
		assert.Zero(t, spy.Count(func() { getMany(t, rows, hot) }))
	})
}

func TestCloseEndsWhileASnapshotGoesOnReading(t *testing.T) {
	h := newHotTable(t, schema.None)
	synctest.Test(t, func(t *testing.T) {
		h.t = t
		h.open(h, reader.Options{Shared: slowToSet{new(tabletest.MapCache)}})
		rows := h.rows.At(tabletest.Snapshot(t, h.table))
		var isClosed atomic.Bool
		for i, item := range every(400, wideItems) {
			requireItem(t, rows, item)
			if i == 0 {
				go func() { isClosed.Store(h.table.Close() == nil) }()
			}
			time.Sleep(time.Second / 3)
		}
		assert.True(t, isClosed.Load())
		time.Sleep(time.Minute)
	})
}

// The hot rows take 12 MB, and 4 in each layer.
func TestLayersShareOneBoundOnWhatWaitsForTheSharedCache(t *testing.T) {
	dir := tabletest.Dir(t)
	items := numbered(72_000, 1000, "a")
	options := tabletest.ByID()
	for layer := range slices.Chunk(items, len(items)/3) {
		tabletest.Write(t, dir, options, layer...)
		options = tabletest.Appending()
	}
	synctest.Test(t, func(t *testing.T) {
		shared := new(tabletest.MapCache)
		table := tabletest.Open(t, &tabletest.Spy{Store: dir}, &reader.Options{Shared: slowToSet{shared}, Poll: -1})
		getMany(t, tabletest.Bind[int64, tabletest.Item](t, table), every(6, items))
		require.NoError(t, table.Close())
		_, _, bytes := sharedEntries(shared)
		assert.Less(t, bytes, 11<<20)
	})
}
