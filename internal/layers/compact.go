package layers

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// maxRounds limits how often a compaction catches up. Each round merges only what was appended during the one before.
const maxRounds = 8

// Compact merges the adjacent layers that policy chooses. If it chooses none, Compact returns the current version as
// Unchanged.
func (w Work) Compact(ctx context.Context, policy Policy) (catalog.Version, error) {
	base, err := catalog.Current(ctx, w.Store)
	if err == nil {
		err = base.CheckWritable()
	}
	if err != nil {
		return catalog.Version{}, err
	}
	c := compaction{Work: w, base: base}
	c.from, c.to = policy(base.Layers)
	if c.from == c.to {
		return base.AsFound(), nil
	}
	merged, err := c.mergeAndCommit(ctx)
	//fault:discard-merge
	if merged.Manifest == nil {
		for _, index := range c.indexes {
			build.Discard(ctx, w.Store, index)
		}
	}
	return merged, err
}

// compaction is the input layers, base.Layers[from:to], and the writes that will replace them.
type compaction struct {
	Work
	base     catalog.Version
	from, to int

	indexes []*format.RangeIndex
	writes  []catalog.Version
	layers  []format.Layer
}

func (c *compaction) mergeAndCommit(ctx context.Context) (catalog.Version, error) {
	ctx, turn, endTurn := catalog.WithTurn(ctx, c.Store)
	defer endTurn()
	lingering, cancel := catalog.Linger(ctx)
	defer cancel()
	for next := c.from; ; {
		var beneath []format.Layer
		if c.from == 0 {
			beneath = c.layers
		}
		index, err := c.merge(ctx, c.base, next, c.to, beneath)
		if errors.Is(err, fs.ErrNotExist) {
			err = cmp.Or(c.checkKept(ctx), err)
		}
		if err != nil {
			return catalog.Version{}, err
		}
		write, err := build.Stage(lingering, c.Store, index)
		if err != nil {
			return catalog.Version{}, err
		}
		c.indexes = append(c.indexes, index)
		c.writes = append(c.writes, write)
		c.layers = append(c.layers, write.Layers...)
		merged, err := catalog.Replace(lingering, c.Store, c.base.Layers[c.from:c.to], c.from == 0, c.writes...)
		if !errors.Is(err, catalog.ErrLayersReplaced) {
			return merged, err
		}
		// The first catch-up may be long. Later ones are short, so ask the appenders to wait for them.
		if len(c.writes) > 1 {
			if err := turn.Await(ctx, schema.Compact); err != nil {
				return catalog.Version{}, err
			}
		}
		if next, err = c.catchUp(ctx); err != nil {
			return catalog.Version{}, err
		}
	}
}

// checkKept explains a missing file. It returns ErrLayersReplaced if a collector may have deleted it, and nil if not,
// which means damage.
func (c *compaction) checkKept(ctx context.Context) error {
	err := catalog.CheckKept(ctx, c.Store, c.base)
	if err == nil && len(c.writes) > 0 {
		err = catalog.CheckKept(ctx, c.Store, c.writes[0])
	}
	if errors.Is(err, errs.ErrNoVersion) {
		return catalog.ErrLayersReplaced
	}
	return err
}

// catchUp moves to the current version, if only the newest inputs were replaced, and returns the first layer that is
// new. Appenders merge the newest layers all the time, so a long compaction would otherwise never land. The new layers
// have every key of those that they replaced, so on top of the writes so far they give the current rows.
func (c *compaction) catchUp(ctx context.Context) (next int, _ error) {
	if c.to < len(c.base.Layers) || len(c.writes) == maxRounds {
		return 0, catalog.ErrLayersReplaced
	}
	current, err := catalog.Current(ctx, c.Store)
	if err != nil {
		return 0, err
	}
	//fault:catch-up-after-reset
	if current.ResetVersion != c.base.ResetVersion {
		return 0, catalog.ErrLayersReplaced
	}
	next = catalog.CommonLayers(c.base, current)
	if next <= c.from || next == c.to || next == len(current.Layers) {
		return 0, catalog.ErrLayersReplaced
	}
	c.base = current
	c.to = len(current.Layers)
	return next, nil
}
