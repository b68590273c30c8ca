package engine

// Tally is one call's count of the keys and scanned blocks that it has read, kept apart from other calls'.
type Tally struct {
	served [outcomes]int64
	// awaited has the pieces that a scan has fetched ahead of its cursors, and how many reads each was for.
	// They are in memory by the time that they are read, but are no hits.
	awaited map[address]int
	// watched is the version being read, if it has a Watcher.
	watched *Version
}

const (
	servedMapped = iota
	servedCached
	servedLate
	outcomes
)

// Watch says which version the reads to come are of, or with nil that there are none.
func (t *Tally) Watch(v *Version) {
	t.watched = nil
	if v != nil && v.Watcher != nil {
		t.watched = v
	}
}

func (t *Tally) count(leaf *piece, reads *Reads) {
	switch {
	case leaf.mapped != nil:
		t.served[servedMapped]++
	case reads.waited:
		t.served[servedLate]++
		reads.waited = false
	default:
		t.served[servedCached]++
	}
}

// countKey counts a lookup that has come to a leaf.
func (t *Tally) countKey(l *Lookup) {
	t.count(l.leaf, &l.Reads)
	if t.watched != nil {
		t.watched.watchKey(l.leaf, l.Block, l.Key)
	}
}

// countBlock counts the block that a cursor has just entered.
func (t *Tally) countBlock(c *cursor) {
	if len(t.awaited) > 0 && t.takeAwaited(c.leaf.child(c.blockAt)) {
		c.reads.waited = true
	}
	t.count(c.leaf, &c.reads)
	if t.watched != nil {
		t.watched.watchRows(c.leaf, c.blockAt, c.row, c.end)
	}
}

// countRuledOut counts a query that the filters have answered, once, as a lookup of an absent key is.
func (t *Tally) countRuledOut(q *Query, cursors []cursor) {
	var reads Reads
	var leaf *piece
	for i := range cursors {
		c := &cursors[i]
		if c.blocks > 0 {
			return
		}
		if c.leaf != nil {
			leaf = c.leaf
			reads.waited = t.takeAwaited(leaf.place) || c.reads.waited || reads.waited
		}
	}
	if leaf == nil {
		return
	}
	t.count(leaf, &reads)
	if t.watched != nil {
		t.watched.watchKey(leaf, nil, q.Start)
	}
}

func (t *Tally) noteAwaited(p place) {
	if t.awaited == nil {
		t.awaited = map[address]int{}
	}
	t.awaited[p.address()]++
}

func (t *Tally) takeAwaited(p place) bool {
	if len(t.awaited) == 0 {
		return false
	}
	at := p.address()
	reads := t.awaited[at]
	if reads > 1 {
		t.awaited[at]--
	} else {
		delete(t.awaited, at)
	}
	return reads > 0
}

// CountAnswers counts keys whose answers were kept, and those for which a server was asked.
func (t *Tally) CountAnswers(kept, asked int) {
	t.served[servedCached] += int64(kept)
	t.served[servedLate] += int64(asked)
}

// Report adds a call's tally to the table's counters, and clears it.
func (v *Version) Report(s Stripe, t *Tally) {
	for i, n := range t.served {
		if n != 0 {
			v.source.served[s%stripes].counts[i].Add(n)
			t.served[i] = 0
		}
	}
	if len(t.awaited) > 0 {
		clear(t.awaited)
	}
}
