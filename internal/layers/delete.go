package layers

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// A Selector compiles the queries that choose rows, for a version's schema.
type Selector func(*format.Schema) ([]query.Query, error)

// Delete deletes the rows that selector chooses in the version that the commit lands on. If there are none, it returns
// that version as Unchanged. The version must have the expected metadata.
func (w Work) Delete(ctx context.Context, selector Selector, expected map[string]string) (catalog.Version, error) {
	began, err := catalog.Current(ctx, w.Store)
	if err != nil {
		return catalog.Version{}, err
	}
	d := &deletion{Work: w, selector: selector}
	committed, err := w.withRoom(ctx, schema.Delete, func(ctx context.Context) (catalog.Version, error) {
		// If ctx ends, selecting stops at once, but a commit goes on so that its outcome is known.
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
		index, err := (&deletion{Work: w, selector: selector}).writeKeys(ctx, discardStore{}, pass, base)
		if err != nil {
			return 0, err
		}
		return index.Describe().Dead, nil
	})
}

// discardStore throws away what is written to it.
type discardStore struct{ store.Store }

func (discardStore) Delete(context.Context, []string) error { return nil }

func (discardStore) Create(_ context.Context, _ string, r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

// deletion holds the keys selected in one version. Starting over on each new version might never catch up with a
// stream, so it selects in parts, and a retry reads only the new layers. Each part's dead keys go just above the
// layers that they came from. A newer record of such a key hides the dead key, and a later part decides on that
// record.
type deletion struct {
	Work
	selector Selector

	base  catalog.Version
	parts []part // of all the base's layers, oldest first
	rows  int64
}

// part is a span of adjacent layers, and the keys that are selected in those layers alone.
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
	kept := d.reusableParts(base)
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

// reusableParts returns the parts that are still valid in base, cut down to the layers that it still has. To keep
// parts few, it drops one that is at most twice the size of the layers above it, so they are selected together.
func (d *deletion) reusableParts(base catalog.Version) (kept []part) {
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
	var source build.Source = func(add func(*batch.Vectors, []bool) error) error {
		return v.EachChunk(ctx, engine.Selection{Queries: queries, KeysOnly: true}, func(keys *engine.Chunk) error {
			return add(keys.Rows, slices.Repeat([]bool{true}, keys.Rows.Len()))
		})
	}
	return build.Write(ctx, to, d.config(from, schema.Delete, from.Schema.KeyOnly()), source)
}
