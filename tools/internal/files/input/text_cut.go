package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/iox"
)

const (
	defaultChunkBytes = 256 << 10
	// Past wideColumns, chunks grow with the columns, to outweigh the work for each.
	wideColumns = 1024
	// mostChunkGrowth is how many times its size a chunk may grow, to find the end of a long record.
	mostChunkGrowth = 16
	// chunkExpansion is about the most memory that a chunk needs for each cell, besides its text and a copy of that.
	chunkExpansion = 12

	// A file that is stored in smallTextBytes is read whole, beside others, if its text is within mostWholeBytes.
	smallTextBytes = 1 << 20
	mostWholeBytes = 4 << 20
	mostFilesAhead = 8
)

func (s *settings) chunkBytes() int { return cmp.Or(s.ChunkBytes, defaultChunkBytes) }

// fileStart is the first of a file's text, and what that shows.
type fileStart struct {
	text   []byte
	whole  bool
	reader textReader
	err    error
	done   chan struct{}
}

func (s *fileStart) read(ctx context.Context, p *part) {
	defer close(s.done)
	defer catchPanic(p.name, &s.err)
	most := sampleBytes
	if p.size <= smallTextBytes {
		most = mostWholeBytes
	}
	s.text = s.text[:0]
	failure := p.withText(quietPass(ctx), func(r io.Reader) (err error) {
		for size := min(int(min(p.size, smallTextBytes))+1, most); err == nil && len(s.text) < most; size = min(2*size, most) {
			s.text, err = fill(s.text, r, size)
		}
		s.whole = errors.Is(err, io.EOF)
		if s.whole {
			return nil
		}
		return err
	})
	s.whole = s.whole && failure == nil
	if len(s.text) >= sampleBytes { // reading on will meet it in its turn
		failure = nil
	}
	s.reader, s.err = p.format.(textFormat).newReader(s.text[:min(len(s.text), sampleBytes)], failure)
}

// fill reads until a buffer has a size.
func fill(buffer []byte, r io.Reader, size int) ([]byte, error) {
	buffer = slices.Grow(buffer, size-len(buffer))
	n, err := iox.ReadUpTo(r, buffer[len(buffer):size])
	return buffer[:len(buffer)+n], err
}

// fileStarts reads the starts of text files ahead of their turn, so that small ones are opened, decompressed and
// examined on every core.
type fileStarts struct {
	waiting []*part
	ahead   []*fileStart
	current *fileStart
	group   errgroup.Group
}

func newFileStarts(parts []*part) *fileStarts {
	return &fileStarts{waiting: slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return !p.isText() })}
}

// next lends the start of the next text file, until the next call.
func (f *fileStarts) next(ctx context.Context) *fileStart {
	for len(f.waiting) > 0 && len(f.ahead) < min(runtime.GOMAXPROCS(0)+1, mostFilesAhead) {
		p := f.waiting[0]
		f.waiting = f.waiting[1:]
		start := &fileStart{done: make(chan struct{})}
		if f.current != nil {
			start.text = f.current.text
			f.current = nil
		}
		f.ahead = append(f.ahead, start)
		f.group.Go(func() error {
			start.read(ctx, p)
			return nil
		})
	}
	f.current = f.ahead[0]
	f.ahead = slices.Delete(f.ahead, 0, 1)
	<-f.current.done
	return f.current
}

// close waits for the reads that are under way.
func (f *fileStarts) close() { _ = f.group.Wait() } // each start keeps its own error

// cutText sends the chunks of a text file.
func (t *textPass) cutText(p *part, start *fileStart, chunks *pipeline) error {
	if start.err != nil {
		return start.err
	}
	f := &textFile{part: p, pass: t, reader: start.reader, line: 1}
	f.chunkBytes.Store(int64(t.chunkBytes))
	if start.whole {
		return f.cut(bytes.NewReader(start.text), chunks)
	}
	return p.withText(t.pass, func(r io.Reader) error { return f.cut(r, chunks) })
}

// cut ends each chunk where a record seems to end. It need not be right: see textChunk.
func (f *textFile) cut(r io.Reader, chunks *pipeline) error {
	var rest []byte
	for first := true; ; first = false {
		c := spare[textChunk](chunks)
		c.buffer = append(c.buffer[:0], rest...)
		end, err := f.fillChunk(c, r)
		rest = append(rest[:0], c.buffer[end:]...)
		c.file = f
		c.text = c.buffer[:end]
		c.first = first
		c.last = err != nil
		c.atEOF = errors.Is(err, io.EOF)
		if failed := chunks.send(c, chunkExpansion*min(end, f.mostCells())+2*cap(c.buffer)); failed != nil {
			return failed
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// fillChunk reads on, and returns where the chunk is to end. Unless reading fails or ends, that leaves some text, so that
// the chunk with the last record knows it. It never parts a CR from its LF.
func (f *textFile) fillChunk(c *textChunk, r io.Reader) (end int, err error) {
	for {
		size := max(int(f.chunkBytes.Load()), 2*len(c.buffer), 4)
		if c.buffer, err = fill(c.buffer, r, size); err != nil {
			return len(c.buffer), err
		}
		end = f.reader.lastBoundary(c.buffer[:size-1])
		if end <= size/2 && size >= mostChunkGrowth*f.pass.chunkBytes {
			end = size - 1
		}
		if end > size/2 {
			if string(c.buffer[end-1:end+1]) == "\r\n" {
				end--
			}
			return end, nil
		}
	}
}

// lastIndexByte is bytes.LastIndexByte, made quick over a long stretch without b.
func lastIndexByte(s []byte, b byte) int {
	const step = 512
	for end := len(s); end > 0; end -= step {
		start := max(0, end-step)
		if bytes.IndexByte(s[start:end], b) >= 0 {
			return start + bytes.LastIndexByte(s[start:end], b)
		}
	}
	return -1
}
