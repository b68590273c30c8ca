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

	schema  *format.Schema // what encode and decoder are bound to
	encode  bind.Encoder[K]
	decoder *bind.Decoder

	key     [1]K
	lookups []engine.Lookup
	batch   bind.Batch
	// rows are zero, except for the first used of them.
	rows []R
	used int

	queries []engine.Query
	scanner engine.Scanner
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
	if c.decoder, err = bind.NewDecoder(reflect.TypeFor[R](), s, columns); err == nil {
		c.schema = s
	}
	return err
}

// acquire returns a call that pins the version being served, until release.
func (r *Rows[K, R]) acquire(ctx context.Context) (*call[K, R], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, _ := r.calls.Get().(*call[K, R])
	if c == nil {
		c = &call[K, R]{home: r.binding, stripe: engine.NextStripe(), rows: make([]R, 1)}
	}
	for {
		// A version that cannot be pinned has already been replaced.
		if c.version = r.source.Load(); c.version == nil {
			return nil, r.closed
		} else if c.version.Pin(c.stripe) {
			break
		}
	}
	if c.schema != c.version.Schema {
		if err := c.bind(c.version.Schema, r.columns); err != nil {
			c.release()
			return nil, err
		}
	}
	return c, nil
}

func (c *call[K, R]) release() {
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

func (c *call[K, R]) find(ctx context.Context, keys []K) ([]engine.Lookup, error) {
	for len(c.lookups) < len(keys) {
		c.lookups = append(c.lookups, engine.Lookup{Key: make(cell.Row, len(c.schema.Key))})
	}
	lookups := c.lookups[:len(keys)]
	for i := range lookups {
		if err := c.encode(keys, i, lookups[i].Key); err != nil {
			return nil, err
		}
	}
	return lookups, c.version.Find(ctx, lookups, c.decoder.Slots)
}

func (c *call[K, R]) findOne(ctx context.Context, key K) (*engine.Lookup, error) {
	c.key[0] = key
	lookups, err := c.find(ctx, c.key[:])
	if err != nil {
		return nil, err
	}
	return &lookups[0], nil
}

// read puts the row with a key in rows[0].
func (c *call[K, R]) read(ctx context.Context, key K, lend bool) (found bool, err error) {
	lookup, err := c.findOne(ctx, key)
	if err != nil {
		return false, err
	}
	c.used = 1
	return c.collect(lookup, c.rows, lend)
}

// collect puts a lookup's row, if it has one, in dst[0].
func (c *call[K, R]) collect(lookup *engine.Lookup, dst []R, lend bool) (found bool, err error) {
	if lookup.Block != nil {
		err = c.decode(lookup.Block, lookup.Row, dst[:1], lend)
	}
	if cut := lookup.Intact(); cut != nil {
		err = cut
	}
	return lookup.Block != nil && err == nil, err
}

func (c *call[K, R]) decode(block format.Block, from int, dst []R, lend bool) error {
	c.batch = bind.Batch{Block: block, From: from, Rows: len(dst), Dst: raw.RecordsOf(dst), Lend: lend}
	return c.decoder.Decode(&c.batch)
}

func (c *call[K, R]) lend(rows []R, fn func(*R) error) (err error) {
	c.inCallersCode = true
	for i := 0; i < len(rows) && err == nil; i++ {
		err = fn(&rows[i])
	}
	c.inCallersCode = false
	return err
}
