package reader_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// A table of wideItems has 2.6 MB in blocks of 4 KiB. The cache has room for some 55 of those, or 1,800 rows.
const rowsBudget = 300 << 10

var wideItems = numbered(24_000, 100, "a")

// hotTable is such a table, which counts its reads.
type hotTable struct {
	*tabletest.Spy
	t     *testing.T
	dir   store.Dir
	table *reader.Table
	rows  *itemRows
}

func newHotTable(t *testing.T, compression schema.Compression) *hotTable {
	h := &hotTable{t: t, dir: tabletest.Dir(t)}
	h.Spy = &tabletest.Spy{Store: h.dir}
	h.rebuild(compression, wideItems)
	return h
}

func (h *hotTable) rebuild(compression schema.Compression, items []tabletest.Item) {
	options := smallBlocks(1)
	options.BlockSize = 4096
	options.Compression = compression
	tabletest.Write(h.t, h.dir, options, items...)
}

func (h *hotTable) open(st store.Store, options reader.Options) {
	options.Poll = -1
	if options.Cache == nil {
		options.Cache = reader.NewCache(rowsBudget)
	}
	h.table = tabletest.Open(h.t, st, &options)
	h.rows = tabletest.Bind[int64, tabletest.Item](h.t, h.table)
}

// read checks some rows one by one, in a random order, and returns how many reads of the store they took.
func (h *hotTable) read(items []tabletest.Item) int {
	return h.Count(func() {
		for _, i := range rand.Perm(len(items)) {
			requireItem(h.t, h.rows, items[i])
		}
	})
}

// settle reads rows until the cache has learned them.
func (h *hotTable) settle(items []tabletest.Item) {
	for range 8 {
		h.read(items)
	}
}

func (h *hotTable) explain(id int64) reader.Explanation {
	snapshot, err := h.table.Snapshot()
	require.NoError(h.t, err)
	defer snapshot.Close()
	explained, err := snapshot.Explain(h.t.Context(), reader.Key{id})
	require.NoError(h.t, err)
	return explained
}

// keptRows returns those of some items that are answered by kept rows.
func (h *hotTable) keptRows(items []tabletest.Item) []tabletest.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item tabletest.Item) bool { return !h.explain(item.ID).KeptRow })
}

// every returns the items at a stride. With 40, each is in a block of its own.
func every(stride int, items []tabletest.Item) (some []tabletest.Item) {
	for i := 0; i < len(items); i += stride {
		some = append(some, items[i])
	}
	return some
}

func wholeKeys(items []tabletest.Item) (queries []reader.Query) {
	for _, item := range items {
		queries = append(queries, reader.Query{Prefix: reader.Key{item.ID}})
	}
	return queries
}

func TestScatteredHotKeysAreKeptAsRows(t *testing.T) {
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{})
	hot := every(40, wideItems)
	h.settle(hot)
	before := h.table.Stats()
	assert.Less(t, h.read(hot), len(hot)/20)
	assert.Less(t, h.Count(func() { getMany(t, h.rows, hot) }), len(hot)/20)

	after := h.table.Stats()
	assert.Greater(t, after.Memory.Hits-before.Memory.Hits, int64(len(hot))*19/10)
	assert.Greater(t, after.RowBytes, int64(len(hot))*100)
	assert.LessOrEqual(t, after.CacheBytes, int64(rowsBudget))
	explained := h.explain(h.keptRows(hot)[0].ID)
	assert.Equal(t, reader.Explanation{
		Found: true, Layers: 1, Layer: explained.Layer, File: explained.File, Filter: "unused", Tier: "memory", KeptRow: true,
	}, explained)

	require.NoError(t, h.table.Close())
	assert.Zero(t, h.table.Stats().CacheBytes)
}

func TestAMappedCompressedTableKeepsRowsToo(t *testing.T) {
	h := newHotTable(t, schema.Zstd)
	h.open(h.dir, reader.Options{})
	hot := every(40, wideItems)
	for range 8 {
		getMany(t, h.rows, hot[:len(hot)/2])
		h.read(hot[len(hot)/2:])
	}
	assert.Greater(t, len(h.keptRows(hot)), len(hot)*8/10)
	assert.Zero(t, h.table.Stats().Memory, "its reads are all counted as mapped")
}

func TestTheCacheFollowsReadsFromScatteredKeysToNeighboursAndBack(t *testing.T) {
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{})
	scattered := every(20, wideItems)
	for i := range 2 {
		h.settle(scattered)
		assert.Less(t, h.read(scattered), len(scattered)/10)
		assert.Greater(t, h.table.Stats().RowBytes, int64(rowsBudget/2))

		// These take most of the cache as blocks, and no row is read twice until the end.
		neighbours := slices.Clone(wideItems[5000*i:][:1600])
		rand.Shuffle(len(neighbours), func(i, j int) { neighbours[i], neighbours[j] = neighbours[j], neighbours[i] })
		h.read(neighbours[:1000])
		assert.Less(t, h.read(neighbours[1000:]), 30)
	}
}

func TestNeitherScansNorOneOffKeysFlushWhatIsHot(t *testing.T) {
	for name, hot := range map[string][]tabletest.Item{"rows": every(40, wideItems), "blocks": wideItems[:600]} {
		t.Run(name, func(t *testing.T) {
			h := newHotTable(t, schema.None)
			h.open(h, reader.Options{})
			h.settle(hot)
			for _, item := range every(41, wideItems[1001:]) {
				requireItem(t, h.rows, item)
			}
			assert.LessOrEqual(t, h.read(hot), len(hot)/20, "after keys from nine times the cache")
			for from := int64(2000); from < 48_000; from += 200 {
				found, err := tabletest.Collect(h.rows.Scan(t.Context(), reader.Query{From: reader.Key{from}, To: reader.Key{from + 50}}))
				require.NoError(t, err)
				require.Len(t, found, 25)
			}
			assert.LessOrEqual(t, h.read(hot), len(hot)/20, "after short scans of five times the cache")
		})
	}
}

func TestAKeptRowOutlivesAnAppendButNeverHidesIt(t *testing.T) {
	shared := new(tabletest.MapCache)
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{Shared: shared, Warm: -1})
	hot := every(40, wideItems)
	h.settle(hot)
	kept := h.keptRows(hot)
	replaced := tabletest.Item{ID: kept[0].ID, Text: "replaced"}
	deleted := kept[1]
	tabletest.Write(t, h.dir, tabletest.Appending(), replaced)
	_, err := admin.Delete(t.Context(), h.dir, reader.Query{Prefix: reader.Key{deleted.ID}})
	require.NoError(t, err)

	check := func() {
		for range 2 {
			requireItem(t, h.rows, replaced)
			_, found, err := h.rows.Get(t.Context(), deleted.ID)
			require.NoError(t, err)
			require.False(t, found)
			got, isFound, err := h.rows.GetMany(t.Context(), []int64{deleted.ID, replaced.ID, kept[2].ID})
			require.NoError(t, err)
			require.Equal(t, []bool{false, true, true}, isFound)
			require.Equal(t, []tabletest.Item{{}, replaced, kept[2]}, got)
		}
	}
	require.NoError(t, h.table.Refresh(t.Context()))
	check()
	assert.Greater(t, len(h.keptRows(kept[2:])), len(kept)*9/10)
	require.NoError(t, h.table.Close())
	h.open(h, reader.Options{Shared: shared})
	check()
}

func TestASwapCarriesHotRows(t *testing.T) {
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{})
	h.settle(every(40, wideItems))
	second := numbered(len(wideItems), 90, "b")
	h.rebuild(schema.Zstd, second)
	requests := h.Count(func() { require.NoError(t, h.table.Refresh(t.Context())) })
	hot := every(40, second)
	assert.Less(t, requests, len(hot)/4, "neighbours share requests")
	assert.Less(t, h.read(hot), len(hot)/10)
}

func TestASwapKeepsNoKeyThatHasBeenErased(t *testing.T) {
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{})
	h.settle(every(40, wideItems))
	var rest []tabletest.Item
	for neighbours := range slices.Chunk(wideItems, 40) {
		rest = append(rest, neighbours[1:]...)
	}
	h.rebuild(schema.None, rest)
	require.NoError(t, h.table.Refresh(t.Context()))
	assert.Zero(t, h.table.Stats().RowBytes)
}

// sharedEntries counts what a shared cache has, and its bytes.
func sharedEntries(shared *tabletest.MapCache) (rows, pieces, bytes int) {
	for key, value := range shared.Values.Range {
		if strings.Contains(key.(string), "/data/") {
			pieces++
		} else {
			rows++
		}
		bytes += len(value.([]byte))
	}
	return rows, pieces, bytes
}

func TestTheSharedCacheGetsRowsForScatteredKeysAndBlocksForNeighbours(t *testing.T) {
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		h := newHotTable(t, compression)
		layout := tabletest.Inspect(t, h.dir)
		leaves := len(layout.Files[0].Leaves)
		readTwice := func(read func()) (rows, blocks int) {
			shared := new(tabletest.MapCache)
			for _, isFirst := range []bool{true, false} {
				h.open(h, reader.Options{Shared: shared, Cache: reader.NewCache(8 << 20)})
				assert.Equal(t, isFirst, h.Count(read) > 0)
				require.NoError(t, h.table.Close())
				assert.Zero(t, h.table.Stats().Shared.Errors)
			}
			rows, pieces, _ := sharedEntries(shared)
			return rows, pieces - leaves
		}
		hot := every(800, wideItems)
		reads := []func(){func() { getMany(t, h.rows, hot) }}
		if compression == schema.None { // or their blocks are so close that single gets read ahead
			reads = append(reads, func() { h.read(hot) })
		}
		for _, read := range reads {
			rows, blocks := readTwice(read)
			assert.Equal(t, len(hot), rows)
			assert.LessOrEqual(t, blocks, 0, "not every leaf is read")
		}
		rows, blocks := readTwice(func() { h.read(wideItems) })
		assert.Len(t, layout.Files[0].Blocks, blocks)
		assert.Less(t, rows, len(wideItems)/4)
	}
}

// forgetful is a shared cache that is too small to keep anything for long. It counts what it is given.
type forgetful struct{ rows, blocks atomic.Int64 }

func (*forgetful) Get(_ context.Context, keys []string) ([][]byte, error) {
	return make([][]byte, len(keys)), nil
}

func (f *forgetful) Set(_ context.Context, keys []string, _ [][]byte) error {
	for _, key := range keys {
		if strings.Contains(key, "/data/") {
			f.blocks.Add(1)
		} else {
			f.rows.Add(1)
		}
	}
	return nil
}

func TestALongTailFillsASharedCacheWithBlocksOnlyIfItKeepsThem(t *testing.T) {
	h := newHotTable(t, schema.None)
	synctest.Test(t, func(t *testing.T) {
		h.t = t
		const blocks = 150
		const keys = 39 * blocks
		h.open(h, reader.Options{Shared: new(tabletest.MapCache), Cache: reader.NewCache(rowsBudget / 4)})
		readEachOnce := func() {
			for _, i := range rand.Perm(keys) {
				getMany(t, h.rows, wideItems[i:i+1]) // unlike a get, it never reads ahead
				synctest.Wait()
			}
		}
		assert.Less(t, h.Count(readEachOnce), keys/4)

		small := new(forgetful)
		h.open(h, reader.Options{Shared: small, Cache: reader.NewCache(rowsBudget / 4)})
		readEachOnce()
		require.NoError(t, h.table.Close())
		assert.Greater(t, small.rows.Load(), int64(keys*3/4))
		assert.Less(t, small.blocks.Load(), int64(blocks))
	})
}

func TestAFleetWhoseHotKeysAreNeighboursFetchesEachBlockAboutOnce(t *testing.T) {
	h := newHotTable(t, schema.None)
	synctest.Test(t, func(t *testing.T) {
		h.t = t
		shared := new(tabletest.MapCache)
		var fleet []*itemRows
		for range 4 {
			h.open(h, reader.Options{Shared: shared})
			fleet = append(fleet, h.rows)
		}
		rank := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 1, uint64(len(wideItems)-1))
		requests := h.Count(func() {
			for i := range 8000 {
				requireItem(t, fleet[i%len(fleet)], wideItems[rank.Uint64()])
				synctest.Wait()
			}
		})
		assert.Less(t, requests, len(wideItems)/39*3/2)
	})
}

func TestARowInTheSharedCacheNeedsNoIndexAndCannotPassForAnother(t *testing.T) {
	shared := new(tabletest.MapCache)
	h := newHotTable(t, schema.None)
	hot := every(2000, wideItems)
	readAnew := func(items []tabletest.Item) reader.TierStats {
		h.open(h, reader.Options{Shared: shared})
		getMany(t, h.rows, items)
		require.NoError(t, h.table.Close())
		return h.table.Stats().Shared
	}
	rowNames := func() (names []string) {
		for key := range shared.Values.Range {
			if name := key.(string); !strings.Contains(name, "/data/") {
				names = append(names, name)
			}
		}
		return names
	}
	readAnew(hot)
	stats := readAnew(hot)
	assert.EqualValues(t, 1, stats.Requests)
	assert.EqualValues(t, len(hot), stats.Hits)

	// Each is given the value of another key, and then that of the same key in another layer.
	first := rowNames()
	values := map[string][]byte{}
	for i, name := range first {
		value, _ := shared.Values.Load(first[(i+1)%len(first)])
		values[name] = value.([]byte)
	}
	for name, value := range values {
		shared.Values.Store(name, value)
	}
	assert.EqualValues(t, len(hot), readAnew(hot).Errors)
	assert.Zero(t, readAnew(hot).Errors, "they have been replaced")

	second := numbered(len(wideItems), 100, "b")
	h.rebuild(schema.None, second)
	readAnew(every(2000, second))
	const keyHashLength = 8
	for _, name := range rowNames() {
		old := slices.IndexFunc(first, func(old string) bool { return strings.HasSuffix(old, name[len(name)-keyHashLength:]) })
		value, _ := shared.Values.Load(first[old])
		shared.Values.Store(name, value)
	}
	assert.EqualValues(t, len(hot), readAnew(every(2000, second)).Errors)
}

func TestTheSharedCacheLearnsNothingOfAbsentKeys(t *testing.T) {
	shared := new(tabletest.MapCache)
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{Shared: shared})
	for id := int64(1); id < 4000; id += 2 {
		_, found, err := h.rows.Get(t.Context(), id)
		require.NoError(t, err)
		require.False(t, found)
	}
	require.NoError(t, h.table.Close())
	rows, pieces, _ := sharedEntries(shared)
	assert.Zero(t, rows)
	assert.Greater(t, pieces, 5, "the filter has passed some")
}

func TestWarmingWholeKeysSharesOnlyTheirRows(t *testing.T) {
	shared := new(tabletest.MapCache)
	h := newHotTable(t, schema.None)
	h.open(h, reader.Options{Shared: shared})
	hot := every(40, wideItems)
	snapshot := tabletest.Snapshot(t, h.table)
	require.NoError(t, snapshot.Warm(t.Context(), wholeKeys(hot)...))
	require.NoError(t, snapshot.Close())
	require.NoError(t, h.table.Close())
	rows, _, bytes := sharedEntries(shared)
	assert.Equal(t, len(hot), rows)
	assert.Less(t, bytes, 250*len(hot))
	h.open(h, reader.Options{Shared: shared})
	assert.Zero(t, h.read(hot))
}

func TestPrefetchedKeysStayUntilTheyAreRead(t *testing.T) {
	for name, busyWith := range map[string][]tabletest.Item{"rows": every(12, wideItems), "blocks": wideItems[:3000]} {
		t.Run(name, func(t *testing.T) {
			h := newHotTable(t, schema.None)
			synctest.Test(t, func(t *testing.T) {
				h.t = t
				h.open(h, reader.Options{})
				h.settle(busyWith)
				soon := every(800, wideItems[10_001:])
				for _, item := range soon {
					h.rows.Prefetch(item.ID)
				}
				synctest.Wait()
				assert.Zero(t, h.read(soon))
			})
		})
	}
}

func TestTheHeapStaysWithinTheBudgetWhileItHoldsRows(t *testing.T) {
	const budget = 1 << 20
	dir := tabletest.Dir(t)
	options := smallBlocks(1)
	options.BlockSize = 2048
	items := numbered(200_000, 20, "")
	tabletest.Write(t, dir, options, items...)
	table := tabletest.Open(t, struct{ store.Store }{dir}, &reader.Options{Cache: reader.NewCache(budget), Poll: -1})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	before := tabletest.LiveHeap()
	some := make([]tabletest.Item, 100)
	for range 800 {
		for i := range some {
			some[i] = items[8*rand.IntN(len(items)/8)]
		}
		getMany(t, rows, some)
	}
	assert.Greater(t, table.Stats().RowBytes, int64(budget/2))
	assert.Less(t, tabletest.LiveHeap()-before, int64(budget*9/8))
	runtime.KeepAlive(items)
}

func TestTheHeapStaysWithinTheBudgetWhileASwapCarriesRows(t *testing.T) {
	const budget = 4 << 20
	h := newHotTable(t, schema.None)
	items := numbered(40_000, 400, "a")
	h.rebuild(schema.None, items)
	var isSwapping atomic.Bool
	var measuring sync.Mutex
	var fetches, peak atomic.Int64
	h.open(h, reader.Options{Cache: reader.NewCache(budget), Warm: time.Minute, OnFetch: func(reader.Fetch) {
		measuring.Lock() // what other fetches allocated meanwhile would count as live
		defer measuring.Unlock()
		if isSwapping.Load() && fetches.Add(1)%50 == 0 {
			peak.Store(max(peak.Load(), tabletest.LiveHeap()))
		}
	}})
	h.rebuild(schema.None, items)
	hot := every(5, items)
	before := tabletest.LiveHeap()
	for range 1200 {
		some := make([]tabletest.Item, 50)
		for i := range some {
			some[i] = hot[rand.IntN(len(hot))]
		}
		getMany(t, h.rows, some)
	}
	require.Greater(t, h.table.Stats().RowBytes, int64(budget/2))
	isSwapping.Store(true)
	require.NoError(t, h.table.Refresh(t.Context()))
	require.NotZero(t, peak.Load())
	assert.Less(t, peak.Load()-before, int64(budget*11/8), "with the reads that are on their way")
	runtime.KeepAlive(items)
}
