package engine

import (
	"slices"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
)

// Label says what a version has between two positions.
type Label struct {
	// Key is one that is stored there, or nil if none is known.
	Key       cell.Row
	Partition int
}

// Label fetches nothing. It gives the key in the middle if that is in memory, and otherwise one that the indexes have.
// It must run under a guard.
func (v *Version) Label(from, to float64) (Label, error) {
	middle := (from + to) / 2
	f := v.fileAt(middle)
	if f == nil {
		return Label{}, nil
	}
	label := Label{Partition: f.Partition}
	if f.Dead > 0 { // a deleted key is not to be shown
		return label, nil
	}
	own := v.stretchOfFile(f)
	row := make(cell.Row, len(v.Schema.Key))
	if root := f.LoadedRoot.Load(); root != nil && readKeyNear(root, own, middle, to, row) {
		label.Key = row.Clone()
		return label, root.Intact()
	}
	columns := f.Layer.Index.Schema.Key
	if own.start >= from && key.Decode(row, f.FirstKey, columns) || own.end() <= to && key.Decode(row, f.LastKey, columns) {
		label.Key = row
	}
	return label, nil
}

func (v *Version) fileAt(position float64) *tiers.File {
	for _, l := range slices.Backward(v.levels) {
		at := sort.Search(len(l.Files), func(i int) bool { return v.stretchOfFile(&l.Files[i]).end() > position })
		if at < len(l.Files) {
			return &l.Files[at]
		}
	}
	return nil
}

// readKeyNear lends the key at a position under a node or, failing that, a later one that is not past limit.
func readKeyNear(p *tiers.Piece, own stretch, position, limit float64, dst cell.Row) bool {
	i := childAt(p, own, position)
	child := stretchOfChild(p, own, i)
	if p.Parent == nil {
		if leaf := p.Children[i].Load(); leaf != nil {
			return readKeyNear(leaf, child, position, limit, dst)
		}
	} else if block, _ := p.Resident(i); block != nil {
		row := int((position - child.start) / child.width * float64(block.Rows()))
		block.Row(min(max(row, 0), block.Rows()-1), dst, nil)
		return true
	}
	p.Keys.Row(i, dst, nil)
	return child.end() <= limit
}
