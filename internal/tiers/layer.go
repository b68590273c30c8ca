package tiers

import (
	"bytes"
	"context"
	"encoding/binary"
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
	// isText says that the key's first column has strings. Only then is shared set, to what starts every key.
	isText bool
	shared []byte
	// firstWords and lastWords have the key.Word that follows it in each file's first and last key. They settle nearly
	// every comparison.
	firstWords, lastWords []uint64
	Bytes                 int64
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
	for i := range l.Files {
		f := &l.Files[i]
		f.File = &index.Files[i]
		f.Layer = l
		f.position = uint32(i)
		f.FirstWord = key.Word(f.FirstKey)
		f.landmark = newLandmark(f)
		l.Bytes += int64(f.Size)
		f.RowsBefore = l.Rows
		l.Rows += int64(f.Rows)
		r := &l.Runs[f.Partition%len(l.Runs)]
		r.Files = l.Files[i-len(r.Files) : i+1]
		r.Bytes += int64(f.Size)
	}
	words := make([]uint64, 2*len(l.Files))
	for i := range l.Runs {
		r := &l.Runs[i]
		r.index(words, cell.IsBytes(&index.Schema.Key[0].Type))
		words = words[2*len(r.Files):]
	}
	l.Kept = s.Cache.NewRows(l.Rows)
	l.rowSeed = rowSeed(index, ref)
	return l
}

// index keeps the start of room: two words for each file.
func (r *Run) index(room []uint64, isText bool) {
	n := len(r.Files)
	r.isText = isText
	if isText && n > 0 {
		first := r.Files[0].FirstKey
		r.shared = first[:key.CommonPrefix(first, r.Files[n-1].LastKey)]
	}
	r.firstWords = room[:n]
	r.lastWords = room[n : 2*n]
	for i := range r.Files {
		r.firstWords[i] = key.Word(r.Files[i].FirstKey[len(r.shared):])
		r.lastWords[i] = key.Word(r.Files[i].LastKey[len(r.shared):])
	}
}

// RowBytes returns about how much a stored row takes.
func (l *Layer) RowBytes() int { return int(l.Bytes/max(l.Rows, 1)) + 1 }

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
	at, _ := r.Seek(encoded, word)
	return r.Files[at:]
}

// Seek returns the first file that From would, and whether it starts at or before the key.
func (r *Run) Seek(encoded []byte, word uint64) (at int, isWithin bool) {
	if len(r.shared) > 0 {
		if !bytes.HasPrefix(encoded, r.shared) {
			return r.seekWhole(0, encoded), false
		}
		word = key.Word(encoded[len(r.shared):])
	}
	at = key.SeekWord(r.lastWords, word)
	if at < len(r.lastWords) && r.lastWords[at] == word {
		at = r.seekWhole(at, encoded)
	}
	return at, at < len(r.Files) && (word > r.firstWords[at] || bytes.Compare(encoded, r.Files[at].FirstKey) >= 0)
}

// Around returns the file that a key is within, going by its first column. It returns nil if none is, or that cannot tell.
func (r *Run) Around(first *cell.Cell) *File {
	word := key.IntWord(first.Int)
	if r.isText {
		text, n := first.Bytes, len(r.shared)
		// Without zeros, a string is the start of its encoding.
		if len(text) < n+8 || string(text[:n]) != string(r.shared) || bytes.IndexByte(text[:n+8], 0) >= 0 {
			return nil
		}
		word = binary.BigEndian.Uint64(text[n:])
	}
	at := key.SeekWord(r.lastWords, word)
	if at == len(r.lastWords) || word == r.lastWords[at] || word <= r.firstWords[at] {
		return nil
	}
	return &r.Files[at]
}

func (r *Run) seekWhole(from int, encoded []byte) int {
	return from + sort.Search(len(r.Files)-from, func(i int) bool { return bytes.Compare(r.Files[from+i].LastKey, encoded) >= 0 })
}

func (l *Layer) close() {
	for i := range l.Files {
		l.Files[i].close()
	}
	l.Kept.Drop()
	l.end()
	l.releaseDisk()
}
