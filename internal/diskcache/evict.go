package diskcache

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync"
)

// Eviction is S3-FIFO's, a segment at a time. Once the cache is nearly full, a new piece goes on probation. If it is read
// there, or comes back soon after its eviction, it moves to the main queue. So pieces that are wanted once only ever
// displace each other. The main queue's oldest pieces go round again for as long as they are read.
type queue int

const (
	mainQueue queue = iota
	probation
	queues
)

const (
	// Any piece may join the main queue while that has less than openPercent of the size. It loses none up to fullPercent.
	openPercent = 78
	fullPercent = 86
	// No piece may have more than this part of the size.
	maxPieceShare = 8
	// maxRescues is how many segments may have their pieces saved, to make room for one piece.
	maxRescues = 4

	usualPieceBytes = 16 << 10
	minGhosts       = 256
)

func (c *cache) queueFor(p piece) queue {
	if c.ghosts.take(p.layer, p.key) || p.wanted || c.mainBytes < c.size/100*openPercent {
		return mainQueue
	}
	return probation
}

// makeRoom evicts until some more bytes will fit, and still leave room to save the pieces of a segment. Unless it
// must go on, it gives up once it has met several segments of pieces that are being read.
func (c *cache) makeRoom(bytes int64, must bool) error {
	for evicted := 0; !c.hasRoom(bytes) && (must || evicted < maxRescues); evicted++ {
		if err := c.flush(); err != nil {
			return err
		}
		victim := c.victim()
		if victim == nil {
			return nil
		}
		var rescueErr error
		if victim.layer.inUse && victim.slot >= 0 && evicted < maxRescues {
			rescueErr = errors.Join(c.rescue(victim), c.flush())
		}
		err := c.remove(victim)
		c.tally()
		if err != nil || isDiskFull(rescueErr) {
			return errors.Join(rescueErr, err)
		}
		c.report(rescueErr)
	}
	return nil
}

func (c *cache) hasRoom(bytes int64) bool { return c.used.Load()+bytes <= c.size-c.segmentBytes*3/2 }

// victim returns the segment to evict, or nil if there is none. Tables that are not open go first.
func (c *cache) victim() (victim *segment) {
	first := probation
	if c.mainBytes > c.size/100*fullPercent {
		first = mainQueue
	}
	rank := func(s *segment) int {
		switch {
		case !s.layer.inUse:
			return 0
		case s.queue == first:
			return 1
		}
		return 2
	}
	for _, s := range c.segments {
		if victim == nil || rank(s) < rank(victim) || rank(s) == rank(victim) && s.number < victim.number {
			victim = s
		}
	}
	return victim
}

// rescue copies to the main queue those pieces of a segment that have been read.
func (c *cache) rescue(s *segment) error {
	l := s.layer
	if l.newest[s.queue] == s {
		l.newest[s.queue] = nil
	}
	var data []byte
	_, err := s.eachRecord(0, func(r record) error {
		uses, isCurrent := l.usesOf(s, r)
		if !isCurrent {
			return nil
		}
		if uses == 0 || c.used.Load()+roomFor(r.length) > c.size {
			c.ghosts.add(l, r.Key)
			return nil
		}
		data = slices.Grow(data[:0], int(r.length))[:r.length]
		if err := s.readAt(data, r.position); err != nil {
			return err
		}
		return c.append(l, mainQueue, r.Key, data, uses-1)
	})
	return err
}

// ghosts remembers about as many evicted pieces as the cache can hold, by 16 bits of a hash. Each may displace another.
type ghosts struct {
	size int64

	mu    sync.Mutex
	marks []uint16 // nil until the first
}

var ghostSeed = maphash.MakeSeed()

func (g *ghosts) locate(l *Layer, key Key) (at uint64, mark uint16) {
	hash := maphash.String(ghostSeed, l.writeID) ^ maphash.Comparable(ghostSeed, key)
	return hash >> 16 % uint64(g.size), max(uint16(hash), 1)
}

func (g *ghosts) add(l *Layer, key Key) {
	at, mark := g.locate(l, key)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.marks == nil {
		g.marks = make([]uint16, g.size)
	}
	g.marks[at] = mark
}

// take reports whether a piece is remembered, and forgets it.
func (g *ghosts) take(l *Layer, key Key) bool {
	at, mark := g.locate(l, key)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.marks == nil || g.marks[at] != mark {
		return false
	}
	g.marks[at] = 0
	return true
}
