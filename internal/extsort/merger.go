package extsort

import (
	"bytes"
	"sort"

	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/raw"
)

// A Boundary divides sorted keys: it is false up to some key and true from there on.
type Boundary func(key []byte) bool

// Merge returns the records between two boundaries, ordered by key and then by arrival. A nil boundary is the start or
// the end. Several merges may be in progress at once.
func (s *Sorter) Merge(from, to Boundary) (*Merger, error) { return newMerger(s.runs, from, to) }

// Merger yields records in order.
type Merger struct {
	heap    []*cursor
	started bool
	err     error
}

func newMerger(runs []*run, from, to Boundary) (*Merger, error) {
	m := new(Merger)
	for i, r := range runs {
		c := &cursor{run: r, order: i}
		start, end := int64(0), r.size
		if from != nil {
			start = c.find(from)
		}
		if to != nil {
			end = c.find(to)
		}
		c.seek(start, end)
		if c.next() {
			m.heap = append(m.heap, c)
		}
		if c.err != nil {
			return nil, c.err
		}
	}
	sort.Slice(m.heap, func(i, j int) bool { return m.heap[i].before(m.heap[j]) })
	return m, nil
}

// Next moves to the next record, and reports false at the end or on an error.
func (m *Merger) Next() bool {
	if !m.started || len(m.heap) == 0 {
		m.started = true
		return len(m.heap) > 0
	}
	heap := m.heap
	moving := heap[0]
	if !moving.next() {
		last := len(heap) - 1
		m.err = moving.err
		if m.err != nil || last == 0 {
			m.heap = nil
			return false
		}
		moving = heap[last]
		heap = heap[:last]
		m.heap = heap
	}
	// Sift moving down from the top of the heap.
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moving) {
			break
		}
		heap[at] = heap[child]
		at = child
	}
	heap[at] = moving
	return true
}

func (m *Merger) record() []byte { return m.heap[0].record }

// Record lends the current key and value until the next call of Next.
func (m *Merger) Record() (key, value []byte) {
	c := m.heap[0]
	return c.key, c.record[recordHeaderBytes+len(c.key):]
}

// Err returns what ended the merge early.
func (m *Merger) Err() error { return m.err }

const prefetchDistance = 512

// cursor reads part of one run.
type cursor struct {
	word        uint64 // the key's first eight bytes, which settle most comparisons
	key, record []byte
	order       int

	run        *run
	unread     []byte // loaded, after record
	loaded     int64  // where unread ends in the run
	end        int64
	readBuffer []byte
	err        error
}

func (c *cursor) before(other *cursor) bool {
	if c.word != other.word {
		return c.word < other.word
	}
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.order < other.order
}

func (c *cursor) seek(start, end int64) {
	c.unread = nil
	c.loaded = start
	c.end = end
	if c.run.file == nil {
		c.unread = c.run.memory[start:end]
		c.loaded = end
	}
}

// find returns the offset of the first record for which boundary is true, or the run's size.
func (c *cursor) find(boundary Boundary) int64 {
	marks := c.run.marks
	past := sort.Search(len(marks), func(i int) bool {
		c.seek(marks[i], c.run.size)
		return !c.next() || boundary(c.key)
	})
	offset := marks[max(past-1, 0)]
	for c.seek(offset, c.run.size); c.next() && !boundary(c.key); {
		offset += int64(len(c.record))
	}
	return offset
}

func (c *cursor) next() bool {
	if len(c.unread) < recordHeaderBytes || len(c.unread) < recordSize(c.unread) {
		if c.loaded == c.end || !c.load() {
			return false
		}
	}
	size := recordSize(c.unread)
	c.record, c.unread = c.unread[:size], c.unread[size:]
	c.key = recordKey(c.record)
	// The hardware prefetcher can follow only a few runs at once.
	raw.Prefetch(c.record, prefetchDistance, prefetchDistance+min(size, prefetchDistance))
	c.word = key.Word(c.key)
	return true
}

// load refills the read buffer, which holds the run's largest record.
func (c *cursor) load() bool {
	if c.readBuffer == nil {
		c.readBuffer = make([]byte, c.run.readBuffer())
	}
	kept := copy(c.readBuffer, c.unread)
	c.unread = c.readBuffer[:min(int64(len(c.readBuffer)), int64(kept)+c.end-c.loaded)]
	if err := c.run.file.readAt(c.unread[kept:], c.run.offset+c.loaded); err != nil {
		c.unread = nil
		c.loaded = c.end
		c.err = err
		return false
	}
	c.loaded += int64(len(c.unread) - kept)
	return true
}
