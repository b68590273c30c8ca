package engine

import "github.com/cistern/cistern/internal/tiers"

// tally is one call's count of the keys and scanned blocks that it has read, kept apart from other calls'.
type tally struct {
	served tiers.Served
	// awaited has the pieces that a scan has fetched ahead of its cursors, and how many reads each was for.
	// They are in memory by the time that they are read, but are no hits.
	awaited map[tiers.Address]int
	// watcher, if set, is told where in version the reads fall.
	watcher Watcher
	version *Version
	stripe  tiers.Stripe // of the last report
}

func (t *tally) watch(v *Version, watcher Watcher) {
	t.version = v
	t.watcher = watcher
}

func (t *tally) count(leaf *tiers.Piece, reads *tiers.Reads) {
	if leaf.Mapped != nil {
		t.served[tiers.ServedMapped]++
	} else {
		t.countCached(reads)
	}
}

func (t *tally) countCached(reads *tiers.Reads) {
	if reads.Waited {
		t.served[tiers.ServedLate]++
		reads.Waited = false
	} else {
		t.served[tiers.ServedCached]++
	}
}

// countKey counts a lookup, if it has come to a leaf or a kept row.
func (t *tally) countKey(l *Lookup) {
	switch {
	case l.leaf != nil:
		t.count(l.leaf, &l.reads)
		if t.watcher != nil {
			t.watchKey(l.leaf, l.Block, l.Key)
		}
	case l.kept:
		t.countKept(l)
	}
}

func (t *tally) countKept(l *Lookup) {
	if l.level.Dir != nil {
		t.served[tiers.ServedMapped]++
	} else {
		t.countCached(&l.reads)
	}
	if t.watcher != nil {
		t.watchKept(l.file, l.Key)
	}
}

// countBlock counts the block that a cursor has just entered.
func (t *tally) countBlock(c *cursor, from, to int) {
	if len(t.awaited) > 0 && t.takeAwaited(c.leaf.PlaceOf(c.blockAt)) {
		c.reads.Waited = true
	}
	t.count(c.leaf, &c.reads)
	if t.watcher != nil {
		t.watchRows(c.leaf, c.blockAt, from, to)
	}
}

// countRuledOut counts a query that the filters have answered, once, as a lookup of an absent key is.
func (t *tally) countRuledOut(q *plan, cursors []cursor) {
	var reads tiers.Reads
	var leaf *tiers.Piece
	for i := range cursors {
		c := &cursors[i]
		if c.blocks > 0 {
			return
		}
		if c.leaf != nil {
			leaf = c.leaf
			reads.Waited = t.takeAwaited(leaf.Place) || c.reads.Waited || reads.Waited
		}
	}
	if leaf == nil {
		return
	}
	t.count(leaf, &reads)
	if t.watcher != nil {
		t.watchKey(leaf, nil, q.Start)
	}
}

// noteReadAhead is noteAwaited for the blocks of a span, after its first, that are not in memory.
func (t *tally) noteReadAhead(span tiers.Span) {
	for i := 1; i < span.Blocks; i++ {
		if at := span.Place(i); span.Leaf.Children[at.Position].Load() == nil {
			t.noteAwaited(at)
		}
	}
}

func (t *tally) noteAwaited(p tiers.Place) {
	if t.awaited == nil {
		t.awaited = map[tiers.Address]int{}
	}
	t.awaited[p.Address()]++
}

func (t *tally) takeAwaited(p tiers.Place) bool {
	if len(t.awaited) == 0 {
		return false
	}
	at := p.Address()
	reads := t.awaited[at]
	if reads > 1 {
		t.awaited[at]--
	} else {
		delete(t.awaited, at)
	}
	return reads > 0
}

// reportEarly is for a get that is about to wait for memory, which hides the cost of the shared counter.
func (t *tally) reportEarly() { t.version.source.AddServed(t.stripe, &t.served) }

// report adds the counts to the table's, and clears them.
func (t *tally) report(source *tiers.Source, stripe tiers.Stripe) {
	t.stripe = stripe
	source.AddServed(stripe, &t.served)
	if len(t.awaited) > 0 {
		clear(t.awaited)
	}
}
