package layers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const defaultMemory = 256 << 20

// Work is a table, and what may be used to write a layer of it. Only Store is required.
type Work struct {
	Store store.Store
	// Memory and TempDir are for sorting: the keys of a delete, or the rows of a large hashed layer.
	Memory  int64
	TempDir string
	// OnProgress is told how far a compaction is.
	OnProgress func(done, total int64)
}

// config describes a layer that only this process may commit.
func (w Work) config(base catalog.Version, operation schema.Operation, s *format.Schema) build.Config {
	return build.Config{
		Header:    format.Header{TableID: base.TableID, WriteID: format.NewWriteID(base.Version), Operation: operation, Schema: s},
		BlockSize: build.DefaultBlockSize(s), FileSize: build.DefaultFileSize, Keep: build.KeepLast, Unpublishable: true,
		Memory: cmp.Or(w.Memory, defaultMemory), TempDir: w.TempDir,
	}
}

// Compact merges the run that a policy chooses of the current version's layers. If that is none, it returns the
// version as found.
func (w Work) Compact(ctx context.Context, policy Policy) (catalog.Version, error) {
	base, err := catalog.Current(ctx, w.Store)
	if err == nil {
		err = base.CheckWritable()
	}
	if err != nil {
		return catalog.Version{}, err
	}
	from, to := policy(base.Layers)
	if from == to {
		return base.AsFound(), nil
	}
	index, err := w.merge(ctx, base, from, to)
	if errors.Is(err, fs.ErrNotExist) { // which is damage only if the version is known to be retained
		if err = cmp.Or(catalog.CheckKept(ctx, w.Store, base), err); errors.Is(err, errs.ErrNoVersion) {
			err = catalog.ErrRunGone
		}
	}
	if err != nil {
		return catalog.Version{}, err
	}
	ctx, cancel := catalog.Linger(ctx)
	defer cancel()
	write, err := build.Stage(ctx, w.Store, index)
	if err != nil {
		return catalog.Version{}, err
	}
	merged, err := catalog.Replace(ctx, w.Store, base.Layers[from:to], from == 0, write)
	DiscardUnlessCommitted(ctx, w.Store, index, merged)
	return merged, err
}

// DiscardUnlessCommitted deletes an unpublishable write, given what its commit returned.
func DiscardUnlessCommitted(ctx context.Context, st store.Store, index *format.RangeIndex, result catalog.Version) {
	if result.Manifest == nil || result.WriteID != index.WriteID {
		build.Discard(ctx, st, index)
	}
}

// merge writes the newest record of each key in a run, laid out as the run's oldest layer of rows is.
func (w Work) merge(ctx context.Context, base catalog.Version, from, to int) (*format.RangeIndex, error) {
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
	config.DropDead = from == 0
	var model *schema.Layer
	var bytes, records int64
	for _, layer := range run.Info().Layers {
		if bytes, records = bytes+layer.Bytes, records+layer.Rows+layer.Dead; model == nil && (layer.Dead == 0 || layer.Rows > 0) {
			model = &layer
		}
	}
	if model != nil {
		config.Partitioner, config.Compression = model.Partitioner, model.Compression
		config.BlockSize = min(max(model.BlockSize, format.MinBlockSize), format.MaxBlockSize)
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
		if done++; done%progressRows == 0 && w.OnProgress != nil {
			w.OnProgress(done, total)
		}
		return add(r.Row, r.Dead)
	}
}

// WithRoom runs a commit that adds a layer, merging two first for as long as the table is at its limit.
func (w Work) WithRoom(ctx context.Context, commit func() (catalog.Version, error)) (catalog.Version, error) {
	for {
		committed, err := commit()
		if !errors.Is(err, catalog.ErrFull) {
			return committed, err
		}
		// Whatever has refused this merge, or left it in doubt, the next attempt finds out.
		_, err = w.Compact(ctx, toMakeRoom)
		if err != nil && !errors.Is(err, errs.ErrConflict) && !errors.Is(err, errs.ErrCommitUnknown) {
			return catalog.Version{}, fmt.Errorf("the table has %d layers, its limit, and merging two failed: %w", schema.MaxLayers, err)
		}
	}
}
