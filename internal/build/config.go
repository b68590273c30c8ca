package build

import (
	"math/bits"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// DefaultFileSize is where a partition rolls over to another file.
const DefaultFileSize = 256 << 20

// Keep says which of several rows with one key is written.
type Keep uint8

// The choices.
const (
	KeepNone Keep = iota // fail with a *Duplicate
	KeepFirst
	KeepLast
)

// Config describes the layer to build. The caller has checked it and filled in every default, except for Partitions.
type Config struct {
	Header      format.Header
	Partitioner schema.Partitioner
	Partitions  int // 0 chooses by size
	Compression schema.Compression
	BlockSize   int
	FileSize    int64
	Keep        Keep
	// DropDead leaves out a key if the row kept for it is dead.
	DropDead      bool
	Unpublishable bool
	// Stream lets rows go straight to files while they come in key order, unless the partitions depend on all of them.
	// None may be dead, and the store must give the files back if a later row is out of order.
	Stream bool
	// Expected is as in the range index.
	Expected   map[string]string
	Memory     int64
	TempDir    string
	OnProgress func(done, total int64)
}

// Hashed reports whether rows may go to several partitions by their hashes, and so to files out of key order.
func (c *Config) Hashed() bool { return c.Partitioner != schema.Range && c.Partitions != 1 }

// IndexOfOverlay returns the range index that stages an incremental rebuild, in place of the layer.
func (c *Config) IndexOfOverlay(overlay *format.Overlay) *format.RangeIndex {
	index := c.index(key.Router{Partitioner: c.Partitioner, Partitions: 1})
	index.Overlay = overlay
	return index
}

func (c *Config) index(router key.Router) *format.RangeIndex {
	return &format.RangeIndex{
		Header: c.Header, Router: router, Compression: c.Compression, BlockSize: c.BlockSize, Unpublishable: c.Unpublishable,
		Expected: c.Expected,
	}
}

// DefaultBlockSize keeps the column descriptors of a wide table to an eighth of a block.
func DefaultBlockSize(s *format.Schema) int {
	return max(16<<10, 1<<bits.Len(uint(8*format.BlockOverhead(len(s.Columns)))))
}

// BlockSizeLike returns a layer's block size, clamped to our limits, which another writer may not share.
func BlockSizeLike(layer schema.Layer) int {
	return min(max(layer.BlockSize, format.MinBlockSize), format.MaxBlockSize)
}

// PartitionsFor returns how many partitions suit a layer of that many bytes.
func PartitionsFor(bytes int64) int { return int(min(bytes/partitionBytes+1, schema.MaxPartitions)) }
