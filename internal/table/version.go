package table

import (
	"context"
	"math"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/tiers"
)

// Version is an open version. Its files stay mapped while the table or a snapshot owns it, or a call pins it.
type Version struct {
	*engine.Version
	// Source counts the table's reads.
	Source *tiers.Source
	// Answers keeps a server's rows. It is nil unless the table is on one, and was given a cache.
	Answers *tiers.Rows

	table *Table
	pins
}

// open reads a version's range indexes. The caller owns the result until it calls release. previous is the version
// that it will replace, or nil.
func (t *Table) open(ctx context.Context, manifest catalog.Version, previous *Version) (*Version, error) {
	var replaced *engine.Version
	if previous != nil {
		replaced = previous.Version
	}
	opened, err := engine.Open(ctx, t.source, manifest, replaced)
	if err != nil {
		return nil, err
	}
	v := &Version{Version: opened, Source: t.source, table: t}
	if t.server != nil && t.options.Cache != nil {
		v.Answers = t.source.Cache.NewRows(math.MaxInt64)
	}
	v.init(func() {
		if v.Answers != nil {
			v.Answers.Drop()
		}
		opened.Close()
	})
	return v, nil
}

// inBackground holds the version while something is loaded for no caller, unless too much already is.
func (v *Version) inBackground(keys int, load func(context.Context) error) {
	if !v.retain() {
		return
	}
	started := v.Source.InBackground(keys, func(ctx context.Context) {
		defer v.release()
		_ = v.Guarded(func() error { return load(ctx) }) // the read itself will report it
	})
	if !started {
		v.release()
	}
}
