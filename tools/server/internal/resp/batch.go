package resp

import (
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// maxSplits are enough to set a few bad rows apart. If most are bad, each further try would be another trip to the store.
const maxSplits = 64

// call is one command from a client.
type call struct {
	command *command
	// args follow the command's name, and are borrowed.
	args [][]byte
	// err is its reply, once it has failed.
	err error
	// table is that of its first key, or the one that failed it.
	table *keyedTable
	// lookups has one for each key.
	lookups []lookup
}

// lookup is a key, by its place among those of a source.
type lookup struct {
	source *source
	key    int
	// alternatives follow it there, if its text can be cut in several ways. hasUntried says that there are yet more.
	alternatives uint8
	hasUntried   bool
}

// batch answers some calls in order, and gets the keys of each table together. It is used again for others.
type batch struct {
	session  *session
	out      *replies
	keyspace *keyspace
	claim    *tiers.Claim
	// isTransaction makes the calls' replies one, in an array.
	isTransaction bool

	// isAdmitted says that a limit on requests counts it. splits is how often it has been halved since.
	isAdmitted bool
	splits     int

	// left are the calls that have not been answered.
	left    []call
	lookups []lookup
	// sources has those in use, and spare ones beyond its length.
	sources []*source
	pins    []*tables.Pin
	// failed is the source whose fetch has failed the last call, and fatal what ends the connection.
	failed *source
	fatal  error

	scratch []byte
}

// answer gives each call its reply, even if a table fails. An error ends the connection.
func (b *batch) answer(calls []call) error {
	for len(calls) > 0 {
		failed, err := b.attempt(calls)
		calls = b.left
		switch {
		case b.fatal != nil || err == nil:
			return b.fatal
		case b.isTransaction:
			for i := range calls {
				calls[i].fail(failed.table, err)
			}
			b.out.failure(err)
			return nil
		case len(calls) == 1 || failsEveryKey(err) || b.splits == maxSplits:
			failReaders(calls, failed, err)
		default:
			// A damaged block or a huge row must not fail the commands that happen to be beside its own.
			b.splits++
			half := len(calls) / 2
			if err := b.answer(calls[:half]); err != nil {
				return err
			}
			calls = calls[half:]
		}
	}
	return nil
}

// failsEveryKey reports whether it would be a waste of time to try a table's keys apart.
func failsEveryKey(err error) bool {
	return tables.IsNotOpen(err) || wire.ErrorOf(err).Code == wire.Unavailable
}

func failReaders(calls []call, failed *source, err error) {
	for i := range calls {
		if slices.ContainsFunc(calls[i].lookups, func(l lookup) bool { return l.source == failed }) {
			calls[i].fail(failed.table, err)
		}
	}
}

// fail keeps the first error.
func (c *call) fail(t *keyedTable, err error) {
	if c.err == nil {
		c.table = t
		c.err = err
	}
}

// attempt answers calls until a table fails. Those that are left then are in left.
func (b *batch) attempt(calls []call) (failed *source, _ error) {
	b.left = calls
	b.findTables()
	b.pins = b.pins[:0]
	for _, s := range b.sources {
		b.pins = append(b.pins, &s.pin)
	}
	at, err := tables.ReadTogether(b.claim, b.pins, b.answerPinned)
	if err != nil {
		return b.sources[at], err
	}
	return nil, nil
}

// findTables gives a source to each key of the calls that have not failed.
func (b *batch) findTables() {
	b.dropSources(0)
	b.lookups = b.lookups[:0]
	var last *source
	for i := range b.left {
		c := &b.left[i]
		c.lookups = nil
		if c.err != nil {
			continue
		}
		start := len(b.lookups)
		sources := len(b.sources)
		for _, key := range c.keys() {
			if last == nil || !last.table.has(key) {
				last = b.sourceOf(key)
			}
			if last == nil {
				c.fail(nil, errNoTable(key))
				b.lookups = b.lookups[:start]
				b.dropSources(sources)
				break
			}
			b.lookups = append(b.lookups, lookup{source: last})
		}
		c.lookups = b.lookups[start:]
		if len(c.lookups) > 0 {
			c.table = c.lookups[0].source.table
		}
	}
}

// sourceOf returns nil if the key fits no table.
func (b *batch) sourceOf(key []byte) *source {
	t := b.keyspace.find(key, b.session.grant)
	if t == nil {
		return nil
	}
	for _, s := range b.sources {
		if s.table == t {
			return s
		}
	}
	last := len(b.sources)
	b.sources = slices.Grow(b.sources, 1)[:last+1]
	if b.sources[last] == nil {
		b.sources[last] = new(source)
	}
	s := b.sources[last]
	s.table = t
	s.pin.Table = t.Table.Table
	return s
}

// dropSources keeps so many. The rest become spare, and let go of their tables.
func (b *batch) dropSources(keep int) {
	for _, s := range b.sources[keep:] {
		s.table = nil
		s.pin = tables.Pin{}
	}
	b.sources = b.sources[:keep]
}

// answerPinned is called again if a table moves on after a failure. With an error it gives the place of its source.
func (b *batch) answerPinned() (failed int, _ error) {
	for _, s := range b.sources {
		s.begin()
	}
	for i := range b.left {
		b.left[i].plan(b.claim)
	}
	b.failed = nil
	err := b.writeReplies()
	for _, s := range b.sources {
		s.end()
	}
	if err != nil && b.fatal == nil {
		return slices.Index(b.sources, b.failed), err
	}
	return 0, nil
}

// plan tells the call's sources which keys and columns it needs.
func (c *call) plan(claim *tiers.Claim) {
	if c.err != nil {
		return
	}
	var last *source
	for i := range c.lookups {
		l, err := c.lookups[i].source.addKey(claim, c.args[i])
		if err != nil {
			c.fail(l.source.table, err)
			return
		}
		c.lookups[i] = l
		if l.source != last && c.command.want != nil {
			c.command.want(l.source, c.args)
		}
		last = l.source
	}
}

// writeReplies returns the error of a failed fetch, having taken back the reply that it was for.
func (b *batch) writeReplies() error {
	if b.isTransaction {
		return b.writeTransaction()
	}
	for len(b.left) > 0 && b.fatal == nil {
		if err := b.writeReply(&b.left[0]); err != nil {
			return err
		}
		b.left = b.left[1:]
		b.fatal = b.out.flushIfOver(flushBytes)
	}
	return nil
}

func (b *batch) writeTransaction() error {
	start := b.out.position()
	b.out.array(len(b.left))
	for i := range b.left {
		c := &b.left[i]
		err := b.writeReply(c)
		if err == nil && len(c.lookups) == 0 {
			b.fatal = b.out.flushIfOver(flushBytes + b.chunkBytes())
			err = b.fatal
		}
		if err != nil {
			b.takeBack(start, err)
			return err
		}
	}
	b.left = nil
	return nil
}

// writeReply sends any error that is the call's own. It returns a fetch's, and a fatal one.
func (b *batch) writeReply(c *call) error {
	if c.err == nil {
		start := b.out.position()
		err := c.command.answer(b, c)
		if err == nil {
			return nil
		}
		b.takeBack(start, err)
		if b.fatal != nil || b.failed != nil {
			return err
		}
		c.err = err
	}
	b.out.failure(c.err)
	return nil
}

// takeBack removes a reply that has failed. If it is too late for that, the failure is fatal.
func (b *batch) takeBack(start int64, cause error) {
	switch {
	case b.fatal != nil:
	case errors.Is(cause, ErrClientGone):
		b.fatal = cause
	case !b.out.rewind(start):
		b.fatal = cutShort{cause}
	}
}

// row returns the place of a key's row among those of its source, which it fetches if need be.
func (b *batch) row(l lookup) (int, error) {
	s := l.source
	last := l.key + int(l.alternatives)
	for key := l.key; ; key++ {
		if !s.hasFetched(key) {
			if err := s.fetch(b.claim, key, max(b.chunkBytes()/len(b.sources), 1)); err != nil {
				b.failed = s
				return 0, err
			}
		}
		row := key - s.first
		switch {
		case key == last && !l.hasUntried || !s.rows.IsAbsent(row):
			return row, nil
		case key == last:
			return 0, errManyCuts
		}
	}
}

// spill follows each value of a reply.
func (b *batch) spill() error {
	if len(b.out.pending) <= 2*tiers.LargeBlockBytes && len(b.out.pending) <= b.chunkBytes() {
		return nil
	}
	return b.out.spill(b.claim, b.chunkBytes())
}

func (b *batch) chunkBytes() int { return b.session.server.Limits.ChunkBytes }
