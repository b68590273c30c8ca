package tiers

import (
	"container/list"
	"sync"
)

// Cache bounds the memory of what cannot be read in place: compressed blocks, and all of a file that is not mapped. It
// keeps pieces, and single rows from blocks. A hit takes no lock: each root and leaf points straight at its cached
// children, and each layer has a map of its rows. The Cache only chooses what to let go.
//
// Pieces and rows each have two queues, as in S3-FIFO. What is new starts on probation, and leaves from there unless it
// is used again, or comes back while its ghost is remembered. So a scan or a one-off key cannot flush the main queue,
// which passes over each member once for each time that it has been used. The balance says how much room rows have.
type Cache struct {
	budget int64
	// capacity is what the ghosts leave of the budget.
	capacity int64

	mu     sync.Mutex
	pieces queues // of *Piece
	rows   queues // of *rowSegment
	// rowIndexBytes is what the maps of rows take besides their segments.
	rowIndexBytes int64
	// admitted is the size of all the pieces so far, and so a clock.
	admitted int64
	balance  balance
}

// stage is one of two queues.
type stage int

const (
	onProbation stage = iota
	inMain
)

// Those on probation may take this part of the rows, or of the pieces, from the rest. More follows a moving hot set
// sooner, and less suits a steady one. A block that was fetched for scattered keys has done its work.
const (
	rowProbationShare       = 10
	pieceProbationShare     = 6
	scatteredProbationShare = 20
)

type queues [inMain + 1]queue

func (q *queues) bytes() int64 { return q[onProbation].bytes + q[inMain].bytes }

func (q *queues) isProbationPast(share int64) bool { return q[onProbation].bytes*share > q.bytes() }

// queue has its oldest member first.
type queue struct {
	list.List
	bytes int64
}

// residence is a member's place in the Cache, whose lock guards all but Size.
type residence struct {
	Size    int64
	queue   *queue // nil if it is not in the Cache
	element *list.Element
}

func (r *residence) enter(q *queue, member any) {
	r.queue = q
	r.element = q.PushBack(member)
	q.bytes += r.Size
}

func (r *residence) leave() {
	r.queue.Remove(r.element)
	r.queue.bytes -= r.Size
	r.queue = nil
	r.element = nil
}

// NewCache returns a Cache of at most that many bytes.
func NewCache(bytes int64) *Cache {
	c := &Cache{budget: max(bytes, 0)}
	c.capacity = c.budget - c.balance.init(c.budget)
	return c
}

// Budget returns the most that the cache may hold.
func (c *Cache) Budget() int64 { return c.budget }

// Bytes returns how much the cache holds in all, and how much of that is rows.
func (c *Cache) Bytes() (all, rows int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pieces.bytes() + c.rowBytes(), c.rowBytes()
}

func (c *Cache) rowBytes() int64 { return c.rows.bytes() + c.rowIndexBytes }

// Pattern returns what reads have lately been like.
func (c *Cache) Pattern() Pattern { return Pattern(c.balance.pattern.Load()) }

// makeRoom evicts until that many more bytes fit.
func (c *Cache) makeRoom(bytes int64) {
	var sweep rowSweep
	for c.pieces.bytes()+c.rowBytes()+bytes > c.capacity {
		c.balance.start()
		switch {
		case c.rowBytes() > c.balance.rowLimit:
			c.evictRows(&sweep)
		case c.evictProbationer(true):
		case c.hasManyNewPieces() && c.rowBytes() > c.pieces[inMain].bytes: // readers are yet to come for those
			c.evictRows(&sweep)
		case c.evictFromMain():
		case c.evictProbationer(false):
		default:
			c.evictRows(&sweep)
		}
	}
}
