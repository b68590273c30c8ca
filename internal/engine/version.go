// Package engine finds rows in one version of a table.
//
//	key -> range index -> root -> leaf (filter, index) -> block -> row
//
// Roots, leaves and blocks, the pieces of a file, load on first use. The files of a directory or a mirror are
// mapped, and each piece is checked once and then read in place. Any other piece is fetched:
//
//	Cache -> SharedCache -> a ranged read of the store
//
// Callers hold a pin for as long as they use anything that the engine lends, and run under a guard that passes
// panics to Version.Fault.
package engine

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Version is an open version of a table. It is safe for concurrent use.
type Version struct {
	pins
	// Schema is the same pointer from one version to the next for as long as the schema is the same.
	Schema   *format.Schema
	Manifest catalog.Version
	layer    *layer
	source   *Source
}

// Open reads a version's range index. The caller owns the result until it calls Release.
// previous is the version that it will replace, or nil.
func (s *Source) Open(ctx context.Context, manifest catalog.Version, previous *Version) (*Version, error) {
	l, err := s.openLayer(ctx, manifest, manifest.Layers[0])
	if err != nil {
		return nil, err
	}
	v := &Version{Schema: manifest.Schema, Manifest: manifest, layer: l, source: s}
	if previous != nil && previous.Schema.Equal(v.Schema) {
		v.Schema = previous.Schema
	}
	v.init(func() { s.releaseLayer(l) })
	return v, nil
}

// Info describes the version. It shares nothing with v.
func (v *Version) Info() schema.Info {
	return schema.Info{
		Commit:       v.Manifest.Commit(),
		TableID:      v.Manifest.TableID,
		Columns:      format.CloneColumns(v.Schema.Columns),
		Key:          format.Names(v.Schema.Key),
		PartitionKey: format.Names(v.Schema.PartitionKey),
		Layers:       []schema.Layer{v.layer.index.Describe()},
	}
}

// Fault turns a panic into an error if a mapped file explains it, and otherwise returns nil.
// In the caller's own code only a memory fault within a mapping counts.
func (v *Version) Fault(cause any, inCallersCode bool) error {
	if fault, ok := cause.(interface{ Addr() uintptr }); ok {
		for i := range v.layer.files {
			if f := &v.layer.files[i]; f.holds(fault.Addr()) {
				return f.mappingFailed(errs.Corrupt("memory fault in %s: it was cut short while open, its disk failed, "+
					"or a callback wrote to lent bytes", f.path()))
			}
		}
	}
	// A checked block cannot make a read go out of bounds, unless its bytes have changed since.
	if failure, ok := cause.(runtime.Error); ok && !inCallersCode && (v.layer.dir != nil || v.source.MirrorDir != "") {
		return errs.Corrupt("a data file changed while it was open: %w", failure)
	}
	return nil
}

// guarded runs work that has a goroutine of its own, and so is not under a caller's guard.
func (v *Version) guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if err = v.Fault(cause, false); err == nil {
				panic(cause)
			}
		}
	}()
	return work()
}
