package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/format"
)

// A long scan has an eighth of the cache's size on its way, within these bounds, in several requests.
const (
	minStreamBytes = 4 << 20
	maxStreamBytes = 32 << 20
	streamChunks   = 8
	minChunkBytes  = 64 << 10
)

// stream reads ahead through files, straight from the store and into buffers that it uses again.
type stream struct {
	ctx    context.Context
	cancel context.CancelFunc
	window int64
	held   holding

	file   *file
	chunks []*chunk // in order, with no gaps
	spare  [][]byte
	joined []byte
}

type chunk struct {
	start, end int64
	done       chan struct{}
	data       []byte // these two are set once done is closed
	err        error
}

// newStream returns a stream for one of the cursors of a scan, which must stop it.
func newStream(ctx context.Context, l *layer, cursors int) (*stream, error) {
	share := min(max(l.source.Cache.budget/8, minStreamBytes), maxStreamBytes) / int64(cursors)
	// With less than the next block on its way, each cursor would wait for every request in turn.
	least := max(minStreamBytes/int64(cursors), 2*int64(l.index.BlockSize))
	s := &stream{window: max(share, least)}
	if s.held.resize(ctx, s.window, true) != nil {
		s.window = least
		if err := s.held.resize(ctx, least, false); err != nil {
			return nil, err
		}
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s, nil
}

func (s *stream) stop() {
	s.cancel()
	s.held.release()
}

// dropBefore frees the chunks that end by an offset, and the buffers that it has kept.
func (s *stream) dropBefore(offset int64) {
	for len(s.chunks) > 0 && s.chunks[0].end <= offset {
		s.chunks[0], s.chunks = nil, s.chunks[1:]
	}
	s.spare, s.joined = nil, nil
}

// advance gives up the bytes before an extent, and asks for those from it on, short of limit. It starts again if
// the extent is behind it: a block that was passed over may have left the cache since.
func (s *stream) advance(f *file, e format.Extent, limit int64) {
	next := int64(e.Offset)
	for len(s.chunks) > 0 && (s.file != f || s.chunks[0].end <= next || s.chunks[0].start > next) {
		select {
		case <-s.chunks[0].done:
			s.spare = append(s.spare, s.chunks[0].data)
		default:
		}
		s.chunks[0], s.chunks = nil, s.chunks[1:]
	}
	if s.file = f; len(s.chunks) > 0 {
		next = s.chunks[len(s.chunks)-1].end
	}
	for limit = max(limit, e.End()); next < limit && next < max(int64(e.Offset)+s.window, e.End()); {
		c := &chunk{start: next, end: min(next+max(s.window/streamChunks, minChunkBytes), limit), done: make(chan struct{})}
		var buffer []byte
		if n := len(s.spare); n > 0 {
			buffer, s.spare = s.spare[n-1], s.spare[:n-1]
		}
		go func() {
			c.data, c.err = f.read(s.ctx, buffer, c.start, c.end)
			close(c.done)
		}()
		s.chunks, next = append(s.chunks, c), c.end
	}
}

// covers reports whether a piece has been asked for.
func (s *stream) covers(p place) bool {
	e := p.extent()
	return s.file == p.file && len(s.chunks) > 0 && s.chunks[0].start <= int64(e.Offset) && e.End() <= s.chunks[len(s.chunks)-1].end
}

// read waits for a piece that it covers, checks the CRC, and lends the bytes until it is next used.
func (s *stream) read(p place) (data []byte, _ error) {
	e := p.extent()
	s.joined = s.joined[:0]
	for _, c := range s.chunks {
		from, to := max(int64(e.Offset), c.start), min(e.End(), c.end)
		if from >= to {
			continue
		}
		if <-c.done; c.err != nil {
			return nil, c.err
		}
		if data = c.data[from-c.start : to-c.start : to-c.start]; len(data) < int(e.Length) {
			s.joined = append(slices.Grow(s.joined, int(e.Length)-len(s.joined)), data...)
			data = s.joined
		}
	}
	return data, p.explain(e.Check(data))
}
