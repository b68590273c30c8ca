package format

import "github.com/cistern/cistern/internal/raw"

const (
	// maxGuessBytes of rows can load along with a block's front and not hold it up.
	maxGuessBytes = 2 << 10
	// A RowGuesser measures the layout of one block in this many.
	measureEvery = 256
	// Its reach settles where it has this many hits for each miss.
	hitsForAMiss = 15
	reachStep    = whole / 8192
	// If it misses over three rows in four, its doubt grows. At maxDoubt it rests for restingGets.
	doubtOfAHit = -3
	maxDoubt    = 64
	restingGets = 4096
	// keyReach is how many times further it searches for a key than it loads rows. Missing the key costs two waits more.
	keyReach = 2
)

// RowGuesser lets a get wait for memory once, and not first for the block's front and then for the row. The leaf says
// about how far through the block the key is, and blocks are laid out much like one another. So it loads the keys and the
// rows around that point together, before it has seen any of the block. A bad guess costs time, and nothing else.
//
// It learns from one goroutine's gets of one set of columns, in a table whose key is one column. The zero value is ready.
type RowGuesser struct {
	// reach is how far it loads on each side of a guess.
	reach, maxReach Fraction
	// headerBytes are the descriptors and the key's prefix. keyParts are searched, and rowParts then read.
	headerBytes        int
	keyParts, rowParts []part

	doubt, resting, untilMeasured int
}

// Guess is where a key probably is in a block that has not been read.
type Guess struct {
	At           Fraction
	Length, Rows int // the block's
}

// part is a stretch of a block that has something for each row, in order.
type part struct{ from, to mark }

// mark is a place in any block of the table: so many bytes, and so many more for each row, as a Fraction. If that is
// negative it counts from the block's end.
type mark struct{ bytes, perRow int }

func (m mark) in(g *Guess) int {
	at := m.bytes + Fraction(g.Rows).of(m.perRow)
	if m.perRow < 0 {
		at += g.Length
	}
	return at
}

// Wants reports whether the next get should make a guess.
func (g *RowGuesser) Wants() bool {
	if g.resting == 0 {
		return true
	}
	g.resting--
	return false
}

// Prefetch starts loading all that the get will need if the guess is good, and returns the rows to search first.
func (g *RowGuesser) Prefetch(b Block, guess *Guess) Range {
	raw.Prefetch(b, 0, min(g.headerBytes, maxPrefetchBytes))
	first, last := guess.At.around(keyReach * g.reach)
	prefetchParts(b, g.keyParts, guess, first, last)
	near := Range{Lo: first.of(guess.Rows), Hi: min(last.of(guess.Rows)+1, guess.Rows)}
	first, last = guess.At.around(g.reach)
	prefetchParts(b, g.rowParts, guess, first, last)
	return near
}

func prefetchParts(b Block, parts []part, guess *Guess, first, last Fraction) {
	for i := range parts {
		from := parts[i].from.in(guess)
		size := parts[i].to.in(guess) - from
		start := from + first.of(size)
		raw.Prefetch(b, start, min(from+last.of(size)+slackBytes, start+maxGuessBytes))
	}
}

// Learn is told which row had the key. slots are the columns outside the key that gets read.
func (g *RowGuesser) Learn(b Block, guess *Guess, row int, slots []int) {
	g.untilMeasured--
	if g.untilMeasured < 0 {
		g.measure(b, guess, slots)
	}
	first, last := guess.At.around(g.reach)
	if (first == 0 || row > first.of(guess.Rows)) && row < last.of(guess.Rows) {
		g.reach -= reachStep
		g.doubt = max(g.doubt+doubtOfAHit, 0)
		return
	}
	g.reach = min(g.reach+hitsForAMiss*reachStep, g.maxReach)
	g.doubt++
	if g.doubt == maxDoubt {
		g.doubt = 0
		g.resting = restingGets
	}
}

// measure takes a block as the pattern for the next ones.
func (g *RowGuesser) measure(b Block, guess *Guess, slots []int) {
	key := b.descriptor(0)
	g.headerBytes = int(key.at())
	if key.encoding() == encodingKeyStrings {
		g.headerBytes = int(key.headsAt())
	}
	fromEnd := min(b.evenTail(guess.Length), guess.Length/2)
	markOf := func(at int) mark {
		if at >= fromEnd {
			return mark{perRow: min((at-guess.Length)<<fractionBits/guess.Rows, -1)}
		}
		return mark{g.headerBytes, max(at-g.headerBytes, 0) << fractionBits / guess.Rows}
	}
	g.keyParts = g.keyParts[:0]
	b.eachArray(key, func(from, to int) { g.keyParts = append(g.keyParts, part{markOf(from), markOf(to)}) })

	rowBytes := 1
	addRowPart := func(from, to int) {
		g.rowParts = append(g.rowParts, part{markOf(from), markOf(to)})
		rowBytes += to - from
	}
	g.rowParts = g.rowParts[:0]
	b.stringData(key, addRowPart)
	for _, slot := range slots {
		b.eachArray(b.descriptor(slot), addRowPart)
		b.stringData(b.descriptor(slot), addRowPart)
	}

	isFirst := g.maxReach == 0
	g.maxReach = min(max(whole*maxGuessBytes/2/Fraction(rowBytes), 1), whole/4)
	if isFirst || g.reach > g.maxReach {
		g.reach = g.maxReach
	}
	g.untilMeasured = measureEvery
}

// evenTail returns where the block's last columns start whose strings are all of one length. They are best measured
// from the end, since what comes before them varies.
func (b Block) evenTail(length int) int {
	for slot := int(le.Uint16(b[2:])) - 1; slot > 0; slot-- {
		d := b.descriptor(slot)
		if d.encoding() == encodingStrings && d.width() == 0 {
			length = int(d.base())
		} else if d.encoding() != encodingInts {
			break
		}
	}
	return length
}

// eachArray visits where a column with no runs keeps its heads, its nulls and its codes.
func (b Block) eachArray(d *descriptor, visit func(from, to int)) {
	at := int(d.at())
	if d.encoding() == encodingKeyStrings {
		visit(int(d.headsAt()), at-prefixLengthBytes)
		visit(at-prefixLengthBytes, at-prefixLengthBytes)
	}
	if d.hasNulls() {
		visit(int(d.nullByte(0)), at)
	}
	if d.width() != 0 {
		visit(at, at+bitmapBytes(d.entries()*int(d.width())))
	}
}

// stringData visits where a column keeps its strings, if it has them in the order of its rows.
func (b Block) stringData(d *descriptor, visit func(from, to int)) {
	if d.encoding() >= encodingStrings {
		start, _ := b.span(d, 0)
		_, end := b.span(d, d.entries()-1)
		visit(int(start), int(end))
	}
}
