package tiers

import (
	"sync"
	"sync/atomic"
)

// Cache bounds the memory of the pieces that cannot be read in place: compressed blocks, and all of a file that
// is not mapped. Each root and leaf points straight at its cached children, so a hit takes no lock and no hashing.
// The Cache only chooses which to let go: the oldest, passing over each as many times as it has been used, and
// over any that still leads to others.
type Cache struct {
	budget int64

	mu     sync.Mutex
	bytes  int64
	pieces int
	oldest *Piece // of a ring
}

// residence is a piece's place in the Cache, whose lock guards all but Size.
type residence struct {
	Size           int64
	previous, next *Piece
	dependents     int
}

const (
	pieceOverhead = 384 // what the allocator takes for a piece
	pointerBytes  = 8
)

// heat is whether a piece has been used, how often again (at most MaxUses), and a row that was read from it.
type heat struct{ bits atomic.Uint32 }

// MaxUses is the most times that a piece is passed over for having been used.
const MaxUses = 3

const (
	usedFlag = 4
	rowShift = 3
)

// Touch notes a read of a row.
func (h *heat) Touch(row int) {
	// A hot piece is not written to, or its line would pass between cores. Updates lost to races do not matter.
	if bits := h.bits.Load(); bits == 0 {
		h.Set(row, 0)
	} else if bits&MaxUses != MaxUses {
		h.Set(row, int(bits&MaxUses)+1)
	}
}

func (h *heat) Set(row, uses int) { h.bits.Store(uint32(row<<rowShift | usedFlag | uses)) }

func (h *heat) Get() (row, uses int, used bool) {
	bits := h.bits.Load()
	return int(bits >> rowShift), int(bits & MaxUses), bits != 0
}

// cool spends one use, if there is one.
func (h *heat) cool() bool {
	row, uses, _ := h.Get()
	if uses > 0 {
		h.Set(row, uses-1)
	}
	return uses > 0
}

// Quota is how many more bytes a scan or a warm may put in the cache. A nil one has no limit.
type Quota struct{ left atomic.Int64 }

// NewQuota returns a Quota of that many bytes.
func NewQuota(bytes int64) *Quota {
	q := new(Quota)
	q.left.Store(bytes)
	return q
}

// Take uses up some bytes, and reports whether there were any left.
func (q *Quota) Take(bytes int64) bool { return q == nil || q.left.Add(-bytes) > -bytes }

// NewCache returns a Cache of at most that many bytes.
func NewCache(bytes int64) *Cache { return &Cache{budget: max(bytes, 0)} }

// Budget returns the most that the cache may hold.
func (c *Cache) Budget() int64 { return c.budget }

// Bytes returns how much the cache holds.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// add puts a piece in its home, if it fits along with the pieces that lead to it, and they are still here.
func (c *Cache) add(p *Piece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.insert(p)
}

// replace puts one form of a block in the place of another, if that is still here and the new one can fit.
func (c *Cache) replace(old, p *Piece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old.next != nil && p.Size < c.budget {
		c.remove(old)
		c.insert(p)
	}
}

func (c *Cache) insert(p *Piece) {
	needed := p.Size
	for above := p.Parent; above != nil && above.Mapped == nil; above = above.Parent {
		needed += above.Size
		if above.next == nil {
			return
		}
	}
	if needed > c.budget || p.Parent == nil && p.File.uncached.Load() || !p.home().CompareAndSwap(nil, p) {
		return
	}
	if p.Parent != nil {
		p.Parent.dependents++
	}
	c.admit(p)
}

// admit makes room for a piece, and puts it in the ring.
func (c *Cache) admit(p *Piece) {
	c.bytes += p.Size
	// Readers may warm pieces as fast as this cools them, so the chances run out.
	for chances := MaxUses * c.pieces; c.bytes > c.budget; chances-- {
		if c.oldest.dependents > 0 || chances > 0 && c.oldest.Heat.cool() {
			c.oldest = c.oldest.next
		} else {
			c.remove(c.oldest)
		}
	}
	c.pieces++
	if c.oldest == nil {
		c.oldest = p
		p.previous = p
	}
	p.previous = c.oldest.previous
	p.next = c.oldest
	p.previous.next = p
	p.next.previous = p
}

func (c *Cache) remove(p *Piece) {
	if p.answered != nil {
		p.answered.owner.forget(p)
	} else {
		p.home().CompareAndSwap(p, nil)
	}
	if p.Parent != nil {
		p.Parent.dependents--
	}
	p.previous.next = p.next
	p.next.previous = p.previous
	c.pieces--
	if c.pieces == 0 {
		c.oldest = nil
	} else if c.oldest == p {
		c.oldest = p.next
	}
	p.previous = nil
	p.next = nil
	c.bytes -= p.Size
}

// dropRoot lets go of all that has been loaded of a file.
func (c *Cache) dropRoot(f *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(f.LoadedRoot.Swap(nil))
}

func (c *Cache) drop(p *Piece) {
	if p == nil {
		return
	}
	for i := range p.Children {
		c.drop(p.Children[i].Load())
	}
	if p.next != nil {
		c.remove(p)
	}
}
