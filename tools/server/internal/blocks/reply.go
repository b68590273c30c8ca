package blocks

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// The first block is sent by itself, so that a client decodes one part of a batch while the server finds the next. Later
// writes grow to maxBlocksPerWrite, since a long scan gains more from fewer of them.
const maxBlocksPerWrite = 4

// reply sends rows as frames: when it has enough, and at each heartbeat, which has a goroutine of its own.
type reply struct {
	mu        sync.Mutex // guards the rest
	heartbeat *time.Timer
	w         http.ResponseWriter
	out       *web.Stream // nil once it has stopped

	schema         *format.Schema // what encoder is for
	encoder        *wire.BlockEncoder
	blocksPerWrite int
	unsent         []byte
}

func (r *reply) start(w http.ResponseWriter, out *web.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.w = w
	r.out = out
	r.blocksPerWrite = 1
	r.unsent = r.unsent[:0]
	r.heartbeat = time.AfterFunc(wire.HeartbeatInterval, r.beat)
}

func (r *reply) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heartbeat.Stop()
	r.w = nil
	r.out = nil
}

func (r *reply) beat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.out != nil {
		r.encodeRows()
		r.unsent = wire.AppendFrame(r.unsent, wire.Heartbeat, nil)
		_ = r.send() // the stream keeps the error for the next write
		r.heartbeat.Reset(wire.HeartbeatInterval)
	}
}

// nameVersion has no effect if a heartbeat has already sent the header.
func (r *reply) nameVersion(v *tables.Version) {
	r.mu.Lock()
	defer r.mu.Unlock()
	web.NameVersion(r.w, v)
}

// setColumns comes before add. It lends the slots in the order of the reply's columns.
func (r *reply) setColumns(s *format.Schema, slots []int) []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.schema != s || !slices.Equal(r.encoder.Asked, slots) {
		r.schema = s
		r.encoder = wire.NewBlockEncoder(s, slots)
	}
	return r.encoder.Asked
}

// add copies a batch's rows, under the fault guard. tags has one for each of the request's keys or queries.
func (r *reply) add(ctx context.Context, b *batch.Batch, tags []int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.encoder.Add(b, tags); err != nil {
		return err
	}
	size := r.encoder.Size()
	if err := tiers.CoverBuffer(ctx, size); err != nil {
		return err
	}
	if size < r.blocksPerWrite*r.encoder.BlockBytes() {
		return nil
	}
	r.blocksPerWrite = min(2*r.blocksPerWrite, maxBlocksPerWrite)
	r.encodeRows()
	return r.send()
}

func (r *reply) addFrame(kind wire.Kind, payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent = wire.AppendFrame(r.unsent, kind, payload)
}

func (r *reply) encodeRows() {
	if r.encoder != nil {
		r.unsent = r.encoder.AppendFrames(r.unsent)
	}
}

func (r *reply) send() error {
	if !r.out.Begun() {
		r.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the heartbeats back
	}
	_, _ = r.out.Write(r.unsent) // Flush returns the error too
	r.unsent = r.unsent[:0]
	return r.out.Flush()
}

// finish takes the outcome of the read, and gives what the handler is to return.
func (r *reply) finish(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	out := r.out
	r.out = nil // no heartbeat may follow
	r.encodeRows()
	if err == nil {
		r.unsent = wire.AppendFrame(r.unsent, wire.End, nil)
		return out.Finish(r.unsent)
	}
	if out.Begun() || len(r.unsent) > 0 {
		_, _ = out.Write(wire.AppendFailure(r.unsent, err)) // Fail returns the error too
	}
	return out.Fail(err)
}
