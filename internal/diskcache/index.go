package diskcache

import "slices"

// Key names a piece within its layer.
type Key struct {
	// File is the position of its data file in the layer, and Offset is its own in that file.
	File, Offset uint32
}

// entry says where a piece is. From the top, it has the low bits of the piece's offset, the slot of its segment in the
// layer, its position in that segment, and its uses: how many more times it will be saved from eviction.
type entry uint64

const (
	offsetBits   = 24
	slotBits     = 12
	positionBits = 26
	usesBits     = 2

	offsetShift = slotBits + positionBits + usesBits
	slotShift   = positionBits + usesBits

	alignment = 32
	maxSlots  = 1 << slotBits
	maxUses   = 1<<usesBits - 1
)

func newEntry(key Key, slot int, position int64, uses int) entry {
	return entry(key.Offset)<<offsetShift | entry(slot)<<slotShift | entry(position/alignment)<<usesBits | entry(uses)
}

func (e entry) slot() int       { return int(e >> slotShift & (maxSlots - 1)) }
func (e entry) position() int64 { return int64(e>>usesBits&(1<<positionBits-1)) * alignment }
func (e entry) uses() int       { return int(e & maxUses) }

// index has the entries of each 16 MiB of a data file, in order. That is a pointer for a thousand pieces, and about a
// third of the memory of a map with a key for each.
type index map[region][]entry

type region uint64

func (k Key) region() region { return region(k.File)<<32 | region(k.Offset>>offsetBits) }

// search returns a key's region, and where in that its entry is or would be.
func (x index) search(key Key) (entries []entry, at int, found bool) {
	entries = x[key.region()]
	least := newEntry(key, 0, 0, 0)
	at, _ = slices.BinarySearch(entries, least)
	return entries, at, at < len(entries) && entries[at]>>offsetShift == least>>offsetShift
}

// find returns a key's entry, which is good until the index next changes, or nil.
func (x index) find(key Key) *entry {
	if entries, at, found := x.search(key); found {
		return &entries[at]
	}
	return nil
}

func (x index) set(key Key, e entry) {
	entries, at, found := x.search(key)
	if found {
		entries[at] = e
		return
	}
	if len(entries) == cap(entries) { // append would leave up to half of it empty
		entries = append(slices.Grow([]entry(nil), len(entries)+len(entries)/8+2), entries...)
	}
	x[key.region()] = slices.Insert(entries, at, e)
}

func (x index) delete(key Key) {
	if entries, at, found := x.search(key); found {
		x.replace(key.region(), slices.Delete(entries, at, at+1))
	}
}

// deleteSlot takes one segment's entries out of a region.
func (x index) deleteSlot(r region, slot int) {
	x.replace(r, slices.DeleteFunc(x[r], func(e entry) bool { return e.slot() == slot }))
}

// replace takes a region's entries once there are fewer, and frees the room that they no longer need.
func (x index) replace(r region, entries []entry) {
	switch {
	case len(entries) == 0:
		delete(x, r)
	case len(entries)+len(entries)/2+2 < cap(entries):
		x[r] = slices.Clone(entries)
	default:
		x[r] = entries
	}
}
