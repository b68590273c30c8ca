package admin

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// object is a data file in a store.
type object struct {
	store store.Store
	path  string
}

func (o object) readAt(ctx context.Context, p []byte, offset int64) error {
	return catalog.ReadAt(ctx, o.store, o.path, p, offset)
}

// readAhead reads a file's pieces in order, some of them before they are asked for.
type readAhead struct {
	object  object
	pieces  []format.Extent // not yet begun
	depth   int
	pending []*pendingRead
	lent    []byte

	ctx    context.Context
	cancel context.CancelFunc
}

type pendingRead struct {
	data []byte
	err  error
	done chan struct{}
}

// readAhead begins to read up to depth pieces. The result must be stopped.
func (o object) readAhead(ctx context.Context, pieces []format.Extent, depth int) *readAhead {
	r := &readAhead{object: o, pieces: pieces, depth: depth}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.begin()
	return r
}

func (r *readAhead) begin() {
	for len(r.pieces) > 0 && len(r.pending) < r.depth {
		piece := r.pieces[0]
		r.pieces = r.pieces[1:]
		p := &pendingRead{data: slices.Grow(r.lent[:0], int(piece.Length))[:piece.Length], done: make(chan struct{})}
		r.lent = nil // p has taken over its memory
		r.pending = append(r.pending, p)
		go func() {
			defer close(p.done)
			p.err = r.object.readAt(r.ctx, p.data, int64(piece.Offset))
		}()
	}
}

// next returns the next piece, which must exist. The bytes are valid until the next call.
func (r *readAhead) next() ([]byte, error) {
	r.begin()
	p := r.pending[0]
	<-p.done
	r.pending = r.pending[1:]
	r.lent = p.data
	return p.data, p.err
}

func (r *readAhead) stop() {
	r.cancel()
	for _, p := range r.pending {
		<-p.done
	}
}
