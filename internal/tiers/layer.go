package tiers

import (
	"bytes"
	"context"
	"math/bits"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Layer is an open range index.
type Layer struct {
	Index *format.RangeIndex
	Files []File
	// Runs has one for each partition if the layer is hashed, and else just one.
	Runs  []Run
	Bytes int64
	Rows  int64 // with the dead ones

	Source   *Source
	Ref      format.Ref
	Dir      store.Mappable // set if the store's own files can be mapped
	versions int            // that have it open; guarded by the source's mu
	Mirrored atomic.Int32   // how many files are read from the mirror
	// Kept has the answers for single keys, by their encodings.
	Kept *Rows
	sharing
	// disk is nil while the disk tier is not to be used.
	disk atomic.Pointer[diskcache.Layer]
	// life ends when the layer closes, and with it any fetch.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	flights map[Address]*flight
}

// Run is a sorted run: files in key order, no two of which overlap.
type Run struct {
	Files []File
	// lastWords has the key.Word of each file's last key, which settles nearly every comparison.
	lastWords []uint64
	Bytes     int64
}

func newLayer(s *Source, ref format.Ref, index *format.RangeIndex) *Layer {
	l := &Layer{
		Index: index, Files: make([]File, len(index.Files)), Runs: make([]Run, 1),
		Source: s, Ref: ref, versions: 1, flights: map[Address]*flight{},
	}
	l.life, l.end = context.WithCancel(context.Background())
	if dir, ok := s.Store.(store.Mappable); ok && s.MirrorDir == "" {
		l.Dir = dir
		index.DropRootCopies() // its roots are read in place
	}
	if index.Partitioner != schema.Range {
		l.Runs = make([]Run, index.Partitions)
	}
	lastWords := make([]uint64, len(l.Files))
	for i := range l.Files {
		f := &l.Files[i]
		f.File = &index.Files[i]
		f.Layer = l
		f.position = uint32(i)
		f.FirstWord = key.Word(f.FirstKey)
		lastWords[i] = key.Word(f.LastKey)
		f.landmark = newLandmark(f)
		l.Bytes += int64(f.Size)
		f.RowsBefore = l.Rows
		l.Rows += int64(f.Rows)
		r := &l.Runs[f.Partition%len(l.Runs)]
		start := i - len(r.Files)
		*r = Run{l.Files[start : i+1], lastWords[start : i+1], r.Bytes + int64(f.Size)}
	}
	l.Kept = s.Cache.NewRows(l.Rows)
	l.rowSeed = rowSeed(index, ref)
	return l
}

// RunOf returns the position of the only run that can hold a key, of which at least the partition key is given.
func (l *Layer) RunOf(prefix cell.Row) int {
	if len(l.Runs) == 1 {
		return 0
	}
	return l.hashedRun(prefix)
}

func (l *Layer) hashedRun(prefix cell.Row) int {
	s := l.Index.Schema
	return key.HashPartition(key.Hash(l.Index.Partitioner, prefix[:len(s.PartitionKey)], s.Key), len(l.Runs))
}

// From drops the files that end before an encoded key, whose key.Word is given.
func (r *Run) From(encoded []byte, word uint64) []File {
	words := r.lastWords
	at := 0
	for n := len(words); n > 0; n >>= 1 { // with no branch to mispredict
		_, below := bits.Sub64(words[at+n>>1], word, 0)
		at += (n - n>>1) & -int(below)
	}
	files := r.Files[at:]
	if len(files) == 0 || words[at] != word {
		return files
	}
	return files[sort.Search(len(files), func(i int) bool { return bytes.Compare(files[i].LastKey, encoded) >= 0 }):]
}

func (l *Layer) close() {
	for i := range l.Files {
		l.Files[i].close()
	}
	l.Kept.Drop()
	l.end()
	l.releaseDisk()
}
