package build

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Sorted is rows that come in key order, each key once, and go to range partitions or a single one.
type Sorted struct {
	// Bounds divide the rows into parts, which become range partitions. With none, the one part chooses its own as it goes.
	Bounds [][]byte
	// Part returns the source of a part's rows, which is called once. It may be asked for a part again.
	Part func(ctx context.Context, part int) Source
	// SourceBytes is about how much memory a source takes while it runs.
	SourceBytes int64
}

// partBytes is about what it takes to write a part: its chunks, and its upload.
const partBytes = 16<<20 + remoteUploadBytes

// WriteSorted is Write for rows that need no sort. It writes as many parts at once as the cores and the memory allow.
func WriteSorted(ctx context.Context, st store.Store, config Config, rows Sorted) (*format.RangeIndex, error) {
	config.Stream = true
	config.Keep = KeepNone
	config.Partitions = 1
	if len(rows.Bounds) == 0 {
		if config.Partitioner == schema.Range {
			config.Partitions = 0
		}
		return writePart(ctx, st, config, rows, 0)
	}
	parts := make([]*format.RangeIndex, len(rows.Bounds)+1)
	// With two, one is encoded while the other is stored.
	writers := min(max(runtime.GOMAXPROCS(0), 2), len(parts), int(max(config.Memory/(rows.SourceBytes+partBytes), 1)))
	config.Memory /= int64(writers)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for part := range parts {
		group.Go(func() (err error) {
			if err = groupCtx.Err(); err == nil {
				parts[part], err = writePart(groupCtx, st, config, rows, part)
			}
			return err
		})
	}
	err := group.Wait()
	index := config.index(key.Router{Partitioner: schema.Range, Partitions: len(parts), Bounds: rows.Bounds})
	joinParts(index, parts)
	if err != nil {
		discardFiles(ctx, st, index.WriteID, index.Files)
		return nil, err
	}
	return index, nil
}

// writePart returns an index of one part's files. If it fails, it deletes them.
func writePart(ctx context.Context, st store.Store, config Config, rows Sorted, part int) (*format.RangeIndex, error) {
	return retryIfUploadSpoiled(func() (*format.RangeIndex, error) {
		b := New(st, config)
		b.sorted = true
		b.stream = b.newStream(ctx)
		b.stream.bounds = rows.Bounds
		return b.writeFrom(ctx, rows.Part(ctx, part))
	})
}

// joinParts gives an index the files of the parts that were written.
func joinParts(index *format.RangeIndex, parts []*format.RangeIndex) {
	index.ValueCounts = make([]int64, len(index.Schema.Columns))
	for _, part := range parts {
		if part == nil {
			continue
		}
		index.Files = append(index.Files, part.Files...)
		for column, count := range part.ValueCounts {
			index.ValueCounts[column] += count
		}
	}
}
