package parquetcols

import (
	"context"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/thrift/lib/go/thrift"
)

// The kinds of page, as parquet.thrift numbers them.
const (
	dataPage       = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

// The ids of the fields of PageHeader that describe each kind.
const (
	dataPageField       = 5
	dictionaryPageField = 7
	dataPageV2Field     = 8
)

// pageHeader is parquet.thrift's PageHeader, whose type is internal to the library.
type pageHeader struct {
	kind             int32
	size, storedSize int32
	checksum         uint32
	hasChecksum      bool

	isDescribed bool // it has the field for its kind
	entries     int32
	encoding    parquet.Encoding
	// A version 1 page gives the encodings of its levels.
	defEncoding, repEncoding parquet.Encoding
	// A version 2 page gives their lengths, and need not compress its values.
	defBytes, repBytes int32
	isUncompressed     bool
}

func (h *pageHeader) isData() bool { return h.kind == dataPage || h.kind == dataPageV2 }

// numbers are the integers and bools of a Thrift struct, by the ids of their fields.
type numbers struct {
	values [dataPageV2Field + 1]int32
	has    [dataPageV2Field + 1]bool
}

func (n *numbers) read(ctx context.Context, protocol thrift.TProtocol, id int16, kind thrift.TType) (err error) {
	switch {
	case id < 0 || int(id) >= len(n.values) || kind != thrift.I32 && kind != thrift.BOOL:
		return protocol.Skip(ctx, kind)
	case kind == thrift.I32:
		n.values[id], err = protocol.ReadI32(ctx)
	default:
		var isTrue bool
		isTrue, err = protocol.ReadBool(ctx)
		if isTrue {
			n.values[id] = 1
		}
	}
	n.has[id] = true
	return err
}

func readPageHeader(ctx context.Context, protocol thrift.TProtocol) (pageHeader, error) {
	var outer, inner numbers
	var innerField int16
	err := eachField(ctx, protocol, func(id int16, kind thrift.TType) error {
		if kind != thrift.STRUCT || id != dataPageField && id != dictionaryPageField && id != dataPageV2Field {
			return outer.read(ctx, protocol, id, kind)
		}
		innerField = id
		inner = numbers{}
		return eachField(ctx, protocol, func(id int16, kind thrift.TType) error { return inner.read(ctx, protocol, id, kind) })
	})
	h := pageHeader{
		kind: outer.values[1], size: outer.values[2], storedSize: outer.values[3],
		checksum: uint32(outer.values[4]), hasChecksum: outer.has[4], entries: inner.values[1],
	}
	switch h.kind {
	case dataPage:
		h.isDescribed = innerField == dataPageField && inner.has[2] && inner.has[3] && inner.has[4]
		h.encoding = parquet.Encoding(inner.values[2])
		h.defEncoding = parquet.Encoding(inner.values[3])
		h.repEncoding = parquet.Encoding(inner.values[4])
	case dictionaryPage:
		h.isDescribed = innerField == dictionaryPageField && inner.has[2]
		h.encoding = parquet.Encoding(inner.values[2])
	case dataPageV2:
		h.isDescribed = innerField == dataPageV2Field && inner.has[2] && inner.has[3] && inner.has[4] && inner.has[5] && inner.has[6]
		h.encoding = parquet.Encoding(inner.values[4])
		h.defBytes = inner.values[5]
		h.repBytes = inner.values[6]
		h.isUncompressed = inner.has[7] && inner.values[7] == 0
	default: // it is skipped
		return pageHeader{kind: h.kind, storedSize: h.storedSize, isDescribed: true}, err
	}
	h.isDescribed = h.isDescribed && outer.has[1] && outer.has[2] && outer.has[3] && inner.has[1]
	return h, err
}

// eachField reads a Thrift struct. read must take or skip each field's value.
func eachField(ctx context.Context, protocol thrift.TProtocol, read func(id int16, kind thrift.TType) error) error {
	if _, err := protocol.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := protocol.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if kind == thrift.STOP {
			return protocol.ReadStructEnd(ctx)
		}
		if err := read(id, kind); err != nil {
			return err
		}
	}
}
