package build

import (
	"bytes"
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// WriteSorted is Write for rows that come in key order, each key once, and go to range partitions or a single one.
// It holds a block at a time, and chooses the bounds as it goes. It may call rows more than once.
func WriteSorted(ctx context.Context, st store.Store, config Config, rows Rows) (*format.RangeIndex, error) {
	return retryIfUploadSpoiled(func() (*format.RangeIndex, error) { return writeSortedOnce(ctx, st, config, rows) })
}

func writeSortedOnce(ctx context.Context, st store.Store, config Config, rows Rows) (*format.RangeIndex, error) {
	index := config.index(key.Router{Partitioner: config.Partitioner, Partitions: 1})
	var created []string
	w, err := newLayerWriter(ctx, st, index, config.FileSize, func(path string) { created = append(created, path) })
	if err != nil {
		return nil, err
	}
	index.Files, err = w.close(rows(func(row cell.Row, dead bool) error {
		if dead && config.DropDead {
			return nil
		}
		if w.file != nil && w.out.size >= partitionBytes {
			w.endPartition()
		}
		return w.add(row, dead)
	}))
	if err != nil {
		catalog.Discard(ctx, st, created...)
		return nil, err
	}
	index.ValueCounts = w.values.Counts()
	return index, nil
}

// endPartition ends the open range partition at the last row's partition key.
func (w *layerWriter) endPartition() {
	if x := w.index; x.Partitioner == schema.Range && w.partition == len(x.Bounds) && x.Partitions < schema.MaxPartitions {
		x.Bounds = append(x.Bounds, bytes.Clone(w.lastKey[:w.partitionKey]))
		x.Partitions++
	}
}
