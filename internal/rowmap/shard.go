package rowmap

import (
	"math/bits"
	"sync/atomic"
)

// MaxUses is as high as an entry's uses are counted.
const MaxUses = 1<<usesBits - 1

// slot says where an entry is, or is 0. From the top, it has some bits of the entry's hash, its uses, its segment's
// number and its offset there.
type slot uint64

const (
	offsetBits  = 16
	segmentBits = 32
	usesBits    = 3
	usesShift   = offsetBits + segmentBits
	tagShift    = usesShift + usesBits
)

// tagOf is never 0.
func tagOf(hash uint64) uint64 { return max(hash&(1<<(64-tagShift)-1), 1) }

func newSlot(hash uint64, uses int, segment uint32, offset int) slot {
	return slot(tagOf(hash)<<tagShift | uint64(segment)<<offsetBits | uint64(offset)).withUses(uses)
}

func (s slot) tag() uint64            { return uint64(s >> tagShift) }
func (s slot) uses() int              { return int(s>>usesShift) & MaxUses }
func (s slot) segment() uint32        { return uint32(s >> offsetBits) }
func (s slot) offset() int            { return int(s & (1<<offsetBits - 1)) }
func (s slot) withUses(uses int) slot { return s&^(MaxUses<<usesShift) | slot(uses)<<usesShift }

// bucket is one cache line of slots.
type bucket [bucketSlots]atomic.Uint64

const (
	bucketSlots = 8
	bucketBytes = 8 * bucketSlots
	// A shard shrinks once it has this many slots for each entry.
	sparseShard = 4
	// spread is odd, so multiplying by it gives other bits that depend on all of a hash.
	spread = 0x9e3779b97f4a7c15
)

// shard is a part of the index that is resized by itself. An entry goes in the emptier of two buckets and never
// moves, which fills about three quarters of the slots before any two are full.
type shard struct {
	buckets atomic.Pointer[[]bucket]
	entries int
}

func newShard(size int) *shard {
	sh := new(shard)
	if size > 0 {
		sh.buckets.Store(new(make([]bucket, size)))
	}
	return sh
}

func bucketsOf(buckets []bucket, hash uint64) pair {
	first, _ := bits.Mul64(hash, uint64(len(buckets)))
	second, _ := bits.Mul64(bits.RotateLeft64(hash, 24), uint64(len(buckets)))
	return pair{&buckets[first], &buckets[second]}
}

func (sh *shard) size() int {
	if buckets := sh.buckets.Load(); buckets != nil {
		return len(*buckets)
	}
	return 0
}

// pair is the two buckets that may have an entry.
type pair [2]*bucket

// withTag returns a bit for each of the pair's slots that has a tag, or with 0 that is free. It does not branch on
// them, since which they are cannot be predicted.
func (p pair) withTag(tag uint64) uint { return p[0].withTag(tag) | p[1].withTag(tag)<<bucketSlots }

func (b *bucket) withTag(tag uint64) uint {
	matches := func(i int) uint { return uint(((slot(b[i].Load()).tag()^tag)-1)>>63) << i }
	return matches(0) | matches(1) | matches(2) | matches(3) | matches(4) | matches(5) | matches(6) | matches(7)
}

// first returns the slot of the lowest of some bits from withTag.
func (p pair) first(slots uint) *atomic.Uint64 {
	i := uint(bits.TrailingZeros(slots))
	return &p[i/bucketSlots%2][i%bucketSlots]
}

// insert reports false if both of the hash's buckets are full.
func (sh *shard) insert(hash uint64, s slot) bool {
	buckets := sh.buckets.Load()
	if buckets == nil {
		return false
	}
	p := bucketsOf(*buckets, hash)
	free := p.withTag(0)
	if free == 0 {
		return false
	}
	const inFirst = 1<<bucketSlots - 1
	if inSecond := free &^ inFirst; bits.OnesCount(inSecond) > bits.OnesCount(free&inFirst) {
		free = inSecond
	}
	p.first(free).Store(uint64(s))
	return true
}

// cellOf returns the slot of an entry that is in the shard, by its place.
func (sh *shard) cellOf(hash uint64, segment uint32, offset int) *atomic.Uint64 {
	p := bucketsOf(*sh.buckets.Load(), hash)
	for slots := p.withTag(tagOf(hash)); slots != 0; slots &= slots - 1 {
		cell := p.first(slots)
		if s := slot(cell.Load()); s.segment() == segment && s.offset() == offset {
			return cell
		}
	}
	return nil
}

// slots yields those that are in use.
func (sh *shard) slots(yield func(slot) bool) {
	buckets := sh.buckets.Load()
	if buckets == nil {
		return
	}
	for i := range *buckets {
		for j := range bucketSlots {
			if s := slot((*buckets)[i][j].Load()); s != 0 && !yield(s) {
				return
			}
		}
	}
}
