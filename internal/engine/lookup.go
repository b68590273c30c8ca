package engine

import (
	"context"
	"errors"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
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
	// dead says that the key is absent because a layer has deleted it.
	dead bool
	// cold says that findAll has left the key to findCold.
	cold bool
	// kept says that the last layer asked has answered from its kept rows, with no leaf. Any Block is then in rowBlock.
	kept     bool
	rowBlock []byte

	level        *level
	file         *tiers.File
	leaf, cached *tiers.Piece
	blockAt      int // -1 if the filter has ruled the key out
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

	reads tiers.Reads
}

// After trustedHits, a lookup goes straight to any block that is in memory. The filter would cost each hit a
// cache miss, and save an absent key only two.
const trustedHits = 4

// finder looks up keys for one goroutine.
type finder struct {
	// slots are the columns, outside the key, to start loading for each row that is found, in each layout.
	slots   [][]int
	tally   *tally
	lines   format.Lines
	guesser format.RowGuesser
}

// find looks up one key.
func (f *finder) find(ctx context.Context, v *Version, l *Lookup) error {
	l.reads.Batched = false
	if len(v.levels) > 1 {
		return f.findLayered(ctx, v, l)
	}
	l.reads.Later = true
	err := l.findLeaf(ctx, v)
	if l.leaf != nil {
		if l.isRuledOut() {
			f.tally.countKey(l)
			return nil
		}
		var guess format.Fraction
		l.blockAt, guess = l.leaf.Locate(l.Key, f.wantsGuess(l))
		if guess != format.NoFraction && f.findByGuess(l, guess) {
			return nil
		}
		err = l.findBlock(ctx)
	}
	if err != nil {
		if err = l.fetchBlock(ctx, v, err); err != nil {
			return err
		}
	}
	f.tally.countKey(l)
	if l.mustSearch() {
		f.findInBlock(l)
	}
	return nil
}

// findAll looks up those of several keys that need no fetch. Each step waits on memory that the step before has
// asked for, so every key takes one step before any takes the next, and the waits overlap.
func (f *finder) findAll(ctx context.Context, v *Version, lookups []Lookup) error {
	if len(v.levels) > 1 {
		return f.findAllLayered(ctx, v, lookups)
	}
	for i := range lookups {
		l := &lookups[i]
		l.cold = false
		l.reads.Later = true
		l.reads.Batched = true
		if err := l.findLeaf(ctx, v); err != nil && !l.postpone(err) {
			return err
		}
	}
	for i := range lookups {
		if l := &lookups[i]; l.leaf != nil {
			l.seekBlock()
		}
	}
	for i := range lookups { // this does nothing else, so that the loads start close together
		if l := &lookups[i]; l.leaf != nil && l.blockAt >= 0 {
			l.Block, l.cached = l.leaf.Resident(l.blockAt)
		}
	}
	for i := range lookups {
		l := &lookups[i]
		if l.leaf != nil {
			if err := l.findBlock(ctx); err != nil && !l.postpone(err) {
				return err
			}
		}
		if !l.cold {
			f.tally.countKey(l)
		}
	}
	f.findInBlocks(lookups)
	return nil
}

// postpone leaves the key to findCold, and reports true, if the error is only that it needs a fetch.
func (l *Lookup) postpone(err error) bool {
	l.cold = errors.Is(err, tiers.ErrCold)
	l.reads.Wanted = tiers.Place{}
	return l.cold
}

// encode starts a search.
func (l *Lookup) encode(s *format.Schema) {
	l.reset()
	l.encodeKey(s)
}

func (l *Lookup) reset() {
	l.Block = nil
	l.dead = false
	l.file = nil
	l.leaf = nil
	l.passed = false
	l.encoded = l.encoded[:0]
}

func (l *Lookup) encodeKey(s *format.Schema) {
	n := len(s.PartitionKey)
	l.encoded = key.Append(l.encoded[:0], l.Key[:n], s.Key)
	l.partitionKey = len(l.encoded)
	if n < len(l.Key) {
		l.encoded = key.Append(l.encoded, l.Key[n:], s.Key[n:])
	}
	l.word = key.Word(l.encoded)
}

// fileIn returns the only file of a layer that can hold the key, or nil.
func (l *Lookup) fileIn(y *tiers.Layer) *tiers.File {
	run := &y.Runs[y.RunOf(l.Key)]
	if at, isWithin := run.Seek(l.encoded, l.word); isWithin {
		return &run.Files[at]
	}
	return nil
}

// probe returns the way to the key in a layer, unless the range index rules it out.
func (l *Lookup) probe(y *level) (_ probe, may bool) {
	f := l.fileIn(y.Layer)
	if f == nil || !f.MayHold(l.Key) {
		return probe{}, false
	}
	return probe{file: f, key: l.Key, filtered: true, hash: format.FilterHash(l.encoded[:l.partitionKey]), age: y.age}, true
}

func (l *Lookup) enter(y *level, f *tiers.File) {
	l.level = y
	l.Layout = y.layout
	l.file = f
	l.kept = false
}

// findResidentLeaf is findLeaf's short way, and reports whether that has done. It does not encode the key, which only
// filters and loads need.
func (l *Lookup) findResidentLeaf(y *level) bool {
	f := y.Runs[y.RunOf(l.Key)].Around(&l.Key[0])
	if f == nil {
		return false
	}
	l.reset()
	l.enter(y, f)
	l.leaf = f.ResidentLeaf(l.Key)
	return l.leaf != nil
}

func (l *Lookup) findLeaf(ctx context.Context, v *Version) (err error) {
	if l.hits >= trustedHits && l.findResidentLeaf(&v.levels[0]) {
		return nil
	}
	l.encode(v.Schema)
	l.enter(&v.levels[0], l.fileIn(v.levels[0].Layer))
	if l.file == nil {
		l.hits = 0
		return nil
	}
	l.leaf = l.file.ResidentLeaf(l.Key)
	if l.leaf == nil {
		l.leaf, err = l.loadLeaf(ctx)
		if l.leaf == nil {
			return err
		}
	}
	if l.hits < trustedHits {
		l.hash = format.FilterHash(l.encoded[:l.partitionKey])
		l.leaf.Filter.Prefetch(l.hash)
	}
	return nil
}

// isRuledOut asks the leaf's filter, unless keys have lately been there.
func (l *Lookup) isRuledOut() bool { return l.hits < trustedHits && !l.passesFilter() }

// seekBlock finds the position of the leaf's only block that can have the key.
func (l *Lookup) seekBlock() {
	l.blockAt = -1
	if !l.isRuledOut() {
		l.blockAt = l.leaf.Seek(l.Key)
	}
}

func (l *Lookup) findBlock(ctx context.Context) error {
	if l.blockAt < 0 {
		return nil
	}
	if l.Block == nil {
		l.Block, l.cached = l.leaf.Resident(l.blockAt)
	}
	if l.Block != nil {
		return l.admit(ctx)
	}
	if !l.passed {
		l.encodeKey(l.level.Index.Schema)
		l.hash = format.FilterHash(l.encoded[:l.partitionKey])
		if !l.passesFilter() {
			return nil
		}
	}
	return l.loadBlock(ctx)
}

// admit follows the finding of a block in memory.
func (l *Lookup) admit(ctx context.Context) error {
	if !l.leaf.MayHaveLarge {
		return nil
	}
	return l.leaf.AdmitResident(ctx, l.blockAt, l.cached)
}

func (l *Lookup) passesFilter() bool {
	l.passed = l.leaf.MayContain(l.hash)
	if !l.passed {
		l.hits = 0
	}
	return l.passed
}

// forget drops the last result, and with it all that refers to its version.
func (l *Lookup) forget() {
	l.Block = nil
	l.level = nil
	l.file = nil
	l.leaf = nil
	l.cached = nil
	clear(l.candidates[:cap(l.candidates)])
}

// isLarge reports whether the block that has the row is past tiers.LargeBlockBytes.
func (l *Lookup) isLarge() bool {
	switch {
	case l.kept || !l.leaf.MayHaveLarge:
		return false
	case l.cached != nil:
		return len(l.Block) > tiers.LargeBlockBytes
	default:
		return l.leaf.Child(l.blockAt).Length > tiers.LargeBlockBytes || cap(l.reads.Inflated) > tiers.LargeBlockBytes
	}
}

// trim drops the last result if it took large buffers, and them with it.
func (l *Lookup) trim() {
	if l.reads.Trim() || l.cached != nil && cap(l.cached.Block) > tiers.MaxKeptBytes {
		l.Block = nil
		l.cached = nil
	}
}

// Intact must be called after the result is read, found or not: a mapped file that has been cut short reads as zeros.
func (l *Lookup) Intact() error {
	if l.leaf == nil {
		return nil
	}
	return l.leaf.Intact()
}
