package extsort

import (
	"container/heap"
	"sort"

	"github.com/cistern/cistern/internal/cell"
)

const (
	// A pool has poolPages for each run, since half a page of each is left over from one sort to the next.
	poolPages = 2
	// mergePages is the memory of a merge, for each run: the pool, what is left over, and the room to sort them.
	mergePages = 2 * poolPages
	// minPoolBytes is about what a core's own cache holds.
	minPoolBytes = 1 << 20
)

// A Boundary divides sorted rows: it is false up to some row and true from there on.
type Boundary func(rows cell.Columns, row int) bool

// Merger yields the rows of some runs in order. It compares no rows across runs one by one. Instead it reads pages into
// a pool, always from the run that is furthest behind, and sorts the pool. The rows up to that run's last are then final.
type Merger struct {
	cursors   cursors
	from, to  Boundary
	poolBytes int

	pool, spare cell.Columns
	sort        radixSort
	// final and later list the pool's rows that are still to be given out: those that can be, and those that must wait.
	final, later  []uint32
	buffer        []byte
	sorted, ended bool
}

// Merge returns the rows between two boundaries. A nil boundary is the start or the end. Several merges may be in
// progress at once.
func (s *Sorter) Merge(from, to Boundary) (*Merger, error) { return s.merge(s.runs, from, to) }

func (s *Sorter) merge(runs []*run, from, to Boundary) (*Merger, error) {
	m := &Merger{cursors: cursors{by: s.By}, from: from, to: to, pool: s.Columns.Empty(), spare: s.Columns.Empty()}
	m.poolBytes = max(poolPages*pageMemory(runs), min(minPoolBytes, s.maxBufferBytes))
	for _, r := range runs {
		start, err := m.seek(r)
		if err != nil {
			return nil, err
		}
		m.cursors.all = append(m.cursors.all, &cursor{pageReader: pageReader{run: r, at: start}, last: s.Columns.Empty()})
	}
	m.pool.Truncate(0)
	reading := m.cursors.all[:0]
	for i, c := range m.cursors.all {
		if err := m.load(c); err != nil {
			return nil, err
		}
		if i == 0 && m.pool.Len() > 0 {
			m.pool.Reserve(poolPages * pageMemory(runs))
		}
		if !c.done() {
			reading = append(reading, c)
		}
	}
	m.cursors.all = reading
	heap.Init(&m.cursors)
	return m, nil
}

// seek returns the last of a run's marks that is surely not past the merge's first row.
func (m *Merger) seek(r *run) (offset int64, err error) {
	if m.from == nil {
		return 0, nil
	}
	past := sort.Search(len(r.marks), func(i int) bool {
		var page []byte
		if err == nil {
			page, err = (&pageReader{run: r, at: r.marks[i]}).next(&m.buffer)
		}
		if err != nil {
			return true
		}
		m.pool.Truncate(0)
		readPage(m.pool, page)
		return m.from(m.pool, 0)
	})
	return r.marks[max(past-1, 0)], err
}

// load adds a cursor's next page to the pool.
func (m *Merger) load(c *cursor) error {
	page, err := c.next(&m.buffer)
	if err != nil {
		return err
	}
	readPage(m.pool, page)
	rows := m.pool.Len()
	for _, at := range m.cursors.by {
		c.last[at].Truncate(0)
		c.last[at].AppendRange(&m.pool[at], rows-1, rows)
	}
	if m.to != nil && m.to(m.pool, rows-1) {
		c.at = c.run.size
	}
	if isKeyPage(page) {
		m.pool.Truncate(rows - 1)
	}
	return nil
}

// Fill adds rows to dst until it has about size bytes, and at least one if any is left. It reports whether more are left.
func (m *Merger) Fill(dst cell.Columns, size int) (more bool, _ error) {
	for full := false; ; {
		for len(m.final) == 0 && !m.ended {
			if err := m.refill(); err != nil {
				return false, err
			}
		}
		if full || len(m.final) == 0 {
			return len(m.final) > 0, nil
		}
		wanted := max(size-dst.Size(), 0)/(m.pool.Size()/m.pool.Len()) + 1
		rows := min(wanted, len(m.final))
		dst.Gather(m.pool, m.final[:rows])
		m.final = m.final[rows:]
		full = rows == wanted || dst.Size() >= size
	}
}

// refill drops the rows that have been given out, reads more, and sorts them all.
func (m *Merger) refill() error {
	if m.sorted {
		m.spare.Reset(m.poolBytes)
		m.spare.Gather(m.pool, m.later)
		m.pool.Reset(m.poolBytes)
		m.pool.AppendRange(m.spare, 0, m.spare.Len())
	}
	for loaded := false; len(m.cursors.all) > 0 && (!loaded || m.pool.Size() < m.poolBytes); loaded = true {
		behind := m.cursors.all[0]
		if err := m.load(behind); err != nil {
			return err
		}
		if behind.done() {
			heap.Pop(&m.cursors)
		} else {
			heap.Fix(&m.cursors, 0)
		}
	}
	order := m.sort.sort(m.pool, m.cursors.by)
	m.sorted = true
	first := func(holds func(row int) bool) int {
		return sort.Search(len(order), func(i int) bool { return holds(int(order[i])) })
	}
	if m.to != nil {
		order = order[:first(func(row int) bool { return m.to(m.pool, row) })]
	}
	if m.from != nil {
		order = order[first(func(row int) bool { return m.from(m.pool, row) }):]
	}
	m.ended = len(m.cursors.all) == 0
	final := len(order)
	if !m.ended {
		final = first(func(row int) bool { return m.pool.Compare(m.cursors.by, row, m.cursors.all[0].last, 0) > 0 })
	}
	m.final, m.later = order[:final], order[final:]
	return nil
}

// cursor reads part of one run.
type cursor struct {
	pageReader
	last cell.Columns // the key of the last row that it has read
}

// cursors is a heap, with the one that is furthest behind on top.
type cursors struct {
	all []*cursor
	by  []int
}

func (h *cursors) Len() int           { return len(h.all) }
func (h *cursors) Less(i, j int) bool { return h.all[i].last.Compare(h.by, 0, h.all[j].last, 0) < 0 }
func (h *cursors) Swap(i, j int)      { h.all[i], h.all[j] = h.all[j], h.all[i] }
func (h *cursors) Push(c any)         { h.all = append(h.all, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := h.all[len(h.all)-1]
	h.all = h.all[:len(h.all)-1]
	return last
}
