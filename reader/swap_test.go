package reader_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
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
	"github.com/cistern/cistern/writer"
)

// rebuilt is a table whose second version is staged.
type rebuilt struct {
	*remote
	dir           store.Dir
	first, second []tabletest.Item
	firstWrite    string
	staged        string
}

func withRebuilt(t *testing.T, before, after writer.Options, test func(*testing.T, *rebuilt)) {
	r := &rebuilt{dir: tabletest.Dir(t), first: numbered(20_000, 100, "a"), second: numbered(20_000, 130, "b")}
	after.NoPublish = true
	r.firstWrite = tabletest.Write(t, r.dir, before, r.first...).WriteID
	r.staged = tabletest.Write(t, r.dir, after, r.second...).WriteID
	synctest.Test(t, func(t *testing.T) {
		r.remote = newRemote(t, r.dir)
		test(t, r)
	})
}

func (r *rebuilt) publish() {
	_, err := admin.Publish(r.t.Context(), r.dir, r.staged, nil)
	require.NoError(r.t, err)
}

func (r *rebuilt) collectFirst() {
	require.NoError(r.t, os.RemoveAll(filepath.Join(string(r.dir), "data", r.firstWrite)))
}

func hashed(partitions int) writer.Options {
	options := smallBlocks(partitions)
	options.Partitioner = schema.Hash
	return options
}

func TestASwapCarriesTheHotSet(t *testing.T) {
	for name, options := range map[string][2]writer.Options{
		"other bounds": {smallBlocks(2), smallBlocks(3)}, "other hashing": {hashed(4), hashed(5)}, "now hashed": {smallBlocks(2), hashed(3)},
	} {
		t.Run(name, func(t *testing.T) {
			withRebuilt(t, options[0], options[1], func(t *testing.T, r *rebuilt) {
				warmed, warmedRows := r.open(reader.Options{})
				cold, coldRows := r.open(reader.Options{Warm: -1})
				hot := func(items []tabletest.Item) (some []tabletest.Item) {
					for i := 0; i < len(items); i += 401 {
						some = append(some, items[i])
					}
					return some
				}
				getMany(t, warmedRows, hot(r.first))
				getMany(t, coldRows, hot(r.first))
				r.publish()
				assert.Equal(t, 4, r.cost(func() { require.NoError(t, warmed.Refresh(t.Context())) }).trips)
				assert.Zero(t, r.cost(func() { getMany(t, warmedRows, hot(r.second)) }))
				assert.Equal(t, cost{2, 3}, r.cost(func() { require.NoError(t, cold.Refresh(t.Context())) }))
				assert.Equal(t, 2, r.cost(func() { getMany(t, coldRows, hot(r.second)) }).trips)
			})
		})
	}
}

func TestWarmingTakesTheHottestFirstAndHalfTheCache(t *testing.T) {
	withRebuilt(t, smallBlocks(1), smallBlocks(1), func(t *testing.T, r *rebuilt) {
		const budget = 1 << 20
		table, rows := r.open(reader.Options{Cache: reader.NewCache(budget)})
		var lukewarm []tabletest.Item // one of a block: more would make the block as hot as a block can be
		for i := 0; i < 18_000; i += 20 {
			lukewarm = append(lukewarm, r.first[i])
		}
		getMany(t, rows, lukewarm)
		for range 5 {
			requireItem(t, rows, r.first[19_000])
		}
		r.publish()
		require.NoError(t, table.Refresh(t.Context()))
		assert.InDelta(t, budget/2, table.Stats().CacheBytes, budget/8)
		assert.Zero(t, r.cost(func() { requireItem(t, rows, r.second[19_000]) }))
	})
}

func TestWarmingCannotHoldBackASwap(t *testing.T) {
	withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		hurried, hurriedRows := r.open(reader.Options{Warm: roundTrip})
		failing, failingRows := r.open(reader.Options{})
		getMany(t, hurriedRows, r.first[:1000])
		getMany(t, failingRows, r.first[:1000])
		r.publish()
		assert.Equal(t, 3, r.cost(func() { require.NoError(t, hurried.Refresh(t.Context())) }).trips)

		time.AfterFunc(2*roundTrip+roundTrip/2, func() { r.fault.Store(new(errors.New("the store is down"))) })
		require.NoError(t, failing.Refresh(t.Context()))
		r.fault.Store(nil)
		requireItem(t, hurriedRows, r.second[0])
		requireItem(t, failingRows, r.second[0])
	})
}

func TestACallWhoseVersionWasCollectedMovesOn(t *testing.T) {
	for name, read := range map[string]func(*testing.T, *itemRows, tabletest.Item){
		"Get":     requireItem,
		"GetMany": func(t *testing.T, rows *itemRows, want tabletest.Item) { getMany(t, rows, []tabletest.Item{want}) },
		"View": func(t *testing.T, rows *itemRows, want tabletest.Item) {
			var got tabletest.Item
			_, err := rows.View(t.Context(), want.ID, func(row *tabletest.Item) error { got = *row; return nil })
			require.NoError(t, err)
			assert.Equal(t, want, got)
		},
		"Scan": func(t *testing.T, rows *itemRows, want tabletest.Item) {
			got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{Prefix: reader.Key{want.ID}}))
			require.NoError(t, err)
			assert.Equal(t, []tabletest.Item{want}, got)
		},
		"ViewScan": func(t *testing.T, rows *itemRows, want tabletest.Item) {
			var got tabletest.Item
			err := rows.ViewScan(t.Context(), func(row *tabletest.Item) error { got = *row; return nil }, reader.Query{Prefix: reader.Key{want.ID}})
			require.NoError(t, err)
			assert.Equal(t, want, got)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
				_, rows := r.open(reader.Options{})
				requireItem(t, rows, r.first[0])
				r.publish()
				r.collectFirst()
				assert.LessOrEqual(t, r.cost(func() {
					var readers sync.WaitGroup
					for range 10 {
						readers.Go(func() { read(t, rows, r.second[19_000]) })
					}
					readers.Wait()
				}).requests, 8, "they share one refresh, which does not stop to warm")
			})
		})
	}
}

func TestAMissingObjectIsAnErrorOnceACallIsTiedToItsVersion(t *testing.T) {
	withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		table, rows := r.open(reader.Options{})
		_, pinned := r.open(reader.Options{Version: "1"})
		snapshot := tabletest.Snapshot(t, table)
		var got []tabletest.Item
		var scanErr error
		for row, err := range rows.Scan(t.Context(), reader.Query{}) {
			scanErr = err
			if err == nil {
				got = append(got, row)
			}
			if len(got) == 1 {
				r.publish()
				r.collectFirst()
			}
		}
		assert.Equal(t, r.first[:len(got)], got)
		_, _, pinnedErr := pinned.Get(t.Context(), 30_000)
		_, _, snapshotErr := rows.At(snapshot).Get(t.Context(), 30_000)
		for _, err := range []error{scanErr, pinnedErr, snapshotErr} {
			require.ErrorIs(t, err, reader.ErrCorrupt)
			require.ErrorContains(t, err, "is missing")
		}
	})
}

func TestStalenessGrowsWhileThePointerIsOutOfReach(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems[:10], func(t *testing.T, st *remote) {
		table, rows := st.open(reader.Options{Poll: time.Second})
		pinned, _ := st.open(reader.Options{Version: "1"})
		requireItem(t, rows, manyItems[0])
		time.Sleep(time.Minute)
		assert.LessOrEqual(t, table.Stats().Staleness, time.Second+roundTrip)

		st.fault.Store(new(errors.New("the store is down")))
		time.Sleep(time.Minute)
		assert.GreaterOrEqual(t, table.Stats().Staleness, time.Minute)
		require.Error(t, table.Stats().SwapError)
		requireItem(t, rows, manyItems[0])

		st.fault.Store(nil)
		time.Sleep(2 * time.Second)
		assert.LessOrEqual(t, table.Stats().Staleness, time.Second+roundTrip)
		assert.Zero(t, pinned.Stats().Staleness)
	})
}

func TestACallMovesOnToTheServedVersionThoughItsRefreshFails(t *testing.T) {
	withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		table, rows := r.open(reader.Options{Warm: -1})
		r.publish()
		r.collectFirst()
		time.AfterFunc(3*roundTrip, func() { r.fault.Store(new(errors.New("the store is down"))) })
		time.AfterFunc(4*roundTrip, func() { r.fault.Store(nil) })
		go func() { assert.NoError(t, table.Refresh(t.Context())) }()
		time.Sleep(roundTrip + roundTrip/2) // the swap comes between the call's start and its failure
		requireItem(t, rows, r.second[0])
		require.Error(t, table.Stats().SwapError)
	})
}
