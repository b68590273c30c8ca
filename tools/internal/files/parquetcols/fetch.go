package parquetcols

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
)

// pace says how much is fetched before it is needed.
type pace struct {
	// aheadBytes is for the row groups that have not been reached.
	aheadBytes int64
	// The windows of a row group's chunks come to about groupBytes, each in proportion to its chunk, within these bounds.
	groupBytes, leastWindow, mostWindow int64
}

var (
	// A store takes tens of milliseconds to answer, so its reads are large and start early.
	distantPace = pace{aheadBytes: 32 << 20, groupBytes: 16 << 20, leastWindow: 1 << 20, mostWindow: 8 << 20}
	// For a local file that would only fill new memory, which costs more than the reads.
	localPace = pace{aheadBytes: 2 << 20, leastWindow: 64 << 10, mostWindow: 64 << 10}
)

const (
	requestBytes = 4 << 20
	// mostRequests bounds those of one read.
	mostRequests = 8
)

// fetcher reads a file in the background.
type fetcher struct {
	ctx     context.Context
	stored  io.ReaderAt
	running *sync.WaitGroup
}

// extent is a range of the file that is read at once, for one column chunk or for several that are adjacent.
type extent struct {
	start, end int64
	holders    int32

	ready  chan struct{}
	buffer *buffer // this and err are set once it is ready
	err    error
}

func newExtent(start, end int64) *extent {
	return &extent{start: start, end: end, holders: 1, ready: make(chan struct{})}
}

func (f *fetcher) start(e *extent) {
	f.running.Go(func() {
		defer close(e.ready)
		e.buffer = newBuffer(int(e.end - e.start))
		e.buffer.holders.Store(e.holders)
		e.err = f.read(e.buffer.bytes, e.start)
	})
}

func (f *fetcher) read(dst []byte, offset int64) error {
	if len(dst) < 2*requestBytes {
		return f.request(dst, offset)
	}
	var requests errgroup.Group
	requests.SetLimit(mostRequests)
	for at := 0; at < len(dst); at += requestBytes {
		requests.Go(func() error { return f.request(dst[at:min(at+requestBytes, len(dst))], offset+int64(at)) })
	}
	return requests.Wait()
}

func (f *fetcher) request(dst []byte, offset int64) error {
	if err := f.ctx.Err(); err != nil {
		return &ReadError{err}
	}
	if n, err := f.stored.ReadAt(dst, offset); n < len(dst) {
		return &ReadError{err}
	}
	return nil
}

// ReadError is a failure to read the file, which says nothing of what is in it.
type ReadError struct{ Err error }

func (e *ReadError) Error() string { return e.Err.Error() }

func (e *ReadError) Unwrap() error { return e.Err }

var errChunkEnds = errors.New("it runs past the end of its column chunk")

// chunkBytes is the stored bytes of a column chunk, from front to back. It holds a window of them, and fetches the next.
type chunkBytes struct {
	fetcher     *fetcher
	offset, end int64 // of what has not been taken
	windowBytes int64

	window []byte // from offset
	held   *buffer
	next   *extent // has the bytes after the window, or is nil
	err    error   // of a read
}

// windowEnd returns where a window ends. It leaves no small remainder.
func (c *chunkBytes) windowEnd(start int64) int64 {
	if c.end-start < 2*c.windowBytes {
		return c.end
	}
	return start + c.windowBytes
}

func (c *chunkBytes) fetchNext() {
	if start := c.offset + int64(len(c.window)); c.next == nil && start < c.end {
		c.next = newExtent(start, c.windowEnd(start))
		c.fetcher.start(c.next)
	}
}

// advance replaces a window that is empty.
func (c *chunkBytes) advance() error {
	c.fetchNext()
	if c.next == nil {
		return errChunkEnds
	}
	<-c.next.ready
	if c.next.err != nil {
		c.err = c.next.err
		return c.err
	}
	c.held.release()
	c.held = c.next.buffer
	c.window = c.held.bytes[c.offset-c.next.start : min(c.end, c.next.end)-c.next.start]
	c.next = nil
	return nil
}

func (c *chunkBytes) skip(n int) {
	c.window = c.window[n:]
	c.offset += int64(n)
}

// Read implements io.Reader, for the headers of pages.
func (c *chunkBytes) Read(dst []byte) (int, error) {
	if len(c.window) == 0 {
		if err := c.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(dst, c.window)
	c.skip(n)
	return n, nil
}

// take returns the next bytes, which the chunk must have. Of a page that is larger than the windows, it leaves the rest
// for the goroutine that loads it.
func (c *chunkBytes) take(size int) (*stretch, error) {
	taken := &stretch{fetcher: c.fetcher, offset: c.offset, size: size}
	for size > 0 && (len(c.window) > 0 || c.next != nil || int64(size) < c.windowBytes) {
		if len(c.window) == 0 {
			if err := c.advance(); err != nil {
				return nil, err
			}
		}
		n := min(size, len(c.window))
		taken.parts = append(taken.parts, heldBytes{c.window[:n:n], c.held.hold()})
		c.skip(n)
		size -= n
	}
	c.offset += int64(size)
	c.fetchNext()
	return taken, nil
}

// heldBytes are in a buffer, which is released when they are no longer needed.
type heldBytes struct {
	bytes  []byte
	buffer *buffer
}

// stretch is some bytes of the file, of which the first have been fetched.
type stretch struct {
	fetcher *fetcher
	offset  int64
	size    int
	parts   []heldBytes
}

// load returns all the bytes in one piece. It may be called once.
func (s *stretch) load() (heldBytes, error) {
	if len(s.parts) == 1 && len(s.parts[0].bytes) == s.size {
		return s.parts[0], nil
	}
	joined := newBuffer(s.size)
	at := 0
	for _, part := range s.parts {
		at += copy(joined.bytes[at:], part.bytes)
		part.buffer.release()
	}
	if at == s.size {
		return heldBytes{joined.bytes, joined}, nil
	}
	return heldBytes{joined.bytes, joined}, s.fetcher.read(joined.bytes[at:], s.offset+int64(at))
}

func (c *chunkBytes) close() {
	c.held.release()
	c.held = nil
	c.window = nil
	c.end = c.offset
}
