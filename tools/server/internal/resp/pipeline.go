package resp

import (
	"errors"
	"sync"

	"github.com/cistern/cistern/internal/wire"
)

// A batch ends once it has batchArgs, which allows for the most keys that HTTP takes, each with a command's name.
const batchArgs = 2 * wire.MaxKeys

// pipeline is the working memory of a connection that has commands under way.
type pipeline struct {
	batch
	args  [][]byte
	calls []call
	// longest is the size of the longest of the calls.
	longest int
	output  []byte
}

var pipelines = sync.Pool{New: func() any { return new(pipeline) }}

// answerInput answers every whole command that has come. An error ends the connection.
func (s *session) answerInput() error {
	p := pipelines.Get().(*pipeline)
	p.session = s
	p.out = &s.out
	s.out.pending = p.output[:0]
	s.socket.duplex.writer = p

	var err error
	for more := true; more && err == nil; {
		more, err = p.answerNext()
	}
	if p.fatal == nil {
		p.fatal = s.out.flushIfOver(0)
	}
	if p.fatal != nil {
		err = p.fatal
	}

	p.output = s.out.pending
	s.out.pending = nil
	s.socket.duplex.writer = nil
	if err == nil {
		p.recycle()
	}
	return err
}

// unclaimedBytes returns about how much memory the pipeline holds that no limit bounds.
func (p *pipeline) unclaimedBytes() int64 {
	const argBytes, callBytes, keyBytes = 24, 80, 80 // a key's are its lookup's, its row's and its cell's
	if p == nil || p.isAdmitted {
		return 0
	}
	return int64(cap(p.out.pending) + cap(p.scratch) + argBytes*cap(p.args) + callBytes*cap(p.calls) + keyBytes*cap(p.lookups))
}

func (p *pipeline) recycle() {
	p.dropSources(0)
	p.session = nil
	p.out = nil
	p.keyspace = nil
	p.left = nil
	if cap(p.output)+cap(p.scratch) <= maxPooledBytes {
		pipelines.Put(p)
	}
}

// answerNext answers a batch, and any command that must be alone after it. It reports whether there may be more.
func (p *pipeline) answerNext() (more bool, err error) {
	s := p.session
	held := s.server.Settings.Hold()
	defer held.Release()
	p.keyspace = s.server.keyspaceOf(held)
	s.follow(p.keyspace)

	parseErr := p.parse()
	calls := p.calls
	// A pooled pipeline must not keep any connection's input.
	defer clear(calls)
	defer clear(p.args)
	if len(calls) == 0 {
		return false, parseErr
	}
	wasInTransaction := s.transaction != nil
	last := &calls[len(calls)-1]
	isLastAlone := last.command.isAlone && (!wasInTransaction || last.command.endsOrNests())
	if isLastAlone {
		calls = calls[:len(calls)-1]
	}
	if wasInTransaction {
		err = p.queue(calls)
	} else {
		err = p.run(calls, p.longest)
	}
	if err == nil && isLastAlone {
		err = p.runAlone(last)
	}
	if s.grant != nil && (s.transaction == nil || !wasInTransaction) {
		s.socket.liftDeadline()
	}
	if err == nil && s.hasQuit {
		err = errQuit
	}
	return len(s.socket.unread()) > 0, err
}

// parse takes the next calls from the input. After an error it can be called again, for the same error.
func (p *pipeline) parse() error {
	s := p.session
	p.args = p.args[:0]
	p.calls = p.calls[:0]
	p.longest = 0
	maxBytes := maxCommandBytes
	if s.grant == nil {
		maxBytes = maxStrangerBytes
	}
	for len(p.args) < batchArgs {
		start := len(p.args)
		args, size, err := s.parser.next(s.socket.unread(), p.args, maxBytes)
		p.args = args
		if size == 0 {
			return err
		}
		s.socket.consume(size)
		if len(args) == start { // Redis passes over an empty line or array
			continue
		}
		c := newCall(args[start:])
		if s.grant == nil && !c.command.isOpen && (c.err == nil || c.command == anyWrite) {
			c.err = errNoAuth
		}
		p.calls = append(p.calls, c)
		p.longest = max(p.longest, size)
		if c.command.isAlone {
			break
		}
	}
	return nil
}

func (p *pipeline) queue(calls []call) error {
	for i := range calls {
		p.session.queue(&calls[i])
		if err := p.out.flushIfOver(flushBytes); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) runAlone(c *call) error {
	s := p.session
	began := s.server.uptime()
	if c.err != nil {
		c.err = s.failTransaction(c)
	}
	if c.err == nil {
		c.err = c.command.answer(&p.batch, c)
	}
	if errors.Is(c.err, ErrClientGone) {
		p.fatal = c.err
	}
	if p.fatal != nil {
		return p.fatal
	}
	if c.err != nil {
		p.out.failure(c.err)
	}
	s.record(began, *c)
	p.fatal = p.out.flushIfOver(flushBytes)
	return p.fatal
}

// run admits calls as one request, which is heavy if it has as many bytes as would make it so over HTTP.
func (b *batch) run(calls []call, bytes int) error {
	if len(calls) == 0 {
		return nil
	}
	s := b.session
	limits := s.server.Limits
	began := s.server.uptime()
	gate := limits.Requests
	if bytes > wire.LightBodyBytes {
		gate = limits.Scans
	}
	if hasReads(calls) {
		if err := gate.Enter(); err != nil {
			refuseReads(calls, err)
		} else {
			b.isAdmitted = true
			defer gate.Leave()
		}
	}
	b.claim = limits.Memory.Claim(s.server.life)
	defer b.claim.End()

	b.splits = 0
	sent := b.out.sent
	// A long reply ends within its claim. A short one waits for any others that can go with it.
	if b.answer(calls) == nil && (b.out.sent > sent || len(b.out.pending) > flushBytes) {
		b.fatal = b.out.flushIfOver(0)
	}
	b.isAdmitted = false
	for i := 0; b.fatal != nil && i < len(b.left); i++ {
		b.left[i].fail(b.left[i].table, b.fatal)
	}
	s.record(began, calls...)
	return b.fatal
}

func hasReads(calls []call) bool {
	for i := range calls {
		if calls[i].err == nil && calls[i].command.keys != 0 {
			return true
		}
	}
	return false
}

// refuseReads spares the other calls, so that PING is answered under any load.
func refuseReads(calls []call, err error) {
	for i := range calls {
		if calls[i].command.keys != 0 {
			calls[i].fail(nil, err)
		}
	}
}
