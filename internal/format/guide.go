package format

import (
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
)

// line interpolates sorted values between the first and the last. Its error is measured against every one, so the first
// that is not below a target is sure to be in [guess-before, guess+after]. With evenly spread values that is a few, which
// saves most of a search's steps and cache misses. At worst it is all of them.
type line struct {
	first, last   int64
	scale         uint64 // positions for each unit, as a binary fraction
	before, after int32
}

func newLine(values []int64) line {
	n := len(values)
	l := line{first: values[0], last: max(values[0], values[n-1])}
	if span := uint64(l.last - l.first); span >= uint64(n) {
		l.scale, _ = bits.Div64(uint64(n-1), 0, span)
	}
	for i, v := range values {
		l.before = max(l.before, int32(l.guess(v)-i))
		l.after = max(l.after, int32(i+1-l.guess(v)))
	}
	return l
}

func (l *line) guess(v int64) int {
	position, _ := bits.Mul64(uint64(min(max(v, l.first), l.last)-l.first), l.scale)
	return int(position)
}

// around returns the positions, of n, that a guess leaves to search.
func (l *line) around(guess, n int) (lo, hi int) {
	return max(guess-int(l.before), 0), min(guess+int(l.after), n)
}

// guide speeds up the search of a node's first key column: with a trie if that has strings, and else with a line.
type guide struct {
	strings *trie
	line
	// codes is set in the usual case, where each code is simply a child's value minus first.
	codes packed
}

func newGuide(keys Block) guide {
	d := keys.descriptor(0)
	if d.encoding() != encodingInts {
		return guide{strings: newTrie(keys)}
	}
	values := make([]int64, keys.Rows())
	keys.Ints(0, 0, values)
	g := guide{line: newLine(values)}
	if d.step() == 1 && d.base() == g.first && !keys.hasRuns(d) {
		g.codes = d.packed()
	}
	return g
}

// HeapBytes returns the memory that the node takes besides its own struct and data.
func (n *Node) HeapBytes() int64 { return n.guide.strings.bytes() + n.Dead.Bytes(n.Len()) }

// Seek returns the first child whose last key is not below key, which may be just the leading columns.
func (n *Node) Seek(key cell.Row) int {
	child, _ := n.Locate(key, false)
	return child
}

// Locate is Seek. If asked to estimate, it also says where in the child the key would be.
func (n *Node) Locate(key cell.Row, estimate bool) (child int, _ Fraction) {
	if len(key) == 0 {
		return 0, NoFraction
	}
	g := &n.guide
	if g.strings != nil {
		lo, hi, fraction := g.strings.seek(key[0].Bytes, n, estimate)
		if lo < hi {
			lo = n.Keys.SeekIn(Range{Lo: lo, Hi: hi}, key)
		}
		return lo, fraction
	}
	target := key[0].Int
	guess := g.guess(target)
	n.prefetchOffsets(guess, guess+2)
	lo, hi := g.around(guess, n.Len())
	if g.codes.width == 0 || target <= g.first {
		child = n.Keys.SeekIn(Range{Lo: lo, Hi: hi}, key)
		if !estimate || child == 0 || child == n.Len() {
			return child, NoFraction
		}
		from := n.Keys.Int(0, child-1)
		return child, fractionOf(uint64(target-from-1), uint64(n.Keys.Int(0, child)-from))
	}
	want := uint64(target - g.first)
	child = n.Keys.seekCode(g.codes, lo, hi, want)
	if len(key) > 1 && child < hi && n.Keys.code(g.codes, child) == want {
		return n.Keys.SeekIn(Range{Lo: child, Hi: hi}, key), NoFraction
	}
	if !estimate || child == 0 || child == n.Len() {
		return child, NoFraction
	}
	from := n.Keys.code(g.codes, child-1)
	return child, fractionOf(want-from-1, n.Keys.code(g.codes, child)-from)
}

// prefetchOffsets starts loading those of the children from first to last. Leaves' are too many to stay in cache.
func (n *Node) prefetchOffsets(first, last int) {
	if len(n.Filter) > 0 {
		raw.Prefetch(n.offsets, first*offsetBytes, last*offsetBytes)
	}
}
