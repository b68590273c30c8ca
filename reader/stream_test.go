package reader_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// bulky returns about 24 MB of rows that compress by half, a few of them larger than a request.
func bulky() []tabletest.Item {
	random := rand.NewChaCha8([32]byte{})
	items := tabletest.Items(20_000, "")
	for i := range items {
		text := make([]byte, 450)
		if i%7000 == 6000 {
			text = make([]byte, 1<<20)
		}
		_, _ = random.Read(text)
		items[i].Text = fmt.Sprintf("%x", text)
	}
	return items
}

func TestLongScansStream(t *testing.T) {
	items := bulky()
	for name, change := range map[string]func(*writer.Options){
		"one file":     func(*writer.Options) {},
		"small leaves": func(o *writer.Options) { o.BlockSize, o.FileSize = 1024, 7<<20 },
		"hashed":       func(o *writer.Options) { o.Partitioner, o.Partitions = schema.Hash, 5 },
		"compressed":   func(o *writer.Options) { o.Compression, o.Partitions = schema.Zstd, 3 },
	} {
		t.Run(name, func(t *testing.T) {
			dir, options := tabletest.Dir(t), tabletest.ByID()
			change(&options)
			commit := tabletest.Write(t, dir, options, items...)
			spy := &tabletest.Spy{Store: dir}
			table := tabletest.Open(t, spy, &reader.Options{Poll: -1})
			rows := tabletest.Bind[int64, tabletest.Item](t, table)
			scan := func(from, to int) {
				got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{From: reader.Key{2 * from}, To: reader.Key{2 * to}}))
				require.NoError(t, err)
				require.True(t, slices.Equal(items[from:to], got), "rows %d to %d", from, to)
			}
			assert.Less(t, spy.Count(func() { scan(0, len(items)) }), 200)
			stats := table.Stats()
			assert.Less(t, stats.Store.Bytes, commit.Bytes*11/10, "little is read twice")
			assert.Less(t, stats.CacheBytes, int64(16<<20), "a long scan leaves most of the cache alone")
			scan(5000, 19_000)
			scan(19_000, 19_001)

			table = tabletest.Open(t, spy, &reader.Options{Poll: -1})
			assert.Less(t, spy.Count(func() {
				got, err := tabletest.Collect(tabletest.Bind[int64, tabletest.Item](t, table).Scan(t.Context(), reader.Query{Reverse: true}))
				require.NoError(t, err)
				slices.Reverse(got)
				require.True(t, slices.Equal(items, got))
			}), 200)
			assert.Less(t, table.Stats().Store.Bytes, commit.Bytes*11/10, "little is read twice in reverse")
		})
	}
}

func TestAStreamStaysAheadAndStopsWithItsScan(t *testing.T) {
	items := bulky()
	withRemote(t, tabletest.ByID(), items, func(t *testing.T, st *remote) {
		scan := func(query reader.Query, limit int) (trips int, bytes int64) {
			_, rows := st.open(reader.Options{})
			before := st.bytes.Load()
			trips = st.cost(func() {
				for _, err := range rows.Scan(t.Context(), query) {
					require.NoError(t, err)
					limit--
					if limit == 0 {
						break
					}
				}
			}).trips
			return trips, st.bytes.Load() - before
		}
		trips, _ := scan(reader.Query{}, -1)
		assert.LessOrEqual(t, trips, 12)
		_, bytes := scan(reader.Query{}, 10)
		assert.Less(t, bytes, int64(130_000), "a scan that stops early reads a leaf and a few blocks")
		_, bytes = scan(reader.Query{To: reader.Key{11_000}}, -1)
		assert.Less(t, bytes, int64(5_200_000), "a range of 5 MB")
		trips, _ = scan(reader.Query{Reverse: true}, -1)
		assert.LessOrEqual(t, trips, 12)
		_, bytes = scan(reader.Query{From: reader.Key{29_000}, Reverse: true}, -1)
		assert.Less(t, bytes, int64(7_300_000), "a range of 7 MB, in reverse")
		_, bytes = scan(reader.Query{Limit: 5500}, -1)
		assert.Less(t, bytes, int64(5_500_000), "a limit of 5 MB")
		_, bytes = scan(reader.Query{Limit: 5500, Reverse: true}, -1)
		assert.Less(t, bytes, int64(7_600_000), "a limit of 7 MB, in reverse")
		scan(reader.Query{}, 5500) // the bubble fails if its requests are left running
	})
}

func TestADamagedStreamGivesTheRowsBeforeItAndAnError(t *testing.T) {
	dir, items := tabletest.DirToDamage(t), bulky()
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	name := tabletest.Inspect(t, dir).Files[0].Path
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	for _, at := range []int{20 << 20, 100_000} {
		data[at] ^= 1
		require.NoError(t, os.WriteFile(name, data, 0o666))
		rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, &tabletest.Spy{Store: dir}, nil))
		got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
		require.ErrorIs(t, err, reader.ErrCorrupt)
		assert.Greater(t, len(got), at/1500)
		assert.True(t, slices.Equal(items[:len(got)], got))
	}
}

func TestMemoryFollowsTheCacheAndNotTheTable(t *testing.T) {
	const budget = 1 << 20
	// With these blocks, the leaves alone are larger than the cache.
	dir, options, items := tabletest.Dir(t), smallBlocks(4), numbered(100_000, 100, "")
	options.BlockSize = 256
	require.Greater(t, tabletest.Write(t, dir, options, items...).Bytes, int64(10*budget))
	order := scattered(items, 20_000)
	before := tabletest.LiveHeap()
	table := tabletest.Open(t, &tabletest.Spy{Store: dir}, &reader.Options{Cache: reader.NewCache(budget), Poll: -1})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	for batch := range slices.Chunk(order, 2000) {
		getMany(t, rows, batch[:100])
		for _, item := range batch[100:] {
			requireItem(t, rows, item)
		}
		require.LessOrEqual(t, table.Stats().CacheBytes, int64(budget))
		require.Less(t, tabletest.LiveHeap()-before, int64(budget*5/4))
	}
	assert.Greater(t, table.Stats().CacheBytes, int64(budget*9/10))
	runtime.KeepAlive(items)
}
