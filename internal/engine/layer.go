package engine

import (
	"bytes"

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
	files []file
	// runs are the sequences of files that are in key order: one for each partition if it is hashed, else one.
	runs [][]file
}

func newLayer(st store.Store, index *format.RangeIndex) *layer {
	l := &layer{index: index, store: st, files: make([]file, len(index.Files))}
	if dir, ok := st.(store.Dir); ok {
		l.dir = &dir
	}
	for i := range l.files {
		l.files[i].File, l.files[i].layer = &index.Files[i], l
	}
	if index.Partitioner == schema.Range {
		l.runs = [][]file{l.files}
		return l
	}
	l.runs = make([][]file, index.Partitions)
	for i := range l.files {
		run := &l.runs[l.files[i].Partition]
		*run = l.files[i-len(*run) : i+1]
	}
	return l
}

// runOf returns the only run that can hold a whole partition key.
func (l *layer) runOf(partitionKey cell.Row) []file {
	if len(l.runs) == 1 {
		return l.runs[0]
	}
	return l.runs[key.HashPartition(key.Hash(l.index.Partitioner, partitionKey, l.index.Schema.Key), len(l.runs))]
}

// filesFrom drops the files of a run that end before an encoded key.
func filesFrom(run []file, encoded []byte) []file {
	lo, hi := 0, len(run)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); bytes.Compare(run[mid].LastKey, encoded) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return run[lo:]
}

func (l *layer) close() {
	for i := range l.files {
		l.files[i].unmap()
	}
}
