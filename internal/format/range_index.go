package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// These are indexed by the numbers that are stored.
var (
	partitioners = []schema.Partitioner{fb.PartitionerRange: schema.Range, fb.PartitionerHash: schema.Hash, fb.PartitionerRddHash: schema.RDDHash}
	compressions = []schema.Compression{fb.CompressionNone: schema.None, fb.CompressionZstd: schema.Zstd}
)

const rangeIndexMagic = "CSTR"

// RangeIndex is one layer: what a write made.
type RangeIndex struct {
	Header
	key.Router
	Compression schema.Compression
	BlockSize   int
	Files       []File // by partition, then by key
	// Unpublishable says that the write is not staged: only its own writer may commit it.
	Unpublishable bool
	// ValueCounts has, for each of Schema.Columns, how many live rows are not null in it. It is empty if they were not counted.
	ValueCounts []int64
	// Expected is the metadata that the table must have for the write to be committed.
	Expected map[string]string
	// Overlay is set if this is no layer, but stands for a staged incremental rebuild.
	Overlay *Overlay
}

// expectFeature keeps a program that would ignore Expected from publishing the write.
const expectFeature = "expect"

// File describes one data file. Its keys are encoded.
type File struct {
	Name              string
	Partition         int
	Size, CRC         uint32
	Rows, Dead        uint32 // Rows counts the dead ones too
	FirstKey, LastKey []byte
	Least, Greatest   []byte // of each key column by itself
	Root              Extent
	// RootCopy is the root's bytes, or empty. It is a hint, and may be wrong: readers use CheckedRootCopy.
	RootCopy []byte
}

// Describe sums up the layer.
func (x *RangeIndex) Describe() schema.Layer {
	layer := schema.Layer{
		WriteID: x.WriteID, Partitioner: x.Partitioner, Partitions: x.Partitions,
		Compression: x.Compression, BlockSize: x.BlockSize, Files: len(x.Files),
	}
	for i := range x.Files {
		layer.Rows += int64(x.Files[i].Rows - x.Files[i].Dead)
		layer.Dead += int64(x.Files[i].Dead)
		layer.Bytes += int64(x.Files[i].Size)
	}
	return layer
}

// Encode returns the range index's bytes.
func (x *RangeIndex) Encode() ([]byte, error) {
	partitioner := slices.Index(partitioners, x.Partitioner)
	compression := slices.Index(compressions, x.Compression)
	if partitioner < 0 || compression < 0 { // such as a default that was never resolved
		return nil, errs.Invalid("the partitioner %q and the compression %q cannot both be stored", x.Partitioner, x.Compression)
	}
	b := flatbuffers.NewBuilder(0)
	marked := x.Header
	var expected flatbuffers.UOffsetT
	if len(x.Expected) > 0 {
		expected = encodeProperties(b, x.Expected)
		if !x.Unpublishable {
			marked.WriterFeatures = append(slices.Clip(x.WriterFeatures), expectFeature)
		}
	}
	if x.Overlay != nil {
		marked.ReaderFeatures = append(slices.Clip(x.ReaderFeatures), incrementalFeature)
	}
	overlay := x.Overlay.encode(b)
	header := marked.encode(b)
	bounds := vectorOf(b, x.Bounds, encodeBound)
	files := vectorOf(b, x.Files, encodeFile)
	valueCounts := encodeValueCounts(b, x.ValueCounts)
	fb.RangeIndexStart(b)
	fb.RangeIndexAddOverlay(b, overlay)
	fb.RangeIndexAddExpected(b, expected)
	fb.RangeIndexAddValueCounts(b, valueCounts)
	fb.RangeIndexAddRequirements(b, header.requirements)
	fb.RangeIndexAddTableId(b, header.tableID)
	fb.RangeIndexAddWrite(b, header.write)
	fb.RangeIndexAddSchema(b, header.schema)
	fb.RangeIndexAddPartitions(b, uint32(x.Partitions))
	fb.RangeIndexAddBounds(b, bounds)
	fb.RangeIndexAddBlockSize(b, uint32(x.BlockSize))
	fb.RangeIndexAddFiles(b, files)
	fb.RangeIndexAddPartitioner(b, fb.Partitioner(partitioner))
	fb.RangeIndexAddCompression(b, fb.Compression(compression))
	fb.RangeIndexAddUnpublishable(b, x.Unpublishable)
	return seal(rangeIndexMagic, b, fb.RangeIndexEnd(b), "range index")
}

func encodeValueCounts(b *flatbuffers.Builder, counts []int64) flatbuffers.UOffsetT {
	fb.RangeIndexStartValueCountsVector(b, len(counts))
	for _, count := range slices.Backward(counts) {
		b.PrependInt64(count)
	}
	return b.EndVector(len(counts))
}

func encodeBound(b *flatbuffers.Builder, bound []byte) flatbuffers.UOffsetT {
	encoded := b.CreateByteVector(bound)
	fb.BoundStart(b)
	fb.BoundAddKey(b, encoded)
	return fb.BoundEnd(b)
}

func encodeFile(b *flatbuffers.Builder, f File) flatbuffers.UOffsetT {
	name := b.CreateString(f.Name)
	first := b.CreateByteVector(f.FirstKey)
	last := b.CreateByteVector(f.LastKey)
	least := b.CreateByteVector(f.Least)
	greatest := b.CreateByteVector(f.Greatest)
	var rootCopy flatbuffers.UOffsetT
	if len(f.RootCopy) > 0 {
		rootCopy = b.CreateByteVector(f.RootCopy)
	}
	fb.FileStart(b)
	fb.FileAddName(b, name)
	fb.FileAddPartition(b, uint32(f.Partition))
	fb.FileAddSize(b, f.Size)
	//fault:file-checksum
	fb.FileAddCrc32c(b, f.CRC)
	fb.FileAddRows(b, f.Rows)
	fb.FileAddFirstKey(b, first)
	fb.FileAddLastKey(b, last)
	fb.FileAddLeast(b, least)
	fb.FileAddGreatest(b, greatest)
	fb.FileAddRootOffset(b, f.Root.Offset)
	fb.FileAddRootLength(b, f.Root.Length)
	fb.FileAddRootCrc32c(b, f.Root.CRC)
	fb.FileAddDead(b, f.Dead)
	fb.FileAddRootCopy(b, rootCopy)
	return fb.FileEnd(b)
}

// DecodeRangeIndex checks and decodes a range index. Its keys and its copies of roots keep data.
func DecodeRangeIndex(data []byte) (*RangeIndex, error) {
	return unseal(rangeIndexMagic, data, "range index", func(d *decoder, body []byte) (*RangeIndex, error) {
		source := fb.GetRootAsRangeIndex(body, 0)
		header, err := d.header(source, incrementalFeature)
		if err != nil {
			return nil, err
		}
		partitioner := int(source.Partitioner())
		compression := int(source.Compression())
		switch {
		case partitioner >= len(partitioners):
			return nil, errs.Corrupt("range index: %d is not a partitioner", partitioner)
		case compression >= len(compressions):
			return nil, errs.Corrupt("range index: %d is not a compression", compression)
		}
		x := &RangeIndex{Header: header, Compression: compressions[compression], BlockSize: int(source.BlockSize())}
		x.Partitioner = partitioners[partitioner]
		x.Partitions = int(source.Partitions())
		x.Unpublishable = source.Unpublishable()
		x.Expected = d.properties(source.ExpectedLength(), source.Expected)
		x.WriterFeatures = slices.DeleteFunc(x.WriterFeatures, func(name string) bool { return name == expectFeature })
		x.Bounds = tables(d, source.BoundsLength(), source.Bounds, func(b *fb.Bound) []byte { return d.bytes(b.KeyBytes()) })
		x.Files = tables(d, source.FilesLength(), source.Files, d.file)
		for i := range d.count(source.ValueCountsLength()) {
			x.ValueCounts = append(x.ValueCounts, source.ValueCounts(i))
		}
		x.Overlay = d.overlay(source.Overlay(nil))
		x.ReaderFeatures = nil
		if err := cmp.Or(x.check(), x.checkOverlay(len(header.ReaderFeatures) > 0)); err != nil {
			return nil, errs.Corrupt("range index: %s", err.Error()) // not ErrInvalid: the caller did nothing wrong
		}
		//fault:range-index-decoded
		return x, nil
	})
}

func (d *decoder) file(f *fb.File) File {
	const scalarBytes = 32
	//fault:file-decoded
	d.charge(scalarBytes)
	return File{
		Name: d.text(f.Name()), Partition: int(f.Partition()), Size: f.Size(), CRC: f.Crc32c(), Rows: f.Rows(), Dead: f.Dead(),
		FirstKey: d.bytes(f.FirstKeyBytes()), LastKey: d.bytes(f.LastKeyBytes()),
		Least: d.bytes(f.LeastBytes()), Greatest: d.bytes(f.GreatestBytes()),
		Root: Extent{f.RootOffset(), f.RootLength(), f.RootCrc32c()}, RootCopy: decodeRootCopy(f),
	}
}

func (x *RangeIndex) check() error {
	if err := key.CheckPartitioner(x.Partitioner, x.Schema.PartitionKey); err != nil {
		return err
	}
	wantBounds := 0
	if x.Partitioner == schema.Range {
		wantBounds = x.Partitions - 1
	}
	switch {
	case x.Partitions < 1 || x.Partitions > schema.MaxPartitions:
		return fmt.Errorf("%d partitions, outside the limit of 1 to %d", x.Partitions, schema.MaxPartitions)
	case len(x.Bounds) != wantBounds:
		return fmt.Errorf("%d bounds for %d %s partitions", len(x.Bounds), x.Partitions, x.Partitioner)
	}
	cells := make(cell.Row, len(x.Schema.Key))
	for i, bound := range x.Bounds {
		if !key.Decode(cells[:len(x.Schema.PartitionKey)], bound, x.Schema.Key) || i > 0 && bytes.Compare(x.Bounds[i-1], bound) >= 0 {
			return fmt.Errorf("bound %d is malformed or out of order", i)
		}
	}
	for i := range x.Files {
		if err := x.checkFile(i, cells); err != nil {
			return fmt.Errorf("file %q: %w", x.Files[i].Name, err)
		}
	}
	return x.checkValueCounts()
}

func (x *RangeIndex) checkValueCounts() error {
	switch counts := x.ValueCounts; {
	case len(counts) == 0:
		return nil
	case len(counts) != len(x.Schema.Columns):
		return fmt.Errorf("%d value counts for %d columns", len(counts), len(x.Schema.Columns))
	case slices.Min(counts) < 0 || slices.Max(counts) > x.Describe().Rows:
		return errors.New("a value count is negative, or above the number of rows")
	default:
		return nil
	}
}

func (x *RangeIndex) checkFile(i int, cells cell.Row) error {
	f := &x.Files[i]
	switch {
	case !fileNameGrammar.MatchString(f.Name):
		return errors.New("not a data file's name")
	case f.Size > maxFileBytes || f.Rows < 1 || f.Rows > MaxFileRows || f.Dead > f.Rows:
		return fmt.Errorf("%d bytes and %d rows, %d of them dead, are outside the limits", f.Size, f.Rows, f.Dead)
	case f.Root.End()+int64(footerBytes) != int64(f.Size) || f.Root.Length > maxRawBlockBytes:
		return errors.New("its root does not end at its footer")
	case !key.Decode(cells, f.Least, x.Schema.Key) || !key.Decode(cells, f.Greatest, x.Schema.Key):
		return errors.New("malformed least or greatest values")
	}
	for _, encoded := range [][]byte{f.FirstKey, f.LastKey} {
		if !key.Decode(cells, encoded, x.Schema.Key) ||
			x.Partition(cells[:len(x.Schema.PartitionKey)], encoded, x.Schema.Key) != f.Partition {
			return errors.New("its first or last key is malformed or in another partition")
		}
	}
	inOrder := bytes.Compare(f.FirstKey, f.LastKey) <= 0
	if i > 0 && x.Files[i-1].Partition >= f.Partition {
		inOrder = inOrder && x.Files[i-1].Partition == f.Partition && bytes.Compare(x.Files[i-1].LastKey, f.FirstKey) < 0
	}
	if !inOrder {
		return errors.New("its keys are out of order")
	}
	return nil
}
