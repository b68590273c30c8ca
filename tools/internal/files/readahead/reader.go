package readahead

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// Reader is one trip through a file. It holds nothing that must be closed.
type Reader struct {
	file *File

	// The cache's mutex guards these.
	read       map[Span]bool // pieces that need not be fetched ahead again
	reached    int64         // the end of the latest of them that is no edge
	pastGlance bool
	err        error
}

// Open starts a trip.
func (f *File) Open() *Reader { return &Reader{file: f, read: map[Span]bool{}} }

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(b []byte, off int64) (n int, err error) {
	if off < 0 {
		return 0, fmt.Errorf("offset %d: %w", off, fs.ErrInvalid)
	}
	for n < len(b) && off < r.file.size {
		copied, err := r.readSome(b[n:][:min(int64(len(b)-n), r.file.size-off)], off)
		if err != nil {
			r.fail(err)
			return n, err
		}
		n += copied
		off += int64(copied)
	}
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

func (r *Reader) readSome(b []byte, off int64) (int, error) {
	p := r.take(off)
	if p == nil {
		return len(b), r.file.fetch(r.file.cache.ctx, b, off)
	}
	<-p.done
	return copy(b, p.data[off-p.Start:]), p.err
}

// Err returns the first failure of a fetch that a read has met.
func (r *Reader) Err() error {
	r.file.cache.mu.Lock()
	defer r.file.cache.mu.Unlock()
	return r.err
}

func (r *Reader) fail(err error) {
	r.file.cache.mu.Lock()
	defer r.file.cache.mu.Unlock()
	r.err = cmp.Or(r.err, err)
}

// take returns the piece that holds an offset, or nil. The first time, it starts those that follow.
func (r *Reader) take(off int64) *piece {
	c := r.file.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	span, isPiece := r.file.layout.pieceAt(off)
	if !isPiece {
		return nil
	}
	key := pieceKey{r.file, span}
	p := c.pieces[key]
	if p == nil {
		p = c.start(key)
	}
	c.byUse.MoveToBack(p.place)
	if r.read[key.Span] {
		return p
	}
	r.read[key.Span] = true
	if !r.file.layout.isEdge(key.Span) {
		r.reached = key.End
	}
	r.pastGlance = r.pastGlance || !r.file.layout.isGlance(key.Span)
	r.fetchAhead()
	return p
}

// fetchAhead starts the pieces that are expected next, and keeps those that are there from being dropped.
func (r *Reader) fetchAhead() {
	c := r.file.cache
	var pieces int
	var bytes int64
	for key := range r.ahead() {
		if key.file == r.file && r.read[key.Span] {
			continue
		}
		pieces++
		bytes += key.size()
		if pieces > aheadPieces || bytes > AheadBytes {
			return
		}
		if p := c.pieces[key]; p != nil {
			c.byUse.MoveToBack(p.place)
		} else if c.underWay < aheadPieces && (r.pastGlance || key.file.layout.isGlance(key.Span)) {
			c.start(key)
		}
	}
}

// ahead yields the pieces that are expected next, in this file and then in those that follow.
func (r *Reader) ahead() iter.Seq[pieceKey] {
	return func(yield func(pieceKey) bool) {
		from := r.reached
		for _, f := range r.file.cache.files[r.file.index:] {
			for s := range f.layout.ahead(from) {
				if !yield(pieceKey{f, s}) {
					return
				}
			}
			from = 0
		}
	}
}
