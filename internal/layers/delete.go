package layers

import (
	"cmp"
	"context"
	"io"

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

// Delete commits the key of each row that is selected in the version that it lands on. If there is
// none, it returns that version as found. The version must have the expected metadata.
func (w Work) Delete(ctx context.Context, selector Selector, expected map[string]string) (catalog.Version, error) {
	began, err := catalog.Current(ctx, w.Store)
	if err != nil {
		return catalog.Version{}, err
	}
	d := &deletion{Work: w, selector: selector}
	committed, err := w.withRoom(ctx, schema.Delete, func(ctx context.Context) (catalog.Version, error) {
		// The commit outlasts ctx, to learn its outcome. Selecting does not.
		lingering, cancel := catalog.Linger(ctx)
		defer cancel()
		return catalog.Delete(lingering, w.Store, began, func(base catalog.Version) (catalog.Deletion, error) {
			if err := base.CheckExpected(expected); err != nil {
				return catalog.Deletion{}, err
			}
			err := d.selectAt(ctx, base)
			return d.result(), cmp.Or(err, ctx.Err())
		})
	})
	if committed.Manifest == nil || committed.Unchanged {
		d.discard(ctx, d.parts)
	}
	return committed, err
}

// Count returns how many rows Delete would select in the current version.
func (w Work) Count(ctx context.Context, selector Selector) (int64, error) {
	return catalog.ReadCurrent(ctx, w.Store, func(base catalog.Version) (int64, error) {
		pass := engine.NewPass(w.Store)
		defer pass.Close()
		// Queries may overlap, so the keys are sorted as for a delete.
		index, err := (&deletion{Work: w, selector: selector}).writeKeys(ctx, nowhere{}, pass, base)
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

// deletion is the keys that are selected in one version. A delete that had to start again on each new one might never
// get ahead of a stream, so it selects in parts. Each part's keys go just above the layers that they were selected
// from: any newer record of such a key hides them, and is for a later part to judge.
type deletion struct {
	Work
	selector Selector

	base  catalog.Version
	parts []part // of all the base's layers, oldest first
	rows  int64
}

// part is a run of layers, and the keys that are selected in those alone.
type part struct {
	from, to int
	index    *format.RangeIndex // nil if there are none
	write    catalog.Version
}

func (d *deletion) result() (result catalog.Deletion) {
	for _, p := range d.parts {
		result.Layers = append(result.Layers, d.base.Layers[p.from:p.to]...)
		if p.index != nil {
			result.Layers = append(result.Layers, p.write.Layers...)
			result.Writes = append(result.Writes, p.write)
		}
	}
	//fault:deletion-layers
	result.Rows = d.rows
	return result
}

// selectAt brings the selection up to date with another version. After an error it is as it was.
func (d *deletion) selectAt(ctx context.Context, base catalog.Version) (err error) {
	kept := d.standing(base)
	added := part{to: len(base.Layers)}
	rows := int64(0)
	if len(kept) > 0 {
		added.from = kept[len(kept)-1].to
		rows = d.rows
	}
	if added.from < added.to {
		pass := engine.NewPass(d.Store)
		defer pass.Close()
		newer := base.WithLayers(base.Layers[added.from:]...)
		if rows > 0 {
			superseded, err := countSuperseded(ctx, pass, d.base, d.result(), newer)
			rows -= superseded
			if err != nil {
				return err
			}
		}
		if added.index, err = d.writeKeys(ctx, d.Store, pass, newer); err != nil {
			return err
		}
		//fault:nothing-selected
		if len(added.index.Files) == 0 {
			added.index = nil
		} else {
			if added.write, err = build.Stage(ctx, d.Store, added.index); err != nil {
				return err
			}
			rows += added.write.Written
		}
	}
	d.discard(ctx, d.parts[len(kept):])
	d.base = base
	d.parts = kept
	d.rows = rows
	if added.from < added.to {
		d.parts = append(d.parts, added)
	}
	return nil
}

// standing returns the parts to keep in another version, cut down to the layers that it still has. A part that is
// little larger than what is above it is selected again with that, which keeps them few.
func (d *deletion) standing(base catalog.Version) (kept []part) {
	if last := d.result(); len(last.Writes) > 0 {
		expired := format.WriteBase(last.Writes[0].WriteID) < base.Watermark
		if expired || len(fromFirstWrite(last)) > schema.MaxLayers { // too many to look keys up in
			return nil
		}
	}
	for _, p := range d.parts {
		p.to = min(p.to, catalog.CommonLayers(d.base, base))
		if p.from < p.to {
			kept = append(kept, p)
		}
	}
	bytes := func(from, to int) int64 { return base.WithLayers(base.Layers[from:to]...).Commit().Bytes }
	for len(kept) > 0 {
		if last := kept[len(kept)-1]; bytes(last.from, last.to) > 2*bytes(last.to, len(base.Layers)) {
			break
		}
		kept = kept[:len(kept)-1]
	}
	return kept
}

func (d *deletion) discard(ctx context.Context, parts []part) {
	for _, p := range parts {
		if p.index != nil {
			build.Discard(ctx, d.Store, p.index)
		}
	}
}

func (d *deletion) writeKeys(ctx context.Context, to store.Store, pass *engine.Pass, from catalog.Version) (*format.RangeIndex, error) {
	queries, err := d.selector(from.Schema)
	if err != nil {
		return nil, err
	}
	v, err := pass.Open(ctx, from)
	if err != nil {
		return nil, err
	}
	return build.Write(ctx, to, d.config(from, schema.Delete, from.Schema.KeyOnly()), func(add func(cell.Row, bool) error) error {
		return v.Each(ctx, engine.Selection{Queries: queries, KeysOnly: true}, func(r *engine.Records) error { return add(r.Row, true) })
	})
}
