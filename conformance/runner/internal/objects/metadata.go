package objects

import "encoding/json"

// The names of the enums' numbers.
var (
	Kinds = []string{
		"", "bool", "int8", "int16", "int32", "int64", "uint64", "date", "timestamp", "timestamp_ntz", "string", "binary",
		"float32", "float64", "decimal", "list", "struct", "map",
	}
	Operations   = []string{"rebuild", "rollback", "hold", "release", "collect", "append", "delete", "compact"}
	Partitioners = []string{"range", "hash", "rdd-hash"}
	Compressions = []string{"none", "zstd"}
)

// Pointer is current.json.
type Pointer struct {
	Format   int   `json:"format"`
	Version  int64 `json:"version"`
	Manifest Ref   `json:"manifest"`
	// RangeIndexes is a hint, so a reader must survive any value.
	RangeIndexes json.RawMessage `json:"range_indexes,omitempty"`
}

// Ref is a reference to a manifest.
type Ref struct {
	Path   string `json:"path"`
	Length uint32 `json:"length"`
	CRC    uint32 `json:"crc32c"`
}

// Manifest is as in manifest.fbs. Here and below, Unknown is a field that no version of the format has.
type Manifest struct {
	Requirements Requirements
	TableID      string
	Version      int64
	Write        Write
	Schema       Schema
	Layers       []LayerRef
	Ancestors    []Ref
	RowsVersion  int64 `default:"1"`
	Oldest       int64 `default:"1"`
	Watermark    int64
	Held         bool
	Restored     int64
	ResetVersion int64 `default:"1"`
	Streams      []Stream
	Written      int64
	Unknown      string `slot:"40"`
}

// LayerRef is Layer in common.fbs.
type LayerRef struct {
	WriteID           string
	Length, CRC       uint32
	Rows, Bytes, Dead int64
}

// Stream is as in manifest.fbs.
type Stream struct {
	ID    string
	Batch int64
}

// RangeIndex is as in range_index.fbs.
type RangeIndex struct {
	Requirements  Requirements
	TableID       string
	Write         Write
	Schema        Schema
	Partitioner   uint8
	Partitions    uint32
	Bounds        []Bound
	Compression   uint8
	BlockSize     uint32
	Files         []File
	Unpublishable bool
	ValueCounts   []int64
	Overlay       *Overlay `slot:"13"`
	Unknown       string   `slot:"40"`
}

// Overlay is as in range_index.fbs.
type Overlay struct {
	Compared   []LayerRef
	Difference *LayerRef `slot:"1"`
	Merged     uint32
}

// Bound is as in range_index.fbs.
type Bound struct{ Key []byte }

// File is as in range_index.fbs.
type File struct {
	Name                               string
	Partition, Size, CRC, Rows         uint32
	FirstKey, LastKey, Least, Greatest []byte
	RootOffset, RootLength, RootCRC    uint32
	Dead                               uint32
	RootCopy                           []byte `slot:"13"`
	Unknown                            string `slot:"40"`
}

// Requirements is as in common.fbs.
type Requirements struct {
	FormatVersion                  uint32
	ReaderFeatures, WriterFeatures []string
}

// Write is as in common.fbs.
type Write struct {
	ID        string
	Operation uint8
	Time      int64
	Metadata  []struct{ Key, Value string }
	Increment *Increment `slot:"4"`
}

// Increment is as in common.fbs.
type Increment struct {
	Compared                                  bool
	Added, Changed, Removed, Unchanged, Bytes int64
	FullReason                                string
}

// Schema is as in common.fbs.
type Schema struct {
	Columns      []Column
	Key          []uint16
	PartitionKey uint16
}

// Column is as in common.fbs.
type Column struct {
	Name             string
	Kind             uint8 `default:"1"`
	Nullable         bool
	Precision, Scale uint8
	Fields           []Column
	Unknown          string `slot:"40"`
}
