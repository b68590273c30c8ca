package reader_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

func TestACacheDirOutlivesItsProcess(t *testing.T) {
	items := numbered(5000, 100, "a")
	withRemote(t, smallBlocks(3), items, func(t *testing.T, st *remote) {
		options := reader.Options{CacheDir: t.TempDir()}
		table, rows := st.open(options)
		some := scattered(items, 200)
		getMany(t, rows, some)
		require.NoError(t, table.Close())
		assert.Positive(t, table.Stats().Disk.Misses)

		table, rows = st.open(options)
		assert.Zero(t, st.cost(func() {
			for _, item := range items { // in order, which would have the store read ahead
				if slices.Contains(some, item) {
					requireItem(t, rows, item)
				}
			}
		}))
		stats := table.Stats()
		assert.Greater(t, stats.Disk.Hits, int64(100))
		assert.Zero(t, stats.Disk.Misses+stats.Disk.Errors)
		assert.Greater(t, stats.CacheDirBytes, int64(100<<10))
	})
}

func TestACacheDirCostsOnlyTimeWhenItsBytesAreWrong(t *testing.T) {
	items := numbered(2000, 100, "a")
	withRemote(t, smallBlocks(2), items, func(t *testing.T, st *remote) {
		var diskFetches atomic.Int64
		options := reader.Options{CacheDir: t.TempDir(), OnFetch: func(f reader.Fetch) {
			if f.Tier == "disk" {
				diskFetches.Add(1)
			}
		}}
		table, _ := st.open(options)
		require.NoError(t, tabletest.Snapshot(t, table).Warm(t.Context(), reader.Query{}))
		require.NoError(t, table.Close())
		names, err := filepath.Glob(filepath.Join(options.CacheDir, "*-data"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(names[0], bytes.ReplaceAll(tabletest.ReadFile(t, names[0]), []byte("a000"), []byte("b000")), 0o600))

		table, rows := st.open(options)
		assert.Positive(t, st.cost(func() { getMany(t, rows, items) }).requests)
		require.ErrorContains(t, table.Stats().Disk.LastError, "wrong bytes")
		assert.Equal(t, diskFetches.Load(), table.Stats().Disk.Requests)
		require.NoError(t, table.Close())

		table, rows = st.open(options)
		assert.Zero(t, st.cost(func() { getMany(t, rows, items) }), "they have been replaced")
		assert.Zero(t, table.Stats().Disk.Errors)
	})
}

func TestACacheDirFollowsTheOpenVersions(t *testing.T) {
	withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		options := reader.Options{CacheDir: t.TempDir(), Cache: reader.NewCache(0)}
		has := func(writeID string) bool {
			synctest.Wait()
			names, err := filepath.Glob(filepath.Join(options.CacheDir, "*"+writeID+"*"))
			require.NoError(t, err)
			return len(names) > 0
		}
		table, rows := r.open(options)
		getMany(t, rows, r.first[:100])
		snapshot := tabletest.Snapshot(t, table)
		r.publish()
		require.NoError(t, table.Refresh(t.Context()))
		getMany(t, rows, r.second[:100])
		assert.Zero(t, r.cost(func() { getMany(t, rows.At(snapshot), r.first[:100]) }))
		require.NoError(t, snapshot.Close())
		assert.False(t, has(r.firstWrite))

		options.Version = "1"
		pinned, oldRows := r.open(options)
		getMany(t, oldRows, r.first[:100])
		require.NoError(t, errors.Join(pinned.Close(), table.Close()))
		assert.True(t, has(r.firstWrite) && has(r.staged))

		_, err := admin.GC(t.Context(), r.dir, &admin.GCOptions{Retain: new(time.Duration(0))})
		require.NoError(t, err)
		options.Version = ""
		r.open(options)
		assert.False(t, has(r.firstWrite), "with no wait, since no version is left that could claim it")
		assert.True(t, has(r.staged))
	})
}

func TestACacheDirIsNotUsedForMappedFiles(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	cacheDir := filepath.Join(t.TempDir(), "cache")
	for st, mirror := range map[store.Store]string{dir: "", &tabletest.Spy{Store: dir}: t.TempDir()} {
		table := tabletest.Open(t, st, &reader.Options{CacheDir: cacheDir, MirrorDir: mirror})
		servedText(t, tabletest.Bind[int64, tabletest.Item](t, table))
		require.NoError(t, table.Close())
		assert.NoDirExists(t, cacheDir)
	}
}
