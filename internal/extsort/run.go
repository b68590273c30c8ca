package extsort

import (
	"errors"
	"hash/crc32"

	"github.com/cistern/cistern/internal/cell"
)

const marksPerRun = 512

// run is a sequence of pages, in memory or in part of a file.
type run struct {
	memory []byte
	file   *spillFile // nil if it is in memory
	offset int64
	size   int64
	room   int64 // that it has in the file
	// largest is the most memory that the rows of one of its pages take, but for those that follow a key page.
	largest, largestRow int
	// marks are the offsets of evenly spaced pages. They let a merge seek without reading it all.
	marks       []int64
	markSpacing int64
}

// addPage records a page that is about to be put at the run's end.
func (r *run) addPage(length, rowBytes int) {
	if len(r.marks) == 0 || r.size >= r.marks[len(r.marks)-1]+r.markSpacing {
		r.marks = append(r.marks, r.size)
	}
	r.size += int64(length)
	r.largest = max(r.largest, rowBytes)
}

// addLargeRow is addPage for the page after a key page.
func (r *run) addLargeRow(length, rowBytes int) {
	r.size += int64(length)
	r.largestRow = max(r.largestRow, rowBytes)
}

func (r *run) free() {
	release(r.memory)
	r.memory = nil
}

var (
	castagnoli     = crc32.MakeTable(crc32.Castagnoli)
	errDamagedPage = errors.New("sorted rows came back damaged from the temporary directory")
)

func pageChecksum(page []byte) uint32 { return crc32.Checksum(page[pageHeaderBytes:], castagnoli) }

// write puts some whole pages in the run's file, at an offset within the run.
func (r *run) write(pages []byte, at int64) error {
	for rest := pages; len(rest) > 0; rest = rest[pageLength(rest):] {
		le.PutUint32(rest[4:], pageChecksum(rest[:pageLength(rest)]))
	}
	return r.file.writeAt(pages, r.offset+at)
}

// pageReader reads a run's pages in order.
type pageReader struct {
	run *run
	at  int64
	// length is that of the page there, or 0 if it is unknown. Reading each page with the next one's length halves the reads.
	length int
}

func (p *pageReader) done() bool { return p.at == p.run.size }

// next lends a page, which is in buffer if it comes from a file.
func (p *pageReader) next(buffer *[]byte) ([]byte, error) {
	r := p.run
	if r.file == nil {
		page := r.memory[p.at:]
		p.at += int64(pageLength(page))
		return page[:pageLength(page)], nil
	}
	if p.length == 0 {
		var header [pageHeaderBytes]byte
		if err := r.file.readAt(header[:], r.offset+p.at); err != nil {
			return nil, err
		}
		p.length = pageLength(header[:])
	}
	left := r.size - p.at
	if p.length <= pageHeaderBytes || int64(p.length) > left {
		return nil, errDamagedPage
	}
	*buffer, _ = cell.Extend((*buffer)[:0], p.length+pageHeaderBytes)
	if err := r.file.readAt((*buffer)[:min(int64(len(*buffer)), left)], r.offset+p.at); err != nil {
		return nil, err
	}
	page := (*buffer)[:p.length]
	if le.Uint32(page[4:]) != pageChecksum(page) {
		return nil, errDamagedPage
	}
	p.at += int64(len(page))
	p.length = pageLength((*buffer)[len(page):])
	return page, nil
}
