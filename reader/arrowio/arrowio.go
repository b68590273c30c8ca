// Package arrowio reads a table as Arrow record batches, from its files or through a server. It is apart from package
// reader so that only its users link Arrow.
//
// A batch is a copy in Go's memory. It outlives a swap, its reader and the table's Close, and releasing it is optional.
//
// A string has the bytes that were written, UTF-8 or not. Each column has Arrow's type of the same name, and:
//
//	date             date32
//	timestamp        timestamp in microseconds, in UTC
//	timestamp_ntz    timestamp in microseconds, with no zone
//	decimal          decimal128
package arrowio

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
)

// Rows reads some of a table's columns, with keys of type K. It is safe for concurrent use.
type Rows[K any] struct {
	source  source
	binding *binding[K]
}

// source is a table or a snapshot.
type source interface {
	Read(context.Context, func(*table.Call) error) error
}

// binding is what a Rows shares with those that At makes of it.
type binding[K any] struct {
	columns []string
	latest  atomic.Pointer[projection[K]]
}

// Bind checks K and the columns against the table, as reader.Bind does. From now on the table refuses any version that
// would break K; named columns do not hold it back. Bind once and keep the result.
//
// K is a scalar, a struct with a field for each key column, or reader.Key. With no columns named, each call reads all
// those of its own version.
func Bind[K any](t *reader.Table, columns ...string) (*Rows[K], error) {
	b := &binding[K]{columns: slices.Clone(columns)}
	now := func(s *format.Schema) error {
		_, err := b.project(s)
		return err
	}
	later := func(s *format.Schema) error {
		_, err := bind.NewKeyEncoder[K](s)
		return err
	}
	untyped := (*table.Table)(t)
	if err := untyped.Require(reflect.TypeFor[Rows[K]](), now, later); err != nil {
		return nil, err
	}
	return &Rows[K]{untyped, b}, nil
}

func (b *binding[K]) project(s *format.Schema) (*projection[K], error) {
	if p := b.latest.Load(); p != nil && p.schema == s {
		return p, nil
	}
	p, err := newProjection[K](s, b.columns)
	if err == nil {
		b.latest.Store(p)
	}
	return p, err
}

// At returns a Rows that reads a snapshot's version.
func (r *Rows[K]) At(s *reader.Snapshot) *Rows[K] {
	return &Rows[K]{(*table.Snapshot)(s), r.binding}
}

// GetMany returns a row for each key, in the order asked. That of a key that is not found is null in every column, so
// all are nullable. One more column, the last, says whether the key was found: _found, with more underscores in front
// if that name is taken. A column's strings must come to under 2 GiB.
func (r *Rows[K]) GetMany(ctx context.Context, keys []K) (record arrow.RecordBatch, _ error) {
	err := r.source.Read(ctx, func(c *table.Call) error {
		p, err := r.binding.project(c.Version().Schema)
		if err != nil {
			return err
		}
		work := p.takeWorkspace()
		defer p.putWorkspace(work)
		encoded, err := p.encodeKeys(keys, work)
		if err != nil {
			return err
		}
		if err := c.GetVectors(ctx, encoded, work.rows); err != nil {
			return err
		}
		record = p.forGets.Record(work.rows)
		return nil
	})
	return record, err
}
