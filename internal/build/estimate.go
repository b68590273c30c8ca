package build

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

const (
	// After the first few, one in sampleEvery of the calls to Add encodes a block.
	sampleEvery = 8
	// What indexes take: for each partition key in a filter, and for each block in a leaf, besides its key.
	filterBytesPerKey = 1.25
	leafBytesPerBlock = 14
	// fileOverheadBytes is about what a file's leaf, root and footer take, however few its rows.
	fileOverheadBytes = 192
)

// Estimator works out about how many bytes some rows would take as a layer, by encoding a sample of them.
type Estimator struct {
	*layout
	config     *Config
	partitions int
	builder    *format.BlockBuilder
	compressor *format.Compressor

	calls int
	// ratio is the last sample's stored bytes for each byte of its columns.
	ratio, bytes float64
	block        []byte
	picked       []uint32
	sample       cell.Columns
}

// NewEstimator returns one for a layer of so many partitions.
func NewEstimator(config *Config, partitions int) (e *Estimator, err error) {
	s := config.Header.Schema
	e = &Estimator{layout: newLayout(config), config: config, partitions: partitions, sample: cell.NewColumns(s.Stored)}
	e.builder = format.NewBlockBuilder(s.Stored, len(s.Key), config.BlockSize)
	if config.Compression == schema.Zstd {
		e.compressor, err = format.NewCompressor()
	}
	return e, err
}

// Add counts the stored columns of some consecutive rows, at least one.
func (e *Estimator) Add(rows cell.Columns) {
	if e.calls < sampleEvery || e.calls%sampleEvery == 0 {
		taken := e.measure(rows)
		// A hashed partition's keys are further apart, and so pack less well.
		if spread := min(e.partitions, rows.Len()/taken); e.hashed && spread > 1 {
			e.measure(e.onePartition(rows, spread))
		}
	}
	e.calls++
	e.bytes += e.ratio * float64(rows.Size())
}

// Bytes returns the estimate so far, but for FileOverhead.
func (e *Estimator) Bytes() int64 { return int64(e.bytes) }

// FileOverhead returns about what so many files take, besides their rows.
func FileOverhead(s *format.Schema, files int64) int64 {
	return files * int64(fileOverheadBytes+format.BlockOverhead(len(s.Stored)))
}

// measure sets the ratio from one block, and returns how many rows that took.
func (e *Estimator) measure(rows cell.Columns) (taken int) {
	e.block, _ = e.builder.Append(e.block[:0], rows, 0, rows.Len())
	taken = format.Block(e.block).Rows()
	stored := e.block
	if e.compressor != nil {
		stored = e.compressor.Compress(e.block)
	}
	keys := 1
	partitionKey := e.keyOrder[len(e.keyOrder)-len(e.schema.Key):][:len(e.schema.PartitionKey)]
	for row := 1; row < taken; row++ {
		if rows.Compare(partitionKey, row-1, rows, row) != 0 {
			keys++
		}
	}
	indexBytes := filterBytesPerKey*float64(keys) + float64(leafBytesPerBlock+rows[:len(e.schema.Key)].SizeOf(0, 1))
	e.ratio = (float64(len(stored)) + indexBytes) / float64(rows.SizeOf(0, taken))
	return taken
}

// onePartition returns the rows that would share a partition with the first, if there were so many.
func (e *Estimator) onePartition(rows cell.Columns, partitions int) cell.Columns {
	partitionKey := make(cell.Row, len(e.schema.PartitionKey))
	partitionOf := func(row int) int {
		return key.HashPartition(key.Hash(e.config.Partitioner, rows.Row(row, partitionKey), e.schema.Key), partitions)
	}
	wanted := partitionOf(0)
	e.picked = e.picked[:0]
	for row := range rows.Len() {
		if partitionOf(row) == wanted {
			e.picked = append(e.picked, uint32(row))
		}
	}
	e.sample.Reset(readBytes)
	e.sample.Gather(rows, e.picked)
	return e.sample
}
