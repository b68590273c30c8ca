package readtest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
)

// follower is a process with its own mix of tiers. What is outside its memory outlives a restart.
type follower struct {
	store   store.Store
	options reader.Options
	table   *reader.Table
}

func (f *follower) restart(t *testing.T) {
	if f.table != nil {
		require.NoError(t, f.table.Close())
	}
	f.table = tabletest.Open(t, f.store, &f.options)
}

// newFollowers returns every mix of tiers, each with a budget that is tiny or a few blocks.
func (h *history) newFollowers(redis reader.SharedCache) []*follower {
	followers := []*follower{{store: h.dir}}
	commonDir := h.t.TempDir()
	dirBytes := oneOf[int64](h.dice, 64<<10, 4<<20)
	for _, shared := range []reader.SharedCache{nil, redis, &tabletest.MapCache{Faulty: true}} {
		for _, dir := range []string{"", oneOf(h.dice, h.t.TempDir(), commonDir)} {
			options := reader.Options{Shared: shared, CacheDir: dir}
			if dir != "" {
				options.CacheDirBytes = dirBytes
			}
			followers = append(followers, &follower{store: &tabletest.Spy{Store: h.dir}, options: options})
		}
	}
	for _, f := range followers {
		f.options.Poll = -1
		f.options.Cache = reader.NewCache(oneOf[int64](h.dice, 0, 3000, 10_000, 10_000, 40_000))
		f.restart(h.t)
	}
	return followers
}

// The same few keys are read after each change, and most changes are to those keys.
func TestHotKeysAgreeWithAModelThroughEveryMixOfTiers(t *testing.T) {
	redis, err := rediscache.Open(testenv.Redis(t) + "?timeout=10s")
	require.NoError(t, err)
	const leastHistories = 20
	var histories atomic.Int32
	var answers sync.Map
	t.Cleanup(func() {
		require.NoError(t, redis.Close())
		if histories.Load() < leastHistories { // a few have been picked out
			return
		}
		for _, source := range []string{"memory row", "shared row", "dead row", "absent row", "memory", "disk", "shared", "store", "mmap"} {
			_, hasAnswered := answers.Load(source)
			assert.True(t, hasAnswered, "no key was answered by: %s", source)
		}
	})
	for seed := range max(*seeds/5, leastHistories) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			histories.Add(1)
			h := newHistory(t, 1000+seed)
			var hot []reader.Key
			for range 30 {
				hot = append(hot, h.probe())
			}
			h.hot = hot
			followers := h.newFollowers(redis)
			for range 10 {
				for _, f := range followers {
					if h.oneIn(3) {
						f.restart(t)
					}
					if f.options.CacheDir != "" && h.oneIn(3) {
						h.damage(f.options.CacheDir)
					}
					require.NoError(t, f.table.Refresh(t.Context()))
					h.checkExplanations(f.table, &answers)
					h.checkHotKeys(f.table)
				}
				h.change()
			}
		})
	}
}

// damage cuts, changes, swaps or deletes a file in a cache's directory, which may be deleting it meanwhile.
func (h *history) damage(dir string) {
	// What the directory holds depends on timing, and must not change the rest of the history.
	d := dice{rand.New(rand.NewPCG(h.Uint64(), 0))}
	names, err := filepath.Glob(filepath.Join(dir, "*.cistern-*"))
	require.NoError(h.t, err)
	if len(names) == 0 {
		return
	}
	name := oneOf(d, names...)
	data, _ := os.ReadFile(name)
	switch kind := d.IntN(4); {
	case len(data) == 0 || kind == 0:
		_ = os.Remove(name)
		return
	case kind == 1:
		data = data[:d.IntN(len(data))]
	case kind == 2:
		data[d.IntN(len(data))] ^= 1 << d.IntN(8)
	default:
		data, _ = os.ReadFile(oneOf(d, names...))
	}
	require.NoError(h.t, os.WriteFile(name, data, 0o600))
}

// checkHotKeys reads from two goroutines, which flush each other's caches.
func (h *history) checkHotKeys(table *reader.Table) {
	names := h.projection()
	rows := tabletest.Bind[reader.Key, []any](h.t, table, names...)
	keys := make([]reader.Key, 20)
	for i := range keys {
		keys[i] = h.probe()
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	readers.Go(func() {
		for i, key := range keys {
			rows.Prefetch(keys[len(keys)-1-i])
			got, _, err := rows.Get(h.t.Context(), key)
			want := h.project(h.get(key), names)
			assert.True(h.t, err == nil && tabletest.Same(want, got), "Get(%#v) = %#v, %v; want %#v", key, got, err, want)
		}
	})
	h.checkLookups(h.t, rows, names, 20)
	if h.oneIn(3) {
		h.checkArrow(h.t, table)
		h.checkScan(h.t, rows, names, []reader.Query{h.query(), h.query()})
	}
}

// checkExplanations notes what has answered.
func (h *history) checkExplanations(table *reader.Table, answers *sync.Map) {
	snapshot, err := table.Snapshot()
	require.NoError(h.t, err)
	defer snapshot.Close()
	for _, key := range h.hot[:10] {
		explained, err := snapshot.Explain(h.t.Context(), key)
		require.NoError(h.t, err)
		require.Equal(h.t, h.get(key) != nil, explained.Found, "%#v", key)
		source := explained.Tier
		switch {
		case !explained.KeptRow:
		case explained.Found:
			source += " row"
		case explained.Deleted:
			source = "dead row"
		default:
			source = "absent row"
		}
		answers.Store(source, true)
	}
}
