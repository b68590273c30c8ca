package rowmap

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"
)

// MaxSegmentBytes is the size past which a segment takes only one entry.
const MaxSegmentBytes = 1 << offsetBits

// Segment holds entries, each as the lengths of its key and value in varints, and then those.
type Segment struct {
	number uint32
	data   []byte
	// Label is the caller's.
	Label int
	used  int
}

// EntryBytes returns the room that an entry takes in a segment.
func EntryBytes(key, value []byte) int {
	return varintBytes(len(key)) + varintBytes(len(value)) + len(key) + len(value)
}

func varintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// NewSegment returns an empty segment of at least that size, which stays in the map until it is drained.
func (m *Map) NewSegment(size, label int) *Segment {
	data := slices.Grow([]byte(nil), size) // which rounds up to what the allocator takes anyway
	s := &Segment{data: data[:cap(data)], Label: label}
	m.segments.add(s)
	return s
}

// Bytes returns the memory that its entries may take.
func (s *Segment) Bytes() int { return len(s.data) }

// HasRoom reports whether an entry of some size fits.
func (s *Segment) HasRoom(entryBytes int) bool {
	return s.used+entryBytes <= len(s.data) && s.used < MaxSegmentBytes
}

func (s *Segment) append(key, value []byte) (offset int) {
	offset = s.used
	s.used += binary.PutUvarint(s.data[s.used:], uint64(len(key)))
	s.used += binary.PutUvarint(s.data[s.used:], uint64(len(value)))
	s.used += copy(s.data[s.used:], key)
	s.used += copy(s.data[s.used:], value)
	return offset
}

func (s *Segment) entryAt(offset int) (key, value []byte, next int) {
	keyBytes, n := binary.Uvarint(s.data[offset:])
	offset += n
	valueBytes, n := binary.Uvarint(s.data[offset:])
	offset += n
	middle := offset + int(keyBytes)
	next = middle + int(valueBytes)
	return s.data[offset:middle:middle], s.data[middle:next:next], next
}

// segmentTable finds a segment by the low bits of its number. Numbers only rise, so a reader who has a slot from
// before its segment left cannot take another segment for it.
type segmentTable struct {
	places atomic.Pointer[[]atomic.Pointer[Segment]] // a power of two, and at most half in use
	count  int
	last   uint32
}

func placeOf(places []atomic.Pointer[Segment], number uint32) *atomic.Pointer[Segment] {
	return &places[int(number)&(len(places)-1)]
}

func (t *segmentTable) find(number uint32) *Segment {
	places := t.places.Load()
	if places == nil {
		return nil
	}
	if s := placeOf(*places, number).Load(); s != nil && s.number == number {
		return s
	}
	return nil
}

func (t *segmentTable) add(s *Segment) {
	t.count++
	places := t.grown()
	t.last++
	for placeOf(places, t.last).Load() != nil {
		t.last++
	}
	s.number = t.last
	placeOf(places, s.number).Store(s)
}

// grown returns the places, after doubling them if need be.
func (t *segmentTable) grown() (places []atomic.Pointer[Segment]) {
	if current := t.places.Load(); current != nil {
		places = *current
	}
	if 2*t.count <= len(places) {
		return places
	}
	doubled := make([]atomic.Pointer[Segment], max(2*len(places), 2))
	for i := range places {
		if s := places[i].Load(); s != nil {
			placeOf(doubled, s.number).Store(s)
		}
	}
	t.places.Store(&doubled)
	return doubled
}

func (t *segmentTable) remove(s *Segment) {
	placeOf(*t.places.Load(), s.number).Store(nil)
	t.count--
}

func (t *segmentTable) clear() {
	t.places.Store(nil)
	t.count = 0
}
