package writer

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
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

// Options describe a write. Zero values are the defaults. Key is required to make a table. A write to one that exists
// keeps its key and partition key, and its oldest layer's Partitioner, Compression and BlockSize, unless it is given others.
type Options struct {
	// Key names the columns that identify a row, in the order that rows sort by.
	Key []string
	// PartitionKey is a prefix of Key: by default its first column. It chooses a row's partition, and is what
	// the filters hold, so a read that gives all of it is the fastest.
	PartitionKey []string
	// Columns lists the columns of map[string]any and []any rows. A struct has its own.
	Columns []schema.Column

	// Partitioner is Range by default.
	Partitioner schema.Partitioner
	// Partitions is the partition count: by default one for each 128 MiB. Range may make fewer.
	Partitions int
	// BlockSize is the most bytes in a block of more than one row, from 256 to 16 MiB. The default is 16 KiB,
	// or more for a table of over 84 columns.
	BlockSize int
	// FileSize is where a partition rolls over to another file: 256 MiB by default, and at most 1 GiB. Rows in key
	// order that go to any store but a directory roll over at an eighth of Memory, if that is less, or at 4 MiB.
	FileSize int64
	// Compression is None by default.
	Compression schema.Compression
	OnDuplicate Duplicates

	// Memory is the budget for sorting: 1 GiB by default, and at least 1 MiB. Rows past it go to TempDir, unless
	// they come in key order.
	Memory int64
	// TempDir is where the sort spills: by default os.TempDir().
	TempDir string

	// Incremental has a rebuild compare its rows with the table's, and write only the difference, so that readers keep what
	// they have cached. The result is the same, and Commit.Increment says what was done. If another commit changes the
	// rows first, such a write can never be published. Rows past Memory go to TempDir even if they come in key order.
	Incremental bool
	// Append adds the rows to the table as a new layer, in place of any with the same keys, or makes the table if there
	// is none. The key and the types must be the table's. A nullable column may be left out, and is then null in these
	// rows, or be new, and is then null in the others.
	Append bool
	// NoCompact stops an append from merging layers, unless the table is at its limit of 64. By default Commit merges the
	// newest layers if they are of similar size.
	NoCompact bool
	// OnCompact is called with the result of that merge, if any, before Commit returns. A failed merge does not undo the
	// append.
	OnCompact func(schema.Commit, error)
	// Stream and Batch, which is not negative, make an append safe to repeat: a batch at or below the last that its
	// stream has committed commits nothing. It is ErrBatchSkipped if the retained history shows that it was never
	// committed. Such a write is never staged. A new stream is ErrInvalid, from New, if the table already has
	// schema.MaxStreams: see admin.ForgetStreams.
	Stream string
	Batch  int64

	// Metadata is recorded with the commit. An append keeps the table's other keys, and a rebuild none.
	Metadata map[string]string
	// Edition names the run that a rebuild belongs to, so that readers can serve several tables together: see reader.Group.
	// It has 1 to 256 printable ASCII characters and no space. One that the table has had before needs Force.
	Edition string
	// Expect makes the write a conflict unless the table's metadata has these values: in New, and in the version that
	// it is committed over, whoever publishes it. Nothing waives that.
	Expect map[string]string
	// Base is the version, or 0 for no table, that was current when work on the rows began. For a rebuild any
	// later change of rows is a conflict, and for an append any later rebuild or rollback. By default it is the version that New finds.
	Base *int64
	// NoPublish leaves the write staged: readable by its id, and ready for admin.Publish.
	NoPublish bool
	// Force commits a rebuild that a guard refuses: one that changes the key, loses over half the rows, drops a
	// column, changes a column's type, leaves null in every row a column that had values, or reuses an edition.
	Force bool

	// OnProgress is called during Commit with the number of rows written. Calls come one at a time, from any goroutine.
	OnProgress func(done, total int64)
}

const (
	maxStreamBytes = 1 << 10
	maxFileSize    = 1 << 30
	defaultMemory  = 1 << 30
)

// config checks the options for a layer's schema, and fills in the defaults.
func (o *Options) config(s *format.Schema) (config build.Config, err error) {
	config = build.Config{
		Header:        format.Header{Operation: schema.Rebuild, Metadata: o.metadata(), Schema: s},
		Partitioner:   cmp.Or(o.Partitioner, schema.Range),
		Partitions:    o.Partitions,
		Compression:   cmp.Or(o.Compression, schema.None),
		BlockSize:     cmp.Or(o.BlockSize, build.DefaultBlockSize(s)),
		FileSize:      cmp.Or(o.FileSize, build.DefaultFileSize),
		Keep:          build.Keep(o.OnDuplicate),
		Memory:        cmp.Or(o.Memory, defaultMemory),
		TempDir:       o.TempDir,
		OnProgress:    o.OnProgress,
		Unpublishable: o.Stream != "",
		Stream:        true,
		Expected:      maps.Clone(o.Expect),
	}
	if o.Append {
		config.Header.Operation = schema.Append
	}
	switch {
	case config.Partitions < 0 || config.Partitions > schema.MaxPartitions:
		err = errs.Invalid("%d partitions is outside the limit of 1 to %d", config.Partitions, schema.MaxPartitions)
	case config.BlockSize < format.MinBlockSize || config.BlockSize > format.MaxBlockSize:
		err = errs.Invalid("a block size of %d is outside the limit of %d to %d", config.BlockSize, format.MinBlockSize, format.MaxBlockSize)
	case config.FileSize < 0 || config.FileSize > maxFileSize:
		err = errs.Invalid("a file size of %d is outside the limit of 1 to %d", config.FileSize, maxFileSize)
	case o.Compression > schema.Zstd:
		err = errs.Invalid("%s is not a compression", o.Compression)
	case o.OnDuplicate > KeepLast:
		err = errs.Invalid("OnDuplicate is %d, not Fail, KeepFirst or KeepLast", o.OnDuplicate)
	default:
		err = cmp.Or(extsort.CheckMemory(config.Memory), key.CheckPartitioner(config.Partitioner, s.PartitionKey), checkMetadata(o.Metadata))
	}
	return config, err
}

func (o *Options) metadata() map[string]string {
	if o.Edition == "" {
		return maps.Clone(o.Metadata)
	}
	metadata := map[string]string{format.EditionKey: o.Edition}
	maps.Copy(metadata, o.Metadata)
	return metadata
}

// checkMode refuses the options that do not go together.
func (o *Options) checkMode() error {
	edition, hasEdition := o.metadata()[format.EditionKey]
	switch {
	case o.Append && o.Incremental:
		return errs.Invalid("an append cannot be incremental: that is for a rebuild, which is given all the rows")
	case o.Append && hasEdition:
		return errs.Invalid("only a rebuild sets an edition: an append keeps the table's")
	case o.Edition != "" && o.Edition != edition:
		return errs.Invalid("the edition is %q, but the metadata %s is %q", o.Edition, format.EditionKey, edition)
	case hasEdition:
		return cmp.Or(format.CheckEdition(edition), o.checkStream())
	default:
		return o.checkStream()
	}
}

func (o *Options) checkStream() error {
	switch {
	case o.Stream == "" && o.Batch != 0:
		return errs.Invalid("batch %d has no stream", o.Batch)
	case o.Stream == "":
		return nil
	case !o.Append || o.NoPublish:
		return errs.Invalid("a stream's batch must be an append, and cannot be left staged")
	case o.Batch < 0:
		return errs.Invalid("the batch number is %d, which is negative", o.Batch)
	case len(o.Stream) > maxStreamBytes || !utf8.ValidString(o.Stream):
		return errs.Invalid("a stream's id must be UTF-8, within the limit of %d bytes", maxStreamBytes)
	default:
		return nil
	}
}

func (o *Options) batch() *catalog.Batch {
	if o.Stream == "" {
		return nil
	}
	return &catalog.Batch{Stream: o.Stream, Number: o.Batch}
}

// schema returns the schema of the rows as given, before they are adapted to the table's.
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
		total += len(name) + len(value)
		if total > format.MaxMetadataBytes {
			return errs.Invalid("the metadata passes a manifest's limit of %d MiB", format.MaxMetadataBytes>>20)
		}
	}
	return nil
}
