package diskcache_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
)

func TestPiecesOutliveTheirHandleInPrivateFiles(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		for run := range 20 {
			u := open(t, dir, 16*smallSize)
			l := u.hold(table, "1-a")
			require.Equal(t, run, l.read(0, 100))
			l.Put(keyOf(run), l.piece(run), math.MaxInt64)
			require.Equal(t, 1, l.read(run, run+1), "even before it is written")
			u.Close()
			assert.Empty(t, u.told())
			assert.Equal(t, spaceOf(t, dir), u.Bytes())
		}
		names := filesOf(t, dir, "*")
		assert.Len(t, names, 3, "a restart goes on with the last segment")
		for _, name := range append(names, dir) {
			info, err := os.Stat(name)
			require.NoError(t, err)
			assert.True(t, info.Mode()&0o077 == 0 || runtime.GOOS == "windows", name)
		}
	})
}

func TestHandlesShareOneSize(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		first, second := open(t, dir, smallSize), open(t, dir+"/.", 0)
		for size, complaint := range map[int64]string{2 * smallSize: "already open", -1: "from 64 KiB", 1000: "from 64 KiB", 5 << 40: "to 4 TiB"} {
			_, err := diskcache.Open(dir, size, nil)
			require.ErrorIs(t, err, errs.ErrInvalid)
			require.ErrorContains(t, err, complaint)
		}
		first.hold(table, "1-a").put(0, 300)
		second.hold(otherTable, "1-b").put(0, 300)
		assert.InDelta(t, smallSize*0.95, spaceOf(t, dir), smallSize*0.05)
		first.Close()
		second.Close()

		open(t, dir, smallSize/4)
		assert.InDelta(t, smallSize/4*0.9, spaceOf(t, dir), smallSize/4*0.1, "a smaller size takes effect at the start")
	})
}

func TestATableThatIsNotOpenedAgainIsEvictedFirst(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		u := open(t, dir, smallSize)
		u.hold(table, "1-a").put(0, 50)
		u.hold(otherTable, "1-b").put(0, 120)
		u.Close()

		l := open(t, dir, smallSize).hold(table, "1-a")
		pass(10)
		assert.True(t, isStored(t, dir, "1-b"))
		l.put(50, 190)
		assert.Equal(t, 190, l.read(0, 190))
		l.put(190, 260)
		assert.False(t, isStored(t, dir, "1-b"))
	})
}

func TestHotPiecesSurviveAFloodAndGiveWayToNewOnes(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		l := open(t, dir, smallSize).hold(table, "1-a")
		l.put(0, 150) // and never read, as when memory has them
		l.put(1000, 2500)
		assert.Equal(t, 150, l.read(0, 150))

		// More than probation holds, so each is evicted before it is wanted again.
		hits := 0
		for range 8 {
			hits = 0
			l.read(0, 20)
			for i := 3000; i < 3100; i++ {
				if l.use(i) {
					hits++
				}
			}
		}
		assert.Greater(t, hits, 90)
		assert.Equal(t, 20, l.read(0, 20), "the oldest pieces stay while they are read")
	})
}

func TestPreloadedPiecesNeedNotProveThemselves(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		u := open(t, dir, smallSize)
		l := u.hold(table, "1-a")
		l.put(0, 300)
		for i := 1000; i < 1150; i++ {
			l.Preload(t.Context(), keyOf(i), l.piece(i))
		}
		synctest.Wait()
		assert.Equal(t, 150, l.read(1000, 1150))
	})
}

func TestAStalledWriterDropsPutsAndHoldsUpPreloads(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		// The writer stalls as it reports that the name of its first file is taken.
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "aa.1-a.1.main.cistern-data"), 0o700))
		resume := make(chan struct{})
		h, err := diskcache.Open(dir, 1<<30, func(error) { <-resume })
		require.NoError(t, err)
		defer h.Close()
		l := h.Hold(table, "1-a")
		l.Put(keyOf(1000), []byte{1}, math.MaxInt64)
		synctest.Wait()

		piece := make([]byte, 1<<20)
		waitingWithin := func(backlog int64) (waiting int) {
			for i := range 100 {
				l.Put(keyOf(i), piece, backlog)
				if l.Has(keyOf(i)) {
					waiting++
				}
			}
			return waiting
		}
		assert.Equal(t, 4, waitingWithin(4<<20))
		assert.Equal(t, 31, waitingWithin(math.MaxInt64))
		var preloaded atomic.Bool
		go func() {
			l.Preload(t.Context(), keyOf(100), piece)
			preloaded.Store(true)
		}()
		pass(5)
		assert.False(t, preloaded.Load())
		close(resume)
		synctest.Wait()
		assert.True(t, preloaded.Load())
	})
}

func TestAPreloadThatIsDroppedAfterAFailureIsReported(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "aa.1-a.1.main.cistern-data"), 0o700))
		first := open(t, dir, smallSize)
		first.hold(table, "1-a").put(0, 5)
		require.Len(t, first.told(), 1)

		later := open(t, dir, 0)
		l := later.hold(table, "1-a")
		l.Preload(t.Context(), keyOf(0), l.piece(0))
		require.Len(t, later.told(), 1)
		require.ErrorIs(t, later.told()[0], os.ErrExist)
	})
}

func TestLargePreloadsThatComeTogetherAreAllKept(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		l := open(t, dir, 1<<30).hold(table, "1-a")
		piece := make([]byte, 26<<20)
		for i, length := range []int{7 << 20, len(piece)} { // together they pass the backlog's limit
			l.Preload(t.Context(), keyOf(i), piece[:length])
		}
		synctest.Wait()
		assert.True(t, l.Has(keyOf(0)) && l.Has(keyOf(1)))
	})
}

func TestALayerIsDeletedWithItsLastHold(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		first, second := open(t, dir, smallSize), open(t, dir, smallSize)
		l := first.hold(table, "1-a")
		second.hold(table, "1-a").put(0, 30)
		first.Release(l.Layer)
		first.Release(l.Layer)
		pass(10)
		assert.Equal(t, 30, l.read(0, 30))
		l.Put(keyOf(30), l.piece(30), math.MaxInt64)
		second.Release(l.Layer)
		l.Put(keyOf(31), l.piece(31), math.MaxInt64)
		assert.Zero(t, spaceOf(t, dir))
		assert.Zero(t, l.read(0, 32))
	})
}

func TestLayersThatNobodyClaimsAreDeleted(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		u := open(t, dir, smallSize)
		for _, writeID := range []string{"1-a", "2-b", "3-c", "4-d"} {
			u.hold(table, writeID).put(0, 10)
		}
		u.Close()

		current := open(t, dir, smallSize)
		current.hold(table, "4-d")
		current.Sweep(t.Context(), table, func(writeID string) bool { return writeID == "1-a" || writeID == "4-d" })
		assert.False(t, isStored(t, dir, "1-a"))
		pass(1)
		pinned := open(t, dir, smallSize)
		assert.Equal(t, 10, pinned.hold(table, "3-c").read(0, 10))
		pass(3)
		assert.False(t, isStored(t, dir, "2-b"))

		pinned.Close()
		pass(1)
		assert.True(t, isStored(t, dir, "3-c"), "the process may be stopping")
		pass(3)
		assert.False(t, isStored(t, dir, "3-c"))
		current.Close()
		assert.True(t, isStored(t, dir, "4-d"))

		brief := open(t, dir, smallSize)
		brief.hold(table, "5-e")
		brief.Close()
		assert.Zero(t, spaceOf(t, dir), "a process that ends at once does not wait for claims")
	})
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		others := []string{"notes.txt", "aa.1-a.1.main.cistern-data.bak", "aa.1-a.0.main.cistern-data", "aa.1-a.cistern-mirror", "aa.1-a.900.new.cistern-keys/x"}
		for _, name := range others {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		}
		link := filepath.Join(dir, "aa.1-a.901.main.cistern-data")
		if os.Symlink("notes.txt", link) == nil {
			others = append(others, filepath.Base(link))
		}
		u := open(t, dir, smallSize)
		l := u.hold(table, "1-a")
		l.put(0, 400)
		u.Release(l.Layer)
		u.Close()
		for _, name := range others {
			assert.Equal(t, "mine", string(tabletest.ReadFile(t, filepath.Join(dir, name))))
		}
		assert.Len(t, filesOf(t, dir, "*"), len(others)+1)
	})
}

func TestADirectoryThatCannotBeMadeIsTriedAgain(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		require.NoError(t, os.WriteFile(dir, nil, 0o600))
		u := open(t, dir, smallSize)
		l := u.hold(table, "1-a")
		l.put(0, 10)
		pass(5)
		assert.Zero(t, l.read(0, 10))
		require.Len(t, u.told(), 1)
		require.ErrorContains(t, u.told()[0], dir)
		assert.Len(t, open(t, dir, 0).told(), 1, "a later handle is told too")

		require.NoError(t, os.Remove(dir))
		pass(1)
		l.put(0, 10)
		assert.Equal(t, 10, l.read(0, 10))
	})
}

func TestTheIndexIsSmall(t *testing.T) {
	const pieces = 200_000
	inDir(t, func(t *testing.T, dir string) {
		u := open(t, dir, 1<<30)
		l := u.hold(table, "1-a")
		key := func(i int) diskcache.Key {
			i = i * 7919 % pieces
			return diskcache.Key{File: uint32(i / 16384), Offset: uint32(i % 16384 * 16384)}
		}
		for i := range pieces {
			l.Preload(t.Context(), key(i), []byte{1})
		}
		u.Close()

		before := tabletest.LiveHeap()
		again := open(t, dir, 1<<30).hold(table, "1-a")
		assert.Less(t, float64(tabletest.LiveHeap()-before)/pieces, 10.0)
		for i := range pieces {
			if !again.Has(key(i)) {
				require.FailNow(t, "a piece is missing", i)
			}
		}
		runtime.KeepAlive(l)
	})
}
