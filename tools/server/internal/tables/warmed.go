package tables

import (
	"context"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
)

// keepWarmed is how long a staged write has to be published, once it is being loaded into the cache directory.
const keepWarmed = 24 * time.Hour

// warmed is the version that was last loaded into the cache directory, which keeps only the layers of open versions.
type warmed struct {
	snapshot *table.Snapshot // nil if there is none
	since    time.Time
}

// KeepWarm holds a version open until it is served or expires, another takes its place, or keepWarmed has passed.
func (t *Table) KeepWarm(ctx context.Context, name string) error {
	handle, err := t.handle()
	if err != nil {
		return err
	}
	return t.openVersion(ctx, handle, name, func(snapshot *table.Snapshot) {
		if t.isServed(snapshot.Version().Manifest) {
			snapshot.Close()
			return
		}
		t.closeWarmed()
		t.warmed = warmed{snapshot, time.Now()}
	})
}

// isServed reports whether the served version has all of another's layers, or the table is closed.
func (v *versions) isServed(manifest catalog.Version) bool {
	served := v.current.Load()
	return served == nil || !slices.ContainsFunc(manifest.Layers, func(l format.Layer) bool { return !slices.Contains(served.Manifest.Layers, l) })
}

// reviewWarmed closes the warmed version if its time has come. The caller holds mu.
func (v *versions) reviewWarmed() {
	if v.warmed.snapshot == nil {
		return
	}
	manifest := v.warmed.snapshot.Version().Manifest
	if v.isServed(manifest) || v.expiry(manifest) != nil || time.Since(v.warmed.since) > keepWarmed {
		v.closeWarmed()
	}
}

func (v *versions) closeWarmed() {
	if v.warmed.snapshot != nil {
		v.warmed.snapshot.Close()
		v.warmed = warmed{}
	}
}
