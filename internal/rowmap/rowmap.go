// Package rowmap is a hash map of small byte strings, for a cache of millions of rows.
//
//	key -> shard -> one of two buckets -> slot -> segment -> entry
//
// Entries are appended to segments, and leave a segment at a time, so Go's collector sees a few large objects with no
// pointers. An entry never changes and its segment is never used again, so Find takes no lock and copies nothing.
// All other methods are for one goroutine at a time. Which segment to let go, and what to keep of it, is the caller's choice.
package rowmap

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
	"sync/atomic"

	"github.com/cistern/cistern/internal/raw"
)

// Map is made by New.
type Map struct {
	seed     maphash.Seed
	shards   []shard
	segments segmentTable
	// indexBytes is the size of all the shards' buckets.
	indexBytes int64
	entries    atomic.Int64
}

const (
	// shardEntries bounds how long it takes to resize one shard.
	shardEntries = 16 << 10
	// maxShards bounds the memory of an empty map.
	maxShards = 16 << 10
)

// prefetchBytes of an entry are loaded at once, which is all of a typical row.
const prefetchBytes = 128

// drainAheadBytes is how far ahead Drain loads a segment, which is old enough to have left the processor's caches.
const drainAheadBytes = 1 << 10

// New returns a Map that suits up to about that many entries. It takes memory only as it fills.
func New(entries int64) *Map {
	return &Map{seed: maphash.MakeSeed(), shards: make([]shard, min(entries/shardEntries+1, maxShards))}
}

// Hash returns what the other methods need of a key. Each Map has its own function.
func (m *Map) Hash(key []byte) uint64 { return maphash.Bytes(m.seed, key) }

// Len returns how many entries there are. Any goroutine may call it.
func (m *Map) Len() int64 { return m.entries.Load() }

// IndexBytes returns the memory that the map takes besides its segments.
func (m *Map) IndexBytes() int64 { return m.indexBytes }

// Find returns a key's value, which stays valid, and counts a use of it. With its first use, it also returns its segment.
// It may miss an entry that is being moved.
func (m *Map) Find(hash uint64, key []byte) (value []byte, firstUseIn *Segment, found bool) {
	cell, s, in, value := m.locate(hash, key)
	if cell == nil {
		return nil, nil, false
	}
	// A hot slot is not written to, or its line would pass between cores. Uses lost to races do not matter.
	if s.uses() < MaxUses && cell.CompareAndSwap(uint64(s), uint64(s.withUses(s.uses()+1))) && s.uses() == 0 {
		return value, in, true
	}
	return value, nil, true
}

// Has is Find for a caller that will not use the value.
func (m *Map) Has(hash uint64, key []byte) bool {
	cell, _, _, _ := m.locate(hash, key)
	return cell != nil
}

func (m *Map) locate(hash uint64, key []byte) (cell *atomic.Uint64, _ slot, in *Segment, value []byte) {
	buckets := m.shardOf(hash).buckets.Load()
	if buckets == nil {
		return nil, 0, nil, nil
	}
	p := bucketsOf(*buckets, hash)
	for slots := p.withTag(tagOf(hash)); slots != 0; slots &= slots - 1 {
		cell = p.first(slots)
		s := slot(cell.Load())
		in = m.segments.find(s.segment())
		if in == nil || s == 0 { // it has left meanwhile
			continue
		}
		raw.Prefetch(in.data, s.offset(), s.offset()+prefetchBytes) // or its lines would be waited for in turn
		if stored, value, _ := in.entryAt(s.offset()); bytes.Equal(stored, key) {
			return cell, s, in, value
		}
	}
	return nil, 0, nil, nil
}

func (m *Map) shardOf(hash uint64) *shard {
	at, _ := bits.Mul64(hash*spread, uint64(len(m.shards)))
	return &m.shards[at]
}

// Add copies an entry, whose key the map must not have, to a segment that has room for it.
func (m *Map) Add(to *Segment, hash uint64, key, value []byte, uses int) {
	s := newSlot(hash, uses, to.number, to.append(key, value))
	sh := m.shardOf(hash)
	for !sh.insert(hash, s) {
		m.resize(sh, sh.size()+sh.size()/4+1)
	}
	sh.entries++
	m.entries.Add(1)
}

// Entry is a key and its value, both lent by their segment.
type Entry struct {
	Key, Value []byte
	Hash       uint64
	// Uses is at most MaxUses.
	Uses int
}

// Drain lets go of a segment. It gives each entry to keep, which returns nil to remove it, or else another segment
// with room for it and the uses that it is to have there.
func (m *Map) Drain(from *Segment, keep func(Entry) (to *Segment, uses int)) {
	for offset := 0; offset < from.used; {
		raw.Prefetch(from.data, offset+drainAheadBytes, offset+drainAheadBytes+prefetchBytes)
		key, value, next := from.entryAt(offset)
		hash := m.Hash(key)
		sh := m.shardOf(hash)
		cell := sh.cellOf(hash, from.number, offset)
		offset = next
		if to, uses := keep(Entry{key, value, hash, slot(cell.Load()).uses()}); to != nil {
			cell.Store(uint64(newSlot(hash, uses, to.number, to.append(key, value))))
			continue
		}
		cell.Store(0)
		m.entries.Add(-1)
		sh.entries--
		if sh.entries*sparseShard < sh.size()*bucketSlots {
			m.resize(sh, (2*sh.entries+bucketSlots-1)/bucketSlots)
		}
	}
	m.segments.remove(from)
}

// Clear removes every entry and segment.
func (m *Map) Clear() {
	for i := range m.shards {
		m.shards[i].buckets.Store(nil)
		m.shards[i].entries = 0
	}
	m.segments.clear()
	m.indexBytes = 0
	m.entries.Store(0)
}

// Used yields the entries that have a number of uses, in no set order and with no Hash. Any goroutine may call it.
func (m *Map) Used(uses int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range m.shards {
			for s := range m.shards[i].slots {
				if s.uses() != uses {
					continue
				}
				if in := m.segments.find(s.segment()); in != nil {
					if key, value, _ := in.entryAt(s.offset()); !yield(Entry{Key: key, Value: value, Uses: uses}) {
						return
					}
				}
			}
		}
	}
}

// resize moves a shard's slots to at least that many new buckets. Readers may go on with the old ones.
func (m *Map) resize(sh *shard, size int) {
	resized := newShard(size)
	for s := range sh.slots {
		key, _, _ := m.segments.find(s.segment()).entryAt(s.offset())
		if !resized.insert(m.Hash(key), s) {
			m.resize(sh, size+size/4+1)
			return
		}
	}
	m.indexBytes += int64(size-sh.size()) * bucketBytes
	sh.buckets.Store(resized.buckets.Load())
}
