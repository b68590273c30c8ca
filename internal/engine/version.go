// Package engine finds rows in one version of a table.
//
//	key -> range index -> root -> leaf (filter, index) -> block -> row
//
// Each layer is searched so, and the newest that has a key answers for it, with a row or as dead.
//
// Package tiers supplies the roots, leaves and blocks. The engine knows no Go values: keys and queries come in as
// cells, and rows go out as batches.
//
// Callers keep the version open for as long as they use anything that the engine lends, and run under a guard that
// passes panics to Version.Fault.
package engine

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// Version is an open version of a table. It is safe for concurrent use.
type Version struct {
	// Schema is the same pointer from one version to the next for as long as the schema is the same.
	Schema   *format.Schema
	Manifest catalog.Version
	// Layouts are the distinct schemas of its layers' blocks. The first is Schema, whether or not a layer has it.
	Layouts []batch.Layout

	levels []level // newest first
	// tracks has every run of every level.
	tracks    []track
	largest   *tiers.Layer
	blockSize int // the greatest
	// maxBatchRows keeps what is copied from one batch to a few megabytes, though a row may be as large as a block.
	maxBatchRows int
	source       *tiers.Source
}

const batchBytes = 8 << 20

// level is a layer's place in one version.
type level struct {
	*tiers.Layer
	age    int // its position in levels
	layout int
}

// track is one sorted run of a level: what one cursor walks.
type track struct {
	*level
	run *tiers.Run
}

// Open reads a version's range indexes, all at once. The result must be closed.
// previous is the version that it will replace, or nil.
func Open(ctx context.Context, s *tiers.Source, manifest catalog.Version, previous *Version) (*Version, error) {
	layers, err := s.OpenLayers(ctx, manifest)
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
		v.levels[age] = level{l, age, v.layoutOf(l.Index.Schema)}
		v.blockSize = max(v.blockSize, l.Index.BlockSize)
		if v.largest == nil || l.Bytes >= v.largest.Bytes {
			v.largest = l
		}
		for i := range l.Runs {
			if len(l.Runs[i].Files) > 0 {
				v.tracks = append(v.tracks, track{&v.levels[age], &l.Runs[i]})
			}
		}
	}
	v.maxBatchRows = min(max(batchBytes/v.blockSize, 1), batch.MaxRows)
	return v, nil
}

// Close lets go of the version's layers, and unmaps those that no other version has. Nothing may be reading it.
func (v *Version) Close() {
	layers := make([]*tiers.Layer, len(v.levels))
	for i := range v.levels {
		layers[i] = v.levels[i].Layer
	}
	v.source.ReleaseLayers(layers)
}

func (v *Version) layoutOf(s *format.Schema) int {
	at := slices.IndexFunc(v.Layouts, func(l batch.Layout) bool { return slices.EqualFunc(l.Schema.Stored, s.Stored, schema.Column.Equal) })
	if at < 0 {
		at = len(v.Layouts)
		v.Layouts = append(v.Layouts, batch.Layout{Schema: s, Slots: v.Schema.SlotsIn(s)})
	}
	return at
}

func (v *Version) bottom() *level { return &v.levels[len(v.levels)-1] }

// RowBytes returns about how much a stored row takes.
func (v *Version) RowBytes() int { return v.largest.RowBytes() }

// Info describes the version. It shares nothing with v.
func (v *Version) Info() schema.Info {
	var layers []schema.Layer
	for _, l := range slices.Backward(v.levels) {
		layers = append(layers, l.Index.Describe())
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
			for i := range l.Files {
				if f := &l.Files[i]; f.Holds(fault.Addr()) {
					return f.MappingFailed(errs.Corrupt("memory fault in %s: it was cut short while open, its disk failed, "+
						"or a callback wrote to lent bytes", f.Path()))
				}
			}
		}
	}
	// A checked block cannot make a read go out of bounds, unless its bytes have changed since.
	if failure, ok := cause.(runtime.Error); ok && !inCallersCode && (v.bottom().Dir != nil || v.source.MirrorDir != "") {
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
		if err := l.Index.CheckWritable(); err != nil {
			return fmt.Errorf("%s: %w", l.Ref.Path, err)
		}
	}
	return nil
}

// RangeIndexes lends those of the version's layers, oldest first, and the largest.
func (v *Version) RangeIndexes() (all []*format.RangeIndex, largest *format.RangeIndex) {
	for _, l := range slices.Backward(v.levels) {
		all = append(all, l.Index)
	}
	return all, v.largest.Index
}

// Mirrored returns how many of the version's files are read from the mirror, and how many it has.
func (v *Version) Mirrored() (mirrored, files int) {
	for _, l := range v.levels {
		mirrored += int(l.Mirrored.Load())
		files += len(l.Files)
	}
	return mirrored, files
}
