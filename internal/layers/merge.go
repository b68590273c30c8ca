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

// rowCopies is how many copies of its largest block, which may be one huge row, a range holds between store and store.
const rowCopies = 12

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
	var below *engine.Version
	if beneath != nil {
		config.Partitioner = schema.Range
		if below, err = pass.Open(ctx, base.WithLayers(beneath...)); err != nil {
			return nil, err
		}
	}
	ranges := 1
	if config.Partitioner == schema.Range {
		ranges = w.rangesFor(bytes, inputs.ScanBytes())
	} else {
		config.Partitions = max(template.Partitions, w.partitionsFor(bytes))
	}
	if config.Partitions > 1 {
		return w.sortAgain(ctx, config, inputs, records)
	}
	parts, err := splitInto(ctx, ranges, inputs)
	if err != nil {
		return nil, err
	}
	scanned := &progress{report: w.OnProgress, total: records}
	source := func(ctx context.Context, part int) build.Source {
		selection := engine.Selection{Queries: parts.queries[part : part+1], WithDead: true}
		return func(add func(*batch.Vectors, []bool) error) error {
			if below != nil {
				return eachNeeded(ctx, inputs, below, selection, scanned.counting(add))
			}
			return inputs.EachChunk(ctx, selection, scanned.counting(add))
		}
	}
	sourceBytes := inputs.ScanBytes() + rowCopies*parts.largestBlock
	return build.WriteSorted(ctx, w.Store, config, build.Sorted{Bounds: parts.bounds, Part: source, SourceBytes: sourceBytes})
}

func (w Work) partitionsFor(bytes int64) int {
	if w.PartitionBytes == 0 {
		return build.PartitionsFor(bytes)
	}
	return int(bytes/w.PartitionBytes + 1)
}

// sortAgain writes several hashed partitions, to all of which rows in key order would go at once. The sort keeps the
// newest record of each key.
func (w Work) sortAgain(ctx context.Context, config build.Config, inputs *engine.Version, records int64) (*format.RangeIndex, error) {
	if w.OnProgress != nil {
		config.OnProgress = func(done, _ int64) { w.OnProgress(records+done, 2*records) }
	}
	scanned := &progress{report: w.OnProgress, total: 2 * records}
	return build.Write(ctx, w.Store, config, func(add func(*batch.Vectors, []bool) error) error {
		return inputs.EachStored(ctx, scanned.counting(add))
	})
}
