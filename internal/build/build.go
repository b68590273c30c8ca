// Package build turns rows in any order into a layer: data files and their range index.
//
// Rows are held as columns throughout. They fill a buffer, which goes to the sort or, for as long as they come in key
// order, straight to files. Either way chunks of sorted rows become blocks on every core, and are written in order.
package build

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/store"
)

const (
	// partitionBytes is how much goes in each partition, unless the count is given.
	partitionBytes = 128 << 20
	// The range sample gets 1/sampleDivisor of the memory budget.
	sampleDivisor = 16
	// A buffer grows by itself up to sampleBytes. Then its rows show how to divide the rest of its room among the columns.
	sampleBytes = 256 << 10
)

// Builder takes rows from one goroutine. After an error, only Close may be called.
type Builder struct {
	*layout
	config Config
	store  store.Store

	buffer cell.Columns
	// room is how many more bytes the buffer takes before it is looked at again. It is reserved once it has its final size.
	room     int
	reserved bool
	rows     int64
	view     cell.Columns // lends the caller's vectors

	// stream takes the buffers while they are in order. It starts with the first that is full.
	stream    *stream
	mayStream bool
	// sorted makes rows out of order an error.
	sorted bool
	// dropped counts the duplicates that a stream left out before it was taken back.
	dropped int64

	sorter     *extsort.Sorter
	sampler    *key.Sampler
	inputBytes int64
	// partitions is the count that hashed rows are placed by.
	partitions int
	// index is set once the sort is finished. It has no files until they are written.
	index *format.RangeIndex
}

// New returns an empty Builder.
func New(st store.Store, config Config) *Builder {
	b := &Builder{layout: newLayout(&config), config: config, store: st, partitions: config.Partitions}
	b.mayStream = config.Stream && !b.hashed && config.Partitions <= 1
	sorting := extsort.Config{
		Columns: b.newRows(),
		By:      append(slices.Clone(b.keyOrder), b.tag),
		Memory:  config.Memory - config.Memory/sampleDivisor,
		TempDir: config.TempDir,
	}
	if b.hashed {
		sorting.Prepare = func(rows cell.Columns) { b.place(rows, config.Partitioner, b.partitions) }
		sorting.Postpone = config.Partitions == 0
	} else if config.Partitions != 1 {
		b.sampler = key.NewSampler(config.Partitions, config.Memory/sampleDivisor)
	}
	b.sorter = extsort.New(sorting)
	b.startBuffer(b.newRows())
	return b
}

// AddRow copies a valid row, whose cells are in stored order.
func (b *Builder) AddRow(ctx context.Context, row cell.Row) error {
	for slot := range row {
		b.buffer[slot].AppendCell(&row[slot])
		b.room -= 8 + len(row[slot].Bytes)
	}
	b.rows++
	b.room -= 8
	b.appendTags(b.buffer, b.rows, 1, false)
	if b.room > 0 {
		return nil
	}
	return b.makeRoom(ctx)
}

// Add copies valid rows, whose columns are in stored order. dead says which delete their keys, or is empty if none
// does. Only the key of such a row is read.
func (b *Builder) Add(ctx context.Context, rows cell.Columns, dead []bool) error {
	for from := 0; from < rows.Len(); {
		before := b.buffer.Size()
		rowBytes := rows.Size()/rows.Len() + 1
		to := rows.EndWithin(from, b.room*rowBytes/(rowBytes+8)) // each row also gets a tag
		b.appendRows(b.buffer, rows, dead, from, to, b.rows+1)
		b.rows += int64(to - from)
		b.room -= b.buffer.Size() - before
		from = to
		if from < rows.Len() || b.room <= 0 {
			if err := b.makeRoom(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Builder) addVectors(ctx context.Context, rows *batch.Vectors, dead []bool) error {
	b.view = rows.Lend(b.view[:0])
	return b.Add(ctx, b.view, dead)
}

// makeRoom gives the buffer its final size or, if it has reached that, hands it on.
func (b *Builder) makeRoom(ctx context.Context) error {
	size := b.bufferBytes(b.buffer.Size() / b.buffer.Len())
	if !b.reserved && b.buffer.Size() < size {
		b.buffer.Reserve(size)
		b.room = size - b.buffer.Size()
		b.reserved = true
		return nil
	}
	err := b.handOn(ctx)
	b.startBuffer(b.buffer)
	return err
}

func (b *Builder) bufferBytes(rowBytes int) int {
	if b.stream != nil {
		return b.stream.chunkBytes
	}
	return b.sorter.BufferBytes(rowBytes)
}

func (b *Builder) startBuffer(buffer cell.Columns) {
	b.buffer = buffer
	b.room = min(sampleBytes, b.bufferBytes(8))
	b.reserved = false
}

// handOn gives the buffer's rows to the stream or else to the sort.
func (b *Builder) handOn(ctx context.Context) error {
	if b.mayStream {
		if streamed, err := b.tryStream(ctx, true); streamed || err != nil {
			return err
		}
	}
	return b.sortBuffer(ctx)
}

func (b *Builder) sortBuffer(ctx context.Context) (err error) {
	rows := b.buffer
	b.inputBytes += b.layout.inputBytes(rows)
	if b.sampler != nil {
		b.sampler.Add(rows.Len(), func(row int) []byte { return b.appendPartitionKey(nil, rows, row) })
	}
	b.buffer, err = b.sorter.Add(ctx, rows)
	return err
}

// WriteFiles writes the data files, and returns their range index for Stage. If it fails, it deletes them.
func (b *Builder) WriteFiles(ctx context.Context) (*format.RangeIndex, error) {
	defer b.Close()
	if b.stream != nil {
		streamed, err := b.tryStream(ctx, false)
		if err != nil {
			return nil, err
		}
		if streamed {
			return b.endStream(ctx)
		}
	}
	if err := b.finishSort(ctx); err != nil {
		return nil, err
	}
	return retryIfUploadSpoiled(func() (*format.RangeIndex, error) { return b.writePartitions(ctx) })
}

// finishSort ends the input, and chooses the partitions, unless that has been done.
func (b *Builder) finishSort(ctx context.Context) error {
	if b.index != nil {
		return nil
	}
	if err := b.sortBuffer(ctx); err != nil {
		return err
	}
	b.buffer = nil
	b.index = b.config.index(b.router())
	if b.config.Partitions == 0 { // or else workers may be reading it
		b.partitions = b.index.Partitions
	}
	return b.sorter.Finish(ctx)
}

func (b *Builder) router() key.Router {
	router := key.Router{Partitioner: b.config.Partitioner, Partitions: b.config.Partitions}
	if router.Partitions == 0 {
		router.Partitions = PartitionsFor(b.inputBytes)
	}
	if b.sampler != nil {
		router.Bounds = b.sampler.Bounds(router.Partitions)
		router.Partitions = len(router.Bounds) + 1
	}
	return router
}

// Close frees the sort's memory and temporary files, and deletes any files that WriteFiles has not returned.
func (b *Builder) Close() {
	b.sorter.Close()
	b.buffer = nil
	if b.stream != nil {
		b.stream.discard()
		b.stream = nil
	}
}

// Source gives rows to add, as Builder.Add takes them, and stops at the first error. They are lent until add returns.
type Source func(add func(rows *batch.Vectors, dead []bool) error) error

// Write sorts rows and writes them as a layer's files, using a Builder.
func Write(ctx context.Context, st store.Store, config Config, source Source) (*format.RangeIndex, error) {
	return New(st, config).writeFrom(ctx, source)
}

func (b *Builder) writeFrom(ctx context.Context, source Source) (*format.RangeIndex, error) {
	defer b.Close()
	if err := source(func(rows *batch.Vectors, dead []bool) error { return b.addVectors(ctx, rows, dead) }); err != nil {
		return nil, err
	}
	return b.WriteFiles(ctx)
}
