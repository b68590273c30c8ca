package reader_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func scanAll(t *testing.T, rows *itemRows, want []tabletest.Item) {
	got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got))
}

func TestEmptyPartitionsCostAScanNothing(t *testing.T) {
	for count, trips := range map[int]int{0: 0, 50: 6} { // the first partition, the next 16, and the rest
		withRemote(t, hashed(schema.MaxPartitions), manyItems[:count], func(t *testing.T, st *remote) {
			_, rows := st.open(reader.Options{})
			assert.Equal(t, trips, st.cost(func() { scanAll(t, rows, manyItems[:count]) }).trips)
		})
	}
}

func TestTheMergedPartitionsOfAScanReadAheadTogether(t *testing.T) {
	const partitions = 150
	options, items := hashed(partitions), numbered(36_000, 1000, "")
	options.BlockSize, options.Memory = 0, 0
	withRemote(t, options, items, func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		assert.Less(t, st.cost(func() { scanAll(t, rows, items) }).trips, partitions/5)
		assert.Less(t, st.bytes.Load(), int64(40e6), "little is read twice")
	})
}

func TestAMergedScanLeavesNothingInItsWorkingMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that every read gets the same working memory
	watched := &watchedStore{Store: tabletest.Dir(t)}
	tabletest.Write(t, watched, hashed(20), manyItems[:1000]...)
	rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, watched, &reader.Options{Cache: reader.NewCache(0), Poll: -1}))
	scanAll(t, rows, manyItems[:1000])
	buffers := watched.buffers
	for range 4 {
		requireItem(t, rows, manyItems[0])
		runtime.GC()
	}
	held := 0
	for _, buffer := range buffers {
		if buffer.Value() != nil {
			held++
		}
	}
	assert.Less(t, held, 4)
	runtime.KeepAlive(rows)
}

func TestAMergedScanGoesBackForBlocksThatHaveLeftTheCache(t *testing.T) {
	other, options, items := tabletest.Dir(t), hashed(20), numbered(10_000, 1000, "")
	options.BlockSize = 0
	tabletest.Write(t, other, tabletest.ByID(), items...)
	withRemote(t, options, items, func(t *testing.T, st *remote) {
		sharing := reader.Options{Cache: reader.NewCache(4 << 20)}
		_, otherRows := newRemote(t, other).open(sharing)
		_, rows := st.open(sharing)
		locator, _ := st.open(reader.Options{})
		snapshot := tabletest.Snapshot(t, locator)
		for _, item := range items[:6000] { // so that one partition's stream starts far ahead of its cursor
			e, err := snapshot.Explain(t.Context(), reader.Key{item.ID})
			require.NoError(t, err)
			if e.Partition == 0 {
				getMany(t, rows, []tabletest.Item{item})
			}
		}
		seen := 0
		for row, err := range rows.Scan(t.Context(), reader.Query{}) {
			require.NoError(t, err)
			require.Equal(t, items[seen], row)
			seen++
			if seen == 3000 {
				for range 3 {
					getMany(t, otherRows, items)
				}
			}
		}
		assert.Equal(t, len(items), seen)
	})
}

func TestAShortScanOpensOnlyThePartitionsThatItComesTo(t *testing.T) {
	withRemote(t, hashed(500), manyItems[:2000], func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		assert.Equal(t, cost{trips: 2, requests: 2}, st.cost(func() {
			for row, err := range rows.Scan(t.Context(), reader.Query{}) {
				require.NoError(t, err)
				assert.Equal(t, manyItems[0], row)
				break
			}
		}))
	})
}

func TestAScanHoldsOneLargeRowAtATime(t *testing.T) {
	const count, rowBytes, cacheBytes = 160, 512 << 10, 2 << 20
	items := tabletest.Items(count, strings.Repeat("x", rowBytes))
	for name, c := range map[string]struct {
		partitions  int
		compression schema.Compression
	}{"merged": {40, schema.None}, "merged zstd": {40, schema.Zstd}, "read ahead zstd": {1, schema.Zstd}} {
		dir, options := tabletest.Dir(t), hashed(c.partitions)
		options.Compression, options.BlockSize, options.Memory = c.compression, 0, 0
		tabletest.Write(t, dir, options, items...)
		for place, st := range map[string]store.Store{"mapped": dir, "fetched": &tabletest.Spy{Store: dir}} {
			table := tabletest.Open(t, st, &reader.Options{Cache: reader.NewCache(cacheBytes), Poll: -1})
			before, seen := tabletest.LiveHeap(), 0
			// From within the partitions, so that the range index cannot put off opening them.
			from := count / 4
			for row, err := range tabletest.Bind[int64, tabletest.Item](t, table).Scan(t.Context(), reader.Query{From: reader.Key{items[from].ID}}) {
				require.NoError(t, err)
				require.Equal(t, items[from+seen].ID, row.ID)
				require.Len(t, row.Text, rowBytes)
				if seen%20 == 0 {
					require.Less(t, tabletest.LiveHeap()-before, int64(cacheBytes+8<<20), "%s, %s, at row %d", name, place, seen)
				}
				seen++
			}
			assert.Equal(t, count-from, seen)
		}
	}
}
