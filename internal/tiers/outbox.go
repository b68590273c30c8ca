package tiers

import (
	"context"
	"errors"
	"sync"
)

// outbox is what a table has waiting to be written to the shared cache. One call is under way at a time, and takes all
// that has gathered.
type outbox struct {
	mu        sync.Mutex
	keys      []string
	values    [][]byte
	bytes     int
	isSending bool
	// taken, if anyone waits for room, is closed when the outbox is next emptied.
	taken chan struct{}
}

const maxOutboxBytes = 8 << 20

var errOutboxFull = errors.New("the shared cache takes entries more slowly than they are read, so some are left out")

// post has a value written to the shared cache, and keeps it until then. No reader waits for that.
func (s *Source) post(name string, value []byte) {
	o := &s.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes > maxOutboxBytes {
		s.failed(Shared, errOutboxFull)
		return
	}
	if s.life.Err() != nil { // or an open snapshot could keep Close waiting for ever
		return
	}
	if !o.isSending {
		if !s.enter() {
			return
		}
		o.isSending = true
		go s.send()
	}
	o.keys = append(o.keys, name)
	o.values = append(o.values, value)
	o.bytes += len(name) + len(value)
}

// AwaitOutbox waits while the shared cache is far behind. It is for those who read only to fill that, so must lose nothing.
func (s *Source) AwaitOutbox(ctx context.Context) error {
	o := &s.outbox
	o.mu.Lock()
	if o.bytes > maxOutboxBytes/2 && o.taken == nil {
		o.taken = make(chan struct{})
	}
	taken := o.taken
	o.mu.Unlock()
	if taken == nil {
		return nil
	}
	select {
	case <-taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Source) send() {
	defer s.background.Done()
	for keys, values := s.outbox.take(); len(keys) > 0; keys, values = s.outbox.take() {
		s.failed(Shared, s.Shared.Set(context.WithoutCancel(s.life), keys, values))
	}
}

// take empties the outbox. If it returns nothing, the sending has ended.
func (o *outbox) take() (keys []string, values [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	keys, values = o.keys, o.values
	o.keys = nil
	o.values = nil
	o.bytes = 0
	o.isSending = len(keys) > 0
	if o.taken != nil {
		close(o.taken)
		o.taken = nil
	}
	return keys, values
}
