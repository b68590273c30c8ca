package verify

import (
	"context"
	"slices"
)

// A readAhead has at most parallelReads under way, which keep a distant store busy. They come to at most aheadBytes,
// unless there is only one.
const (
	parallelReads = 32
	aheadBytes    = 64 << 20
)

// readAhead runs reads side by side, and hands on their results in order, on the goroutine that calls it.
// Once a result has been refused, it hands on no more. It must be waited for.
type readAhead struct {
	ctx    context.Context
	cancel context.CancelFunc

	pending []*pendingRead // oldest first
	bytes   int64
	err     error
}

type pendingRead struct {
	bytes int64
	use   func(error) error
	done  chan struct{}
	err   error // read it after done
}

func newReadAhead(ctx context.Context) *readAhead {
	r := new(readAhead)
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// start begins a read of about so many bytes, once there is room. use will be given its error, or nil.
func (r *readAhead) start(bytes int64, read func(context.Context) error, use func(error) error) error {
	for len(r.pending) == parallelReads || len(r.pending) > 0 && r.bytes+bytes > aheadBytes {
		r.useOldest()
	}
	if r.err != nil {
		return r.err
	}
	p := &pendingRead{bytes: bytes, use: use, done: make(chan struct{})}
	r.pending = append(r.pending, p)
	r.bytes += bytes
	go func() {
		defer close(p.done)
		p.err = read(r.ctx)
	}()
	return nil
}

func (r *readAhead) useOldest() {
	p := r.pending[0]
	<-p.done
	r.pending = slices.Delete(r.pending, 0, 1)
	r.bytes -= p.bytes
	if r.err == nil {
		r.err = p.use(p.err)
	}
	if r.err != nil {
		r.cancel()
	}
}

// wait ends every read, and returns the first refusal.
func (r *readAhead) wait() error {
	defer r.cancel()
	for len(r.pending) > 0 {
		r.useOldest()
	}
	return r.err
}
