package parquetrows

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"
)

// The ids of fields in parquet.thrift: PageHeader's, and the first of both kinds of data page header.
const (
	storedSizeField = 3
	checksumField   = 4
	dataPageField   = 5
	dataPageV2Field = 8
	valueCountField = 1
)

// pageHeader is the part of a page's header that the library reads but does not show.
type pageHeader struct {
	storedSize  int32
	values      int32 // 0 unless it is a data page
	checksum    uint32
	hasChecksum bool
}

// pageChecker checks the checksums of pages, which the library ignores. It skips the body of a page that has none.
type pageChecker struct {
	file     *io.SectionReader
	buffered *bufio.Reader
	protocol thrift.TProtocol
	body     []byte
}

func newPageChecker(stored *io.SectionReader) *pageChecker {
	file := io.NewSectionReader(stored, 0, stored.Size()) // with an offset of its own
	buffered := bufio.NewReader(file)
	return &pageChecker{
		file: file, buffered: buffered, body: make([]byte, 64<<10),
		protocol: thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: buffered}, nil),
	}
}

// check goes through every page of a column chunk.
func (p *pageChecker) check(ctx context.Context, chunk *metadata.ColumnChunkMetaData) error {
	offset := chunk.DataPageOffset()
	if dictionary := chunk.DictionaryPageOffset(); dictionary > 0 && dictionary < offset {
		offset = dictionary
	}
	for values := int64(0); values < chunk.NumValues(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		header, next, err := p.checkPage(ctx, offset)
		if err != nil {
			return fmt.Errorf("the page at byte %d: %w", offset, err)
		}
		values += int64(header.values)
		offset = next
	}
	return nil
}

func (p *pageChecker) checkPage(ctx context.Context, offset int64) (header pageHeader, next int64, err error) {
	if _, err := p.file.Seek(offset, io.SeekStart); err != nil {
		return header, 0, err
	}
	p.buffered.Reset(p.file)
	if header, err = readPageHeader(ctx, p.protocol); err != nil {
		return header, 0, err
	}
	read, _ := p.file.Seek(0, io.SeekCurrent) // this cannot fail
	next = read - int64(p.buffered.Buffered()) + int64(header.storedSize)
	if header.storedSize < 0 || header.values < 0 || next > p.file.Size() {
		return header, 0, errors.New("its header has an impossible size")
	}
	if !header.hasChecksum {
		return header, next, nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyBuffer(sum, io.LimitReader(p.buffered, int64(header.storedSize)), p.body); err != nil {
		return header, 0, err
	}
	if sum.Sum32() != header.checksum {
		return header, 0, errors.New("it does not match its checksum")
	}
	return header, next, nil
}

func readPageHeader(ctx context.Context, protocol thrift.TProtocol) (header pageHeader, _ error) {
	readDataHeader := func(id int16, kind thrift.TType) (err error) {
		if id != valueCountField || kind != thrift.I32 {
			return protocol.Skip(ctx, kind)
		}
		header.values, err = protocol.ReadI32(ctx)
		return err
	}
	err := eachField(ctx, protocol, func(id int16, kind thrift.TType) (err error) {
		switch {
		case id == storedSizeField && kind == thrift.I32:
			header.storedSize, err = protocol.ReadI32(ctx)
		case id == checksumField && kind == thrift.I32:
			var signed int32
			signed, err = protocol.ReadI32(ctx)
			header.checksum = uint32(signed)
			header.hasChecksum = true
		case (id == dataPageField || id == dataPageV2Field) && kind == thrift.STRUCT:
			err = eachField(ctx, protocol, readDataHeader)
		default:
			err = protocol.Skip(ctx, kind)
		}
		return err
	})
	return header, err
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
