package layers

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
)

// lookupBatch is how many keys are looked up at once.
const lookupBatch = 4096

// fromFirstWrite returns the deletion's layers from its first write up. Lower ones cannot hide its dead keys.
func fromFirstWrite(d catalog.Deletion) []format.Layer {
	return d.Layers[slices.Index(d.Layers, d.Writes[0].Layers[0]):]
}

// countSuperseded returns how many of the keys that a deletion hides in its base have a record in newer layers.
func countSuperseded(ctx context.Context, pass *engine.Pass, base catalog.Version, d catalog.Deletion, newer catalog.Version) (int64, error) {
	deleted, err := pass.Open(ctx, base.WithLayers(fromFirstWrite(d)...))
	if err != nil {
		return 0, err
	}
	added, err := pass.Open(ctx, newer)
	if err != nil {
		return 0, err
	}
	isOwn := func(writeID string) bool {
		return slices.ContainsFunc(d.Writes, func(write catalog.Version) bool { return write.WriteID == writeID })
	}
	isAny := func(string) bool { return true }
	if newer.Commit().Rows < d.Rows {
		return countShared(ctx, added, isAny, deleted, isOwn)
	}
	return countShared(ctx, deleted, isOwn, added, isAny)
}

// countShared counts the keys that both versions have. It scans few and looks keys up in many. inFew and inMany take
// the id of the write that a record came from, and say whether the record counts.
func countShared(ctx context.Context, few *engine.Version, inFew func(string) bool, many *engine.Version, inMany func(string) bool) (shared int64, _ error) {
	var keys []cell.Row
	lookUp := func() error {
		defer func() { keys = keys[:0] }()
		return findEach(ctx, many, keys, func(_ int, found engine.Record) {
			if inMany(found.WriteID) {
				shared++
			}
		})
	}
	key := make(cell.Row, len(few.Schema.Key))
	selection := engine.Everything()
	selection.KeysOnly = true
	selection.WithWriteIDs = true
	err := few.EachChunk(ctx, selection, func(chunk *engine.Chunk) error {
		for row, writeID := range chunk.WriteIDs {
			if inFew(writeID) {
				keys = append(keys, chunk.Row(row, key).Clone())
			}
		}
		if len(keys) < lookupBatch {
			return nil
		}
		return lookUp()
	})
	if err == nil {
		err = lookUp()
	}
	return shared, err
}

// findEach is FindRows for any number of keys.
func findEach(ctx context.Context, v *engine.Version, keys []cell.Row, found func(i int, r engine.Record)) error {
	for from := 0; from < len(keys); from += lookupBatch {
		err := v.FindRows(ctx, keys[from:min(from+lookupBatch, len(keys))], func(i int, r engine.Record) error {
			found(from+i, r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
