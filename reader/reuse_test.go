package reader_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type hop struct {
	From []byte `cistern:"from"`
	To   []byte `cistern:"to"`
}

func TestALentRowDoesNotShareTheCallersKey(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"from"}}, hop{[]byte("a"), []byte("b")}, hop{[]byte{}, []byte("a")})
	rows := tabletest.Bind[[]byte, hop](t, tabletest.Open(t, dir, nil))
	for _, from := range []string{"", "a"} {
		key := append([]byte(nil), from...)
		found, err := rows.View(t.Context(), key, func(row *hop) error {
			key = append(key[:0], row.To...) // as a walk through a graph would
			assert.Equal(t, []byte(from), row.From)
			return nil
		})
		require.NoError(t, err)
		require.True(t, found)
	}
}

func TestAScanDoesNotShareTheCallersBytes(t *testing.T) {
	dir := tabletest.Dir(t)
	var hops []hop
	for i := range 1000 {
		hops = append(hops, hop{[]byte{"ab"[i%2]}, fmt.Appendf(nil, "%04d", i)})
	}
	tabletest.Write(t, dir, writer.Options{Key: []string{"from", "to"}, BlockSize: 256}, hops...)
	rows := tabletest.Bind[reader.Key, hop](t, tabletest.Open(t, dir, nil))
	buffer := []byte("a")
	for _, query := range []reader.Query{
		{Prefix: reader.Key{buffer}},
		{Where: []reader.Cond{{Column: "from", Op: "=", Value: buffer}}},
	} {
		counts := map[string]int{}
		buffer[0] = 'a'
		for row, err := range rows.Scan(t.Context(), query) {
			require.NoError(t, err)
			counts[string(row.From)]++
			buffer[0] = 'b'
		}
		assert.Equal(t, map[string]int{"a": 500}, counts)
	}
}

// watchedStore notes each buffer that a range index's files are read into.
type watchedStore struct {
	store.Store
	mu      sync.Mutex
	buffers []weak.Pointer[byte]
}

func (s *watchedStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if strings.HasSuffix(name, ".cst") {
		s.mu.Lock()
		s.buffers = append(s.buffers, weak.Make(&p[0]))
		s.mu.Unlock()
	}
	return s.Store.ReadAt(ctx, name, p, off)
}

func TestABusyReaderLetsAnOldVersionsIndexesGo(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that every read gets the same working memory
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	watched := &watchedStore{Store: dir}
	table := tabletest.Open(t, watched, nil)
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	_, _, err := rows.GetMany(t.Context(), []int64{0, 2})
	require.NoError(t, err)
	_, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	root := watched.buffers[0]

	commitText(t, dir, "two")
	require.NoError(t, table.Refresh(t.Context()))
	for range 4 {
		require.Equal(t, "two", servedText(t, rows))
		runtime.GC()
	}
	assert.Nil(t, root.Value())
	runtime.KeepAlive(rows)
}

func TestARefusedVersionsRangeIndexIsReadOnlyOnce(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	spy := &tabletest.Spy{Store: dir}
	table := tabletest.Open(t, spy, nil)
	tabletest.Bind[int64, tabletest.Item](t, table)
	type bare struct {
		ID int64 `cistern:"id"`
	}
	options := tabletest.ByID()
	options.Force = true
	tabletest.Write(t, dir, options, bare{1})
	poll := func() { require.ErrorIs(t, table.Refresh(t.Context()), reader.ErrInvalid) }
	assert.Equal(t, 3, spy.Count(poll), "the range index comes beside the manifest")
	assert.Equal(t, 2, spy.Count(poll), "the pointer and the manifest")
	assert.Equal(t, 2, spy.Count(poll))
}

func TestABatchDoesNotKeepTheBuffersOfLargeRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	watched := &watchedStore{Store: tabletest.Dir(t)}
	tabletest.Write(t, watched, tabletest.ByID(), tabletest.Items(3, strings.Repeat("x", 2<<20))...)
	table := tabletest.Open(t, watched, &reader.Options{Cache: reader.NewCache(3 << 20), Poll: -1})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	for range 2 { // fetched, and then cached
		_, _, err := rows.GetMany(t.Context(), []int64{4, 4})
		require.NoError(t, err)
	}
	lastBlock := watched.buffers[len(watched.buffers)-1]
	for range 4 {
		servedText(t, rows)
		runtime.GC()
	}
	assert.Nil(t, lastBlock.Value(), "the buffer is still held")
	runtime.KeepAlive(rows)
}
