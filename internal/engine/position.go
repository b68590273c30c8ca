package engine

import (
	"math/rand/v2"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// A position is from 0 to 1 along a version's stored rows: layer by layer from the oldest, and then file by file.
// A root does not count its leaves' rows, so they are taken to be in proportion to the leaves' own lengths.

// Watcher is told where a sample of a version's reads fall, from many goroutines.
type Watcher interface {
	// Sample returns how many reads the next stands for, or 0 if it is left out.
	Sample() int64
	NoteRead(position float64, reads int64)
}

// stretch is a range of positions.
type stretch struct{ start, width float64 }

// part returns the stretch of some of the items that share s equally.
func (s stretch) part(before, items, of int64) stretch {
	each := s.width / float64(max(of, 1))
	return stretch{s.start + each*float64(before), each * float64(items)}
}

func (s stretch) end() float64 { return s.start + s.width }

func (s stretch) anywhere() float64 { return s.start + s.width*rand.Float64() }

func (v *Version) stretchOfFile(f *tiers.File) stretch {
	before := f.RowsBefore
	total := int64(0)
	for _, l := range slices.Backward(v.levels) {
		if l.Layer == f.Layer {
			before += total
		}
		total += l.Rows
	}
	return stretch{0, 1}.part(before, int64(f.Rows), total)
}

// weigh is in proportion to the rows under a node's children from one up to another.
func weigh(p *tiers.Piece, from, to int) int64 {
	lengths, counts := p.Sum(from, to)
	if p.Parent == nil {
		return lengths
	}
	return counts
}

func weight(p *tiers.Piece, i int) int64 { return weigh(p, i, i+1) }

// stretchOfChild takes the node's own stretch.
func stretchOfChild(p *tiers.Piece, own stretch, i int) stretch {
	before := weigh(p, 0, i)
	return own.part(before, weight(p, i), before+weigh(p, i, p.Len()))
}

// childAt is the inverse of stretchOfChild.
func childAt(p *tiers.Piece, own stretch, position float64) (i int) {
	left := int64((position - own.start) / own.width * float64(weigh(p, 0, p.Len())))
	for ; i < p.Len()-1 && left >= weight(p, i); i++ {
		left -= weight(p, i)
	}
	return i
}

// watchKey places a lookup at its row or, with no block, anywhere in the block that would have it.
func (t *tally) watchKey(leaf *tiers.Piece, block format.Block, key cell.Row) {
	reads := t.watcher.Sample()
	if reads == 0 {
		return
	}
	at := min(leaf.Seek(key), leaf.Len()-1)
	from, to := 0, int(weight(leaf, at))
	if block != nil {
		from = min(block.Seek(key), to-1)
		to = from + 1
	}
	t.noteRead(leaf, at, from, to, reads)
}

// watchKept places a lookup that needed no index as closely as the indexes that are in memory allow.
func (t *tally) watchKept(f *tiers.File, key cell.Row) {
	if leaf := f.ResidentLeaf(key); leaf != nil {
		t.watchKey(leaf, nil, key)
		return
	}
	reads := t.watcher.Sample()
	if reads == 0 {
		return
	}
	rows := t.version.stretchOfFile(f)
	if root := f.LoadedRoot.Load(); root != nil {
		rows = stretchOfChild(root, rows, min(root.Seek(key), root.Len()-1))
	}
	t.watcher.NoteRead(rows.anywhere(), reads)
}

func (t *tally) watchRows(leaf *tiers.Piece, at, from, to int) {
	if reads := t.watcher.Sample(); reads > 0 {
		t.noteRead(leaf, at, from, to, reads)
	}
}

// noteRead picks a point among some rows at random, since a small table has fewer blocks than a chart has places.
func (t *tally) noteRead(leaf *tiers.Piece, at, from, to int, reads int64) {
	ofLeaf := stretchOfChild(leaf.Parent, t.version.stretchOfFile(leaf.File), leaf.Position)
	rows := stretchOfChild(leaf, ofLeaf, at).part(int64(from), int64(to-from), weight(leaf, at))
	t.watcher.NoteRead(rows.anywhere(), reads)
}
