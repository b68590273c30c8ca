package layers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// The scans of the table get 1/scanDivisor of the memory budget, and the sort of the difference 1/differenceDivisor.
// A part of both is what a plain rebuild would use to encode its blocks.
const (
	scanDivisor       = 4
	differenceDivisor = 8
)

// Increment is an incremental rebuild: SPEC.md, section 10.12.
type Increment struct {
	work Work
	base catalog.Version
	// whole describes the layer that a plain rebuild would write.
	whole build.Config
	// oldest is the base's oldest layer, whose layout is the table's.
	oldest schema.Layer
	found  schema.Increment
	// difference is the layer that has been written, if any.
	difference *format.RangeIndex
}

// BeginIncrement takes the config of a plain rebuild over a base, and returns that of the Builder to give the rows to.
func (w Work) BeginIncrement(ctx context.Context, base catalog.Base, whole build.Config) (*Increment, build.Config, error) {
	x := &Increment{work: w, base: base.Version, whole: whole}
	var err error
	if x.found.FullReason, err = x.whyNotComparable(ctx, base); err != nil || x.found.FullReason != "" {
		return x, whole, err
	}
	sorting := whole
	sorting.Stream = false
	sorting.Memory = max(whole.Memory-whole.Memory/scanDivisor, extsort.MinMemory)
	if whole.Hashed() { // the rows are compared in key order, and may need a second sort beside the first
		sorting.Partitioner = schema.Range
		sorting.Partitions = min(whole.Partitions, 1)
		sorting.Memory = max(whole.Memory/2, extsort.MinMemory)
	}
	return x, sorting, nil
}

func (x *Increment) whyNotComparable(ctx context.Context, base catalog.Base) (reason string, err error) {
	s := x.whole.Header.Schema
	switch began := format.WriteBase(x.whole.Header.WriteID); {
	case x.base.Version == 0:
		return "there was no table", nil
	case began != x.base.Version:
		return fmt.Sprintf("the rows had changed since version %d", began), nil
	case s.DescribeKey() != x.base.Schema.DescribeKey() || len(s.PartitionKey) != len(x.base.Schema.PartitionKey):
		return "the key has changed", nil
	case !s.Equal(x.base.Schema):
		return "the columns have changed", nil
	}
	x.oldest, err = base.OldestLayer(ctx, x.work.Store)
	switch whole := &x.whole; {
	case isUnreadable(err):
		return x.unreadable(err), nil
	case err != nil:
		return "", err
	case whole.Partitioner != x.oldest.Partitioner, whole.Compression != x.oldest.Compression, whole.BlockSize != build.BlockSizeLike(x.oldest):
		return layoutChanged, nil
	case whole.Partitioner != schema.Range && whole.Partitions != 0 && whole.Partitions != x.oldest.Partitions:
		return layoutChanged, nil
	default:
		return "", nil
	}
}

const layoutChanged = "the layout has changed"

// isUnreadable reports whether an error calls for a plain rebuild, which is how such a table is repaired.
func isUnreadable(err error) bool {
	return errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrUnsupported)
}

func (x *Increment) unreadable(err error) string {
	return fmt.Sprintf("version %d cannot be read: %v", x.base.Version, err)
}

// WriteFiles is the Builder's, but may return the range index of an overlay.
func (x *Increment) WriteFiles(ctx context.Context, rows *build.Builder) (index *format.RangeIndex, err error) {
	defer rows.Close()
	if x.found.FullReason != "" {
		index, err = rows.WriteFiles(ctx)
	} else {
		index, err = x.compareAndWrite(ctx, rows)
	}
	if err != nil {
		return nil, err
	}
	x.found.Bytes = cmp.Or(x.difference, index).Describe().Bytes
	index.Increment = &x.found
	return index, nil
}

func (x *Increment) compareAndWrite(ctx context.Context, rows *build.Builder) (*format.RangeIndex, error) {
	input, err := rows.Sort(ctx)
	if err != nil {
		return nil, err
	}
	overlay, err := x.writeOverlay(ctx, input)
	if overlay != nil {
		return x.whole.IndexOfOverlay(overlay), nil
	}
	x.Discard(ctx)
	// A collector may have deleted the base's files, but then this write has expired too.
	if isUnreadable(err) && catalog.CheckKept(ctx, x.work.Store, x.base) == nil {
		x.found.FullReason = x.unreadable(err)
		err = nil
	}
	switch {
	case err != nil:
		return nil, err
	case x.whole.Hashed():
		return x.sortAgain(ctx, input)
	default:
		return rows.WriteFiles(ctx)
	}
}

// writeOverlay returns nil if it fails, or gives a reason to write every row.
func (x *Increment) writeOverlay(ctx context.Context, input *build.Input) (*format.Overlay, error) {
	// A range partitioner may make fewer than it is asked for, which only the rows can show.
	if x.whole.Partitioner == schema.Range && x.whole.Partitions != 0 && input.Partitions != x.oldest.Partitions {
		x.found.FullReason = layoutChanged
		return nil, nil
	}
	changes := build.New(x.work.Store, x.differenceConfig())
	defer changes.Close()
	compared, err := x.compare(ctx, input, changes)
	if err != nil {
		return nil, err
	}
	x.found = compared.Increment
	overlay := &format.Overlay{Compared: x.base.Layers}
	if x.found.Added+x.found.Changed+x.found.Removed == 0 {
		return overlay, nil
	}
	overlay.Merged, x.found.FullReason = compared.plan(x.base.Layers)
	if x.found.FullReason != "" {
		return nil, nil
	}
	if x.difference, err = changes.WriteFiles(ctx); err != nil {
		return nil, err
	}
	if overlay.Difference, err = x.stageAndMerge(ctx, overlay.Merged); err != nil {
		return nil, err
	}
	if storedBytes(overlay.Layers()) > compared.mostBytes() { // the plan went by estimates
		x.found.FullReason = tooLarge
		return nil, nil
	}
	return overlay, nil
}

func (x *Increment) compare(ctx context.Context, input *build.Input, changes *build.Builder) (*comparison, error) {
	pass := engine.NewPass(x.work.Store)
	defer pass.Close()
	old, err := pass.Open(ctx, x.base)
	if err != nil {
		return nil, err
	}
	if err := old.CheckWritable(); err != nil {
		return nil, err
	}
	c := &comparison{whole: &x.whole, input: input, old: old, changes: changes}
	return c, c.run(ctx, x.work)
}

func (x *Increment) differenceConfig() build.Config {
	config := x.work.config(x.base, schema.Append, x.base.Schema)
	config.Partitioner = x.whole.Partitioner
	config.Compression = x.whole.Compression
	config.BlockSize = x.whole.BlockSize
	config.FileSize = x.whole.FileSize
	config.Memory = max(x.whole.Memory/differenceDivisor, extsort.MinMemory)
	return config
}

// stageAndMerge finishes the difference, merges it with so many of the base's newest layers, and returns the result.
func (x *Increment) stageAndMerge(ctx context.Context, merged int) ([]format.Layer, error) {
	staged, err := build.Stage(ctx, x.work.Store, x.difference)
	if err != nil {
		return nil, err
	}
	if merged == 0 {
		return staged.Layers, nil
	}
	layers := slices.Concat(x.base.Layers, staged.Layers)
	beside := x.work // the sorted rows are still held
	beside.Memory = max(x.whole.Memory/3, extsort.MinMemory)
	index, err := beside.merge(ctx, x.base.WithLayers(layers...), len(layers)-1-merged, len(layers), nil)
	if err != nil {
		return nil, err
	}
	x.Discard(ctx)
	x.difference = index
	return x.stageAndMerge(ctx, 0)
}

// sortAgain writes every row to hashed partitions.
func (x *Increment) sortAgain(ctx context.Context, input *build.Input) (*format.RangeIndex, error) {
	config := x.whole
	config.Memory = max(config.Memory/2, extsort.MinMemory)
	hashed := build.New(x.work.Store, config)
	defer hashed.Close()
	err := input.EachRange(ctx, nil, 1, func(ctx context.Context, _ int, sorted *build.Range) error {
		for {
			rows, err := sorted.Next(ctx)
			if rows == nil {
				return err
			}
			if err := hashed.Add(ctx, rows, nil); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return hashed.WriteFiles(ctx)
}

// Discard deletes the difference. No overlay that names it may be staged.
func (x *Increment) Discard(ctx context.Context) {
	if x.difference != nil {
		build.Discard(ctx, x.work.Store, x.difference)
		x.difference = nil
	}
}
