package build

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

const (
	// The sample is leastSampleBytes of the rows, or one part in sampleEvery if that is more.
	leastSampleBytes = 16 << 20
	sampleEvery      = 12
	// What indexes take: for each partition key in a filter, and for each block in a leaf, besides its key.
	filterBytesPerKey = 1.25
	leafBytesPerBlock = 14
	// fileOverheadBytes is about what a file's leaf, root and footer take, however few its rows.
	fileOverheadBytes = 192
)

// Estimator works out about how many bytes some rows would take as a layer. It encodes evenly spaced chunks of them, of
// the size that a layerWriter would, since a chunk's last block is short.
type Estimator struct {
	*layout
	config     *Config
	partitions int
	builder    *format.BlockBuilder
	compressor *format.Compressor
	// gap is how many bytes of rows are passed over for each that is encoded.
	gap float64

	sample     cell.Columns
	chunkBytes int
	toPass     int
	// ratio is the last chunk's stored bytes for each byte of its columns.
	ratio, bytes float64
	block        []byte
	partition    cell.Columns
}

// NewEstimator returns one for some of the rows of a layer, which has so many partitions, and rows of that Size in all.
func NewEstimator(config *Config, partitions int, size int64) (e *Estimator, err error) {
	s := config.Header.Schema
	e = &Estimator{layout: newLayout(config), config: config, partitions: partitions}
	e.builder = format.NewBlockBuilder(s.Stored, len(s.Key), config.BlockSize)
	e.gap = min(float64(size)/leastSampleBytes, sampleEvery) - 1
	e.sample = cell.NewColumns(s.Stored)
	e.partition = cell.NewColumns(s.Stored)
	e.setChunkBytes(firstChunkBytes)
	if config.Compression == schema.Zstd {
		e.compressor, err = format.NewCompressor()
	}
	return e, err
}

func (e *Estimator) setChunkBytes(wanted int) {
	e.chunkBytes = e.config.chunkBytes(wanted, int(e.config.Memory/chunkDivisor/2))
}

// Add counts the stored columns of the next rows.
func (e *Estimator) Add(rows cell.Columns) {
	if e.toPass > 0 {
		e.toPass -= rows.Size()
		e.bytes += e.ratio * float64(rows.Size())
		return
	}
	e.sample.AppendRange(rows, 0, rows.Len())
	if e.sample.Size() >= e.chunkBytes {
		e.measure()
	}
}

// Finish returns the estimate, but for FileOverhead.
func (e *Estimator) Finish() int64 {
	if e.sample.Len() > 0 {
		e.measure()
	}
	return int64(e.bytes)
}

// FileOverhead returns about what so many files take, besides their rows.
func FileOverhead(s *format.Schema, files int64) int64 {
	return files * int64(fileOverheadBytes+format.BlockOverhead(len(s.Stored)))
}

// measure counts the sample, and empties it.
func (e *Estimator) measure() {
	size := e.sample.Size()
	bytes, blocks := e.encode(e.sample)
	// A hashed partition's keys are further apart, and so pack less well. But short blocks would count for too much.
	if spread := min(e.partitions, blocks/2); e.hashed && spread > 1 {
		bytes = e.encodeHashed(spread)
	}
	e.bytes += bytes
	e.ratio = bytes / float64(size)
	e.toPass += int(e.gap * float64(size))
	e.setChunkBytes(blocksPerChunk * size / blocks)
	e.sample.Reset(e.chunkBytes)
}

// encode returns what some rows and their indexes would take, and in how many blocks.
func (e *Estimator) encode(rows cell.Columns) (bytes float64, blocks int) {
	for from := 0; from < rows.Len(); blocks++ {
		e.block, _ = e.builder.Append(e.block[:0], rows, from, rows.Len())
		stored := e.block
		if e.compressor != nil {
			stored = e.compressor.Compress(e.block)
		}
		bytes += float64(len(stored) + leafBytesPerBlock + rows[:len(e.schema.Key)].SizeOf(from, from+1))
		from += format.Block(e.block).Rows()
	}
	partitionKey := e.keyOrder[len(e.keyOrder)-len(e.schema.Key):][:len(e.schema.PartitionKey)]
	for row := range rows.Len() {
		if row == 0 || rows.Compare(partitionKey, row-1, rows, row) != 0 {
			bytes += filterBytesPerKey
		}
	}
	return bytes, blocks
}

// encodeHashed returns what the sample would take in so many partitions.
func (e *Estimator) encodeHashed(partitions int) (bytes float64) {
	members := make([][]uint32, partitions)
	partitionKey := make(cell.Row, len(e.schema.PartitionKey))
	for row := range e.sample.Len() {
		hash := key.Hash(e.config.Partitioner, e.sample.Row(row, partitionKey), e.schema.Key)
		partition := key.HashPartition(hash, partitions)
		members[partition] = append(members[partition], uint32(row))
	}
	for _, rows := range members {
		e.partition.Reset(e.chunkBytes)
		e.partition.Gather(e.sample, rows)
		encoded, _ := e.encode(e.partition)
		bytes += encoded
	}
	return bytes
}
