package reader

import (
	"context"
	"reflect"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
)

// call is the working memory of one typed read. It is pooled, so that reads need not allocate.
type call[K, R any] struct {
	table.Call
	home *binding

	bound  *table.Version // what rowDecoders are for
	schema *format.Schema // what encode and decoder are for
	encode bind.Encoder[K]
	// decoder reads a scan's batches. rowDecoders read single rows, one for each layout of a get.
	decoder     *bind.Decoder
	rowDecoders []*bind.Decoder

	key     [1]K
	encoded cell.Row
	// keys are those of a batch, and keyCells their memory.
	keys     []cell.Row
	keyCells cell.Row
	queries  []query.Query
	// rows are zero, except for the first used of them.
	rows []R
	used int
}

func (c *call[K, R]) bind(s *format.Schema, columns []string) (err error) {
	if c.encode, err = bind.NewKeyEncoder[K](s); err != nil {
		return err
	}
	if c.decoder, err = bind.NewDecoder(reflect.TypeFor[R](), s, columns); err != nil {
		return err
	}
	c.schema = s
	c.encoded = make(cell.Row, len(s.Key))
	return nil
}

// acquire returns a call that pins the version being served, until release.
func (r *Rows[K, R]) acquire(ctx context.Context) (*call[K, R], error) {
	c, _ := r.calls.Get().(*call[K, R])
	if c == nil {
		c = &call[K, R]{home: r.binding, rows: make([]R, 1)}
	}
	if err := c.Pin(ctx, r.head); err != nil {
		r.calls.Put(c)
		return nil, err
	}
	if c.bound != c.Version() {
		if err := c.bindVersion(); err != nil {
			c.Unpin() // half bound, it does not go back in the pool
			return nil, err
		}
	}
	return c, nil
}

func (c *call[K, R]) bindVersion() error {
	c.bound = c.Version()
	if c.schema != c.bound.Schema {
		if err := c.bind(c.bound.Schema, c.home.columns); err != nil {
			return err
		}
	}
	c.Backend().Select(c.decoder.Slots)
	c.rowDecoders = c.rowDecoders[:0]
	for _, layout := range c.Backend().Layouts() {
		c.rowDecoders = append(c.rowDecoders, c.decoder.For(layout))
	}
	return nil
}

func (c *call[K, R]) release() {
	c.Unpin()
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
		c.RaiseGuard()
	}
	return c, err
}

func (c *call[K, R]) end(err *error) {
	defer c.release()
	c.LowerGuard(recover(), err)
}
