package diskcache_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/diskcache"
)

const (
	table, otherTable = "aa", "bb"
	pieceBytes        = 4000
	// smallSize has room for about 250 pieces.
	smallSize = 1 << 20
)

// user is a handle, and what it has been told. Tests run in bubbles, where synctest.Wait waits for the writes.
type user struct {
	*diskcache.Handle
	t *testing.T

	mu       sync.Mutex
	failures []error
}

func (u *user) fail(err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.failures = append(u.failures, err)
}

func (u *user) told() []error {
	synctest.Wait()
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.failures)
}

func open(t *testing.T, dir string, size int64) *user {
	u := &user{t: t}
	var err error
	u.Handle, err = diskcache.Open(dir, size, u.fail)
	require.NoError(t, err)
	t.Cleanup(u.Close)
	return u
}

func inDir(t *testing.T, test func(t *testing.T, dir string)) {
	dir := filepath.Join(t.TempDir(), "cache")
	synctest.Test(t, func(t *testing.T) { test(t, dir) })
}

func pass(seconds int) {
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
}

type layer struct {
	*diskcache.Layer
	t       *testing.T
	writeID string
}

func (u *user) hold(tableID, writeID string) layer {
	l := layer{u.Hold(tableID, writeID), u.t, writeID}
	synctest.Wait()
	return l
}

func keyOf(i int) diskcache.Key {
	return diskcache.Key{File: uint32(i % 3), Offset: uint32(i) * 100_003}
}

// piece is different for each layer and number, and so is its length.
func (l layer) piece(i int) []byte {
	word := binary.LittleEndian.AppendUint32([]byte("<"+l.writeID+">"), uint32(i))
	return bytes.Repeat(word, pieceBytes)[:pieceBytes-i%100]
}

func (l layer) put(from, to int) {
	for i := from; i < to; i++ {
		l.Put(keyOf(i), l.piece(i), math.MaxInt64)
		synctest.Wait()
	}
}

// read returns how many of some pieces are there. None may be wrong.
func (l layer) read(from, to int) (found int) {
	for i := from; i < to; i++ {
		data, err := l.Get(keyOf(i), len(l.piece(i)))
		require.NoError(l.t, err)
		require.Equal(l.t, data != nil, l.Has(keyOf(i)))
		if data != nil {
			require.True(l.t, bytes.Equal(l.piece(i), data), "piece %d", i)
			found++
		}
	}
	return found
}

// use does as a reader does, and reports whether the piece was there and right.
func (l layer) use(i int) bool {
	data, err := l.Get(keyOf(i), len(l.piece(i)))
	if bytes.Equal(data, l.piece(i)) {
		return true
	}
	if data != nil || err != nil {
		l.Forget(keyOf(i))
	}
	l.put(i, i+1)
	return false
}

func filesOf(t *testing.T, dir, pattern string) []string {
	synctest.Wait()
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	return names
}

// spaceOf counts whole pages, as a file system does.
func spaceOf(t *testing.T, dir string) (space int64) {
	for _, name := range filesOf(t, dir, "*") {
		info, err := os.Stat(name)
		require.NoError(t, err)
		space += (info.Size() + 4095) / 4096 * 4096
	}
	return space
}

// isStored searches the directory's bytes for a layer's pieces.
func isStored(t *testing.T, dir, writeID string) bool {
	return slices.ContainsFunc(filesOf(t, dir, "*"), func(name string) bool {
		content, _ := os.ReadFile(name) // it may be a directory
		return bytes.Contains(content, []byte("<"+writeID+">"))
	})
}
