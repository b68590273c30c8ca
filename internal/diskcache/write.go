package diskcache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// maxBacklogBytes bounds the pieces that are waiting to be written. Past it they are dropped.
	maxBacklogBytes = 32 << 20
	// preloadBacklogBytes leaves room for the pieces that do not wait.
	preloadBacklogBytes = 2 << 20
	// waitingOverhead is about what one takes in memory, besides its bytes.
	waitingOverhead = 128
	batchBytes      = 256 << 10
)

// backlog is the pieces that have been put and not yet written.
type backlog struct {
	pieces       []piece
	waitingBytes int64
	// drained is closed and replaced each time that some have been written.
	drained chan struct{}
}

type piece struct {
	layer *Layer
	key   Key
	data  []byte
	// wanted says that it is expected to be read, and need not prove itself.
	wanted bool
}

// Put has a copy of a piece written in the background, unless the disk has fallen that many bytes behind.
func (l *Layer) Put(key Key, data []byte, backlog int64) {
	l.cache.enqueue(piece{l, key, data, false}, backlog)
}

// Preload is Put for a piece that is expected to be read. It waits for a slow disk, and may take the place of any other.
func (l *Layer) Preload(ctx context.Context, key Key, data []byte) {
	for {
		drained := l.cache.enqueue(piece{l, key, data, true}, preloadBacklogBytes)
		if drained == nil {
			return
		}
		select {
		case <-drained:
		case <-l.cache.stopped:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (p piece) weight() int64 { return int64(len(p.data)) + waitingOverhead }

// enqueue adds a copy of a piece to the backlog, if the directory can take it. If all that it lacks is room in the
// backlog, enqueue returns a channel that is closed when there may be some.
func (c *cache) enqueue(p piece, backlog int64) (drained <-chan struct{}) {
	l := p.layer
	if len(p.data) == 0 || int64(len(p.data)) > c.size/maxPieceShare || p.weight() > maxBacklogBytes {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trouble != nil || l.holds.Load() == 0 {
		return nil
	}
	if c.waitingBytes+p.weight() > maxBacklogBytes || c.waitingBytes >= backlog {
		return c.drained
	}
	p.data = bytes.Clone(p.data)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting[p.key] != nil {
		return nil
	}
	l.waiting[p.key] = p.data
	c.pieces = append(c.pieces, p)
	c.waitingBytes += p.weight()
	signal(c.filled)
	return nil
}

func (c *cache) writeBacklog() {
	c.mu.Lock()
	pieces := c.pieces
	c.pieces = nil
	c.mu.Unlock()
	if c.isWriter && c.writeErr == nil {
		if err := errors.Join(c.write(pieces), c.flush()); err != nil {
			c.writeFailed(err)
		}
	} else if slices.ContainsFunc(pieces, func(p piece) bool { return p.wanted }) {
		c.report(c.writeErr) // whoever wants them may have come too late to be told
	}
	var weight int64
	for _, p := range pieces {
		p.layer.mu.Lock()
		delete(p.layer.waiting, p.key)
		p.layer.mu.Unlock()
		weight += p.weight()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waitingBytes -= weight
	close(c.drained)
	c.drained = make(chan struct{})
}

func (c *cache) write(pieces []piece) error {
	for _, p := range pieces {
		if p.layer.holds.Load() == 0 {
			continue
		}
		if !p.layer.inUse { // it has been held since the last upkeep
			c.lockLayers()
			c.tally()
		}
		if !p.layer.inUse {
			continue
		}
		room := roomFor(int64(len(p.data)))
		if err := c.makeRoom(room, p.wanted); err != nil {
			return err
		}
		if !c.hasRoom(room) {
			continue
		}
		if err := c.append(p.layer, c.queueFor(p), p.key, p.data, 0); err != nil {
			return err
		}
	}
	return nil
}

// roomFor returns the most that a piece can add to the space that is used.
func roomFor(length int64) int64 { return roundUp(length+alignment, pageBytes) + pageBytes }

// writeFailed leaves the disk alone until the next tick. A full one gets a segment back, so that new pieces can go on
// replacing old ones.
func (c *cache) writeFailed(err error) {
	c.report(err)
	c.writeErr = err
	if victim := c.victim(); victim != nil && isDiskFull(err) {
		c.report(c.remove(victim))
		c.tally()
	}
}

// batch is what is about to be appended to one segment.
type batch struct {
	segment    *segment
	data, keys []byte
	uses       []int
}

// append adds a copy of a piece to the batch. The caller has made room.
func (c *cache) append(l *Layer, q queue, key Key, data []byte, uses int) error {
	b := &c.batch
	if b.segment != l.newest[q] || len(b.data) >= batchBytes || b.segment != nil && c.isFull(b.segment) {
		if err := c.flush(); err != nil {
			return err
		}
	}
	if b.segment == nil {
		s, err := c.segmentFor(l, q)
		if err != nil {
			return err
		}
		b.segment = s
	}
	s := b.segment
	before := s.bytes()
	r := record{key, roundUp(s.lengths[dataFile], alignment), int64(len(data))}
	b.data = append(b.data, make([]byte, r.position-s.lengths[dataFile])...)
	b.data = append(b.data, data...)
	b.keys = r.appendTo(b.keys)
	b.uses = append(b.uses, uses)
	s.lengths[dataFile] = r.position + r.length
	s.lengths[keysFile] += recordBytes
	c.used.Add(s.bytes() - before)
	if q == mainQueue {
		c.mainBytes += s.bytes() - before
	}
	return nil
}

// segmentFor returns a layer's newest segment in a queue, or starts another if that one cannot take more.
func (c *cache) segmentFor(l *Layer, q queue) (*segment, error) {
	if s := l.newest[q]; s != nil && s.isWhole() && !c.isFull(s) {
		return s, nil
	}
	id := segmentID{l.layerID, c.lastNumber + 1, q}
	if name := id.fileName(dataFile); !fileName.MatchString(name) { // nothing would ever delete it
		return nil, fmt.Errorf("%s cannot name a segment", name)
	}
	s := c.addSegment(id)
	err := errors.New("a layer has too many segments")
	if s.slot >= 0 {
		err = s.create()
	}
	if err != nil {
		return nil, errors.Join(err, c.remove(s))
	}
	return s, nil
}

// flush writes the batch: the pieces first, so that a process that is killed leaves no record without its piece.
func (c *cache) flush() error {
	b := c.batch
	s := b.segment
	if s == nil {
		return nil
	}
	c.batch = batch{keys: b.keys[:0], uses: b.uses[:0]}
	if cap(b.data) <= 2*batchBytes {
		c.batch.data = b.data[:0]
	}
	err := s.writeEnd(dataFile, b.data)
	if err == nil {
		err = s.writeEnd(keysFile, b.keys)
	}
	if err != nil { // the next scan finds how much was written
		s.lengths[dataFile] -= int64(len(b.data))
		s.lengths[keysFile] -= int64(len(b.keys))
		return err
	}
	for i, uses := range b.uses {
		s.layer.add(s, parseRecord(b.keys[i*recordBytes:]), uses)
	}
	s.loaded = s.lengths[keysFile]
	return nil
}

func (c *cache) isFull(s *segment) bool {
	return roundUp(s.lengths[dataFile], alignment) >= c.segmentBytes
}
