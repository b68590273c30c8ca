package diskcache_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cistern/cistern/internal/diskcache"
)

// process stands for another one: on Linux, locks belong to the open file.
func process(t *testing.T, dir string) *user {
	u := &user{t: t}
	u.Handle = diskcache.OpenApart(dir, smallSize, u.fail)
	t.Cleanup(u.Close)
	u.told()
	return u
}

func TestASecondProcessReadsAndThenTakesOver(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		old := process(t, dir)
		before := old.hold(table, "1-a")
		before.put(0, 50)
		next := process(t, dir)
		after := next.hold(table, "1-a")
		assert.Equal(t, 50, after.read(0, 50))
		require.Len(t, next.told(), 1)
		require.ErrorContains(t, next.told()[0], "another process is writing")

		after.put(1000, 1400)
		before.put(50, 400)
		pass(1)
		assert.Zero(t, after.read(1000, 1400))
		kept := before.read(0, 400)
		assert.Equal(t, kept, after.read(0, 400))
		assert.LessOrEqual(t, spaceOf(t, dir), int64(smallSize))

		old.Close()
		pass(1)
		assert.Equal(t, kept, after.read(0, 400))
		after.put(1000, 1010)
		assert.Positive(t, after.read(1000, 1010))
		assert.Len(t, next.told(), 1)
	})
}

func TestALayerLastsUntilNoProcessHoldsIt(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		writer, other := process(t, dir), process(t, dir)
		old := writer.hold(table, "1-a")
		old.put(0, 10)
		pinned := other.hold(table, "1-a")
		current := writer.hold(table, "2-b")
		current.put(0, 10)
		writer.Release(old.Layer)
		pass(10)
		assert.Equal(t, 10, pinned.read(0, 10))

		other.Close()
		pass(1)
		assert.False(t, isStored(t, dir, "1-a"))
		assert.Equal(t, 10, current.read(0, 10))
		assert.True(t, isStored(t, dir, "2-b"))
	})
}

func TestAProcessThatOnlyReadsStillDeletes(t *testing.T) {
	inDir(t, func(t *testing.T, dir string) {
		first := process(t, dir)
		first.hold(table, "1-a").put(0, 10)
		first.Close()
		process(t, dir).hold(otherTable, "1-b")
		process(t, dir).hold(table, "2-c")
		pass(4)
		assert.False(t, isStored(t, dir, "1-a"))
	})
}

func TestWritesThatFailAreReportedAndResume(t *testing.T) {
	var usual unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	restore := func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual)) }
	defer restore()
	inDir(t, func(t *testing.T, dir string) {
		// The limit is on the test's log too, so the segment starts with a hole that is far longer.
		const hole = 400 << 20
		u := open(t, dir, 1<<40)
		l := u.hold(table, "1-a")
		l.put(0, 1)
		require.NoError(t, os.Truncate(filesOf(t, dir, "*-data")[0], hole))
		pass(1)
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: hole + 50*pieceBytes, Max: usual.Max}))
		l.put(1, 100)
		restore()
		written := l.read(0, 100)
		assert.Equal(t, 51, written)
		require.Len(t, u.told(), 1, "the disk is left alone for a while")
		require.ErrorIs(t, u.told()[0], unix.EFBIG)

		pass(1)
		l.put(written, 100)
		u.Close()
		assert.Equal(t, 100, open(t, dir, 0).hold(table, "1-a").read(0, 100))
	})
}
