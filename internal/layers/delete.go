package layers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// A Selector compiles the queries that choose rows, for a version's schema.
type Selector func(*format.Schema) ([]engine.Query, error)

// Delete commits a layer with the key of each row that is selected in the version that it lands on. If there is
// none, it returns that version as found.
func (w Work) Delete(ctx context.Context, selector Selector) (catalog.Version, error) {
	began, err := catalog.Current(ctx, w.Store)
	if err != nil {
		return catalog.Version{}, err
	}
	d := &deletion{Work: w, selector: selector}
	// The commit outlasts ctx, to learn its outcome. Selecting does not.
	lingering, cancel := catalog.Linger(ctx)
	defer cancel()
	committed, err := w.WithRoom(ctx, func() (catalog.Version, error) {
		return catalog.Delete(lingering, w.Store, began, func(base catalog.Version) (catalog.Version, error) {
			err := d.selectAt(ctx, base)
			return d.write, cmp.Or(err, ctx.Err())
		})
	})
	if d.index != nil {
		DiscardUnlessCommitted(ctx, w.Store, d.index, committed)
	}
	return committed, err
}

// Count returns how many rows Delete would select in the current version.
func (w Work) Count(ctx context.Context, selector Selector) (int64, error) {
	return catalog.ReadCurrent(ctx, w.Store, func(base catalog.Version) (int64, error) {
		pass := engine.NewPass(w.Store)
		defer pass.Close()
		// Queries may overlap, so the keys are sorted as for a delete.
		index, err := (&deletion{Work: w, selector: selector}).writeKeys(ctx, nowhere{}, pass, base, nil)
		if err != nil {
			return 0, err
		}
		return index.Describe().Dead, nil
	})
}

type nowhere struct{ store.Store }

func (nowhere) Delete(context.Context, []string) error { return nil }

func (nowhere) Create(_ context.Context, _ string, r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

// deletion is the keys that were selected in one version.
type deletion struct {
	Work
	selector Selector

	base  catalog.Version
	index *format.RangeIndex // nil if there were none, and then write has no manifest
	write catalog.Version
}

// selectAt brings the keys up to date with another version. It reads only the layers that are new, since a delete
// that had to start again each time might never get ahead of a stream.
func (d *deletion) selectAt(ctx context.Context, base catalog.Version) error {
	pass := engine.NewPass(d.Store)
	defer pass.Close()
	newer, earlier := base, (*engine.Version)(nil)
	if d.index != nil && format.WriteBase(d.index.WriteID) >= base.Watermark {
		if common := catalog.CommonLayers(d.base, base); common > 0 {
			newer = base.WithLayers(base.Layers[common:]...)
			stands, err := d.stands(ctx, pass, newer)
			if stands {
				d.base = base
			}
			if stands || err != nil {
				return err
			}
			if earlier, err = pass.Open(ctx, base.WithLayers(slices.Concat(d.write.Layers, newer.Layers)...)); err != nil {
				return err
			}
		}
	}
	index, err := d.writeKeys(ctx, d.Store, pass, newer, earlier)
	if err != nil {
		return err
	}
	if d.index != nil {
		build.Discard(ctx, d.Store, d.index)
	}
	if d.base, d.index, d.write = base, nil, (catalog.Version{}); len(index.Files) == 0 {
		return nil
	}
	if d.write, err = build.Stage(ctx, d.Store, index); err == nil {
		d.index = index
	}
	return err
}

// writeKeys writes the keys that are selected in newer. earlier, if set, is the last keys under newer's layers:
// those that none of the layers has are still selected.
func (d *deletion) writeKeys(ctx context.Context, to store.Store, pass *engine.Pass, newer catalog.Version, earlier *engine.Version) (*format.RangeIndex, error) {
	return build.Write(ctx, to, d.config(newer, schema.Delete, newer.Schema.KeyOnly()), func(add func(cell.Row, bool) error) error {
		err := d.eachSelected(ctx, pass, newer, func(r *engine.Records) error { return add(r.Row, true) })
		if err != nil || earlier == nil {
			return err
		}
		return earlier.Each(ctx, everyKey(), func(r *engine.Records) error {
			if !r.Bottom {
				return nil
			}
			return add(r.Row, true)
		})
	})
}

func (d *deletion) eachSelected(ctx context.Context, pass *engine.Pass, manifest catalog.Version, fn func(*engine.Records) error) error {
	queries, err := d.selector(manifest.Schema)
	if err != nil {
		return err
	}
	v, err := pass.Open(ctx, manifest)
	if err != nil {
		return err
	}
	return v.Each(ctx, engine.Selection{Queries: queries, KeysOnly: true}, fn)
}

func everyKey() engine.Selection {
	all := engine.Everything()
	all.KeysOnly = true
	return all
}

var errChanged = errors.New("the selection has changed")

// stands reports whether new layers leave the selection as it is: they have no selected row, and none of its keys.
func (d *deletion) stands(ctx context.Context, pass *engine.Pass, newer catalog.Version) (bool, error) {
	if len(newer.Layers) == 0 {
		return true, nil
	}
	err := d.eachSelected(ctx, pass, newer, func(*engine.Records) error { return errChanged })
	if err == nil {
		err = d.checkDisjoint(ctx, pass, newer)
	}
	if errors.Is(err, errChanged) {
		return false, nil
	}
	return err == nil, err
}

// lookupKeys are looked up together.
const lookupKeys = 4096

// checkDisjoint looks up the keys of the smaller side in the larger.
func (d *deletion) checkDisjoint(ctx context.Context, pass *engine.Pass, newer catalog.Version) error {
	few, err := pass.Open(ctx, d.write)
	if err != nil {
		return err
	}
	many, err := pass.Open(ctx, newer)
	if err != nil {
		return err
	}
	if newer.Commit().Rows < d.write.Written {
		few, many = many, few
	}
	var keys []cell.Row
	lookUp := func() error {
		defer func() { keys = keys[:0] }()
		return many.FindRows(ctx, keys, func(int, cell.Row) error { return errChanged })
	}
	err = few.Each(ctx, everyKey(), func(r *engine.Records) error {
		if keys = append(keys, r.Row.Clone()); len(keys) < lookupKeys {
			return nil
		}
		return lookUp()
	})
	if err != nil {
		return err
	}
	return lookUp()
}
