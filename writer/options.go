package writer

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// Duplicates says what becomes of rows that share a key.
type Duplicates uint8

// The choices. First and last go by the order of Add.
const (
	Fail      = Duplicates(build.KeepNone)
	KeepFirst = Duplicates(build.KeepFirst)
	KeepLast  = Duplicates(build.KeepLast)
)

// Options describe a write. Only Key is required; zero values are the defaults.
type Options struct {
	// Key names the columns that identify a row, in the order that rows sort by.
	Key []string
	// PartitionKey is a prefix of Key: by default its first column. It chooses a row's partition, and is what
	// the filters hold, so a read that gives all of it is the fastest.
	PartitionKey []string
	// Columns lists the columns of map[string]any and []any rows. A struct has its own.
	Columns []schema.Column

	Partitioner schema.Partitioner
	// Partitions is the partition count: by default one for each 128 MiB. Range may make fewer.
	Partitions int
	// BlockSize is the most bytes in a block of more than one row, from 256 to 16 MiB. The default is 16 KiB,
	// or more for a table of over 84 columns.
	BlockSize int
	// FileSize is where a partition rolls over to another file: 256 MiB by default, and at most 1 GiB.
	FileSize    int64
	Compression schema.Compression
	OnDuplicate Duplicates

	// Memory is the budget for sorting: 1 GiB by default, and at least 1 MiB. Rows past it go to TempDir.
	Memory int64
	// TempDir is where the sort spills: by default os.TempDir().
	TempDir string

	// Metadata is recorded with the commit.
	Metadata map[string]string
	// Base is the version, or 0 for no table, that was current when work on the rows began. Any later change
	// of rows is a conflict. By default it is the version that New finds.
	Base *int64
	// NoPublish leaves the write staged: readable by its id, and ready for admin.Publish.
	NoPublish bool
	// Force commits a rebuild that changes the key or loses over half the rows.
	Force bool

	// OnProgress is told, during Commit, how many of the rows are written. Calls come one at a time, from
	// other goroutines.
	OnProgress func(done, total int64)
}

const (
	defaultBlockSize = 16 << 10
	defaultFileSize  = 256 << 20
	maxFileSize      = 1 << 30
	defaultMemory    = 1 << 30
)

// config checks the options for rows of a type, and fills in the defaults.
func (o *Options) config(row reflect.Type) (build.Config, error) {
	s, err := o.schema(row)
	if err != nil {
		return build.Config{}, err
	}
	// In a wide table, keep the column descriptors to an eighth of a block.
	blockSize := max(defaultBlockSize, 1<<bits.Len(uint(8*format.BlockOverhead(len(s.Columns)))))
	config := build.Config{
		Header:      format.Header{Operation: schema.Rebuild, Metadata: maps.Clone(o.Metadata), Schema: s},
		Partitioner: o.Partitioner,
		Partitions:  o.Partitions,
		Compression: o.Compression,
		BlockSize:   cmp.Or(o.BlockSize, blockSize),
		FileSize:    cmp.Or(o.FileSize, defaultFileSize),
		Keep:        build.Keep(o.OnDuplicate),
		Memory:      cmp.Or(o.Memory, defaultMemory),
		TempDir:     o.TempDir,
		OnProgress:  o.OnProgress,
	}
	switch {
	case config.Partitions < 0 || config.Partitions > schema.MaxPartitions:
		err = errs.Invalid("%d partitions is outside the limit of 1 to %d", config.Partitions, schema.MaxPartitions)
	case config.BlockSize < format.MinBlockSize || config.BlockSize > format.MaxBlockSize:
		err = errs.Invalid("a block size of %d is outside the limit of %d to %d", config.BlockSize, format.MinBlockSize, format.MaxBlockSize)
	case config.FileSize < 0 || config.FileSize > maxFileSize:
		err = errs.Invalid("a file size of %d is outside the limit of 1 to %d", config.FileSize, maxFileSize)
	case config.Memory < extsort.MinMemory:
		err = errs.Invalid("a memory budget of %d bytes is below the least, %d MiB", config.Memory, extsort.MinMemory>>20)
	case o.Compression > schema.Zstd:
		err = errs.Invalid("%s is not a compression", o.Compression)
	case o.OnDuplicate > KeepLast:
		err = errs.Invalid("OnDuplicate is %d, not Fail, KeepFirst or KeepLast", o.OnDuplicate)
	default:
		err = cmp.Or(key.CheckPartitioner(o.Partitioner, s.PartitionKey), checkMetadata(o.Metadata))
	}
	return config, err
}

func (o *Options) schema(row reflect.Type) (s *format.Schema, err error) {
	columns := o.Columns
	if len(columns) == 0 {
		if columns, err = bind.Columns(row); err != nil {
			return nil, err
		}
	}
	keys, err := positions(columns, o.Key)
	if err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	partitionKey, err := positions(columns, o.PartitionKey)
	if err != nil {
		return nil, fmt.Errorf("partition key: %w", err)
	}
	if !slices.Equal(partitionKey, keys[:min(len(partitionKey), len(keys))]) {
		return nil, errs.Invalid("the partition key %q is not a prefix of the key %q", o.PartitionKey, o.Key)
	}
	return format.NewSchema(columns, keys, max(1, len(partitionKey)))
}

func positions(columns []schema.Column, names []string) ([]int, error) {
	found := make([]int, len(names))
	for i, name := range names {
		var err error
		if found[i], err = schema.Find(columns, name); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func checkMetadata(metadata map[string]string) error {
	total := 0
	for name, value := range metadata {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return errs.Invalid("the metadata %q is not UTF-8", name)
		}
		if total += len(name) + len(value); total > format.MaxMetadataBytes {
			return errs.Invalid("the metadata passes a manifest's limit of %d MiB", format.MaxMetadataBytes>>20)
		}
	}
	return nil
}
