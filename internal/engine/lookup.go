package engine

import (
	"bytes"
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// Lookup is the search for one key. It can be used again, to save allocating.
type Lookup struct {
	// Key is the caller's to fill.
	Key cell.Row
	// Block holds the row, or is nil if the key is absent. It is lent until the Lookup is next used.
	Block format.Block
	Row   int
	Reads Reads

	encoded []byte
	hash    uint64
	file    *file
	leaf    *leaf
	passed  bool // the filter
}

// Find looks up keys, and starts loading the given columns of their rows. Each step waits on memory that the
// step before has asked for, so every key takes one step before any takes the next, and the waits overlap.
func (v *Version) Find(ctx context.Context, lookups []Lookup, slots []int) error {
	for i := range lookups {
		if err := v.layer.findLeaf(ctx, &lookups[i]); err != nil {
			return err
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.leaf != nil {
			if err := l.findBlock(ctx); err != nil {
				return err
			}
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.Block != nil {
			l.findRow(slots)
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.Block != nil {
			l.Block.PrefetchStrings(slots, l.Row)
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.Block != nil && !l.Block.Confirm(l.Key, l.Row) {
			l.Block = nil
		}
	}
	return nil
}

func (y *layer) findLeaf(ctx context.Context, l *Lookup) error {
	l.Block, l.file, l.leaf, l.passed = nil, nil, nil, false
	s := y.index.Schema
	partitionKey := l.Key[:len(s.PartitionKey)]
	l.encoded = key.Append(l.encoded[:0], partitionKey, s.Key)
	l.hash = format.FilterHash(l.encoded)
	l.encoded = key.Append(l.encoded, l.Key[len(partitionKey):], s.Key[len(partitionKey):])

	files := filesFrom(y.runOf(partitionKey), l.encoded)
	if len(files) == 0 || bytes.Compare(l.encoded, files[0].FirstKey) < 0 {
		return nil
	}
	l.file = &files[0]
	root, err := l.file.loadRoot(ctx, &l.Reads)
	if err != nil {
		return err
	}
	if l.leaf, err = l.file.loadLeaf(ctx, root, root.Keys.Seek(l.Key), &l.Reads); err != nil {
		return err
	}
	l.leaf.Filter.Prefetch(l.hash)
	return nil
}

func (l *Lookup) findBlock(ctx context.Context) (err error) {
	at := l.leaf.Keys.Seek(l.Key) // while the filter's line is on its way
	if l.passed = l.leaf.Filter.MayContain(l.hash); l.passed {
		l.Block, err = l.file.loadBlock(ctx, l.leaf, at, &l.Reads)
	}
	return err
}

func (l *Lookup) findRow(slots []int) {
	if l.Row = l.Block.Candidate(l.Key); l.Row < 0 {
		l.Block = nil
		return
	}
	l.Block.PrefetchPacked(slots, l.Row, l.Row+1)
}

// Intact must follow the last use of a lookup's result, found or not: only then does the result stand.
func (l *Lookup) Intact() error {
	if l.file == nil {
		return nil
	}
	return l.file.intact()
}

// Route is the way that a lookup went.
type Route struct {
	Partition    int
	Layer, File  string // File is empty if the key is outside every file's range
	Mapped       bool
	PassedFilter bool
}

// Route describes a finished lookup.
func (v *Version) Route(l *Lookup) Route {
	index := v.layer.index
	route := Route{
		Partition:    index.Partition(l.Key[:len(v.Schema.PartitionKey)], l.encoded, v.Schema.Key),
		Layer:        index.WriteID,
		Mapped:       v.layer.dir != nil,
		PassedFilter: l.passed,
	}
	if l.file != nil {
		route.File = l.file.path()
	}
	return route
}
