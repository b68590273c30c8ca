package input

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/cistern/cistern/internal/ordered"
)

// chunk is a stretch of one file that can be decoded by itself.
type chunk interface {
	// decode runs beside that of other chunks, of any file. It keeps a failure for finish.
	decode()
	// finish runs for one chunk at a time, in input order, unless an earlier one has failed.
	finish(out *emitter) error
}

const (
	// mostPipelineBytes bounds the chunks that are under way, unless there is only one.
	mostPipelineBytes = 64 << 20
	// mostSpareBytes is the size of the largest chunk whose memory is used again.
	mostSpareBytes = 16 << 20
)

// pipeline decodes the chunks of all the files on every core. It is for the goroutine that cuts them.
type pipeline struct {
	jobs ordered.Pipeline[*job]
	out  *emitter
	part *part // being cut
	sent bool  // some chunk of it has been

	// ctx ends when a chunk fails, since a later one may be waiting for it.
	ctx    context.Context
	cancel context.CancelFunc
	atEnd  []func() // run once no chunk is under way
}

func newPipeline(ctx context.Context, out *emitter) *pipeline {
	p := &pipeline{out: out, jobs: ordered.Pipeline[*job]{MostBytes: mostPipelineBytes, MostKeptBytes: mostSpareBytes}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// run has each file cut into chunks, and returns the first error in input order once no chunk is under way.
func (p *pipeline) run(parts []*part, cut func(*part) error) error {
	defer p.end()
	for _, p.part = range parts {
		p.sent = false
		err := cut(p.part)
		if !p.sent { // its folders are still checked
			err = cmp.Or(p.inOrder(func(*emitter) error { return nil }), err)
		}
		if err != nil {
			return cmp.Or(p.wait(), err)
		}
	}
	return p.wait()
}

func (p *pipeline) end() {
	p.cancel()
	for _, run := range p.atEnd {
		run()
	}
}

// send starts a chunk that will hold about so many bytes, once there is room. It fails if an earlier chunk has.
func (p *pipeline) send(c chunk, bytes int) error {
	p.sent = true
	return p.jobs.Send(&job{chunk: c, part: p.part, out: p.out, failed: p.cancel}, bytes)
}

// inOrder runs a step once every chunk that has been sent is finished. It does not wait for that.
func (p *pipeline) inOrder(run func(out *emitter) error) error { return p.send(step(run), 0) }

// wait returns when no chunk is under way, with the first failure.
func (p *pipeline) wait() error { return p.jobs.Wait() }

// spare returns a chunk that has ended, as it was left, or else a new one.
func spare[C any, P interface {
	*C
	chunk
}](p *pipeline) P {
	for {
		ended, ok := p.jobs.Spare()
		if !ok {
			return new(C)
		}
		if c, ok := ended.chunk.(P); ok {
			return c
		}
	}
}

// step is a chunk with nothing to decode.
type step func(out *emitter) error

func (step) decode() {}

func (s step) finish(out *emitter) error { return s(out) }

// job is a chunk under way.
type job struct {
	chunk    chunk
	part     *part
	out      *emitter
	failed   func()
	panicked error
}

func (j *job) Work() {
	defer catchPanic(j.part.name, &j.panicked)
	j.chunk.decode()
}

func (j *job) Finish() error {
	err := j.finish()
	if err != nil {
		j.failed()
	}
	return err
}

func (j *job) finish() (err error) {
	if j.panicked != nil {
		return j.panicked
	}
	defer catchPanic(j.part.name, &err)
	if j.out.part != j.part {
		if err := j.out.startFile(j.part); err != nil {
			return err
		}
	}
	return j.chunk.finish(j.out)
}

// catchPanic turns a panic into an error, so that the caller can still remove what it has written.
func catchPanic(file string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error while reading %s: %v\n%s", file, cause, debug.Stack())
	}
}
