package parquetcols

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/cistern/cistern/schema"
)

const (
	mostPageBytes   = 4 * schema.MaxRowBytes
	mostHeaderBytes = 4 << 20
	// A smaller page is not worth a goroutine.
	leastBackgroundBytes = 32 << 10
)

// page is one page of a column chunk, or the failure to find it.
type page struct {
	pageHeader
	offset int64
	source *stretch
	codec  compress.Codec // nil if nothing is compressed
	// done is closed when another goroutine has inflated the page, or is nil if none will.
	done chan struct{}

	// inflate sets the rest. Only a version 2 page has its levels apart.
	levels, body []byte
	stored       *buffer
	inflated     *buffer
	err          error
}

func (p *page) inflate() {
	defer func() {
		if cause := recover(); cause != nil {
			p.err = fmt.Errorf("%v", cause)
		}
	}()
	p.err = p.checkAndInflate()
}

func (p *page) inflateInBackground() {
	p.done = make(chan struct{})
	p.source.fetcher.running.Go(func() {
		defer close(p.done)
		p.inflate()
	})
}

func (p *page) checkAndInflate() error {
	stored, err := p.source.load()
	p.source = nil
	p.stored = stored.buffer
	if err != nil {
		return err
	}
	if p.hasChecksum && crc32.ChecksumIEEE(stored.bytes) != p.checksum {
		return errors.New("it does not match its checksum")
	}
	levelBytes := int(p.defBytes) + int(p.repBytes)
	p.levels = stored.bytes[:levelBytes]
	p.body = stored.bytes[levelBytes:]
	size := int(p.size) - levelBytes
	if p.codec != nil && !p.isUncompressed {
		p.inflated = newBuffer(size)
		body, err := compress.Decode(p.codec, p.inflated.bytes[:size:size], p.body)
		if err != nil {
			return fmt.Errorf("it does not inflate: %w", err)
		}
		p.body = body
		if levelBytes == 0 {
			p.levels = nil
			p.stored.release()
			p.stored = nil
		}
	}
	if len(p.body) != size {
		return fmt.Errorf("it has %d bytes, though its header says %d", len(p.body), size)
	}
	return nil
}

func (p *page) bytes() int { return int(max(p.size, p.storedSize)) }

// pages reads the pages of a column chunk. It has the next ones inflated on other cores.
type pages struct {
	stored      chunkBytes
	codec       compress.Codec
	entriesLeft int64 // in the pages that have not been found
	aheadBytes  int   // for the pages that it holds, though it may always have two of a usual size

	protocol thrift.TProtocol
	current  *page
	ahead    []*page
	held     int // bytes, of current and ahead
}

// next returns an inflated page, lent until the next call, or nil at the end.
func (p *pages) next() (*page, error) {
	if last := p.current; last != nil {
		p.held -= last.bytes()
		last.stored.release()
		last.inflated.release()
		p.current = nil
	}
	p.readAhead()
	if len(p.ahead) == 0 {
		p.stored.close()
		return nil, nil
	}
	p.current = p.ahead[0]
	p.ahead = slices.Delete(p.ahead, 0, 1)
	if p.current.done != nil {
		<-p.current.done
	} else if p.current.err == nil {
		p.current.inflate()
	}
	if p.current.err != nil {
		return nil, fmt.Errorf("the page at byte %d: %w", p.current.offset, p.current.err)
	}
	return p.current, nil
}

// readAhead finds pages while there is room for them. There must be no current one.
func (p *pages) readAhead() {
	for p.entriesLeft > 0 && p.hasRoom() {
		found := &page{offset: p.stored.offset, codec: p.codec}
		if found.err = p.find(found); found.err != nil {
			p.entriesLeft = 0
		} else if !found.isData() && found.kind != dictionaryPage {
			continue
		} else if found.bytes() >= leastBackgroundBytes {
			found.inflateInBackground()
		}
		p.ahead = append(p.ahead, found)
		p.held += found.bytes()
	}
}

func (p *pages) hasRoom() bool {
	switch len(p.ahead) {
	case 0:
		return true
	case 1:
		return p.held < max(p.aheadBytes, usualPagesBytes)
	}
	return p.held < p.aheadBytes && len(p.ahead) <= 2*runtime.GOMAXPROCS(0)
}

// find reads the next page's header and stored bytes.
func (p *pages) find(found *page) (err error) {
	if p.protocol == nil {
		p.protocol = thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: &p.stored}, &thrift.TConfiguration{MaxMessageSize: mostHeaderBytes})
	}
	h, err := readPageHeader(p.stored.fetcher.ctx, p.protocol)
	switch {
	case err != nil:
		return cmp.Or(p.stored.err, err)
	case !h.isDescribed:
		return errors.New("its header is not complete")
	case min(h.size, h.storedSize, h.entries, h.defBytes, h.repBytes) < 0, int64(h.storedSize) > p.stored.end-p.stored.offset,
		int64(h.defBytes)+int64(h.repBytes) > int64(min(h.size, h.storedSize)):
		return errors.New("its header has an impossible size")
	case max(h.size, h.storedSize) > mostPageBytes:
		return fmt.Errorf("it is larger than the limit of %d MiB", mostPageBytes>>20)
	}
	found.pageHeader = h
	if h.isData() {
		p.entriesLeft -= int64(h.entries)
	}
	found.source, err = p.stored.take(int(h.storedSize))
	return err
}
