package diskcache

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

type layerID struct{ tableID, writeID string }

// Layer is what the directory has of one layer. It is safe for concurrent use, even once it has been released.
type Layer struct {
	layerID
	cache *cache

	// These change under the cache's mu.
	holds atomic.Int32
	// doomed has it deleted once no process holds it. left says that a closed handle has left it for the next process.
	doomed, left bool
	// idleSince is when it was first seen with no holds, while its table had some.
	idleSince time.Time

	mu      sync.Mutex
	index   index
	slots   []*segment     // changed only by the run goroutine
	waiting map[Key][]byte // its pieces in the backlog

	// The rest is the run goroutine's alone.
	inUse, locked bool
	newest        [queues]*segment
}

// Has reports whether a piece is probably there. It does not touch the disk.
func (l *Layer) Has(key Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.index.find(key) != nil || l.waiting[key] != nil
}

// Touch counts a use of a piece that was not read from here.
func (l *Layer) Touch(key Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.use(key)
}

// use returns a piece's entry or nil, and counts a use. The caller holds mu.
func (l *Layer) use(key Key) *entry {
	e := l.index.find(key)
	if e != nil && e.uses() < maxUses {
		*e++
	}
	return e
}

// Get returns a copy of a piece, or nil if it is not there. If there is an error or the bytes are wrong, call Forget.
func (l *Layer) Get(key Key, length int) ([]byte, error) {
	l.mu.Lock()
	e := l.use(key)
	if e == nil {
		waiting := l.waiting[key]
		l.mu.Unlock()
		return bytes.Clone(waiting), nil
	}
	s := l.slots[e.slot()]
	position := e.position()
	l.mu.Unlock()

	data := make([]byte, length)
	err := s.readAt(data, position)
	switch {
	case err == nil:
		return data, nil
	case errors.Is(err, fs.ErrClosed), errors.Is(err, fs.ErrNotExist): // it has just been evicted, by this process or another
		return nil, nil
	}
	return nil, l.cache.explain(err)
}

// Forget gives up a piece, so that Put will replace it.
func (l *Layer) Forget(key Key) {
	l.mu.Lock()
	l.index.delete(key)
	l.mu.Unlock()
	l.cache.ghosts.add(l, key) // in the main queue, the new copy will hide the old one from the next process too
}

// attach gives a segment a slot, if one is free.
func (l *Layer) attach(s *segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.slot = slices.Index(l.slots, nil)
	if s.slot >= 0 {
		l.slots[s.slot] = s
	} else if len(l.slots) < maxSlots {
		s.slot = len(l.slots)
		l.slots = append(l.slots, s)
	}
	if newest := l.newest[s.queue]; s.slot >= 0 && (newest == nil || newest.number < s.number) {
		l.newest[s.queue] = s
	}
}

// detach takes a segment's pieces out of the index.
func (l *Layer) detach(s *segment) {
	if s.slot < 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for r := range l.index {
		l.index.deleteSlot(r, s.slot)
		l.mu.Unlock() // readers do not wait for the whole of a large index
		l.mu.Lock()
	}
	l.slots[s.slot] = nil
	s.slot = -1
	if l.newest[s.queue] == s {
		l.newest[s.queue] = nil
	}
}

// add puts a piece in the index. A copy in the main queue is never older than one on probation.
func (l *Layer) add(s *segment, r record, uses int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.queue == probation {
		if e := l.index.find(r.Key); e != nil && l.slots[e.slot()].queue == mainQueue {
			return
		}
	}
	l.index.set(r.Key, newEntry(r.Key, s.slot, r.position, uses))
}

// usesOf returns a piece's uses, and whether the index leads to this copy of it.
func (l *Layer) usesOf(s *segment, r record) (uses int, isCurrent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.index.find(r.Key)
	if e == nil || e.slot() != s.slot || e.position() != r.position {
		return 0, false
	}
	return e.uses(), true
}
