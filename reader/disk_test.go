package reader_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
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
