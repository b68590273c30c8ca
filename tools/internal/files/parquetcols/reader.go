package parquetcols

import (
	"context"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/schema"
)

const (
	// mostAheadRequests bounds the requests for later row groups, when the wanted chunks are small and far apart.
	mostAheadRequests = 64
	// mostAheadChunks bounds the memory that describes them.
	mostAheadChunks = 4096
	// A larger row group is not opened before it is reached, since it may be all in one page.
	mostEarlyGroupBytes = 64 << 20
)

// Options say how to read columns.
type Options struct {
	// Columns are those that the shapes of the schema's fields give.
	Columns []schema.Column
	// DropNanos rounds timestamps down to the microsecond instead of failing with errs.ErrNanos.
	DropNanos bool
	// Distant says that each read of the file is a request to a store.
	Distant bool
	// NewSpool returns an empty temporary file, for row groups with many large columns. It is called at most once.
	NewSpool func() (Spool, error)
}

// Reader deals out the rows of one row group after another. It is for one goroutine.
type Reader struct {
	file    *File
	options Options
	pace    pace
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	fetcher fetcher
	spool   func() (Spool, error)

	described int      // row groups
	ahead     []*group // that are being fetched
	current   *group
	left      int64           // of its rows
	lastWide  []chan struct{} // closed when the last wide group has been read

	dealt int64 // rows
}

// Read starts to fetch the file's first rows. The caller must close the Reader.
func (f *File) Read(ctx context.Context, options Options) *Reader {
	r := &Reader{file: f, options: options, pace: localPace, spool: sync.OnceValues(options.NewSpool)}
	if options.Distant {
		r.pace = distantPace
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.fetcher = fetcher{ctx: r.ctx, stored: f.stored, running: &r.running}
	r.fetchAhead()
	return r
}

// Close returns when nothing uses the file. No reader that Next has returned may be in use.
func (r *Reader) Close() {
	r.cancel()
	r.running.Wait()
}

// Done returns the share of the rows that have been dealt.
func (r *Reader) Done() float64 {
	return float64(r.dealt) / float64(max(1, r.dealt, r.file.meta.NumRows))
}

// Advance starts the next row group if this one has been dealt. It returns how many of its rows are left, or 0 at the
// end of the file, and a guess at the bytes of each.
func (r *Reader) Advance() (left int64, rowBytes int) {
	if r.left > 0 {
		return r.left, r.current.rowBytes()
	}
	if len(r.ahead) == 0 {
		return 0, 0
	}
	g := r.ahead[0]
	r.ahead = slices.Delete(r.ahead, 0, 1)
	var after []chan struct{}
	if last := r.current; last != nil && (last.isWide || g.isWide) { // there is neither memory nor a spool for both
		after = append(last.turns(), r.lastWide...)
		if last.isWide {
			r.lastWide = last.turns()
		}
	}
	if !g.isOpen {
		r.open(g, after)
	}
	r.current = g
	r.left = g.rows
	r.fetchAhead()
	return r.left, g.rowBytes()
}

// openEarly has the next row group's first pages inflated while the second half of this one is read. Any sooner, the one
// before this might still hold its pages too.
func (r *Reader) openEarly() {
	if len(r.ahead) == 0 || r.left > r.current.rows/2 || r.current.isWide {
		return
	}
	if next := r.ahead[0]; !next.isOpen && !next.isWide && next.inflated <= mostEarlyGroupBytes {
		r.open(next, nil)
	}
}

// Next returns a reader for each column, of some of the rows that are left. Each must be given an empty vector. They may
// run beside those of other calls, but wait until the earlier ones have given all their rows, or the context has ended.
func (r *Reader) Next(rows int) []arrowconv.Reader {
	r.left -= int64(rows)
	r.dealt += int64(rows)
	readers := make([]arrowconv.Reader, len(r.current.columns))
	for i := range readers {
		readers[i] = r.current.columns[i].nextRows(r.ctx, rows, r.left == 0)
	}
	r.openEarly()
	return readers
}

// fetchAhead starts to read the first windows of the next row groups. Chunks that are adjacent share a request.
func (r *Reader) fetchAhead() {
	var bytes int64
	var requests, chunks int
	count := func(g *group) {
		bytes += g.fetched
		requests += g.requests
		chunks += 1 + r.file.meta.Schema.NumColumns()
	}
	for _, g := range r.ahead {
		count(g)
	}
	if bytes > r.pace.aheadBytes*7/8 || requests > mostAheadRequests/2 || chunks > mostAheadChunks/2 {
		return // until there is room for a request that is worth making
	}
	var last *extent
	for ; r.described < len(r.file.meta.RowGroups) && bytes < r.pace.aheadBytes && requests < mostAheadRequests && chunks < mostAheadChunks; r.described++ {
		if r.file.meta.RowGroups[r.described].NumRows == 0 || len(r.file.Names) == 0 {
			continue
		}
		g := r.newGroup(r.described)
		last = r.fetchFirstWindows(g, last)
		r.ahead = append(r.ahead, g)
		count(g)
	}
	if last != nil {
		r.fetcher.start(last)
	}
}

// fetchFirstWindows takes and returns an extent that has not been started, since it may still grow, or nil.
func (r *Reader) fetchFirstWindows(g *group, last *extent) *extent {
	for _, c := range g.columns {
		for _, l := range c.leaves {
			chunk := &l.pages.stored
			if c.isSpooled || chunk.offset == chunk.end {
				continue
			}
			end := chunk.windowEnd(chunk.offset)
			g.fetched += end - chunk.offset
			if last != nil && chunk.offset >= last.start && chunk.offset <= last.end && end-last.start <= requestBytes {
				last.end = max(last.end, end)
				last.holders++
			} else {
				if last != nil {
					r.fetcher.start(last)
				}
				last = newExtent(chunk.offset, end)
				g.requests++
			}
			chunk.next = last
		}
	}
	return last
}
