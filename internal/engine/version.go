// Package engine finds rows in one version of a table.
//
//	key -> range index -> root -> leaf (filter, index) -> block -> row
//
// Files, roots and leaves load on first use. A directory's files are mapped, and each piece is checked once
// and then read in place; other stores give each piece by a ranged read. Callers hold a pin for as long as
// they use anything that the engine lends, and run under a guard that passes panics to Version.Fault.
package engine

import (
	"context"
	"reflect"
	"runtime"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Version is an open version of a table. It is safe for concurrent use.
type Version struct {
	pins
	// Schema is the same pointer from one version to the next for as long as the schema is the same.
	Schema   *format.Schema
	Manifest catalog.Version
	layer    *layer
}

// Open reads a version's range index. The caller owns the result until it calls Release.
// previous is the version that it will replace, or nil.
func Open(ctx context.Context, st store.Store, manifest catalog.Version, cache *Cache, previous *Version) (*Version, error) {
	index, err := manifest.LoadLayer(ctx, st, manifest.Layers[0])
	if err != nil {
		return nil, err
	}
	v := &Version{Schema: manifest.Schema, Manifest: manifest, layer: newLayer(st, index, cache)}
	if previous != nil && previous.Schema.Equal(v.Schema) {
		v.Schema = previous.Schema
	}
	v.init(v.layer.close)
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
			f := &v.layer.files[i]
			if mapped := f.mapping(); fault.Addr()-reflect.ValueOf(mapped).Pointer() < uintptr(len(mapped)) {
				return errs.Corrupt("memory fault in %s: it was cut short while open, its disk failed, "+
					"or a callback wrote to lent bytes", f.path())
			}
		}
	}
	// A checked block cannot make a read go out of bounds, unless its bytes have changed since.
	if failure, ok := cause.(runtime.Error); ok && !inCallersCode && v.layer.dir != nil {
		return errs.Corrupt("a data file changed while it was open: %w", failure)
	}
	return nil
}
