package engine

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// merger takes the rows of some cursors in key order, and leaves out each that a newer layer's row hides.
//
// A batch has at most one block of each cursor, since loading the next may use the memory of the last. So a batch ends
// as soon as any cursor needs to load, and that cursor waits in due.
type merger struct {
	// heap has the cursors that have rows left, with the next one first. Of those at one key, the newest is the least.
	// It is not container/heap's, whose calls through an interface would cost more than the rest of a step.
	heap []*cursor
	due  *cursor
	// sources has the cursor of each span of the batch, and firstRows the row that it was at before the batch.
	sources   []*cursor
	firstRows []int
	// hidden counts the rows that the batch has left out.
	hidden int
	// mayHaveDead says that a source's leaf has dead rows.
	mayHaveDead bool

	step int
	// flip turns a word into an unsigned one that rises in the direction of the scan.
	flip uint64
	// isWordKey says that a rank is all of a key that can differ, so equal ranks need no more comparing.
	isWordKey      bool
	startsWithText bool
	keyColumns     []schema.Column
	firstSlot      int // of the key's columns that can differ
	windowRows     int
	key            cell.Row
	scratch        []byte
}

const (
	// longSpanRows before any other cursor's next row are a batch by themselves, with no keys unpacked.
	longSpanRows = 32
	// The cursors of a scan share windowKeys unpacked keys, but each has at least leastWindowRows.
	windowKeys      = 1 << 15
	leastWindowRows = 8
	// nearTop is the heap's first three levels.
	nearTop = 7
)

// rank is a key's word and its tie, as one number that rises in the direction of the scan.
type rank struct{ word, tie uint64 }

// equals is == with one branch.
func (r rank) equals(other rank) bool { return (r.word^other.word)|(r.tie^other.tie) == 0 }

// below returns 1 if r is less than other, and otherwise 0.
func (r rank) below(other rank) int {
	_, borrow := bits.Sub64(r.tie, other.tie, 0)
	_, borrow = bits.Sub64(r.word, other.word, borrow)
	return int(borrow)
}

// start readies the merger for a query that has so many cursors.
func (m *merger) start(q *plan, s *format.Schema, cursors int) {
	m.heap = m.heap[:0]
	m.due = nil
	m.step = q.step
	if cursors < 2 {
		return
	}
	m.flip = uint64(min(q.step, 0)) ^ 1<<63
	m.keyColumns = s.Key
	m.firstSlot = min(q.shared, q.keys-1)
	m.startsWithText = cell.IsBytes(&s.Key[m.firstSlot].Type)
	m.isWordKey = m.firstSlot >= q.keys-2 && !m.startsWithText && !cell.IsBytes(&s.Key[q.keys-1].Type)
	m.windowRows = min(max(windowKeys/cursors, leastWindowRows), batch.MaxRows)
	m.key = slices.Grow(m.key[:0], q.keys)[:q.keys]
}

// add takes a cursor that has come to a block, or parked before one.
func (m *merger) add(c *cursor) error {
	if !c.merged {
		m.heap = append(m.heap, c)
		return nil
	}
	if c.parked {
		m.scratch = c.leaf.Keys.Row(c.blockAt, m.key, m.scratch[:0])
		m.addDormant(c, m.key)
	} else {
		m.loadKeys(c, 1)
		m.push(c)
	}
	// Other cursors' rows may come next. They are right only if this key, and the rows that were passed over on the way
	// to it, came from a whole file.
	return c.intact()
}

// addDormant takes a cursor that has no block, and whose rows do not come before a key.
func (m *merger) addDormant(c *cursor, key cell.Row) {
	c.keys.set(key, m.keyColumns, m.firstSlot, c.row)
	m.readHead(c)
	m.push(c)
}

// loadKeys unpacks the keys of a cursor's next rows.
func (m *merger) loadKeys(c *cursor, rows int) {
	from, to := m.nextRows(c, min(rows, m.rowsLeft(c)))
	c.keys.load(c.block, m.keyColumns, m.firstSlot, from, to)
	m.readHead(c)
}

func (m *merger) readHead(c *cursor) {
	at := c.row - c.keys.from
	c.head = rank{uint64(c.keys.words[at]) ^ m.flip, uint64(c.keys.ties[at]) ^ m.flip}
	if m.startsWithText {
		c.headText = c.keys.columns[0].bytes(at)
	}
}

func (m *merger) rowsLeft(c *cursor) int { return (c.end - c.row) * m.step }

// nextRows returns where in its block a cursor's next rows are.
func (m *merger) nextRows(c *cursor, rows int) (from, to int) {
	if m.step < 0 {
		return c.row + 1 - rows, c.row + 1
	}
	return c.row, c.row + rows
}

// fill makes a batch of at most so many rows. It may have none, if a cursor has first to load.
func (m *merger) fill(b *batch.Batch, limit int) {
	b.Reset()
	m.sources = m.sources[:0]
	m.hidden = 0
	m.mayHaveDead = false
	c := m.heap[0]
	if c.isDormant() {
		m.setDue(0)
		return
	}
	limit = max(limit, 1)
	rows := min(m.rowsLeft(c), limit)
	if len(m.heap) > 1 {
		before := m.rowsBefore(c, m.heap[m.second()])
		if before < min(rows, longSpanRows) {
			m.interleave(b, limit)
			return
		}
		rows = min(rows, before)
	}
	m.takeSpan(b, rows)
}

// rowsBefore returns how many of a cursor's block's rows, from its next on, come before another cursor's next.
func (m *merger) rowsBefore(c, rival *cursor) int {
	m.scratch = c.block.Row(c.row, m.key[:m.firstSlot], m.scratch[:0])
	rival.keys.lend(m.key, rival.row)
	if m.step < 0 {
		return c.row + 1 - c.block.Narrow(c.block.All(), m.key).Hi
	}
	return c.block.Seek(m.key) - c.row
}

// takeSpan makes a batch of the first cursor's next rows.
func (m *merger) takeSpan(b *batch.Batch, rows int) {
	c := m.heap[0]
	from, to := m.nextRows(c, rows)
	b.AddSpan(c.block, from, rows, c.layout)
	m.addSource(c)
	for row := to - 1; m.step < 0 && row >= from; row-- {
		b.Picks = append(b.Picks, batch.Pick{Row: uint16(row)})
	}
	c.row += rows * m.step
	switch {
	case c.row == c.end && c.ended && !c.merged: // as at the end of most short scans
		m.heap = m.heap[:0]
	case c.row == c.end:
		m.setDue(0)
	case len(m.heap) > 1:
		m.loadKeys(c, 1)
		m.sink(0)
	}
}

// interleave makes a batch of the rows of several cursors. Each step takes all the rows of the first that come before
// the second's next, so a large layer pays a comparison for each row, and only the small ones pay for the heap.
func (m *merger) interleave(b *batch.Batch, limit int) {
	m.firstRows = m.firstRows[:0]
	picks := slices.Grow(b.Picks, limit)[:limit]
	picked := 0
	for picked < limit && m.due == nil {
		second := m.second()
		c, rival := m.heap[0], m.heap[second]
		switch {
		case c.isDormant():
			m.setDue(0)
		case !c.head.equals(rival.head) || !m.isWordKey && c.keys.compare(c.row, &rival.keys, rival.row) != 0:
			m.join(c)
			picked += m.pickBefore(picks[picked:], c, rival)
			m.moved(0)
		case rival.isDormant():
			m.setDue(second)
		default:
			m.join(rival)
			rival.row += m.step
			m.hidden++
			m.moved(second)
		}
	}
	b.Picks = picks[:picked]
	for i, c := range m.sources {
		c.span = noSpan
		rows := (c.row - m.firstRows[i]) * m.step
		if picked > 0 {
			b.AddSpan(c.block, min(m.firstRows[i], c.row+1), rows, c.layout)
		}
	}
}

func (m *merger) addSource(c *cursor) {
	m.sources = append(m.sources, c)
	if c.leaf.Dead != nil {
		m.mayHaveDead = true
	}
}

// join gives a cursor a span of the batch, unless it has one.
func (m *merger) join(c *cursor) {
	if c.span == noSpan {
		c.span = len(m.sources)
		m.addSource(c)
		m.firstRows = append(m.firstRows, c.row)
	}
}

// pickBefore picks a cursor's next row, and those after it that come before a rival's next. It stops at the end of the
// cursor's window too.
func (m *merger) pickBefore(picks []batch.Pick, c, rival *cursor) (picked int) {
	keys := &c.keys
	step := m.step
	flip := m.flip
	bound := rival.head
	words := keys.words[:keys.to-keys.from]
	pick := batch.Pick{Span: uint16(c.span)}
	at := c.row - keys.from
	for picked < len(picks) {
		pick.Row = uint16(keys.from + at)
		picks[picked] = pick
		picked++
		at += step
		if uint(at) >= uint(len(words)) {
			break
		}
		word := uint64(words[at]) ^ flip
		if word < bound.word {
			continue
		}
		next := rank{word, uint64(keys.ties[at]) ^ flip}
		if next.below(bound) == 0 && (next != bound || m.isWordKey || keys.compare(keys.from+at, &rival.keys, rival.row)*step >= 0) {
			break
		}
	}
	c.row = keys.from + at
	return picked
}

// moved puts a cursor that has passed some rows back in order.
func (m *merger) moved(at int) {
	switch c := m.heap[at]; {
	case c.row == c.end:
		m.setDue(at)
		return
	case c.row < c.keys.from || c.row >= c.keys.to:
		m.loadKeys(c, m.windowRows)
	default:
		m.readHead(c)
	}
	m.sink(at)
}

// Intact reports an error if any file that the last batch came from has been cut short.
func (m *merger) Intact() error {
	for _, c := range m.sources {
		if err := c.intact(); err != nil {
			return err
		}
	}
	return nil
}

// before returns 1 if a comes before b, and otherwise 0. Callers add it, since a branch on it would be a coin toss.
func (m *merger) before(a, b *cursor) int {
	if a.head.equals(b.head) {
		return m.beforeTied(a, b)
	}
	return a.head.below(b.head)
}

func (m *merger) beforeTied(a, b *cursor) int {
	if m.compareTied(a, b) < 0 {
		return 1
	}
	return 0
}

// compareTied orders two cursors whose heads are equal.
func (m *merger) compareTied(a, b *cursor) int {
	if m.startsWithText {
		if order := bytes.Compare(a.headText, b.headText); order != 0 {
			return order * m.step
		}
	}
	if !m.isWordKey {
		if order := a.keys.compare(a.row, &b.keys, b.row); order != 0 {
			return order * m.step
		}
	}
	return a.age - b.age
}

func (m *merger) compare(a, b *cursor) int {
	if a.head != b.head {
		return 1 - 2*a.head.below(b.head)
	}
	return m.compareTied(a, b)
}

// second returns the position of the cursor that comes after the first.
func (m *merger) second() int {
	if len(m.heap) > 2 {
		return 1 + m.before(m.heap[2], m.heap[1])
	}
	return 1
}

func (m *merger) push(c *cursor) {
	m.heap = append(m.heap, c)
	m.raise(c, len(m.heap)-1, 0)
}

// raise puts a cursor at a position, or above it as far as top.
func (m *merger) raise(c *cursor, at, top int) {
	for at > top && m.before(c, m.heap[(at-1)/2]) != 0 {
		m.heap[at] = m.heap[(at-1)/2]
		at = (at - 1) / 2
	}
	m.heap[at] = c
}

// sink moves the cursor at a position down to its place. One that is past the first few is likely to belong near the
// bottom, as those of hashed partitions do. So it then goes all the way down, for half the comparisons, and back up.
func (m *merger) sink(at int) {
	heap := m.heap
	c := heap[at]
	top := at
	for child := 2*at + 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) {
			if left, right := heap[child], heap[child+1]; left.head.equals(right.head) {
				child += m.beforeTied(right, left)
			} else {
				child += right.head.below(left.head)
			}
		}
		if child < nearTop {
			if m.before(heap[child], c) == 0 {
				heap[at] = c
				return
			}
			top = child
		}
		heap[at] = heap[child]
		at = child
	}
	m.raise(c, at, top)
}

// setDue takes the first or the second cursor out of the heap, to be loaded.
func (m *merger) setDue(at int) {
	last := len(m.heap) - 1
	m.due = m.heap[at]
	m.heap[at] = m.heap[last]
	m.heap = m.heap[:last]
	if at < last {
		m.sink(at)
	}
}
