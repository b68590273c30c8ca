package engine

import (
	"context"
	"errors"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// A lookup that finds a piece missing asks its layer's kept rows before it loads anything, and the shared cache for its
// row before it fetches anything. What it learns from a piece that it has loaded is kept as a row.

// loadLeaf returns the key's leaf in the current layer, or nil if a kept row has answered.
func (l *Lookup) loadLeaf(ctx context.Context) (*tiers.Piece, error) {
	if l.takeAnswer(l.level.Kept.Find(l.encoded)) {
		return nil, nil
	}
	root, err := l.file.LoadRoot(ctx, &l.reads)
	if err != nil {
		return nil, err
	}
	leaf, err := root.LoadLeaf(ctx, root.Seek(l.Key), &l.reads)
	if err == nil && l.reads.Waited {
		leaf.KeepAbsence(l.encoded, format.FilterHash(l.encoded[:l.partitionKey]))
	}
	return leaf, err
}

// loadBlock gets the leaf's block, unless a kept row answers.
func (l *Lookup) loadBlock(ctx context.Context) (err error) {
	if l.takeAnswer(l.level.Kept.Find(l.encoded)) {
		return nil
	}
	l.Block, l.cached, err = l.leaf.LoadBlock(ctx, l.blockAt, &l.reads)
	if l.cached != nil {
		l.cached.KeepRow(l.Key, 0)
	}
	return err
}

// fetchBlock goes on from an error in a version of one layer, if that is only that a piece must be fetched.
func (l *Lookup) fetchBlock(ctx context.Context, v *Version, err error) error {
	if !errors.Is(err, tiers.ErrCold) {
		return err
	}
	if l.fetchRow(ctx) {
		return nil
	}
	l.reads.Later = false
	if err := l.findLeaf(ctx, v); err != nil || l.leaf == nil {
		return err
	}
	l.seekBlock()
	return l.findBlock(ctx)
}

// fetchRow follows ErrCold. It reports whether the shared cache has answered for the current layer.
func (l *Lookup) fetchRow(ctx context.Context) bool {
	wanted := l.reads.Wanted
	l.reads.Wanted = tiers.Place{}
	if !wanted.HasSharedRows() {
		return false
	}
	wants := []tiers.RowWant{{Layer: l.level.Layer, Key: l.encoded}}
	l.level.Source.FetchRows(ctx, wants, 0, &l.reads)
	l.reads.Waited = l.reads.Waited || wants[0].Answer != nil
	return l.takeAnswer(wants[0].Answer)
}

// takeAnswer ends the search of the current layer, and reports true, unless the answer is nil.
func (l *Lookup) takeAnswer(answer tiers.Answer) bool {
	if answer == nil {
		return false
	}
	l.kept = true
	l.leaf = nil
	l.cached = nil
	l.dead = answer.IsDead()
	l.Block = nil
	if record, found := answer.Record(); found {
		l.Block = record.Block(l.rowBlock, l.Key, l.level.Index.Schema)
		l.rowBlock = l.Block
		l.Row = 0
	}
	return true
}
