package parquetcols

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/cistern/cistern/internal/errs"
)

const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, then the magic
	// tailBytes are read first, so that most footers take one request.
	tailBytes = 64 << 10
)

// readFooter parses the footer but leaves its schema flat. The library would go on to build that, and panic at
// an annotation that it does not know.
func readFooter(stored *io.SectionReader) (*metadata.FileMetaData, error) {
	end := stored.Size() - trailerBytes
	if end < 0 {
		return nil, errors.New("it is too short")
	}
	tail := newBuffer(int(min(stored.Size(), tailBytes)))
	defer tail.release()
	tailStart := stored.Size() - int64(len(tail.bytes))
	if n, err := stored.ReadAt(tail.bytes, tailStart); n < len(tail.bytes) {
		return nil, err
	}
	trailer := tail.bytes[end-tailStart:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	magic := string(trailer[4:])
	if magic == encryptedMagic {
		return nil, errs.Invalid("it is encrypted Parquet: decrypt it first")
	}
	if magic != plainMagic || length > end {
		return nil, errors.New("it does not end with a footer")
	}
	raw := make([]byte, length)
	start := end - length
	beforeTail := max(0, tailStart-start)
	copy(raw[beforeTail:], tail.bytes[start+beforeTail-tailStart:])
	if beforeTail > 0 {
		if _, err := stored.ReadAt(raw[:beforeTail], start); err != nil {
			return nil, err
		}
	}
	meta := &metadata.FileMetaData{}
	allocate(&meta.FileMetaData)
	meta.SetSourceFileSize(stored.Size())
	limits := &thrift.TConfiguration{MaxMessageSize: int32(min(length, thrift.DEFAULT_MAX_MESSAGE_SIZE))}
	protocol := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(raw)}, limits)
	return meta, meta.Read(context.Background(), protocol)
}

// allocate fills a pointer whose type is internal to Arrow, and so cannot be named.
func allocate[T any](pointer **T) { *pointer = new(T) }

// dropUnwanted removes some columns from the footer, whatever they hold. It returns the names of all.
func dropUnwanted(meta *metadata.FileMetaData, wanted func(name string) bool) (names []string, _ error) {
	elements := meta.FileMetaData.Schema
	if len(elements) == 0 {
		return nil, errors.New("its schema is empty")
	}
	root := elements[0]
	kept := elements[:1:1]
	var keepsLeaf []bool
	var keptColumns int32
	rest := elements[1:]
	for range root.GetNumChildren() {
		if len(rest) == 0 {
			return nil, errTooFewFields
		}
		names = append(names, rest[0].Name)
		keep := wanted(rest[0].Name)
		for left := 1; left > 0; left-- {
			if len(rest) == 0 || rest[0].GetNumChildren() < 0 {
				return nil, errTooFewFields
			}
			left += int(rest[0].GetNumChildren())
			if rest[0].GetNumChildren() == 0 && rest[0].IsSetType() {
				keepsLeaf = append(keepsLeaf, keep)
			}
			if keep {
				kept = append(kept, rest[0])
			}
			rest = rest[1:]
		}
		if keep {
			keptColumns++
		}
	}
	if int(keptColumns) == len(names) {
		return names, nil
	}
	root.NumChildren = &keptColumns
	meta.FileMetaData.Schema = kept
	for _, group := range meta.RowGroups {
		// If no column is left, nothing else would show that the count of rows is wrong.
		if len(group.Columns) != len(keepsLeaf) ||
			len(group.Columns) > 0 && group.Columns[0].IsSetMetaData() && group.Columns[0].MetaData.NumValues < group.NumRows {
			return nil, errGroupMismatch
		}
		chunks := group.Columns[:0]
		for leaf, chunk := range group.Columns {
			if keepsLeaf[leaf] {
				chunks = append(chunks, chunk)
			}
		}
		group.Columns = chunks
	}
	return names, nil
}

var (
	errTooFewFields  = errors.New("its schema has more fields than it describes")
	errGroupMismatch = errors.New("a row group does not match its schema")
)

// loadSchema builds the footer's schema without the annotations that the library does not know, as the format asks
// of a reader. It returns the names of the fields that are left with none.
func loadSchema(meta *metadata.FileMetaData) (unknown []string, err error) {
	elements := meta.FileMetaData.Schema
	for i, element := range elements {
		children := int(element.GetNumChildren())
		if children < 0 || children >= len(elements) {
			return nil, errTooFewFields
		}
		if i > 0 && children == 0 && !element.IsSetType() {
			return nil, noColumnFor(element.Name, "a struct with no fields")
		}
		annotated := element.IsSetLogicalType() || element.IsSetConvertedType()
		if converted := parquetschema.ConvertedType(element.GetConvertedType()); converted < 0 || converted > parquetschema.ConvertedTypes.Interval {
			element.ConvertedType = nil
		}
		switch logical := element.LogicalType; {
		case logical == nil:
		case logical.CountSetFieldsLogicalType() == 0,
			logical.IsSetTIME() && logical.TIME.Unit.CountSetFieldsTimeUnit() == 0,
			logical.IsSetTIMESTAMP() && logical.TIMESTAMP.Unit.CountSetFieldsTimeUnit() == 0:
			element.LogicalType = nil
		case logical.IsSetUNKNOWN() && element.IsSetConvertedType():
			// This means "always null", but is also written beside the older annotations that have no newer form.
			element.LogicalType = nil
		}
		if annotated && !element.IsSetLogicalType() && !element.IsSetConvertedType() {
			unknown = append(unknown, element.Name)
		}
	}
	root, err := parquetschema.FromParquet(elements)
	if err != nil {
		return nil, err
	}
	meta.Schema = parquetschema.NewSchema(root.(*parquetschema.GroupNode))
	return unknown, nil
}

// checkChunks refuses, before any row is read, the column chunks that are sound but cannot be read.
func checkChunks(meta *metadata.FileMetaData) error {
	for _, group := range meta.RowGroups {
		if len(group.Columns) != meta.Schema.NumColumns() || group.NumRows < 0 {
			return errGroupMismatch
		}
		for leaf, chunk := range group.Columns {
			name := meta.Schema.ColumnRoot(leaf).Name()
			if chunk.IsSetCryptoMetadata() {
				return errs.Invalid("column %q is encrypted: decrypt the file first", name)
			}
			if chunk.GetFilePath() != "" {
				return errs.Invalid("column %q is stored in another file, %s: name that instead", name, chunk.GetFilePath())
			}
			if !chunk.IsSetMetaData() {
				return errors.New("a column chunk has no metadata")
			}
			if group.NumRows == 0 && chunk.MetaData.NumValues > 0 {
				return errors.New("a row group has values but no rows")
			}
			codec := compress.Compression(chunk.MetaData.Codec)
			if codec == compress.Codecs.Lzo {
				return errs.Invalid("column %q is compressed with LZO, which cannot be read: %s", name, otherCodec)
			}
			if _, err := compress.GetCodec(codec); err != nil {
				return errs.Invalid("column %q is compressed with an unknown codec, number %d: %s", name, int(codec), otherCodec)
			}
		}
	}
	return nil
}

const otherCodec = "write the file with Snappy, gzip, Brotli, LZ4 or zstd"

func noColumnFor(path, typeName string) error {
	return errs.Invalid("column %q: no column type holds %s; cast it where the file is written, or leave it out with --columns", path, typeName)
}
