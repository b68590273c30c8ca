package tiers

import (
	"bytes"
	"cmp"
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

// Stream reads ahead through files, straight from the store and into buffers that it uses again.
type Stream struct {
	ctx    context.Context
	cancel context.CancelFunc
	window int64
	held   Holding
	// backward says that it goes towards the start of each file. Positions are then negated offsets, and so still rise.
	backward bool

	file   *File
	chunks []*chunk // in order, with no gaps
	spare  [][]byte
	joined []byte
}

type chunk struct {
	start, end int64 // positions
	done       chan struct{}
	data       []byte // these two are set once done is closed
	err        error
}

// NewStream returns a stream for one of the cursors of a scan, which must stop it.
func NewStream(ctx context.Context, l *Layer, cursors int, backward bool) (*Stream, error) {
	share := cmp.Or(l.Source.StreamBytes, min(max(l.Source.Cache.budget/8, minStreamBytes), maxStreamBytes)) / int64(cursors)
	// With less than the next block on its way, each cursor would wait for every request in turn.
	least := max(minStreamBytes/int64(cursors), 2*int64(l.Index.BlockSize))
	s := &Stream{window: max(share, least), backward: backward}
	if s.held.Resize(ctx, s.window, true) != nil {
		s.window = least
		if err := s.held.Resize(ctx, least, false); err != nil {
			return nil, err
		}
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s, nil
}

// Window returns how many bytes it reads ahead.
func (s *Stream) Window() int64 { return s.window }

// Stop ends its requests.
func (s *Stream) Stop() {
	s.cancel()
	s.held.Release()
}

// turn converts a range of offsets to positions, and back.
func (s *Stream) turn(start, end int64) (_, _ int64) {
	if s.backward {
		return -end, -start
	}
	return start, end
}

func (s *Stream) positionsOf(e format.Extent) (start, end int64) {
	return s.turn(int64(e.Offset), e.End())
}

func (s *Stream) dropFirst() {
	s.chunks[0] = nil
	s.chunks = s.chunks[1:]
}

// DropThrough frees the chunks that have nothing past an extent, and the buffers that it has kept.
func (s *Stream) DropThrough(e format.Extent) {
	_, end := s.positionsOf(e)
	for len(s.chunks) > 0 && s.chunks[0].end <= end {
		s.dropFirst()
	}
	s.spare = nil
	s.joined = nil
}

// Advance gives up the bytes that come before an extent, and asks for those from it on, as far as an offset. It starts
// again if the extent is behind it: a block that was passed over may have left the cache since.
func (s *Stream) Advance(f *File, e format.Extent, limit int64) {
	start, end := s.positionsOf(e)
	limit, _ = s.turn(limit, limit)
	limit = max(limit, end)
	for len(s.chunks) > 0 && (s.file != f || s.chunks[0].end <= start || s.chunks[0].start > start) {
		select {
		case <-s.chunks[0].done:
			s.spare = append(s.spare, s.chunks[0].data)
		default:
		}
		s.dropFirst()
	}
	s.file = f
	next := start
	if len(s.chunks) > 0 {
		next = s.chunks[len(s.chunks)-1].end
	}
	for next < limit && next < max(start+s.window, end) {
		next = s.request(next, min(next+max(s.window/streamChunks, minChunkBytes), limit))
	}
}

// request asks for a chunk, and returns its end.
func (s *Stream) request(start, end int64) int64 {
	c := &chunk{start: start, end: end, done: make(chan struct{})}
	var buffer []byte
	if last := len(s.spare) - 1; last >= 0 {
		buffer = s.spare[last]
		s.spare = s.spare[:last]
	}
	f := s.file
	from, to := s.turn(start, end)
	go func() {
		c.data, c.err = f.read(s.ctx, buffer, from, to)
		close(c.done)
	}()
	s.chunks = append(s.chunks, c)
	return end
}

// Covers reports whether a piece has been asked for.
func (s *Stream) Covers(p Place) bool {
	start, end := s.positionsOf(p.Extent())
	return s.file == p.File && len(s.chunks) > 0 && s.chunks[0].start <= start && end <= s.chunks[len(s.chunks)-1].end
}

// ReadBlock waits for a block that it covers, and lends it until the stream or reads is next used.
func (s *Stream) ReadBlock(ctx context.Context, p Place, reads *Reads) (format.Block, error) {
	stored, err := s.read(p)
	if err != nil {
		return nil, err
	}
	if err := AdmitBlock(ctx, format.RawLength(stored)); err != nil {
		return nil, err
	}
	block, err := format.ParseBlock(stored, int(p.Parent.Child(p.Position).Count), p.File.Layer.Index.Schema, &reads.Inflated)
	return block, p.explain(err)
}

// ReadLeaf waits for a leaf that it covers, and returns a copy that is not cached.
func (s *Stream) ReadLeaf(p Place) (*Piece, error) {
	data, err := s.read(p)
	if err != nil {
		return nil, err
	}
	return p.parse(bytes.Clone(data), nil)
}

// read checks a piece's CRC, and lends its bytes until the stream is next used.
func (s *Stream) read(p Place) ([]byte, error) {
	e := p.Extent()
	var data []byte
	for _, c := range s.chunks {
		start, end := s.turn(c.start, c.end)
		from, to := max(int64(e.Offset), start), min(e.End(), end)
		if from >= to {
			continue
		}
		<-c.done
		if c.err != nil {
			return nil, c.err
		}
		data = c.data[from-start : to-start : to-start]
		if len(data) < int(e.Length) {
			s.joined = slices.Grow(s.joined[:0], int(e.Length))[:e.Length] // the same memory for each part
			copy(s.joined[from-int64(e.Offset):], data)
			data = s.joined
		}
	}
	return data, p.explain(e.Check(data))
}
