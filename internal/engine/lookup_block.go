package engine

import "github.com/cistern/cistern/internal/format"

// minGuessedBytes is the smallest layer that is worth a guess. The processor's caches hold much of a smaller one.
const minGuessedBytes = 4 << 20

// mustSearch reports whether there is a block that may have the key, and not yet or already an answer.
func (l *Lookup) mustSearch() bool { return l.Block != nil && !l.kept }

func (f *finder) findInBlock(l *Lookup) {
	l.findRange()
	l.findTies()
	f.findRow(l)
	if l.Block != nil {
		f.findStrings(l)
		l.confirm()
	}
}

// findInBlocks keeps the steps that start loads apart from those that search. A load from a page that has not been used
// lately holds the processor up while it finds the page, and only loads that are close together do that at once.
func (f *finder) findInBlocks(lookups []Lookup) {
	eachWithBlock(lookups, func(l *Lookup) { l.findRange() })
	eachWithBlock(lookups, func(l *Lookup) { l.findTies() })
	var anyTied, anyStrings bool
	eachWithBlock(lookups, func(l *Lookup) {
		if l.isTied() {
			anyTied = true
		} else {
			f.findRow(l)
		}
		anyStrings = anyStrings || l.stringsLeft
	})
	if anyTied {
		eachWithBlock(lookups, func(l *Lookup) {
			if l.isTied() {
				f.findRow(l)
			}
		})
	}
	if anyTied || anyStrings {
		eachWithBlock(lookups, func(l *Lookup) { f.findStrings(l) })
	}
	eachWithBlock(lookups, func(l *Lookup) { l.confirm() })
}

func eachWithBlock(lookups []Lookup, step func(*Lookup)) {
	for i := range lookups {
		if lookups[i].mustSearch() {
			step(&lookups[i])
		}
	}
}

// wantsGuess reports whether a single get should ask its leaf where in the block the key is.
func (f *finder) wantsGuess(l *Lookup) bool {
	return len(l.Key) == 1 && l.level.Bytes >= minGuessedBytes && !l.leaf.MayHaveLarge && f.guesser.Wants()
}

// findByGuess settles the lookup, and reports true, if its block is in memory. It searches first the rows around the
// guess, which load all at once, and the whole block only if the key is not among them.
func (f *finder) findByGuess(l *Lookup, at format.Fraction) bool {
	l.Block, l.cached = l.leaf.Checked(l.blockAt)
	if l.Block == nil {
		return false
	}
	guess := l.leaf.Guess(l.blockAt, at)
	f.guesser.Prefetch(l.Block, &guess)
	f.tally.countKey(l)
	f.tally.reportEarly()
	l.Row = l.Block.Candidate(f.guesser.Near(l.Block, &guess), l.Key)
	if l.Row >= 0 && !f.guesser.HasLoaded(l.Block, &guess, l.Row) {
		f.prefetchRow(l)
		f.findStrings(l)
	}
	if l.Row >= 0 && l.Block.Confirm(l.Key, l.Row) {
		l.touch()
		l.accept()
	} else {
		l.leaf.PrefetchFront(l.Block)
		f.findInBlock(l)
	}
	if l.Block != nil {
		f.guesser.Learn(l.Block, &guess, l.Row, f.slots[l.Layout])
	}
	return true
}

// findRange searches a composite key's first column, which is in the block's front, and asks for the second.
func (l *Lookup) findRange() {
	l.rows = l.Block.All()
	if len(l.Key) > 1 {
		l.rows = l.Block.Narrow(l.rows, l.Key[:1])
		l.Block.PrefetchColumn(1, l.rows.Lo, l.rows.Hi)
	}
}

// findTies narrows the rows as far as it can without the last key column's strings, and asks for those.
func (l *Lookup) findTies() { l.rows = l.Block.Ties(l.rows, l.Key) }

func (l *Lookup) isTied() bool { return l.rows.Hi-l.rows.Lo > 1 }

func (f *finder) findRow(l *Lookup) {
	l.Row = l.Block.BreakTie(l.rows, l.Key)
	l.touch()
	if l.Row < 0 {
		l.Block = nil
		l.hits = 0
		return
	}
	f.prefetchRow(l)
}

// touch tells the cache which row has been read, or that none has.
func (l *Lookup) touch() {
	if l.cached != nil {
		l.touchCached()
	}
}

func (l *Lookup) touchCached() {
	l.cached.Heat.Touch(max(l.Row, 0))
	if l.cached.IsWatched() {
		l.cached.ShareRow(l.Key, l.Row)
	}
}

func (f *finder) prefetchRow(l *Lookup) {
	l.stringsLeft = l.Block.PrefetchRow(f.slots[l.Layout], l.Row, &f.lines)
}

func (f *finder) findStrings(l *Lookup) {
	if l.stringsLeft {
		l.Block.PrefetchStrings(f.slots[l.Layout], l.Row)
	}
}

// confirm compares the rest of the key, and drops a row that has another.
func (l *Lookup) confirm() {
	if l.Block.Confirm(l.Key, l.Row) {
		l.accept()
	} else {
		l.Block = nil
		l.hits = 0
	}
}

// accept takes the row that has the key, unless it is dead.
func (l *Lookup) accept() {
	l.hits = min(l.hits+1, trustedHits)
	if l.leaf.Dead != nil && l.leaf.Dead.Has(l.blockAt, l.Row) {
		l.Block = nil
		l.dead = true
	}
}
