package build

import (
	"cmp"
	"context"
	"slices"
	"sync"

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
	merged progress

	mu     sync.Mutex // guards values
	values format.ValueCounter
}

// writePartitions fills in the index's files. If it fails, it deletes them.
func (b *Builder) writePartitions(ctx context.Context) (*format.RangeIndex, error) {
	p := &partitionWriter{Builder: b, values: format.NewValueCounter(b.schema)}
	p.merged = progress{report: b.config.OnProgress, total: b.rows, done: b.dropped}
	files, err := p.writeAll(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		discardFiles(ctx, b.store, b.index.WriteID, files)
		return nil, err
	}
	b.index.Files = files
	b.index.ValueCounts = p.values.Counts()
	return b.index, nil
}

// writeAll merges and writes spans of neighbouring partitions in parallel. It returns the files even after a failure.
func (p *partitionWriter) writeAll(ctx context.Context) ([]format.File, error) {
	partitions := p.index.Partitions
	spans := min(partitions, spansPerWorker*p.writers())
	files := make([][]format.File, spans)
	err := eachSpan(ctx, spans, p.writers(), func(ctx context.Context, span int) (err error) {
		files[span], err = p.write(ctx, span*partitions/spans, (span+1)*partitions/spans)
		return err
	})
	return slices.Concat(files...), err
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

// startOf returns the boundary at which one of so many partitions starts, or nil at either end.
func (l *layout) startOf(bounds [][]byte, partition, partitions int) extsort.Boundary {
	if partition == 0 || partition == partitions {
		return nil
	}
	return func(rows cell.Columns, row int) bool { return l.partitionOf(bounds, rows, row) >= partition }
}

// write writes the partitions from one up to another.
func (p *partitionWriter) write(ctx context.Context, from, to int) ([]format.File, error) {
	x := p.index
	merger, err := p.sorter.Merge(p.startOf(x.Bounds, from, x.Partitions), p.startOf(x.Bounds, to, x.Partitions))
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
		p.merged.add(rows.Len() - before)
		rows, err = layer.write(ctx, rows, more)
	}
	return err
}
