package reader_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

var manyItems = numbered(40_000, 100, "")

func TestRequestsPerLookup(t *testing.T) {
	withRemote(t, smallBlocks(2), manyItems, func(t *testing.T, st *remote) {
		var table *reader.Table
		var rows *itemRows
		assert.Equal(t, cost{2, 3}, st.cost(func() { table, rows = st.open(reader.Options{}) }))
		assert.Equal(t, cost{1, 1}, st.cost(func() { require.NoError(t, table.Refresh(t.Context())) }))
		snapshot := tabletest.Snapshot(t, table)
		explain := func(key int) (e reader.Explanation) {
			spent := st.cost(func() {
				var err error
				e, err = snapshot.Explain(t.Context(), reader.Key{key})
				require.NoError(t, err)
			})
			require.Equal(t, cost{e.Requests, e.Requests}, spent)
			require.Equal(t, key%2 == 0, e.Found)
			require.Equal(t, map[bool]string{true: "store", false: "memory"}[e.Requests > 0], e.Tier)
			return e
		}
		assert.Equal(t, reader.Explanation{Layer: snapshot.Info().WriteID, Filter: "unused", Tier: "memory"}, explain(-1))
		assert.Equal(t, 2, explain(0).Requests, "an untouched file")
		assert.Equal(t, 2, explain(20_000).Requests, "another leaf")
		assert.Equal(t, 1, explain(200).Requests, "another block")
		assert.Equal(t, 0, explain(202).Requests, "the same block")

		require.NoError(t, snapshot.WarmIndexes(t.Context(), reader.Query{}))
		const absent = 4000
		verdicts, requests := map[string]int{}, 0
		for key := range absent {
			e := explain(10*key + 1)
			verdicts[e.Filter]++
			requests += e.Requests
		}
		assert.Less(t, verdicts["maybe"], absent/50, "about 1 absent key in 100 should pass the filter")
		assert.LessOrEqual(t, requests, verdicts["maybe"])
		assert.Less(t, st.cost(func() {
			for key := range absent {
				found, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{Prefix: reader.Key{10*key + 40_001}}))
				require.NoError(t, err)
				require.Empty(t, found)
			}
		}).requests, absent/50, "scans use the filter too")
	})
}

func getMany(t *testing.T, rows *itemRows, want []tabletest.Item) {
	keys := make([]int64, len(want))
	for i, item := range want {
		keys[i] = item.ID
	}
	got, _, err := rows.GetMany(t.Context(), keys)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func scattered(items []tabletest.Item, n int) (some []tabletest.Item) {
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(items))[:n] {
		some = append(some, items[i])
	}
	return some
}

func TestABatchTakesTheRoundTripsOfItsSlowestKey(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		options := smallBlocks(8)
		options.Partitioner = partitioner
		withRemote(t, options, manyItems, func(t *testing.T, st *remote) {
			for _, cache := range []int64{0, 64 << 20} {
				_, rows := st.open(reader.Options{Cache: reader.NewCache(cache)})
				assert.Equal(t, 2, st.cost(func() { getMany(t, rows, scattered(manyItems, 200)) }).trips)
			}
			_, rows := st.open(reader.Options{})
			spent := st.cost(func() { getMany(t, rows, manyItems) })
			assert.Less(t, spent.trips, 10)
			assert.Less(t, spent.requests, 100, "neighbours among the 4,000 blocks are read together")
		})
	}
}

func TestQueriesAreFetchedTogether(t *testing.T) {
	withRemote(t, smallBlocks(8), manyItems, func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		var queries []reader.Query
		var want []tabletest.Item
		for _, item := range scattered(manyItems, 100) {
			queries = append(queries, reader.Query{Prefix: reader.Key{item.ID}})
			want = append(want, item)
		}
		queries, want = append(queries, reader.Query{From: reader.Key{100}, To: reader.Key{300}}), append(want, manyItems[50:150]...)
		assert.Equal(t, 2, st.cost(func() {
			got, err := tabletest.Collect(rows.Scan(t.Context(), queries...))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}).trips)
	})
}

func TestQueriesThatRunIntoEachOthersBlocksAreFetchedTogether(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems, func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		var queries []reader.Query
		for _, item := range manyItems[:5000] { // 500 blocks
			queries = append(queries, reader.Query{Prefix: reader.Key{item.ID}})
		}
		assert.Less(t, st.cost(func() {
			got, err := tabletest.Collect(rows.Scan(t.Context(), queries...))
			require.NoError(t, err)
			require.Equal(t, manyItems[:5000], got)
		}).trips, 30)
	})
}

func TestWarmLoadsManyRangesAtOnce(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems, func(t *testing.T, st *remote) {
		table, _ := st.open(reader.Options{})
		var queries []reader.Query
		for _, item := range scattered(manyItems, 1000) {
			queries = append(queries, reader.Query{Prefix: reader.Key{item.ID}})
		}
		assert.Less(t, st.cost(func() { require.NoError(t, tabletest.Snapshot(t, table).Warm(t.Context(), queries...)) }).trips, 15)
	})
}

func TestAScanOfManySmallFilesOpensThemTogether(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		options := smallBlocks(100)
		options.Partitioner = partitioner
		withRemote(t, options, manyItems[:5000], func(t *testing.T, st *remote) {
			_, rows := st.open(reader.Options{})
			assert.LessOrEqual(t, st.cost(func() {
				got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
				require.NoError(t, err)
				require.Equal(t, manyItems[:5000], got)
			}).trips, 15)
		})
	}
}

func TestConcurrentMissesShareOneFetch(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems[:100], func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		assert.Equal(t, cost{2, 2}, st.cost(func() {
			impatient, cancel := context.WithTimeout(t.Context(), roundTrip/2)
			defer cancel()
			var readers sync.WaitGroup
			readers.Go(func() {
				_, _, err := rows.Get(impatient, 0)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			})
			time.Sleep(time.Millisecond) // the fetch is the impatient caller's
			for range 20 {
				readers.Go(func() { requireItem(t, rows, manyItems[0]) })
			}
			readers.Wait()
		}))
	})
}

func TestCallersWhoAllGiveUpStillFillTheCache(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems[:100], func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{})
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), roundTrip/2)
			_, _, err := rows.Get(ctx, 0)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			cancel()
			time.Sleep(roundTrip)
		}
		assert.Zero(t, st.cost(func() { requireItem(t, rows, manyItems[0]) }))
	})
}

func TestClusteredMissesReadAheadAndScatteredOnesDoNot(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems, func(t *testing.T, st *remote) {
		for _, step := range []int{1, -1} {
			_, rows := st.open(reader.Options{})
			assert.Less(t, st.cost(func() {
				for i := range 2000 { // 200 blocks
					requireItem(t, rows, manyItems[20_000+step*i])
				}
			}).requests, 20)
		}
		table, rows := st.open(reader.Options{})
		require.NoError(t, tabletest.Snapshot(t, table).WarmIndexes(t.Context(), reader.Query{}))
		before := st.bytes.Load()
		for _, item := range scattered(manyItems, 200) {
			requireItem(t, rows, item)
		}
		assert.Less(t, st.bytes.Load()-before, int64(210*1024))
	})
}

func TestPrefetchReturnsAtOnceAndSavesTheWait(t *testing.T) {
	withRemote(t, smallBlocks(4), manyItems, func(t *testing.T, st *remote) {
		table, rows := st.open(reader.Options{})
		items := scattered(manyItems, 50)
		hint := func() {
			for _, item := range items {
				rows.Prefetch(item.ID, -1)
			}
		}
		assert.Zero(t, st.cost(hint).trips)
		assert.Equal(t, 2, st.cost(func() {
			for _, item := range items {
				requireItem(t, rows, item)
			}
		}).trips)
		assert.Zero(t, st.cost(hint), "nothing is fetched twice")

		tabletest.Bind[reader.Key, struct{}](t, table).Prefetch(reader.Key{"no number"}, reader.Key{}, reader.Key{12})
		require.NoError(t, table.Close()) // the bubble fails if that is left running
		rows.Prefetch(14)
	})
}

func TestAStoreErrorIsReportedAndNotRemembered(t *testing.T) {
	withRemote(t, smallBlocks(4), manyItems[:1000], func(t *testing.T, st *remote) {
		var fetches []reader.Fetch
		var mu sync.Mutex
		table, rows := st.open(reader.Options{OnFetch: func(f reader.Fetch) {
			mu.Lock()
			defer mu.Unlock()
			fetches = append(fetches, f)
		}})
		errDown := errors.New("the store is down")
		st.fault.Store(&errDown)
		_, found, getErr := rows.Get(t.Context(), 0)
		assert.False(t, found)
		assert.Equal(t, []reader.Fetch{{Tier: "store", Time: roundTrip, Err: errDown}}, fetches)
		_, _, manyErr := rows.GetMany(t.Context(), []int64{0, 1998})
		_, scanErr := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}, reader.Query{From: reader.Key{1900}}))
		for _, err := range []error{getErr, manyErr, scanErr, table.Stats().Store.LastError} {
			require.ErrorIs(t, err, errDown)
			require.NotErrorIs(t, err, reader.ErrCorrupt)
		}
		time.Sleep(roundTrip)
		st.fault.Store(nil)
		getMany(t, rows, manyItems[:1000])
	})
}

func TestStatsCountEachTier(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems[:1000], func(t *testing.T, st *remote) {
		shared := new(tabletest.MapCache)
		read := func() reader.Stats {
			table, rows := st.open(reader.Options{Shared: shared})
			for range 3 {
				requireItem(t, rows, manyItems[0])
			}
			assert.Positive(t, table.Stats().CacheBytes)
			require.NoError(t, table.Close())
			stats := table.Stats()
			assert.Equal(t, reader.TierStats{Hits: 2, Misses: 1}, stats.Memory)
			assert.Zero(t, stats.CacheBytes, "a closed table leaves the cache")
			return stats
		}
		first, second := read(), read()
		bytes := first.Store.Bytes
		assert.Greater(t, bytes, int64(1000))
		assert.Equal(t, reader.TierStats{Requests: 2, Bytes: bytes, Time: 2 * roundTrip}, first.Store)
		assert.Equal(t, reader.TierStats{Misses: 2, Requests: 3}, first.Shared, "the row is asked for first")
		assert.Equal(t, reader.TierStats{Hits: 1, Requests: 1, Bytes: 114}, second.Shared)
		assert.Zero(t, second.Store)

		for key, value := range shared.Values.Range {
			shared.Values.Store(key, make([]byte, len(value.([]byte))))
		}
		damaged, mended := read(), read()
		assert.EqualValues(t, 2, damaged.Shared.Errors)
		require.ErrorContains(t, damaged.Shared.LastError, "wrong bytes")
		assert.Equal(t, second.Shared, mended.Shared)
	})
}

func TestWarmFillsTheSharedCache(t *testing.T) {
	withRemote(t, smallBlocks(3), manyItems, func(t *testing.T, st *remote) {
		options := reader.Options{Shared: new(tabletest.MapCache), Cache: reader.NewCache(1 << 20)}
		table, _ := st.open(options)
		snapshot := tabletest.Snapshot(t, table)
		require.NoError(t, snapshot.Warm(t.Context(), reader.Query{From: reader.Key{10_000}, To: reader.Key{50_000}}))
		require.NoError(t, errors.Join(snapshot.Close(), table.Close()))

		_, rows := st.open(options)
		assert.Zero(t, st.cost(func() { getMany(t, rows, manyItems[5000:25_000]) }))
		assert.Positive(t, st.cost(func() { requireItem(t, rows, manyItems[4900]) }).requests)
		assert.Positive(t, st.cost(func() { requireItem(t, rows, manyItems[25_100]) }).requests)
	})
}

func TestALargeBatchInAnyOrderReadsEachBlockOnce(t *testing.T) {
	withRemote(t, smallBlocks(2), manyItems, func(t *testing.T, st *remote) {
		table, rows := st.open(reader.Options{})
		require.NoError(t, tabletest.Snapshot(t, table).WarmIndexes(t.Context(), reader.Query{}))
		spent := st.cost(func() { getMany(t, rows, scattered(manyItems, len(manyItems))) })
		assert.Less(t, spent.requests, 100)
		assert.Less(t, st.bytes.Load(), tabletest.Snapshot(t, table).Info().Bytes*11/10)
	})
}
