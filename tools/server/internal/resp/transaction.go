package resp

import (
	"bytes"
	"fmt"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

// These allow for the memory of a queued call, and of each argument, beside the argument's bytes.
const (
	queuedCallBytes = 192
	queuedArgBytes  = 32
)

var (
	errAborted         = refuse("EXECABORT", invalid, "Transaction discarded because of previous errors.")
	errNested          = errs.Invalid("MULTI calls can not be nested")
	errNotQueued       = errs.Invalid("Command not allowed inside a transaction")
	errLongTransaction = wire.Refuse(wire.TooLarge, "a transaction may have at most %d keys and %d MiB: send a pipeline with no MULTI",
		wire.MaxKeys, maxCommandBytes>>20)
)

// transaction is the calls since MULTI. They are only reads, but redis-py wraps every pipeline in one by default.
type transaction struct {
	calls []call
	// keys counts one for a call that has none.
	keys, bytes int
	claimed     tiers.Holding
	hasFailed   bool
}

// endsOrNests reports whether a command is answered at once within a transaction.
func (c *command) endsOrNests() bool { return c.group == "transactions" || c.name == "quit" }

// queue copies a call, and answers it.
func (s *session) queue(c *call) {
	if c.err == nil {
		c.err = s.transaction.add(s.claim, c)
	}
	if c.err != nil {
		s.transaction.hasFailed = true
		s.out.failure(c.err)
		s.record(s.server.uptime(), *c)
		return
	}
	s.out.status("QUEUED")
}

func (t *transaction) add(claim *tiers.Claim, c *call) error {
	if c.command.isAlone {
		return errNotQueued
	}
	size := 0
	for _, arg := range c.args {
		size += len(arg) + leastArgBytes
	}
	t.keys += max(len(c.keys()), 1)
	t.bytes += size
	if t.keys > wire.MaxKeys || t.bytes > maxCommandBytes {
		return errLongTransaction
	}
	memory := int64(size + queuedCallBytes + len(c.args)*queuedArgBytes)
	if err := t.claimed.Resize(claim, t.claimed.Bytes+memory, false); err != nil {
		return err
	}
	args := make([][]byte, len(c.args))
	for i, arg := range c.args {
		args[i] = bytes.Clone(arg)
	}
	t.calls = append(t.calls, call{command: c.command, args: args})
	return nil
}

func (b *batch) multi(*call) error {
	if b.session.transaction != nil {
		return errNested
	}
	b.session.transaction = new(transaction)
	b.out.ok()
	return nil
}

func (b *batch) discard(*call) error {
	if b.session.transaction == nil {
		return errs.Invalid("DISCARD without MULTI")
	}
	b.session.endTransaction()
	b.out.ok()
	return nil
}

func (b *batch) exec(*call) error {
	s := b.session
	t := s.transaction
	if t == nil {
		return errs.Invalid("EXEC without MULTI")
	}
	defer s.endTransaction()
	switch {
	case t.hasFailed:
		return errAborted
	case len(t.calls) == 0:
		b.out.array(0)
		return nil
	}
	b.isTransaction = true
	b.fatal = b.run(t.calls, t.bytes)
	b.isTransaction = false
	return b.fatal
}

// failTransaction fails any that is open, for a call that was refused and not queued. It returns that call's reply.
func (s *session) failTransaction(c *call) error {
	if c.command.name == "exec" {
		s.endTransaction()
		return &prefixed{fmt.Errorf("Transaction discarded because of: %w", c.err), "EXECABORT"} //nolint:staticcheck // Redis's words
	}
	if s.transaction != nil {
		s.transaction.hasFailed = true
	}
	return c.err
}

func (s *session) endTransaction() {
	if s.transaction != nil {
		s.transaction.claimed.Release()
		s.transaction = nil
	}
}
