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

// maxRounds is ample: each has only what was appended during the last to merge.
const maxRounds = 8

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
	c := compaction{Work: w, base: base}
	if c.from, c.to = policy(base.Layers); c.from == c.to {
		return base.AsFound(), nil
	}
	merged, err := c.run(ctx)
	//fault:discard-merge
	if merged.Manifest == nil {
		for _, index := range c.indexes {
			build.Discard(ctx, w.Store, index)
		}
	}
	return merged, err
}

// compaction is a run of a version's layers, and the writes that are to stand for it.
type compaction struct {
	Work
	base     catalog.Version
	from, to int

	indexes []*format.RangeIndex
	writes  []catalog.Version
	layers  []format.Layer
}

func (c *compaction) run(ctx context.Context) (catalog.Version, error) {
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
		if !errors.Is(err, catalog.ErrRunGone) {
			return merged, err
		}
		// The first further write may be long. Later ones are short, so the appenders can wait for them.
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

// checkKept returns nil if a missing file is damage: no collector may have deleted the base's, or the compaction's own.
func (c *compaction) checkKept(ctx context.Context) error {
	err := catalog.CheckKept(ctx, c.Store, c.base)
	if err == nil && len(c.writes) > 0 {
		err = catalog.CheckKept(ctx, c.Store, c.writes[0])
	}
	if errors.Is(err, errs.ErrNoVersion) {
		return catalog.ErrRunGone
	}
	return err
}

// catchUp moves to the current version, if only the top of the run has gone, and returns the first layer that is new.
// Appenders merge the newest layers all the time, so a long compaction would otherwise never land beside them.
// The new layers have every key of those that they replaced, so on top of the writes so far they give the current rows.
func (c *compaction) catchUp(ctx context.Context) (next int, _ error) {
	if c.to < len(c.base.Layers) || len(c.writes) == maxRounds {
		return 0, catalog.ErrRunGone
	}
	current, err := catalog.Current(ctx, c.Store)
	if err != nil {
		return 0, err
	}
	//fault:catch-up-after-reset
	if current.ResetVersion != c.base.ResetVersion {
		return 0, catalog.ErrRunGone
	}
	next = catalog.CommonLayers(c.base, current)
	if next <= c.from || next == c.to || next == len(current.Layers) {
		return 0, catalog.ErrRunGone
	}
	c.base = current
	c.to = len(current.Layers)
	return next, nil
}
