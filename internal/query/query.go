// Package query is what a scan asks for: a range of keys, conditions, a direction and a limit. The rules for bounds
// and operators are here, for every interface.
package query

import (
	"fmt"
	"math"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

// Key is a key, or its leading columns, as Go values.
type Key []any

// Spec is a query as a caller writes it. It has the fields of reader.Query, which documents them, and converts to and
// from that.
type Spec struct {
	Prefix, From, To Key
	After, Through   Key
	Where            []Cond
	Reverse          bool
	Limit            int
}

// Query is a Spec that has been checked against a schema.
type Query struct {
	// Start is included and End is not. Both may be just the leading columns of a key.
	Start, End cell.Row
	// ThroughEnd also includes every key that starts with End.
	ThroughEnd bool
	Where      []Condition
	Reverse    bool
	// Limit is the most rows to give, or 0 for all.
	Limit int

	copied []byte // the strings of Compile's bounds and conditions
}

// All selects every row.
func All() Query { return Query{ThroughEnd: true} }

// Compile sets the query from a Spec, and borrows nothing from that.
func (q *Query) Compile(s *format.Schema, spec *Spec) error {
	if spec.Limit < 0 {
		return errs.Invalid("a query's limit is %d, but must be positive, or 0 for none", spec.Limit)
	}
	q.Reverse = spec.Reverse
	q.Limit = spec.Limit
	q.copied = q.copied[:0]
	if err := q.setRange(s, spec); err != nil {
		return err
	}
	q.Where = slices.Grow(q.Where[:0], len(spec.Where))[:len(spec.Where)]
	for i, cond := range spec.Where {
		if err := q.Where[i].compile(s, cond); err != nil {
			return fmt.Errorf("condition on %q: %w", cond.Column, err)
		}
		q.copyBytes(q.Where[i].Values)
	}
	return nil
}

func (q *Query) setRange(s *format.Schema, spec *Spec) error {
	lower, upper := spec.From, spec.To
	if len(spec.After) > 0 {
		if len(lower) > 0 {
			return errs.Invalid("a query has both From and After: give one lower bound")
		}
		lower = spec.After
	}
	if len(spec.Through) > 0 {
		if len(upper) > 0 {
			return errs.Invalid("a query has both To and Through: give one upper bound")
		}
		upper = spec.Through
	}
	q.ThroughEnd = len(spec.To) == 0
	shared := len(spec.Prefix)
	if n := shared + max(len(lower), len(upper)); n > len(s.Key) {
		return errs.Invalid("a prefix and bound give %d values, but the key has only the columns %q", n, format.Names(s.Key))
	}
	q.Start = slices.Grow(q.Start[:0], len(s.Key))[:shared+len(lower)]
	q.End = slices.Grow(q.End[:0], len(s.Key))[:shared+len(upper)]
	if err := bind.Operands(q.Start, spec.Prefix, s.Key); err != nil {
		return err
	}
	if err := bind.Operands(q.Start[shared:], lower, s.Key[shared:]); err != nil {
		return err
	}
	if err := bind.Operands(q.End[shared:], upper, s.Key[shared:]); err != nil {
		return err
	}
	for i := range shared {
		q.End[i].Int = q.Start[i].Int
		q.End[i].Bytes = q.Start[i].Bytes
	}
	q.copyBytes(q.Start)
	q.copyBytes(q.End)
	if len(spec.After) > 0 {
		q.excludeStart(s)
	}
	return nil
}

// copyBytes ends the borrowing of a Spec's bytes. The caller's code runs during a scan, and may change them.
func (q *Query) copyBytes(cells []cell.Cell) {
	for i := range cells {
		if len(cells[i].Bytes) > 0 {
			start := len(q.copied)
			q.copied = append(q.copied, cells[i].Bytes...)
			cells[i].Bytes = q.copied[start:]
		}
	}
}

// excludeStart moves Start to the least value that is past every key that begins with it. So the rest of the read
// path needs only one kind of lower bound.
func (q *Query) excludeStart(s *format.Schema) {
	for last := range slices.Backward(q.Start) {
		value := &q.Start[last]
		switch {
		case cell.IsBytes(&s.Key[last].Type):
			value.Bytes = append(slices.Clip(value.Bytes), 0)
		case value.Int < math.MaxInt64:
			value.Int++
		default:
			continue
		}
		q.Start = q.Start[:last+1]
		return
	}
	// No key is past it.
	q.End = slices.Clone(q.Start)
	q.ThroughEnd = false
}

// Resume narrows a query to what is left of it after some rows, of which the last had a key. It copies the key, and
// reports false if the limit has been reached.
func (q *Query) Resume(s *format.Schema, rows int, last cell.Row) bool {
	if q.Limit > 0 {
		if rows >= q.Limit {
			return false
		}
		q.Limit -= rows
	}
	if q.Reverse {
		q.End = last.Clone()
		q.ThroughEnd = false
	} else {
		q.Start = last.Clone()
		q.excludeStart(s)
	}
	return true
}
