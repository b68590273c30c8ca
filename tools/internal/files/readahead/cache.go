// Package readahead reads distant files in large pieces, many at once and before they are needed, within a bound on memory.
//
// Files are expected to be read in the order that they were added, as often as need be. Reading one starts the requests
// for what is expected next, in it and in the files that follow. A look at a file's ends, or at its start, fetches no more
// than that of the files that follow. Any other order gives the same bytes, more slowly.
package readahead

import (
	"container/list"
	"context"
	"sync"
)

const (
	// cacheBytes bounds the pieces that are kept or on their way. Those fetched ahead take about AheadBytes of it.
	cacheBytes = 64 << 20
	// AheadBytes is how far ahead to fetch.
	AheadBytes = 32 << 20
	// aheadPieces bounds both how far ahead to look and the requests under way. At 30 ms each, they stay under the 5,500 a
	// second that S3 allows a prefix.
	aheadPieces = 128
)

// Cache holds the pieces of some files. It and they are safe for concurrent use.
type Cache struct {
	ctx      context.Context
	cancel   context.CancelFunc
	requests sync.WaitGroup

	mu       sync.Mutex
	files    []*File
	pieces   map[pieceKey]*piece
	bytes    int64
	underWay int
	byUse    list.List // of pieces, the least recently read or looked ahead to first
}

type pieceKey struct {
	file *File
	Span
}

type piece struct {
	pieceKey
	place *list.Element

	done chan struct{}
	data []byte // read it and err after done
	err  error
}

// New returns a cache whose requests end with ctx. It must be closed.
func New(ctx context.Context) *Cache {
	ctx, cancel := context.WithCancel(ctx)
	return &Cache{ctx: ctx, cancel: cancel, pieces: map[pieceKey]*piece{}}
}

// Close ends the requests that are under way, and waits for them. No read may be under way.
func (c *Cache) Close() {
	c.cancel()
	c.requests.Wait()
}

// Fetch fills p from a file.
type Fetch func(ctx context.Context, p []byte, off int64) error

// File is one of a cache's files.
type File struct {
	cache  *Cache
	index  int
	size   int64
	fetch  Fetch
	layout layout // guarded by the cache's mutex
}

// Add adds the next file, of which only the two ends are expected to be read.
func (c *Cache) Add(size int64, fetch Fetch) *File {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := &File{cache: c, index: len(c.files), size: size, fetch: fetch, layout: layout{size: size}}
	c.files = append(c.files, f)
	return f
}

// Expect says what will be read from now on, besides the ends. A read of anything else is one request, and is not kept.
func (f *File) Expect(spans ...Span) {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.layout = newLayout(f.size, spans)
}

// start sends the request for a piece.
func (c *Cache) start(key pieceKey) *piece {
	for c.bytes+key.size() > cacheBytes && c.byUse.Len() > 0 {
		oldest := c.byUse.Remove(c.byUse.Front()).(*piece)
		delete(c.pieces, oldest.pieceKey)
		c.bytes -= oldest.size()
	}
	p := &piece{pieceKey: key, done: make(chan struct{})}
	p.place = c.byUse.PushBack(p)
	c.pieces[key] = p
	c.bytes += key.size()
	c.underWay++
	c.requests.Go(func() {
		p.data = make([]byte, key.size())
		p.err = key.file.fetch(c.ctx, p.data, key.Start)
		c.mu.Lock()
		c.underWay--
		c.mu.Unlock()
		close(p.done)
	})
	return p
}
