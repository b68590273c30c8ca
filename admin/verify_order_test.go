package admin_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// inCheckingOrder returns a file's leaves, each before its blocks.
func inCheckingOrder(file *tabletest.File) (pieces []format.Child) {
	blocks := file.Blocks
	for _, leaf := range file.Leaves {
		pieces = append(pieces, leaf)
		pieces = append(pieces, blocks[:leaf.Count]...)
		blocks = blocks[leaf.Count:]
	}
	return pieces
}

func TestVerifyReportsTheFirstOfSeveralFaultsWhateverTheCoresAndDelays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	dir := tabletest.DirToDamage(t)
	options := writer.Options{Key: []string{"id"}, Partitions: 3, BlockSize: 256}
	tabletest.Write(t, dir, options, distinctItems(1500, 10_000)...)
	layout := tabletest.Inspect(t, dir)
	type piece struct {
		file   int
		offset uint32
	}
	var pieces []piece
	var indexes []int // the positions of roots and leaves
	for i := range layout.Files {
		file := &layout.Files[i]
		indexes = append(indexes, len(pieces))
		pieces = append(pieces, piece{i, layout.Index.Files[i].Root.Offset})
		for _, child := range inCheckingOrder(file) {
			if slices.Contains(file.Leaves, child) {
				indexes = append(indexes, len(pieces))
			}
			pieces = append(pieces, piece{i, child.Offset})
		}
	}
	flip := func(positions []int) {
		for _, at := range positions {
			file, offset := &layout.Files[pieces[at].file], pieces[at].offset
			file.Data[offset] ^= 1
			stored, err := os.OpenFile(file.Path, os.O_WRONLY, 0)
			require.NoError(t, err)
			_, err = stored.WriteAt(file.Data[offset:offset+1], int64(offset))
			require.NoError(t, err)
			require.NoError(t, stored.Close())
		}
	}
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		index := indexes[r.IntN(len(indexes))]
		damaged := []int{index, min(max(index+r.IntN(9)-6, 0), len(pieces)-1), r.IntN(len(pieces))}
		slices.Sort(damaged)
		damaged = slices.Compact(damaged)
		first := pieces[damaged[0]]
		flip(damaged)
		runtime.GOMAXPROCS(1 << (seed % 4))
		synctest.Test(t, func(t *testing.T) {
			err := admin.Verify(t.Context(), &tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
				time.Sleep(rand.N(time.Second))
				return apply()
			}}, "")
			require.ErrorContains(t, err, fmt.Sprintf("%s near byte %d: ", layout.Index.Files[first.file].Name, first.offset), "seed %d", seed)
		})
		flip(damaged)
	}
}

// from lends data from where some bytes first are in it.
func from(t *testing.T, data, sought []byte) []byte {
	at := bytes.Index(data, sought)
	require.NotEqual(t, -1, at)
	return data[at:]
}

// resealBlocks makes right every checksum of a file whose blocks have been changed in place.
func resealBlocks(t *testing.T, dir store.Dir, layout *tabletest.Layout, at int) {
	file, entry := &layout.Files[at], &layout.Index.Files[at]
	reseal := func(child *format.Child, parent format.Extent) {
		before := binary.LittleEndian.AppendUint32(nil, child.CRC)
		child.CRC = format.Checksum(0, file.Bytes(child.Extent))
		node := file.Bytes(parent)
		binary.LittleEndian.PutUint32(from(t, node, before), child.CRC)
	}
	block := 0
	for i, leaf := range file.Leaves {
		for range leaf.Count {
			reseal(&file.Blocks[block], leaf.Extent)
			block++
		}
		reseal(&file.Leaves[i], entry.Root)
	}
	entry.RootCopy = file.Bytes(entry.Root)
	entry.Root.CRC = format.Checksum(0, entry.RootCopy)
	copy(file.Data[entry.Root.End():], format.Footer(entry.Root))
	entry.CRC = format.Checksum(0, file.Data)
	require.NoError(t, os.WriteFile(file.Path, file.Data, 0o666))
	layout.Reseal(t, dir)
}

// Each block is too large to be checked with its neighbour, and a leaf has few of them.
func TestVerifyComparesKeysAcrossBlocksThatAreCheckedApart(t *testing.T) {
	const rows = 5
	dir := tabletest.DirToDamage(t)
	options := writer.Options{Key: []string{"k"}, Columns: tabletest.Columns(t, "k", "binary", "v", "binary"), BlockSize: 256}
	keyOf := func(i int) []byte { return append(bytes.Repeat([]byte{'a' + byte(i)}, 400), '.') }
	var written [][]any
	for i := range rows {
		written = append(written, []any{keyOf(i), bytes.Repeat([]byte{byte(i)}, 1100<<10)})
	}
	tabletest.Write(t, dir, options, written...)
	layout := tabletest.Inspect(t, dir)
	file := &layout.Files[0]
	require.Len(t, file.Blocks, rows)
	require.Len(t, file.Leaves, 2)
	for i := 1; i < rows; i++ {
		block := file.Bytes(file.Blocks[i].Extent)
		stored := from(t, block, keyOf(i))
		copy(stored, keyOf(i-1))
		resealBlocks(t, dir, &layout, 0)
		require.ErrorContains(t, admin.Verify(t.Context(), dir, ""), "is out of order", "block %d", i)
		copy(stored, keyOf(i))
	}
	resealBlocks(t, dir, &layout, 0)
	require.NoError(t, admin.Verify(t.Context(), dir, ""))
}

func TestVerifyReadsABoundedWayAhead(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	options := writer.Options{Key: []string{"id"}, Partitioner: schema.Hash, Partitions: 4}
	tabletest.Write(t, dir, options, distinctItems(12, 10<<20)...)
	synctest.Test(t, func(t *testing.T) {
		slow := &slowStore{Store: dir}
		require.NoError(t, admin.Verify(t.Context(), slow, ""))
		assert.Less(t, slow.mostBytes, int64(80<<20))
	})
}

// slowStore notes the most bytes that were being read at once.
type slowStore struct {
	store.Store
	mu               sync.Mutex
	bytes, mostBytes int64
}

func (s *slowStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	s.add(int64(len(p)))
	defer s.add(-int64(len(p)))
	time.Sleep(time.Second)
	return s.Store.ReadAt(ctx, name, p, offset)
}

func (s *slowStore) add(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes += bytes
	s.mostBytes = max(s.mostBytes, s.bytes)
}
