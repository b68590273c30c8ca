// Package verify reads every byte of a version, and checks all that a reader takes on trust.
//
//	range indexes -> roots -> leaves -> stretches of a file -> checks on every core -> the totals of files and layers
//
// Each step reads ahead, across files and layers, and hands on its results in order. So what is further right is earlier
// in the table, and the first fault is the same whatever the cores and the timing.
package verify

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/ordered"
	"github.com/cistern/cistern/store"
)

// checkedBytes bounds the stretches that are being checked, and what they inflate, unless there is only one.
const checkedBytes = 128 << 20

// walk goes down a version's indexes, and cuts its files into stretches. It is for one goroutine.
type walk struct {
	store                             store.Store
	indexes, roots, leaves, stretches *readAhead
	checks                            ordered.Pipeline[*check]
	// open is the stretch that is taking pieces, or nil between files.
	open *stretch
}

// Version returns the first fault of a version, or the error that kept it from looking further.
func Version(ctx context.Context, st store.Store, version catalog.Version) error {
	w := &walk{
		store: st, indexes: newReadAhead(ctx), roots: newReadAhead(ctx), leaves: newReadAhead(ctx), stretches: newReadAhead(ctx),
		checks: ordered.Pipeline[*check]{MostBytes: checkedBytes, MostKeptBytes: 2 * stretchBytes},
	}
	for _, entry := range version.Layers {
		if w.addLayer(version, entry) != nil {
			break
		}
	}
	// After a failure the later steps still finish what they were given, which may have an earlier fault.
	err := w.indexes.wait()
	err = cmp.Or(w.roots.wait(), err)
	err = cmp.Or(w.leaves.wait(), err)
	if w.open != nil {
		err = cmp.Or(w.readOpen(), err)
	}
	err = cmp.Or(w.stretches.wait(), err)
	return cmp.Or(w.checks.Wait(), err)
}

func (w *walk) addLayer(version catalog.Version, entry format.Layer) error {
	l := new(layer)
	return w.indexes.start(int64(entry.Length), func(ctx context.Context) (err error) {
		l.RangeIndex, err = version.LoadLayer(ctx, w.store, entry)
		return err
	}, func(err error) error {
		for i := 0; err == nil && i < len(l.Files); i++ {
			err = w.addFile(newFile(l, i))
		}
		return err
	})
}

func (w *walk) addFile(f *file) error {
	return w.roots.start(int64(f.Root.Length), func(ctx context.Context) (err error) {
		f.root, err = w.readNode(ctx, f, f.Root, false)
		return f.explain(err, int64(f.Root.Offset))
	}, func(err error) error {
		for i := 0; err == nil && i < f.root.Len(); i++ {
			err = w.addLeaf(&leaf{file: f, at: i})
		}
		return err
	})
}

// addLeaf reads a leaf apart from the stretches, since it is needed before its blocks but stored after them.
func (w *walk) addLeaf(l *leaf) error {
	child := l.file.root.Child(l.at)
	return w.leaves.start(int64(child.Length), func(ctx context.Context) error {
		return l.file.explain(w.readLeaf(ctx, l, child), int64(child.Offset))
	}, func(err error) error {
		if err != nil {
			return err
		}
		return w.addBlocks(l)
	})
}

func (w *walk) readLeaf(ctx context.Context, l *leaf, child format.Child) (err error) {
	if l.Node, err = w.readNode(ctx, l.file, child.Extent, true); err != nil {
		return err
	}
	if l.Len() != int(child.Count) {
		return errs.Corrupt("a leaf has %d blocks, not %d", l.Len(), child.Count)
	}
	l.mayContain = l.Filter.Audit()
	l.dead, err = l.Dead.Count()
	return err
}

func (w *walk) readNode(ctx context.Context, f *file, e format.Extent, isLeaf bool) (format.Node, error) {
	data, err := catalog.ReadExtent(ctx, w.store, f.path, e)
	if err != nil {
		return format.Node{}, err
	}
	if !isLeaf && len(f.RootCopy) > 0 && !bytes.Equal(f.RootCopy, data) {
		return format.Node{}, errs.Corrupt("the root is not the same as its copy in the range index")
	}
	return format.ParseNode(data, e.Offset, f.layer.Schema.Key, isLeaf)
}

// addBlocks puts a leaf's blocks in stretches and, after a file's last leaf, the rest of the file.
func (w *walk) addBlocks(l *leaf) error {
	f := l.file
	if l.at == 0 {
		w.open = &stretch{file: f}
	}
	for at := range l.Len() {
		child := l.Child(at)
		if err := w.cover(int64(child.Offset), child.End()); err != nil {
			return err
		}
		w.open.blocks = append(w.open.blocks, place{l, at})
	}
	if l.at < f.root.Len()-1 {
		return nil
	}
	if err := w.cover(f.Root.End(), int64(f.Size)); err != nil {
		return err
	}
	err := w.readOpen()
	w.open = nil
	return err
}

// cover has the open stretch end with a piece of its file, whole. The bytes before the piece go in a stretch too.
func (w *walk) cover(from, to int64) error {
	if from < w.open.to {
		return w.open.file.explain(errs.Corrupt("two pieces of the file overlap"), from)
	}
	for to-w.open.from > stretchBytes && w.open.from < from || len(w.open.blocks) == stretchBlocks {
		w.open.to = max(w.open.to, min(from, w.open.from+stretchBytes))
		if err := w.readOpen(); err != nil {
			return err
		}
	}
	w.open.to = to
	return nil
}

// readOpen sends the open stretch on its way, and opens the next.
func (w *walk) readOpen() error {
	s := w.open
	w.open = &stretch{file: s.file, from: s.to, to: s.to}
	if s.from == s.to && len(s.blocks) == 0 {
		return nil
	}
	return w.stretches.start(s.to-s.from, func(ctx context.Context) error { return s.read(ctx, w.store) }, func(err error) error {
		if err != nil {
			return err
		}
		c, ok := w.checks.Spare()
		if !ok {
			c = new(check)
		}
		c.stretch = s
		return w.checks.Send(c, s.footprint())
	})
}
