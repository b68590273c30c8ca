package format

import (
	"cmp"
	"math/bits"

	"github.com/cistern/cistern/internal/raw"
)

const (
	// maxGuessBytes of rows can load along with a block's front and not hold it up.
	maxGuessBytes = 1792
	// A RowGuesser measures the layout of one block in this many.
	measureEvery = 256
	// Its reach settles where it has this many hits for each miss.
	hitsForAMiss = 24
	reachStep    = whole / 16384
	// keyReach is how many times further it searches for a key than it loads rows. Missing the key costs two waits more.
	keyReach = 2
	// If under one guess in four saves a wait, its doubt grows. At maxDoubt it rests for restingGets.
	doubtOfASaving = -3
	maxDoubt       = 64
	restingGets    = 8192
	recentBlocks   = 512
)

// RowGuesser lets a get wait for memory once, and not first for the block's front and then for the row. The leaf says
// about how far through the block the key is, and blocks are laid out much like one another. So it loads the keys and the
// rows around that point together, before it has seen any of the block. A bad guess costs time, and nothing else.
//
// It learns from one goroutine's gets of one set of columns, in a table whose key is one column. It rests while its
// guesses are bad, or are of blocks that have been read so lately that the processor still has them. The zero value is ready.
type RowGuesser struct {
	// parts are loaded for reachRows on each side of a guess, or further if they are searched.
	parts     []part
	reachRows int
	usualRows int
	// reach is what reachRows will be at the next measuring, as a share of the block.
	reach, maxReach Fraction

	doubt, resting, untilMeasured int
	recent                        *[recentBlocks]uint16 // hashes of offsets
}

// Guess is where a key probably is in a block that has not been read.
type Guess struct {
	at     Fraction
	offset uint32
	length int
	rows   int // 0 if they are probably as many as in any other block
}

// Guess describes a place in a leaf's block. It reads the block's details only if it must: that is another cache miss.
func (n *Node) Guess(child int, at Fraction) Guess {
	if n.guide.strings.isUneven() || child+1 == n.Len() {
		c := n.Child(child)
		return Guess{at, c.Offset, int(c.Length), int(c.Count)}
	}
	offset := n.Offset(child)
	return Guess{at: at, offset: offset, length: int(n.Offset(child+1) - offset)}
}

// part is a stretch of a block that has something for each row, in order.
type part struct {
	from, to mark
	reach    int // in bytes
}

// mark is a place in any block of the table. It is so many bytes for each row, as a Fraction, after the header or, if that
// is negative, before the end.
type mark struct{ header, perRow int }

func (m mark) in(length, rows int) int {
	return m.header + Fraction(rows).of(m.perRow) + length&(m.perRow>>(bits.UintSize-1))
}

// Wants reports whether the next get should make a guess.
func (g *RowGuesser) Wants() bool {
	if g.resting == 0 {
		return true
	}
	g.resting--
	return false
}

// Prefetch starts loading all that the get will need if the guess is good. It does not read the block.
func (g *RowGuesser) Prefetch(b Block, guess *Guess) {
	// The processor may have to look up both pages, and does that at once only for loads that are close together.
	raw.PrefetchEach(b, []uint32{0, uint32(guess.at.of(guess.length))})
	rows := cmp.Or(guess.rows, g.usualRows)
	for i := range g.parts {
		p := &g.parts[i]
		from := p.from.in(guess.length, rows)
		at := from + guess.at.of(p.to.in(guess.length, rows)-from)
		raw.Prefetch(b, at-p.reach, at+p.reach)
	}
}

// Near returns the rows to search first. They are as many wherever they are, so that each search takes the same steps.
func (g *RowGuesser) Near(b Block, guess *Guess) Range {
	size := min(2*keyReach*g.reachRows+1, b.Rows())
	first := min(max(guess.at.of(b.Rows())-size/2, 0), b.Rows()-size)
	return Range{Lo: first, Hi: first + size}
}

// HasLoaded reports whether Prefetch has probably asked for a row.
func (g *RowGuesser) HasLoaded(b Block, guess *Guess, row int) bool {
	return uint(row-guess.at.of(b.Rows())+g.reachRows) <= uint(2*g.reachRows)
}

// Learn is told which row had the key. slots are the columns outside the key that gets read.
func (g *RowGuesser) Learn(b Block, guess *Guess, row int, slots []int) {
	g.untilMeasured--
	if g.untilMeasured < 0 {
		g.measure(b, guess.length, slots)
	}
	isHit := g.HasLoaded(b, guess, row)
	if isHit {
		g.reach = max(g.reach-reachStep, 0)
	} else {
		g.reach = min(g.reach+hitsForAMiss*reachStep, g.maxReach)
	}
	wasRecent := g.remember(guess.offset)
	if isHit && !wasRecent {
		g.doubt = max(g.doubt+doubtOfASaving, 0)
	} else {
		g.doubt++
	}
	if g.doubt == maxDoubt {
		g.doubt = 0
		g.resting = restingGets
	}
}

// remember notes a block, and reports whether it was among the recent ones.
func (g *RowGuesser) remember(offset uint32) bool {
	hash := uint64(offset) * probeMultiplier
	hash = (hash ^ hash>>32) * probeMultiplier // offsets come in even steps, which one round would bunch
	slot := &g.recent[hash>>32%recentBlocks]
	last := *slot
	*slot = uint16(hash >> 48)
	return *slot == last
}

// measure takes a block as the pattern for the next ones.
func (g *RowGuesser) measure(b Block, length int, slots []int) {
	rows := b.Rows()
	g.usualRows = rows
	key := b.descriptor(0)
	header := int(key.at())
	if key.encoding() == encodingKeyStrings {
		header = int(key.headsAt())
	}
	fromEnd := min(b.evenTail(length), length/2)
	markOf := func(at int) mark {
		if at >= fromEnd {
			return mark{perRow: min((at-length)<<fractionBits/rows, -1)}
		}
		return mark{header, max(at-header, 0) << fractionBits / rows}
	}
	// Until the reach is known, each part has its whole size there.
	add := func(from, to int) { g.parts = append(g.parts, part{markOf(from), markOf(to), to - from}) }
	half := min(header, maxPrefetchBytes) / 2
	g.parts = append(g.parts[:0], part{mark{header: half}, mark{header: half}, half})
	b.eachArray(key, add)
	searched := len(g.parts)
	b.stringData(key, add)
	for _, slot := range slots {
		b.eachArray(b.descriptor(slot), add)
		b.stringData(b.descriptor(slot), add)
	}

	rowBytes := 1
	for _, p := range g.parts[searched:] {
		rowBytes += p.reach
	}
	g.maxReach = min(whole*maxGuessBytes/2/Fraction(max(rowBytes, 1)), whole/4)
	if g.recent == nil {
		g.recent = new([recentBlocks]uint16)
		g.reach = g.maxReach
	}
	g.reachRows = min(g.reach, g.maxReach).of(rows)
	for i := 1; i < len(g.parts); i++ {
		p := &g.parts[i]
		reachRows := g.reachRows + 1
		if i < searched {
			reachRows *= keyReach
		}
		p.reach = min(p.reach*reachRows/rows+slackBytes, maxGuessBytes/2)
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
