package reader

import (
	"context"
	"reflect"
	"runtime/debug"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
)

// call is the working memory of one read. It is pooled, so that reads need not allocate.
type call[K, R any] struct {
	guard
	home   *binding
	stripe engine.Stripe
	tally  engine.Tally

	schema   *format.Schema // what encode and the first decoder are bound to
	encode   bind.Encoder[K]
	decoders []*bind.Decoder // one for each of the version's layouts

	key     [1]K
	finder  engine.Finder
	lookups []engine.Lookup
	hints   engine.Hints
	// rows are zero, except for the first used of them.
	rows []R
	used int

	queries  []engine.Query
	operands []byte // the strings of queries
	scanner  engine.Scanner

	replies *replies // nil unless the table is on a server
}

// guard turns a fault in mapped memory into an error. It covers only the goroutine that raises it.
type guard struct {
	version       *engine.Version
	was           bool // the goroutine's own setting
	inCallersCode bool
}

func (g *guard) raise() { g.was = debug.SetPanicOnFault(true) }

// lower takes what recover returned. If that is no fault of the table's, the panic goes on.
func (g *guard) lower(cause any, err *error) {
	debug.SetPanicOnFault(g.was)
	inCallersCode := g.inCallersCode
	if g.inCallersCode = false; cause == nil {
		return
	}
	if *err = g.version.Fault(cause, inCallersCode); *err == nil {
		panic(cause)
	}
}

func (c *call[K, R]) bind(s *format.Schema, columns []string) (err error) {
	c.schema, c.lookups = nil, nil
	if c.encode, err = bind.NewKeyEncoder[K](s); err != nil {
		return err
	}
	decoder, err := bind.NewDecoder(reflect.TypeFor[R](), s, columns)
	if err != nil {
		return err
	}
	c.schema, c.decoders = s, []*bind.Decoder{decoder}
	c.reserveLookups(1)
	return nil
}

// acquire returns a call that pins the version being served, until release.
func (r *Rows[K, R]) acquire(ctx context.Context) (*call[K, R], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, _ := r.calls.Get().(*call[K, R])
	if c == nil {
		c = &call[K, R]{home: r.binding, stripe: engine.NextStripe(), rows: make([]R, 1)}
		c.finder.Tally, c.scanner.Tally = &c.tally, &c.tally
	}
	last := c.version
	for {
		// A version that cannot be pinned has already been replaced.
		if c.version = r.source.Load(); c.version == nil {
			return nil, r.closed
		} else if c.version.Pin(c.stripe) {
			break
		}
	}
	if c.version != last {
		if err := c.move(); err != nil {
			c.version.Unpin(c.stripe) // half bound, it does not go back in the pool
			return nil, err
		}
	}
	return c, nil
}

// move readies the call for another version. A busy call never leaves the pool, so what it still points to in
// the last one would keep all of that version's indexes in memory.
func (c *call[K, R]) move() error {
	c.scanner, c.hints = engine.Scanner{Slots: c.scanner.Slots[:0], Tally: &c.tally}, engine.Hints{}
	c.tally.Watch(c.version)
	for i := range c.lookups {
		c.lookups[i].Forget()
	}
	if c.schema != c.version.Schema {
		if err := c.bind(c.version.Schema, c.home.columns); err != nil {
			return err
		}
	}
	c.decoders, c.finder.Slots = c.decoders[:1], c.finder.Slots[:0]
	for i, layout := range c.version.Layouts {
		if i > 0 {
			c.decoders = append(c.decoders, c.decoders[0].For(layout.Schema, layout.Slots))
		}
		c.finder.Slots, c.scanner.Slots = append(c.finder.Slots, c.decoders[i].ValueSlots), append(c.scanner.Slots, c.decoders[i].Slots)
	}
	return nil
}

func (c *call[K, R]) release() {
	c.version.Report(c.stripe, &c.tally)
	c.version.Unpin(c.stripe)
	c.clearRows()
	c.home.calls.Put(c)
}

func (c *call[K, R]) clearRows() {
	clear(c.rows[:c.used])
	c.used = 0
}

// begin is acquire, under the guard until a deferred end.
func (r *Rows[K, R]) begin(ctx context.Context) (*call[K, R], error) {
	c, err := r.acquire(ctx)
	if err == nil {
		c.raise()
	}
	return c, err
}

func (c *call[K, R]) end(err *error) {
	defer c.release()
	c.lower(recover(), err)
}

func (c *call[K, R]) reserveLookups(n int) {
	for len(c.lookups) < n {
		c.lookups = append(c.lookups, engine.Lookup{Key: make(cell.Row, len(c.schema.Key))})
	}
}

func (c *call[K, R]) find(ctx context.Context, key K) (*engine.Lookup, error) {
	lookup := &c.lookups[0]
	c.key[0] = key
	if err := c.encode(c.key[:], 0, lookup.Key); err != nil {
		return nil, err
	}
	return lookup, c.finder.Find(ctx, c.version, lookup)
}

// read puts the row with a key in rows[0].
func (c *call[K, R]) read(ctx context.Context, key K, lend bool) (found bool, err error) {
	if c.version.Remote != nil {
		return c.readRemote(ctx, key)
	}
	lookup, err := c.find(ctx, key)
	if err != nil {
		return false, err
	}
	if lookup.Block != nil {
		c.used = 1
	}
	return c.collect(lookup, c.rows[:1], lend)
}

// collect puts a lookup's row, if it has one, in the first of the rows that are still to be filled.
func (c *call[K, R]) collect(lookup *engine.Lookup, dst []R, lend bool) (found bool, err error) {
	if lookup.Block != nil {
		err = c.decoders[lookup.Layout].DecodeRow(new(bind.Batch).Set(lookup.Block, lookup.Row, 1, raw.RecordsOf(dst), lend), lookup.Key, len(dst)-1)
	}
	if cut := lookup.Intact(); cut != nil {
		err = cut
	}
	return lookup.Block != nil && err == nil, err
}
