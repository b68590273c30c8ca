// Package engine finds rows in one version of a table.
//
//	key -> range index -> root -> leaf (filter, index) -> block -> row
//
// Each layer is searched so, and the newest that has a key answers for it, with a row or as dead.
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
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"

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
	// Layouts are the distinct schemas of its layers' blocks. The first is Schema, whether or not a layer has it.
	Layouts []Layout
	// Remote is the Config's. If it is set, the version has no files to read, and Answers keeps its rows.
	Remote  any
	Answers *Answers
	// Watcher may be set before the version is first read.
	Watcher Watcher

	levels []level // newest first
	// tracks has every run of every level.
	tracks    []track
	largest   *layer
	blockSize int // the greatest
	source    *Source
}

// VersionOf returns the version that a *reader.Snapshot holds, and that may be used, under Guarded, until it is
// closed. Package reader sets it, for the server.
var VersionOf func(snapshot any) *Version

// Layout is the columns of a layer's blocks.
type Layout struct {
	Schema *format.Schema
	// Slots gives, for each slot of the version's schema, the layer's, or -1 if it lacks the column.
	Slots []int
}

// level is a layer's place in one version.
type level struct {
	*layer
	age    int // its position in levels
	layout int
}

// track is a run of a level: what one cursor walks.
type track struct {
	*level
	run *run
}

// Open reads a version's range indexes, all at once. The caller owns the result until it calls Release.
// previous is the version that it will replace, or nil.
func (s *Source) Open(ctx context.Context, manifest catalog.Version, previous *Version) (*Version, error) {
	layers, err := s.openLayers(ctx, manifest)
	if err != nil {
		return nil, err
	}
	v := &Version{Schema: manifest.Schema, Manifest: manifest, levels: make([]level, len(layers)), blockSize: 1, source: s}
	if previous != nil && previous.Schema.Equal(v.Schema) {
		v.Schema = previous.Schema
	}
	v.layoutOf(v.Schema)
	for age := range v.levels {
		l := layers[len(layers)-1-age]
		v.levels[age], v.blockSize = level{l, age, v.layoutOf(l.index.Schema)}, max(v.blockSize, l.index.BlockSize)
		if v.largest == nil || l.bytes >= v.largest.bytes {
			v.largest = l
		}
		for i := range l.runs {
			if len(l.runs[i].files) > 0 {
				v.tracks = append(v.tracks, track{&v.levels[age], &l.runs[i]})
			}
		}
	}
	v.Remote, v.Answers = s.Remote, &Answers{cache: s.Cache}
	v.init(func() {
		v.Answers.drop()
		s.releaseLayers(layers)
	})
	return v, nil
}

func (v *Version) layoutOf(s *format.Schema) int {
	at := slices.IndexFunc(v.Layouts, func(l Layout) bool { return slices.EqualFunc(l.Schema.Stored, s.Stored, schema.Column.Equal) })
	if at < 0 {
		at, v.Layouts = len(v.Layouts), append(v.Layouts, Layout{s, v.Schema.SlotsIn(s)})
	}
	return at
}

func (v *Version) bottom() *level { return &v.levels[len(v.levels)-1] }

// Info describes the version. It shares nothing with v.
func (v *Version) Info() schema.Info {
	var layers []schema.Layer
	for _, l := range slices.Backward(v.levels) {
		layers = append(layers, l.index.Describe())
	}
	return schema.Info{
		Commit:       v.Manifest.Commit(),
		TableID:      v.Manifest.TableID,
		Columns:      format.CloneColumns(v.Schema.Columns),
		Key:          format.Names(v.Schema.Key),
		PartitionKey: format.Names(v.Schema.PartitionKey),
		Layers:       layers,
		Streams:      maps.Clone(v.Manifest.Streams),
	}
}

// Fault turns a panic into an error if a mapped file explains it, and otherwise returns nil.
// In the caller's own code only a memory fault within a mapping counts.
func (v *Version) Fault(cause any, inCallersCode bool) error {
	if fault, ok := cause.(interface{ Addr() uintptr }); ok {
		for _, l := range v.levels {
			for i := range l.files {
				if f := &l.files[i]; f.holds(fault.Addr()) {
					return f.mappingFailed(errs.Corrupt("memory fault in %s: it was cut short while open, its disk failed, "+
						"or a callback wrote to lent bytes", f.path()))
				}
			}
		}
	}
	// A checked block cannot make a read go out of bounds, unless its bytes have changed since.
	if failure, ok := cause.(runtime.Error); ok && !inCallersCode && (v.bottom().dir != nil || v.source.MirrorDir != "") {
		return errs.Corrupt("a data file changed while it was open: %w", failure)
	}
	return nil
}

// Guarded runs work that is not under a caller's guard.
func (v *Version) Guarded(work func() error) (err error) {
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

// CheckWritable refuses layers that this release may read but not build upon.
func (v *Version) CheckWritable() error {
	for _, l := range v.levels {
		if err := l.index.CheckWritable(); err != nil {
			return fmt.Errorf("%s: %w", l.ref.Path, err)
		}
	}
	return nil
}

// RangeIndexes lends those of the version's layers, oldest first, and the largest.
func (v *Version) RangeIndexes() (all []*format.RangeIndex, largest *format.RangeIndex) {
	for _, l := range slices.Backward(v.levels) {
		all = append(all, l.index)
	}
	return all, v.largest.index
}
