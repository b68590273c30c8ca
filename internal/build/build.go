// Package build turns rows in any order into a layer: data files and their range index.
package build

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const (
	// partitionBytes is how much input goes in each partition, unless the count is given.
	partitionBytes = 128 << 20
	// A hashed layer's sort keys start with the partition or, until the count is known, the hash.
	partitionTagBytes = 4
	// The range sample gets 1/sampleDivisor of the memory budget.
	sampleDivisor = 16
	// Uploads get 1/uploadDivisor of it, which the sort leaves free. Each upload to S3 holds remoteUploadBytes.
	uploadDivisor     = 4
	remoteUploadBytes = 16 << 20
)

// Builder takes rows from one goroutine. After an error, only Close may be called.
type Builder struct {
	config  Config
	schema  *format.Schema
	store   store.Store
	sorter  *extsort.Sorter
	sampler *key.Sampler

	key, value  []byte
	rows, bytes int64

	mu      sync.Mutex // guards the fields below, which the goroutines that write partitions share
	created []string
	merged  int64
	values  format.ValueCounter
}

// New returns an empty Builder.
func New(st store.Store, config Config) *Builder {
	b := &Builder{config: config, schema: config.Header.Schema, store: st}
	if !b.hashed() && config.Partitions != 1 {
		b.sampler = key.NewSampler(config.Partitions, config.Memory/sampleDivisor)
	}
	b.sorter = extsort.New(extsort.Config{
		Memory:   config.Memory - config.Memory/sampleDivisor,
		TempDir:  config.TempDir,
		Postpone: b.hashed() && config.Partitions == 0,
	})
	return b
}

func (b *Builder) hashed() bool { return b.config.Partitioner != schema.Range }

// Add copies a valid row, whose cells are in stored order. If the row is dead, only its key is read.
func (b *Builder) Add(ctx context.Context, row cell.Row, dead bool) error {
	partitionKey, keys := len(b.schema.PartitionKey), len(b.schema.Key)
	sortKey := b.key[:0]
	if b.hashed() {
		tag := key.Hash(b.config.Partitioner, row[:partitionKey], b.schema.Key)
		if b.config.Partitions > 0 {
			tag = int32(key.HashPartition(tag, b.config.Partitions))
		}
		sortKey = binary.BigEndian.AppendUint32(sortKey, uint32(tag))
	}
	sortKey = key.Append(sortKey, row[:partitionKey], b.schema.Key)
	if b.sampler != nil {
		b.sampler.Add(sortKey)
	}
	sortKey = key.Append(sortKey, row[partitionKey:keys], b.schema.Key[partitionKey:])

	b.rows++
	// The value starts with the row's number, for errors about duplicates. Its low bit marks a dead row.
	number := uint64(b.rows) << 1
	if dead {
		number |= 1
		row = row[:keys]
	}
	value := binary.AppendUvarint(b.value[:0], number)
	for slot := keys; slot < len(row); slot++ {
		value = cell.Append(value, &b.schema.Stored[slot], &row[slot])
	}
	b.key, b.value = sortKey, value
	b.bytes += int64(len(sortKey) + len(value))
	return b.sorter.Add(ctx, sortKey, value)
}

// WriteFiles writes the data files, and returns their range index for Stage. If it fails, it deletes them.
func (b *Builder) WriteFiles(ctx context.Context) (*format.RangeIndex, error) {
	defer b.Close()
	index := b.config.index(b.router())
	err := b.sorter.Finish(ctx, func(sortKey []byte) {
		hash := int32(binary.BigEndian.Uint32(sortKey))
		binary.BigEndian.PutUint32(sortKey, uint32(key.HashPartition(hash, index.Partitions)))
	})
	if err != nil {
		return nil, err
	}
	return retryIfUploadSpoiled(func() (*format.RangeIndex, error) { return b.writeFilesOnce(ctx, index) })
}

func (b *Builder) writeFilesOnce(ctx context.Context, index *format.RangeIndex) (_ *format.RangeIndex, err error) {
	b.created = nil
	b.merged = 0
	b.values = format.NewValueCounter(b.schema)
	index.Files, err = b.writePartitions(ctx, index)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		catalog.Discard(ctx, b.store, b.created...)
		return nil, err
	}
	index.ValueCounts = b.values.Counts()
	return index, nil
}

func (b *Builder) router() key.Router {
	router := key.Router{Partitioner: b.config.Partitioner, Partitions: b.config.Partitions}
	if router.Partitions == 0 {
		router.Partitions = PartitionsFor(b.bytes)
	}
	if b.sampler != nil {
		router.Bounds = b.sampler.Bounds(router.Partitions)
		router.Partitions = len(router.Bounds) + 1
	}
	return router
}

// writePartitions merges and writes batches of neighbouring partitions in parallel.
func (b *Builder) writePartitions(ctx context.Context, index *format.RangeIndex) ([]format.File, error) {
	// Enough batches to even out the workers' loads, and few enough that seeking in every run stays cheap.
	batches := make([][]format.File, min(index.Partitions, 16*b.writers()))
	boundary := func(batch int) extsort.Boundary {
		first := batch * index.Partitions / len(batches)
		switch {
		case first == 0 || first == index.Partitions:
			return nil
		case b.hashed():
			return func(sortKey []byte) bool { return int(binary.BigEndian.Uint32(sortKey)) >= first }
		default:
			return func(sortKey []byte) bool { return key.RangePartition(index.Bounds[first-1:first], sortKey) > 0 }
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.writers())
	for batch := range batches {
		group.Go(func() error {
			records, err := b.sorter.Merge(boundary(batch), boundary(batch+1))
			if err != nil {
				return err
			}
			files, err := newLayerWriter(ctx, b.store, index, b.config.FileSize, b.beforeCreate)
			if err != nil {
				return err
			}
			batches[batch], err = files.close(b.copyRows(ctx, records, files))
			b.addValues(&files.values)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(batches...), err
}

// writers returns how many files may be written at once. With two, one is encoded while the other is stored.
func (b *Builder) writers() int {
	if _, local := b.store.(store.Dir); local {
		return b.sorter.Merges()
	}
	return int(min(int64(b.sorter.Merges()), max(2, b.config.Memory/uploadDivisor/remoteUploadBytes)))
}

func (b *Builder) beforeCreate(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.created = append(b.created, path)
}

func (b *Builder) addValues(counted *format.ValueCounter) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.values.Merge(counted)
}

func (b *Builder) progress(rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.merged += rows
	if b.config.OnProgress != nil {
		b.config.OnProgress(b.merged, b.rows)
	}
}

// Close frees the sort's memory and temporary file. It leaves the store alone.
func (b *Builder) Close() { b.sorter.Close() }

// Rows is a source of rows. It calls add with each, in stored order, and stops at the first error. add may overwrite
// the cells.
type Rows func(add func(row cell.Row, dead bool) error) error

// Write sorts rows and writes them as a layer's files, using a Builder.
func Write(ctx context.Context, st store.Store, config Config, rows Rows) (*format.RangeIndex, error) {
	b := New(st, config)
	defer b.Close()
	if err := rows(func(row cell.Row, dead bool) error { return b.Add(ctx, row, dead) }); err != nil {
		return nil, err
	}
	return b.WriteFiles(ctx)
}
