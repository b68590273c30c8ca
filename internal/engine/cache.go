package engine

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/format"
)

// Cache bounds the memory of blocks that cannot be read in place: compressed ones, and those of a store that is
// not mapped. Each leaf points straight at its cached blocks, so a hit takes no lock and no hashing; the Cache
// only chooses which to let go, oldest first, passing once over any that has been used.
type Cache struct {
	budget int64

	mu    sync.Mutex
	bytes int64
	queue list.List // of *cachedBlock
}

// cachedBlock is never changed, and the collector frees it, so a reader needs no pin to go on using it.
type cachedBlock struct {
	block format.Block
	home  *atomic.Pointer[cachedBlock]
	used  atomic.Bool
}

// entryOverhead is about what a cachedBlock and its place in the queue take.
const entryOverhead = 96

func (b *cachedBlock) size() int64 { return int64(cap(b.block)) + entryOverhead }

// NewCache returns a Cache of at most that many bytes.
func NewCache(bytes int64) *Cache { return &Cache{budget: bytes} }

func (b *cachedBlock) use() format.Block {
	if !b.used.Load() { // writing on every hit would pass the line between cores
		b.used.Store(true)
	}
	return b.block
}

// add puts a copy of a checked block in its home.
func (c *Cache) add(home *atomic.Pointer[cachedBlock], block format.Block) {
	if int64(len(block))+entryOverhead > c.budget {
		return
	}
	added := &cachedBlock{block: append(format.Block(nil), block...), home: home}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !home.CompareAndSwap(nil, added) {
		return
	}
	c.queue.PushBack(added)
	c.bytes += added.size()
	// Readers may mark blocks as fast as this clears them, so there is only one round of second chances.
	for chances := c.queue.Len(); c.bytes > c.budget; chances-- {
		oldest := c.queue.Front()
		if b := oldest.Value.(*cachedBlock); chances > 0 && b.used.Swap(false) {
			c.queue.MoveToBack(oldest)
		} else {
			c.queue.Remove(oldest)
			b.home.Store(nil)
			c.bytes -= b.size()
		}
	}
}
