package layers

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// merge writes the newest record of each key in base.Layers[from:to], with the layout of the oldest of them that has
// rows. If beneath is set, it is every layer below the result, and dead keys that hide no row there are dropped.
func (w Work) merge(ctx context.Context, base catalog.Version, from, to int, beneath []format.Layer) (*format.RangeIndex, error) {
	pass := engine.NewPass(w.Store)
	defer pass.Close()
	inputs, err := pass.Open(ctx, base.WithLayers(base.Layers[from:to]...))
	if err != nil {
		return nil, err
	}
	if err := inputs.CheckWritable(); err != nil {
		return nil, err
	}
	config := w.config(base, schema.Compact, base.Schema)
	//fault:drop-dead
	config.DropDead = from == 0
	var template *schema.Layer
	var bytes, records int64
	for _, layer := range inputs.Info().Layers {
		bytes += layer.Bytes
		records += layer.Rows + layer.Dead
		if template == nil && (layer.Dead == 0 || layer.Rows > 0) {
			template = &layer
		}
	}
	if template != nil {
		config.Partitioner = template.Partitioner
		config.Compression = template.Compression
		config.BlockSize = build.BlockSizeLike(*template)
	}
	if beneath != nil {
		config.Partitioner = schema.Range
		var source build.Source = func(add func(*batch.Vectors, []bool) error) error {
			below, err := pass.Open(ctx, base.WithLayers(beneath...))
			if err != nil {
				return err
			}
			return eachNeeded(ctx, inputs, below, w.withProgress(add, records))
		}
		return build.WriteSorted(ctx, w.Store, config, source)
	}
	if config.Partitioner != schema.Range {
		config.Partitions = max(template.Partitions, build.PartitionsFor(bytes))
	}
	if config.Partitions <= 1 {
		var source build.Source = func(add func(*batch.Vectors, []bool) error) error {
			return inputs.EachChunk(ctx, engine.Everything(), w.withProgress(add, records))
		}
		return build.WriteSorted(ctx, w.Store, config, source)
	}
	// Rows in key order would go to every partition at once, so they are sorted again. The sort keeps the newest.
	if w.OnProgress != nil {
		config.OnProgress = func(done, _ int64) { w.OnProgress(records+done, 2*records) }
	}
	var source build.Source = func(add func(*batch.Vectors, []bool) error) error {
		return inputs.EachStored(ctx, w.withProgress(add, 2*records))
	}
	return build.Write(ctx, w.Store, config, source)
}

const progressRows = 1 << 14

// withProgress passes chunks on to add, and reports about every progressRows.
func (w Work) withProgress(add func(*batch.Vectors, []bool) error, total int64) func(*engine.Chunk) error {
	var done int64
	return func(chunk *engine.Chunk) error {
		before := done
		done += int64(chunk.Rows.Len())
		if done/progressRows > before/progressRows && w.OnProgress != nil {
			w.OnProgress(done, total)
		}
		return add(chunk.Rows, chunk.Dead)
	}
}
