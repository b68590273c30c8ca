package format

import (
	"math/bits"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/raw"
)

// guide speeds up the search of a node by interpolating the first key column between its first and last values. Its
// error is measured against every child, so the answer is sure to be in [guess-before, guess+after]. With evenly
// spread keys that is a few children, which saves most of a search's steps and cache misses. At worst it is all of
// them.
type guide struct {
	first, last int64
	scale       uint64 // children for each unit of the key, as a binary fraction
	before      int
	after       int
	// codes is set in the usual case, where each code is simply a child's value minus first.
	codes packed
	// Strings are too uneven to interpolate. For them the guide only caches the position of the heads, and the prefix.
	heads  uint
	prefix string
}

func newGuide(keys Block) guide {
	d := keys.descriptor(0)
	n := keys.Rows()
	if d.encoding() != encodingInts {
		g := guide{after: n}
		if !keys.hasRuns(d) {
			g.heads = d.headsAt()
			g.prefix = string(keys.prefix(d))
		}
		return g
	}
	values := make([]int64, n)
	keys.Ints(0, 0, values)
	g := guide{first: values[0], last: max(values[0], values[n-1])}
	if span := uint64(g.last - g.first); span >= uint64(n) {
		g.scale, _ = bits.Div64(uint64(n-1), 0, span)
	}
	if d.step() == 1 && d.base() == g.first && !keys.hasRuns(d) {
		g.codes = d.packed()
	}
	for i, v := range values {
		g.before = max(g.before, g.guess(v)-i)
		g.after = max(g.after, i+1-g.guess(v))
	}
	return g
}

func (g *guide) guess(v int64) int {
	child, _ := bits.Mul64(uint64(min(max(v, g.first), g.last)-g.first), g.scale)
	return int(child)
}

// Seek returns the first child whose last key is not below key, which may be just the leading columns.
func (n *Node) Seek(key cell.Row) int {
	if len(key) == 0 {
		return 0
	}
	g := &n.guide
	target := key[0].Int
	if g.heads != 0 {
		return n.seekString(key)
	}
	guess := g.guess(target)
	if len(n.Filter) > 0 { // leaves' offsets are too many to stay in cache
		raw.Prefetch(n.offsets, guess*offsetBytes, guess*offsetBytes)
	}
	lo, hi := max(guess-g.before, 0), min(guess+g.after, n.Len())
	if g.codes.width == 0 || target <= g.first {
		return n.Keys.SeekIn(Range{Lo: lo, Hi: hi}, key)
	}
	want := uint64(target - g.first)
	lo = n.Keys.seekCode(g.codes, lo, hi, want)
	if len(key) == 1 || lo == hi || n.Keys.code(g.codes, lo) != want {
		return lo
	}
	return n.Keys.SeekIn(Range{Lo: lo, Hi: hi}, key)
}

func (n *Node) seekString(key cell.Row) int {
	target := key[0].Bytes
	r := n.Keys.All()
	if prefix := n.guide.prefix; len(target) >= len(prefix) && string(target[:len(prefix)]) == prefix {
		want := head(target[len(prefix):])
		r.Lo = n.Keys.seekHead(n.guide.heads, 0, n.Len(), want)
		if r.Lo == r.Hi || le.Uint32(n.Keys[n.guide.heads+uint(r.Lo)*headBytes:]) != want {
			return r.Lo
		}
	}
	return n.Keys.SeekIn(r, key)
}
