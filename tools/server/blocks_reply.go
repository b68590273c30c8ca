package server

import (
	"strconv"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/wire"
)

// replyBlockBytes lets a client decode one part of a batch while the server finds the next.
const replyBlockBytes = 32 << 10

// blockReply sends rows as frames: when a block is full, and at each heartbeat, which has a goroutine of its own.
type blockReply struct {
	mu      sync.Mutex
	heart   *time.Timer
	out     *stream // nil once it has stopped
	builder *format.BlockBuilder
	// spoiled says that the builder has rows that must not be sent.
	spoiled       bool
	block, unsent []byte
}

func (r *blockReply) start(out *stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out, r.unsent, r.heart = out, r.unsent[:0], time.AfterFunc(wire.HeartbeatInterval, r.beat)
}

func (r *blockReply) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heart.Stop()
	r.out = nil
}

func (r *blockReply) beat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.out != nil {
		r.endBlock()
		r.unsent = wire.AppendFrame(r.unsent, wire.Heartbeat, nil)
		_ = r.send() // the stream keeps the error for the next write
		r.heart.Reset(wire.HeartbeatInterval)
	}
}

// name says which version the rows are from, unless a heartbeat has already sent the header.
func (r *blockReply) name(version []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out.w.Header()[versionHeader] = version
}

func (r *blockReply) setLayout(l *wire.Layout) {
	r.mu.Lock()
	defer r.mu.Unlock()
	columns := l.Schema.Stored
	r.builder = format.NewBlockBuilder(columns, 1, max(replyBlockBytes, 8*format.BlockOverhead(len(columns))))
}

// lock must come before add. unlock says whether the rows that were added stand.
func (r *blockReply) lock() { r.mu.Lock() }

func (r *blockReply) unlock(stands bool) {
	r.spoiled = r.spoiled || !stands
	r.mu.Unlock()
}

// add copies a row. If that takes a new block, it sends the last one, once intact has passed.
func (r *blockReply) add(row cell.Row, intact func() error) error {
	if r.builder.Add(row) {
		return nil
	}
	if err := intact(); err != nil {
		return err
	}
	r.endBlock()
	r.builder.Add(row)
	return r.send()
}

func (r *blockReply) addFrame(kind wire.Kind, payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent = wire.AppendFrame(r.unsent, kind, payload)
}

func (r *blockReply) endBlock() {
	if r.builder != nil && r.builder.Rows() > 0 && !r.spoiled {
		r.block, _ = r.builder.Finish(r.block)
		r.unsent = wire.AppendFrame(r.unsent, wire.Block, r.block)
	}
}

func (r *blockReply) send() error {
	if !r.out.begun {
		r.out.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the heartbeats back
	}
	_, _ = r.out.Write(r.unsent) // flush returns the error too
	r.unsent = r.unsent[:0]
	return r.out.flush()
}

// finish takes the outcome of the work, and gives what the handler is to return.
func (r *blockReply) finish(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	out := r.out
	r.out = nil // no heartbeat may follow
	if r.endBlock(); err == nil {
		r.unsent = wire.AppendFrame(r.unsent, wire.End, nil)
	} else if out.begun || len(r.unsent) > 0 {
		r.unsent = wire.AppendFailure(r.unsent, err)
	} else {
		return err
	}
	if err == nil && !out.begun {
		out.w.Header()["Content-Length"] = []string{strconv.Itoa(len(r.unsent))}
	}
	_, _ = out.Write(r.unsent) // end returns the error too
	return out.end(err)
}
