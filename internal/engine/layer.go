package engine

import (
	"bytes"
	"context"
	"math/bits"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// layer is an open range index.
type layer struct {
	index *format.RangeIndex
	files []file
	// runs has one for each partition if the layer is hashed, and else just one.
	runs  []run
	bytes int64
	rows  int64 // with the dead ones

	source   *Source
	ref      format.Ref
	dir      *store.Dir // set if the store's own files can be mapped
	versions int        // that have it open; guarded by the source's mu
	mirrored atomic.Int32
	// sharedPrefix starts the layer's keys in the shared cache. It is nil while that is not to be used.
	sharedPrefix atomic.Pointer[string]
	// life ends when the layer closes, and with it any fetch.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	flights map[address]*flight
}

// run is a sequence of files in key order.
type run struct {
	files []file
	// lastWords has the key.Word of each file's last key, which settles nearly every comparison.
	lastWords []uint64
	bytes     int64
}

func newLayer(s *Source, ref format.Ref, index *format.RangeIndex) *layer {
	l := &layer{
		index: index, files: make([]file, len(index.Files)), runs: make([]run, 1),
		source: s, ref: ref, versions: 1, flights: map[address]*flight{},
	}
	l.life, l.end = context.WithCancel(context.Background())
	if dir, ok := s.Store.(store.Dir); ok && s.MirrorDir == "" {
		l.dir = &dir
	}
	if index.Partitioner != schema.Range {
		l.runs = make([]run, index.Partitions)
	}
	lastWords := make([]uint64, len(l.files))
	for i := range l.files {
		f := &l.files[i]
		f.File, f.layer = &index.Files[i], l
		f.firstWord, lastWords[i] = key.Word(f.FirstKey), key.Word(f.LastKey)
		f.landmark, l.bytes = newLandmark(f), l.bytes+int64(f.Size)
		f.rowsBefore, l.rows = l.rows, l.rows+int64(f.Rows)
		r := &l.runs[f.Partition%len(l.runs)]
		start := i - len(r.files)
		*r = run{l.files[start : i+1], lastWords[start : i+1], r.bytes + int64(f.Size)}
	}
	return l
}

// runOf returns the position of the only run that can hold a key, of which at least the partition key is given.
func (l *layer) runOf(prefix cell.Row) int {
	if len(l.runs) == 1 {
		return 0
	}
	return l.hashedRun(prefix)
}

func (l *layer) hashedRun(prefix cell.Row) int {
	s := l.index.Schema
	return key.HashPartition(key.Hash(l.index.Partitioner, prefix[:len(s.PartitionKey)], s.Key), len(l.runs))
}

// from drops the files that end before an encoded key, whose key.Word is given.
func (r *run) from(encoded []byte, word uint64) []file {
	words, at := r.lastWords, 0
	for n := len(words); n > 0; n >>= 1 { // with no branch to mispredict
		_, below := bits.Sub64(words[at+n>>1], word, 0)
		at += (n - n>>1) & -int(below)
	}
	files := r.files[at:]
	if len(files) == 0 || words[at] != word {
		return files
	}
	return files[sort.Search(len(files), func(i int) bool { return bytes.Compare(files[i].LastKey, encoded) >= 0 }):]
}

func (l *layer) close() {
	for i := range l.files {
		l.files[i].close()
	}
	l.end()
}
