package layers

import (
	"context"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// merge writes the newest record of each key in a run, laid out as the run's oldest layer of rows is. beneath, if set,
// is all that the result will lie on, so it needs only the dead keys that hide a row there.
func (w Work) merge(ctx context.Context, base catalog.Version, from, to int, beneath []format.Layer) (*format.RangeIndex, error) {
	pass := engine.NewPass(w.Store)
	defer pass.Close()
	run, err := pass.Open(ctx, base.WithLayers(base.Layers[from:to]...))
	if err != nil {
		return nil, err
	}
	if err := run.CheckWritable(); err != nil {
		return nil, err
	}
	config := w.config(base, schema.Compact, base.Schema)
	//fault:drop-dead
	config.DropDead = from == 0
	var model *schema.Layer
	var bytes, records int64
	for _, layer := range run.Info().Layers {
		bytes += layer.Bytes
		records = records + layer.Rows + layer.Dead
		if model == nil && (layer.Dead == 0 || layer.Rows > 0) {
			model = &layer
		}
	}
	if model != nil {
		config.Partitioner = model.Partitioner
		config.Compression = model.Compression
		config.BlockSize = build.BlockSizeLike(*model)
	}
	if beneath != nil {
		config.Partitioner = schema.Range
		return build.WriteSorted(ctx, w.Store, config, func(add func(cell.Row, bool) error) error {
			below, err := pass.Open(ctx, base.WithLayers(beneath...))
			if err != nil {
				return err
			}
			return eachNeeded(ctx, run, below, w.copying(add, records))
		})
	}
	if config.Partitioner != schema.Range {
		config.Partitions = max(model.Partitions, build.PartitionsFor(bytes))
	}
	if config.Partitions <= 1 {
		return build.WriteSorted(ctx, w.Store, config, func(add func(cell.Row, bool) error) error {
			return run.Each(ctx, engine.Everything(), w.copying(add, records))
		})
	}
	// Rows in key order would go to every partition at once, so they are sorted again. The sort keeps the newest.
	if w.OnProgress != nil {
		config.OnProgress = func(done, _ int64) { w.OnProgress(records+done, 2*records) }
	}
	return build.Write(ctx, w.Store, config, func(add func(cell.Row, bool) error) error {
		return run.EachStored(ctx, w.copying(add, 2*records))
	})
}

const progressRows = 1 << 14

func (w Work) copying(add func(cell.Row, bool) error, total int64) func(*engine.Records) error {
	var done int64
	return func(r *engine.Records) error {
		done++
		if done%progressRows == 0 && w.OnProgress != nil {
			w.OnProgress(done, total)
		}
		return add(r.Row, r.Dead)
	}
}

// eachNeeded calls fn with every record of a version, but for the dead keys that hide no row below. A second scan
// goes ahead, so that those can be looked up many at a time.
func eachNeeded(ctx context.Context, v, below *engine.Version, fn func(*engine.Records) error) error {
	ahead := v.Records(everyKey())
	defer ahead.Stop()
	var needed []bool // of the dead keys to come
	return v.Each(ctx, engine.Everything(), func(r *engine.Records) (err error) {
		if !r.Dead {
			return fn(r)
		}
		if len(needed) == 0 {
			if needed, err = nextNeeded(ctx, ahead, below); err != nil {
				return err
			}
		}
		keep := needed[0]
		needed = needed[1:]
		if !keep {
			return nil
		}
		return fn(r)
	})
}

func nextNeeded(ctx context.Context, ahead *engine.Records, below *engine.Version) ([]bool, error) {
	var keys []cell.Row
	for len(keys) < lookupKeys && ahead.Next(ctx) {
		if ahead.Dead {
			keys = append(keys, ahead.Row.Clone())
		}
	}
	if err := ahead.Err(); err != nil {
		return nil, err
	}
	needed := make([]bool, len(keys))
	return needed, below.FindRows(ctx, keys, func(i int, r engine.Record) error {
		//fault:dead-key-needed
		needed[i] = !r.Dead
		return nil
	})
}
