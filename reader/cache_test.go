package reader_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
)

const blockItems = 40

// cachedTable has a block of about 10 KB for each id, and counts its reads. Its roots and leaves are loaded.
type cachedTable struct {
	*tabletest.Spy
	rows *reader.Rows[int64, tabletest.Item]
	text string
}

func newCachedTable(t *testing.T, cache *reader.Cache, letter string) cachedTable {
	c := cachedTable{Spy: &tabletest.Spy{Store: tabletest.Dir(t)}, text: strings.Repeat(letter, 10_000)}
	items := make([]tabletest.Item, blockItems)
	for i := range items {
		items[i] = tabletest.Item{ID: int64(i), Text: fmt.Sprint(i, c.text)}
	}
	tabletest.Write(t, c, tabletest.ByID(), items...)
	c.rows = tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, c, &reader.Options{Cache: cache, Poll: -1}))
	c.get(t, blockItems-1)
	return c
}

// get checks some rows, and returns how many reads they took.
func (c cachedTable) get(t *testing.T, ids ...int64) int {
	return c.Count(func() {
		for _, id := range ids {
			item, _, err := c.rows.Get(t.Context(), id)
			if assert.NoError(t, err) {
				assert.Equal(t, fmt.Sprint(id, c.text), item.Text)
			}
		}
	})
}

func TestCacheKeepsToItsBudgetAndFavoursUsedBlocks(t *testing.T) {
	table := newCachedTable(t, reader.NewCache(50_000), "a")
	require.Equal(t, 4, table.get(t, 0, 1, 2, 3))
	require.Zero(t, table.get(t, 0, 1, 2, 3), "four blocks fit")
	for id := int64(4); id < 30; id++ {
		table.get(t, id, 0)
	}
	require.Zero(t, table.get(t, 0, 29), "the hot block and the newest")
	require.Equal(t, 3, table.get(t, 1, 4, 25))
}

func TestALongScanLeavesTheCacheAlone(t *testing.T) {
	table := newCachedTable(t, reader.NewCache(100_000), "a")
	table.get(t, 10, 11)
	all, err := tabletest.Collect(table.rows.Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	require.Len(t, all, blockItems)
	require.Zero(t, table.get(t, 10, 11))
}

func TestABlockLargerThanTheCacheIsStillRead(t *testing.T) {
	require.Equal(t, 2, newCachedTable(t, reader.NewCache(5000), "a").get(t, 0, 0))
}

func TestTablesThatShareACacheNeverSeeEachOthersBlocks(t *testing.T) {
	cache := reader.NewCache(60_000)
	var readers sync.WaitGroup
	for _, letter := range []string{"a", "b"} {
		table := newCachedTable(t, cache, letter)
		for range 3 {
			readers.Go(func() {
				for i := range int64(100) {
					table.get(t, i*i%7)
				}
			})
		}
	}
	readers.Wait()
}

func TestTablesWithOneSharedCacheNeverSeeEachOthersBlocks(t *testing.T) {
	shared := new(tabletest.MapCache)
	for _, letter := range []string{"a", "b"} { // the two files differ only in their text
		spy, items := &tabletest.Spy{Store: tabletest.Dir(t)}, numbered(500, 100, letter)
		tabletest.Write(t, spy, smallBlocks(1), items...)
		for _, isFirst := range []bool{true, false} {
			table := tabletest.Open(t, spy, &reader.Options{Shared: shared, Poll: -1})
			getMany(t, tabletest.Bind[int64, tabletest.Item](t, table), items)
			require.NoError(t, table.Close())
			stats := table.Stats().Shared
			assert.Zero(t, stats.Errors, "no checksum had to turn a value away")
			assert.Equal(t, isFirst, stats.Hits == 0)
		}
	}
}
