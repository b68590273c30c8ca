package build

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const (
	// Uploads get 1/uploadDivisor of the memory budget. Each upload to S3 holds remoteUploadBytes.
	uploadDivisor     = 4
	remoteUploadBytes = 16 << 20
	// The chunks that are being encoded get 1/chunkDivisor of it.
	chunkDivisor = 6
)

// partitionWriter is one attempt at writing a layer from its sorted runs.
type partitionWriter struct {
	*Builder
	index *format.RangeIndex

	mu     sync.Mutex // guards the fields below
	merged int64
	values format.ValueCounter
}

// writePartitions fills in an index's files. If it fails, it deletes them.
func (b *Builder) writePartitions(ctx context.Context, index *format.RangeIndex) (*format.RangeIndex, error) {
	p := &partitionWriter{Builder: b, index: index, merged: b.dropped, values: format.NewValueCounter(b.schema)}
	files, err := p.writeAll(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		discardFiles(ctx, b.store, index.WriteID, files)
		return nil, err
	}
	index.Files = files
	index.ValueCounts = p.values.Counts()
	return index, nil
}

// writeAll merges and writes spans of neighbouring partitions in parallel. It returns the files even after a failure.
func (p *partitionWriter) writeAll(ctx context.Context) ([]format.File, error) {
	// Enough spans to even out the workers' loads, and few enough that seeking in every run stays cheap.
	spans := min(p.index.Partitions, 16*p.writers())
	files := make([][]format.File, spans)
	duplicates := make([]error, spans)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.writers())
	parent := ctx
	for span := range spans {
		// A duplicate stops only the later spans, so the one that is reported does not depend on their pace.
		spanCtx, stopLater := context.WithCancel(parent) //nolint:fatcontext // each must end with the one before
		defer stopLater()
		parent = spanCtx
		group.Go(func() (err error) {
			files[span], err = p.write(spanCtx, span*p.index.Partitions/spans, (span+1)*p.index.Partitions/spans)
			if _, ok := errors.AsType[*Duplicate](err); ok {
				duplicates[span] = err
				stopLater()
			}
			if spanCtx.Err() != nil && ctx.Err() == nil {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(files...), cmp.Or(err, cmp.Or(duplicates...))
}

// writers returns how many files may be written at once. With two, one is encoded while the other is stored.
func (p *partitionWriter) writers() int {
	most := min(p.sorter.Merges(), p.index.Partitions)
	if isLocal(p.store) {
		return most
	}
	return int(min(int64(most), max(2, p.config.Memory/uploadDivisor/remoteUploadBytes)))
}

func isLocal(st store.Store) bool {
	_, ok := st.(store.Dir)
	return ok
}

// startOf returns the boundary at which a partition starts, or nil at either end.
func (p *partitionWriter) startOf(partition int) extsort.Boundary {
	if partition == 0 || partition == p.index.Partitions {
		return nil
	}
	return func(rows cell.Columns, row int) bool { return p.partitionOf(p.index.Bounds, rows, row) >= partition }
}

// write writes the partitions from one up to another.
func (p *partitionWriter) write(ctx context.Context, from, to int) ([]format.File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	merger, err := p.sorter.Merge(p.startOf(from), p.startOf(to))
	if err != nil {
		return nil, err
	}
	files := newFileWriter(ctx, p.store, &p.config, p.index)
	layer := newLayerWriter(files, p.config.Memory/chunkDivisor/int64(p.writers()))
	err = layer.close(p.copyRows(ctx, merger, layer))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.values.Merge(&files.values)
	return files.files, err
}

func (p *partitionWriter) copyRows(ctx context.Context, merger *extsort.Merger, layer *layerWriter) (err error) {
	rows := p.newRows()
	for more := true; more && err == nil; {
		before := rows.Len()
		if more, err = merger.Fill(rows, layer.chunkBytes); err != nil {
			return err
		}
		p.progress(rows.Len() - before)
		rows, err = layer.write(ctx, rows, more)
	}
	return err
}

func (p *partitionWriter) progress(rows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.merged += int64(rows)
	if p.config.OnProgress != nil && rows > 0 {
		p.config.OnProgress(p.merged, p.rows)
	}
}
