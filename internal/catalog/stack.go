package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// FullError says that the table has too many layers for the write. Its value is how many it has.
type FullError int

func (n FullError) Error() string {
	return fmt.Sprintf("the table has %d layers, and may have no more than %d", int(n), schema.MaxLayers)
}

// CheckNotReset refuses an append or a delete that began before the last rebuild or rollback.
func (v Version) CheckNotReset(began int64) error {
	if v.ResetVersion > began {
		return errs.Conflict("version %d replaced the rows, by a rebuild or a rollback, after this write began at version %d",
			v.ResetVersion, began)
	}
	return nil
}

var errHeld = errs.Conflict("the table is held")

// stack returns the manifest that puts an append or a delete on top of v.
func (v Version) stack(write Version, batch *Batch) (Version, error) {
	//fault:append-after-reset
	if err := v.CheckNotReset(format.WriteBase(write.WriteID)); err != nil {
		return Version{}, err
	}
	if err := v.CheckRoomFor(batch); err != nil {
		return Version{}, err
	}
	next, err := v.follow(write.Operation, write)
	switch {
	case err != nil:
		return Version{}, err
	case v.Held && write.Unpublishable:
		return Version{}, errHeld
		//fault:append-to-held
	case v.Held:
		return Version{}, &Refusal{WriteID: write.WriteID, NeedsRelease: true, reasons: []string{"the table is held"}}
	}
	next.Written = write.Written
	if batch != nil {
		next.Streams = map[string]int64{}
		maps.Copy(next.Streams, v.Streams)
		next.Streams[batch.Stream] = batch.Number
	}
	if v.Version == 0 && write.Operation == schema.Append {
		return next, nil
	}
	if v.Version == 0 {
		return Version{}, errs.ErrNoTable
	}
	stacked, err := v.Preview(write)
	if err != nil {
		return Version{}, err
	}
	next.Schema = stacked.Schema
	next.Metadata = stacked.Metadata
	next.Layers = stacked.Layers
	if write.Written == 0 && next.Schema == v.Schema {
		next.RowsVersion = v.RowsVersion
	}
	if len(next.Layers) > schema.MaxLayers {
		return Version{}, FullError(len(v.Layers))
	}
	return next, nil
}

// Preview returns an append or a delete with the layers, the schema and the metadata that it would have on top of v.
func (v Version) Preview(write Version) (_ Version, err error) {
	stacked := *write.Manifest
	if len(v.Metadata) > 0 {
		stacked.Metadata = maps.Clone(v.Metadata)
		maps.Copy(stacked.Metadata, write.Metadata)
	}
	if write.Operation == schema.Append {
		stacked.Schema, err = v.Schema.Extend(write.Schema)
	} else {
		stacked.Schema = v.Schema
		err = v.Schema.CheckLayer(write.Schema, write.Layers[0].Rows > 0)
	}
	if err != nil {
		return Version{}, errs.Conflict("write %s does not suit version %d: %s", write.WriteID, v.Version, err.Error())
	}
	stacked.Layers = v.Layers
	if write.Written > 0 && !slices.Contains(v.Layers, write.Layers[0]) {
		stacked.Layers = slices.Concat(v.Layers, write.Layers)
	}
	return Version{Manifest: &stacked}, nil
}

// Deletion is a version's layers with writes of dead keys among them, and how many rows those hide.
type Deletion struct {
	Layers []format.Layer
	Writes []Version // in the order made
	Rows   int64
}

// Delete calls choose for each base that it tries, and commits the result unless that deletes no rows. began is the
// version that was current when the work began.
func Delete(ctx context.Context, st store.Store, began Version, choose func(base Version) (Deletion, error)) (Version, error) {
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		//fault:delete-after-reset
		if err := errors.Join(base.checkTable(began.TableID, began.Version), base.CheckNotReset(began.Version)); err != nil {
			return Version{}, err
		}
		if base.Held {
			return Version{}, errHeld
		}
		chosen, err := choose(base)
		switch {
		case err != nil:
			return Version{}, err
		case chosen.Rows == 0:
			return base.AsFound(), nil
		case len(chosen.Layers) > schema.MaxLayers:
			return Version{}, FullError(len(base.Layers))
		}
		next, err := base.follow(schema.Delete, chosen.Writes[0]) // it began first, so it is the first to expire
		if err == nil {
			next.Schema = base.Schema
			next.Metadata = base.Metadata
			next.Layers = chosen.Layers
			next.Written = chosen.Rows
		}
		return next, err
	})
}

// Replace commits a compaction's writes, oldest first, in place of the adjacent layers that were its inputs. atBottom
// says that the writes dropped dead keys, which is safe only while the inputs are the oldest layers.
func Replace(ctx context.Context, st store.Store, inputs []format.Layer, atBottom bool, writes ...Version) (Version, error) {
	write := writes[0] // it began first, so it is the first to expire
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		if err := base.checkTable(write.TableID, format.WriteBase(write.WriteID)); err != nil {
			return Version{}, err
		}
		at := slices.Index(base.Layers, inputs[0])
		//fault:merged-layers-found
		end := min(at+len(inputs), len(base.Layers))
		if at < 0 || atBottom && at > 0 || !slices.Equal(base.Layers[at:end], inputs) {
			return Version{}, ErrLayersReplaced
		}
		//fault:merged-layers-replaced
		layers := slices.Clone(base.Layers[:at])
		for _, write := range writes {
			if base.Schema.CheckLayer(write.Schema, write.Layers[0].Rows > 0) != nil { // a rollback has taken a column away
				return Version{}, ErrLayersReplaced
			}
			layers = append(layers, write.Layers...)
		}
		layers = append(layers, base.Layers[end:]...)
		if len(layers) > schema.MaxLayers {
			return Version{}, ErrLayersReplaced
		}
		next, err := base.follow(schema.Compact, write)
		if err == nil {
			next.Schema = base.Schema
			next.Metadata = base.Metadata
			next.Layers = layers
		}
		return next, err
	})
}

// ErrLayersReplaced says that a compaction cannot land, because its inputs are no longer in the table.
var ErrLayersReplaced = errs.Conflict("another commit has replaced the layers that were being merged")
