package bridge

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Status is how a request stands.
type Status int

// The statuses.
const (
	Done    Status = iota
	Failed         // the reply describes the error
	Running        // Wait again
)

const (
	// Python runs its signal handlers only between calls into this library.
	pollInterval = 100 * time.Millisecond
	// Handing a request to another thread takes several times as long as a get. So a read has this long on its caller's
	// thread, and only then starts again as a job. What it was fetching from a store goes on meanwhile.
	inlineTime = 500 * time.Millisecond
	// A request past either of these would often waste that time.
	mostInlineBytes = 256 << 10
	mostInlineRows  = 32 << 10
)

// Call makes one request after another, and keeps its memory between them. It is for one thread at a time.
type Call struct {
	reply    []byte
	batch    arrow.RecordBatch // for the next request
	batchErr error
	job      *job
}

// job is a request on a goroutine of its own, which its caller polls.
type job struct {
	request *request
	cancel  context.CancelFunc
	ended   chan struct{}
	err     error // set before ended is closed
}

// progress counts the rows of a long operation.
type progress struct{ done, total atomic.Int64 }

func (p *progress) set(done, total int64) {
	p.total.Store(total)
	p.done.Store(done)
}

// Start makes a request, which it copies. If its caller polls, it may return Running. Otherwise it blocks to the end.
// The reply is lent until the Call is next used.
func (c *Call) Start(message []byte, polls bool) (Status, []byte) {
	r := &request{arguments: arguments{rest: bytes.Clone(message)}, batch: c.batch, reply: c.reply[:0], began: time.Now()}
	batchErr := c.batchErr
	c.batch = nil
	c.batchErr = nil
	op, err := r.operation()
	switch {
	case err != nil:
		return c.end(r, err)
	case batchErr != nil:
		return c.end(r, batchErr)
	case !polls || op.kind == instant:
		return c.end(r, r.run(context.Background(), op))
	case op.kind == repeatable && r.isSmall():
		unread := r.arguments
		ctx, cancel := context.WithTimeout(context.Background(), inlineTime)
		err := r.run(ctx, op)
		ranOut := err != nil && time.Since(r.began) >= inlineTime
		cancel()
		if !ranOut {
			return c.end(r, err)
		}
		r.arguments = unread
		r.reply = r.reply[:0]
	}
	c.job = startJob(r, op)
	return c.Wait()
}

func startJob(r *request, op operation) *job {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{request: r, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(j.ended)
		defer cancel()
		j.err = r.run(ctx, op)
	}()
	return j
}

// Wait gives a running request a moment to end. With none, it returns Done.
func (c *Call) Wait() (Status, []byte) {
	j := c.job
	if j == nil {
		return Done, nil
	}
	select {
	case <-j.ended:
		c.job = nil
		return c.end(j.request, j.err)
	case <-time.After(pollInterval):
		return Running, nil
	}
}

// Cancel tells any running request to stop. Wait says when it has.
func (c *Call) Cancel() {
	if c.job != nil {
		c.job.cancel()
	}
}

// Close ends the Call's use. It does not wait for a running request.
func (c *Call) Close() {
	c.Cancel()
	if c.batch != nil {
		c.batch.Release()
	}
}

// Progress returns how many rows a running request has done, and of how many. Both are 0 until it knows.
func (c *Call) Progress() (done, total int64) {
	if c.job == nil {
		return 0, 0
	}
	p := &c.job.request.progress
	return p.done.Load(), p.total.Load()
}

func (c *Call) end(r *request, err error) (Status, []byte) {
	if r.batch != nil {
		r.batch.Release()
	}
	c.reply = r.reply
	if err != nil {
		return Failed, describeFailure(err)
	}
	return Done, c.reply
}

// recoverInto turns a panic, which would end the interpreter, into an error.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v\n%s", errInternal, cause, debug.Stack())
	}
}
