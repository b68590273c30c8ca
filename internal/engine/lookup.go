package engine

import (
	"bytes"
	"context"
	"errors"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// Lookup is the search for one key. Using it again saves allocating, and lets it learn whether keys tend to be there.
type Lookup struct {
	// Key is the caller's to fill.
	Key cell.Row
	// Block holds the row, or is nil if the key is absent. It is lent until the Lookup is next used.
	Block format.Block
	Row   int
	// Layout says which of the version's layouts Block has.
	Layout int
	// Dead says that the key is absent because a layer has deleted it.
	Dead bool
	// Cold says that FindAll has left the key to FindCold.
	Cold bool

	level        *level
	file         *file
	leaf, cached *piece
	blockAt      int
	rows         format.Range
	encoded      []byte
	partitionKey int // its length in encoded
	word, hash   uint64
	hits         int // in a row
	passed       bool
	stringsLeft  bool

	// In a version of several layers, candidates are those whose files may hold the key, oldest first.
	candidates []candidate
	unasked    int

	Reads Reads
}

// After trustedHits, a lookup goes straight to any block that is in memory. The filter would cost each hit a
// cache miss, and save an absent key only two.
const trustedHits = 4

// Finder looks up keys for one goroutine.
type Finder struct {
	// Slots are the columns, outside the key, to start loading for each row that is found, in each layout.
	Slots [][]int
	Tally *Tally
	lines format.Lines
}

// Find looks up one key.
func (f *Finder) Find(ctx context.Context, v *Version, l *Lookup) error {
	l.Reads.batched = false
	if len(v.levels) > 1 {
		return f.findLayered(ctx, v, l)
	}
	l.Reads.later = false
	if err := l.findLeaf(ctx, v); l.leaf == nil {
		return err
	}
	if err := l.findBlock(ctx); err != nil {
		return err
	}
	f.Tally.countKey(l)
	if l.Block != nil {
		f.findInBlock(l)
	}
	return nil
}

func (f *Finder) findInBlock(l *Lookup) {
	l.findRange()
	if f.findRow(l); l.Block != nil {
		f.findStrings(l)
		l.confirm()
	}
}

// FindAll looks up those of several keys that need no fetch. Each step waits on memory that the step before has
// asked for, so every key takes one step before any takes the next, and the waits overlap.
func (f *Finder) FindAll(ctx context.Context, v *Version, lookups []Lookup) error {
	if len(v.levels) > 1 {
		return f.findAllLayered(ctx, v, lookups)
	}
	for i := range lookups {
		l := &lookups[i]
		l.Cold, l.Reads.later, l.Reads.batched = false, true, true
		if err := l.findLeaf(ctx, v); err != nil && !l.postpone(err) {
			return err
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.leaf == nil {
			continue
		} else if err := l.findBlock(ctx); err == nil {
			f.Tally.countKey(l)
		} else if !l.postpone(err) {
			return err
		}
	}
	f.findInBlocks(lookups)
	return nil
}

func (f *Finder) findInBlocks(lookups []Lookup) {
	for _, step := range [...]func(*Lookup){(*Lookup).findRange, f.findRow, f.findStrings, (*Lookup).confirm} {
		for i := range lookups {
			if l := &lookups[i]; l.Block != nil {
				step(l)
			}
		}
	}
}

func (l *Lookup) postpone(err error) bool {
	l.Cold, l.Reads.wanted = errors.Is(err, errCold), place{}
	return l.Cold
}

// encode starts a search.
func (l *Lookup) encode(s *format.Schema) {
	l.Block, l.Dead, l.file, l.leaf, l.passed = nil, false, nil, nil, false
	n := len(s.PartitionKey)
	l.encoded = key.Append(l.encoded[:0], l.Key[:n], s.Key)
	if l.partitionKey = len(l.encoded); n < len(l.Key) {
		l.encoded = key.Append(l.encoded, l.Key[n:], s.Key[n:])
	}
	l.word = key.Word(l.encoded)
}

// fileIn returns the only file of a layer that can hold the key, or nil.
func (l *Lookup) fileIn(y *layer) *file {
	files := y.runs[y.runOf(l.Key)].from(l.encoded, l.word)
	if len(files) == 0 || l.word <= files[0].firstWord && bytes.Compare(l.encoded, files[0].FirstKey) < 0 {
		return nil
	}
	return &files[0]
}

// probe returns the way to the key in a layer, unless the range index rules it out.
func (l *Lookup) probe(y *level) (_ probe, may bool) {
	f := l.fileIn(y.layer)
	if f == nil || !f.mayHold(l.Key) {
		return probe{}, false
	}
	return probe{file: f, key: l.Key, filtered: true, hash: format.FilterHash(l.encoded[:l.partitionKey]), age: y.age}, true
}

func (l *Lookup) enter(y *level, f *file) { l.level, l.Layout, l.file = y, y.layout, f }

func (l *Lookup) findLeaf(ctx context.Context, v *Version) (err error) {
	l.encode(v.Schema)
	if l.enter(&v.levels[0], l.fileIn(v.levels[0].layer)); l.file == nil {
		l.hits = 0
		return nil
	}
	root := l.file.root.Load()
	if root == nil {
		if root, err = l.file.loadRoot(ctx, &l.Reads); err != nil {
			return err
		}
	}
	if l.leaf, err = root.loadLeaf(ctx, root.Seek(l.Key), &l.Reads); err == nil && l.hits < trustedHits {
		l.hash = format.FilterHash(l.encoded[:l.partitionKey])
		l.leaf.Filter.Prefetch(l.hash)
	}
	return err
}

func (l *Lookup) findBlock(ctx context.Context) (err error) {
	trusting := l.hits >= trustedHits
	if !trusting && !l.passesFilter() {
		return nil
	}
	l.blockAt = l.leaf.Seek(l.Key)
	if l.Block, l.cached = l.leaf.resident(l.blockAt); l.Block != nil {
		return l.admit(ctx)
	}
	if trusting {
		if l.hash = format.FilterHash(l.encoded[:l.partitionKey]); !l.passesFilter() {
			return nil
		}
	}
	l.Block, l.cached, err = l.leaf.loadBlock(ctx, l.blockAt, &l.Reads)
	return err
}

// admit follows the finding of a block in memory.
func (l *Lookup) admit(ctx context.Context) error {
	if !l.leaf.mayHaveLarge {
		return nil
	}
	return l.leaf.admitResident(ctx, l.blockAt, l.cached)
}

func (l *Lookup) passesFilter() bool {
	if l.passed = l.leaf.mayContain(l.hash); !l.passed {
		l.hits = 0
	}
	return l.passed
}

// findRange searches a composite key's first column, which is in the block's front, and asks for the second.
func (l *Lookup) findRange() {
	if l.rows = l.Block.All(); len(l.Key) > 1 {
		l.rows = l.Block.Narrow(l.rows, l.Key[:1])
		l.Block.PrefetchColumn(1, l.rows.Lo, l.rows.Hi)
	}
}

func (f *Finder) findRow(l *Lookup) {
	if l.Row = l.Block.Candidate(l.rows, l.Key); l.cached != nil {
		l.cached.heat.touch(max(l.Row, 0))
	}
	if l.Row < 0 {
		l.Block, l.hits = nil, 0
		return
	}
	l.stringsLeft = l.Block.PrefetchRow(f.Slots[l.Layout], l.Row, &f.lines)
}

func (f *Finder) findStrings(l *Lookup) {
	if l.stringsLeft {
		l.Block.PrefetchStrings(f.Slots[l.Layout], l.Row)
	}
}

func (l *Lookup) confirm() {
	if l.hits = min(l.hits+1, trustedHits); !l.Block.Confirm(l.Key, l.Row) {
		l.Block, l.hits = nil, 0
	} else if l.leaf.Dead != nil && l.leaf.Dead.Has(l.blockAt, l.Row) {
		l.Block, l.Dead = nil, true
	}
}

// Forget drops the last result, and with it all that refers to its version.
func (l *Lookup) Forget() {
	l.Block, l.level, l.file, l.leaf, l.cached = nil, nil, nil, nil, nil
	clear(l.candidates[:cap(l.candidates)])
}

// maxKeptBytes is the most that Trim leaves a Lookup to load blocks into.
const maxKeptBytes = 1 << 20

// Trim drops the last result if it took large buffers, and them with it.
func (l *Lookup) Trim() {
	if cap(l.Reads.inflated) > maxKeptBytes || l.cached != nil && cap(l.cached.block) > maxKeptBytes {
		l.Block, l.cached, l.Reads.inflated = nil, nil, nil
	}
}

// Intact must follow the last use of a lookup's result, found or not: only then does the result stand.
func (l *Lookup) Intact() error {
	if l.leaf == nil {
		return nil
	}
	return l.leaf.intact()
}

// Route is the way that a lookup went.
type Route struct {
	// Layers is how many were searched. The rest is of the last: the one that answered, if any did.
	Layers       int
	Partition    int
	Layer, File  string // File is empty if the key is outside every file's range
	Tier         Tier   // the farthest that it needed
	PassedFilter bool
}

// Route describes the first search of a new Lookup.
func (v *Version) Route(l *Lookup) Route {
	index := l.level.index
	route := Route{
		Partition:    index.Partition(l.Key[:len(v.Schema.PartitionKey)], l.encoded, v.Schema.Key),
		Layer:        index.WriteID,
		Tier:         Memory,
		PassedFilter: l.passed,
	}
	if l.file != nil {
		route.File, route.Layers = l.file.path(), 1
	}
	for _, c := range l.candidates {
		if c.level.age < l.level.age {
			route.Layers++
		}
	}
	switch {
	case l.leaf != nil && l.leaf.mapped != nil, l.leaf == nil && l.level.dir != nil:
		route.Tier = Mapped
	case l.Reads.Requests > 0:
		route.Tier = Store
	case l.Reads.SharedHits > 0:
		route.Tier = Shared
	}
	return route
}
