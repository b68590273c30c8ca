package engine

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// layer is an open range index.
type layer struct {
	index *format.RangeIndex
	store store.Store
	dir   *store.Dir // set if files can be mapped
	cache *Cache
	files []file
	// runs has one for each partition if the layer is hashed, and else just one.
	runs []run
}

// run is a sequence of files in key order.
type run struct {
	files []file
	// lastWords has the key.Word of each file's last key, which settles nearly every comparison.
	lastWords []uint64
}

func newLayer(st store.Store, index *format.RangeIndex, cache *Cache) *layer {
	l := &layer{index: index, store: st, cache: cache, files: make([]file, len(index.Files)), runs: make([]run, 1)}
	if dir, ok := st.(store.Dir); ok {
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
		r := &l.runs[f.Partition%len(l.runs)]
		start := i - len(r.files)
		*r = run{l.files[start : i+1], lastWords[start : i+1]}
	}
	return l
}

// runOf returns the only run that can hold a whole partition key.
func (l *layer) runOf(partitionKey cell.Row) *run {
	if len(l.runs) == 1 {
		return &l.runs[0]
	}
	return l.hashedRun(partitionKey)
}

func (l *layer) hashedRun(partitionKey cell.Row) *run {
	return &l.runs[key.HashPartition(key.Hash(l.index.Partitioner, partitionKey, l.index.Schema.Key), len(l.runs))]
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
		l.files[i].unmap()
	}
}
