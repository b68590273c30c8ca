package reader

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

// Query selects rows. Its zero value selects all.
type Query struct {
	// Prefix gives the first key columns. From, which is included, and To, which is not, bound those that follow.
	Prefix, From, To Key
	// Where lists conditions that must all hold.
	Where []Cond
}

// Cond compares a column with a value, which is first converted as a writer would store it: a time rounds down to
// the column's unit, and a float to its width. As in Spark SQL, a null meets only the Op "null", and NaN is equal
// to itself and above every other number.
type Cond struct {
	Column string
	// Op is one of = != < <= > >= in null notnull. For "in" Value is a slice; the last two take none.
	Op    string
	Value any
}

var operators = map[string]engine.Outcomes{
	"=": engine.Equal, "in": engine.Equal, "!=": engine.Below | engine.Above,
	"<": engine.Below, "<=": engine.Below | engine.Equal, ">": engine.Above, ">=": engine.Above | engine.Equal,
	"null": engine.Null, "notnull": engine.Below | engine.Equal | engine.Above,
}

// compile checks every query before any row is read.
func (c *call[K, R]) compile(queries []Query) error {
	c.queries = slices.Grow(c.queries[:0], len(queries))[:len(queries)]
	c.operands = c.operands[:0]
	for i := range queries {
		q := &c.queries[i]
		if err := queries[i].compile(q, c.schema); err != nil {
			return err
		}
		c.keep(q.Start)
		c.keep(q.End)
		for j := range q.Where {
			c.keep(q.Where[j].Values)
		}
	}
	return nil
}

func (q *Query) compile(dst *engine.Query, s *format.Schema) (err error) {
	if dst.Start, err = bound(dst.Start, q.Prefix, q.From, s); err != nil {
		return err
	}
	if dst.End, err = bound(dst.End, q.Prefix, q.To, s); err != nil {
		return err
	}
	dst.ThroughEnd, dst.Where = len(q.To) == 0, slices.Grow(dst.Where[:0], len(q.Where))[:len(q.Where)]
	for i, cond := range q.Where {
		if err := cond.compile(&dst.Where[i], s); err != nil {
			return fmt.Errorf("condition on %q: %w", cond.Column, err)
		}
	}
	return nil
}

func bound(dst cell.Row, prefix, rest Key, s *format.Schema) (cell.Row, error) {
	n := len(prefix) + len(rest)
	if n > len(s.Key) {
		return dst, errs.Invalid("a prefix and bound give %d values, but the key has only the columns %q", n, format.Names(s.Key))
	}
	dst = slices.Grow(dst[:0], n)[:n]
	if err := bind.Operands(dst, prefix, s.Key); err != nil {
		return dst, err
	}
	return dst, bind.Operands(dst[len(prefix):], rest, s.Key[len(prefix):])
}

// keep copies the bytes that cells borrow from a query, since the caller's code runs, and may change them, during a scan.
func (c *call[K, R]) keep(cells []cell.Cell) {
	for i := range cells {
		if n := len(cells[i].Bytes); n > 0 {
			c.operands = append(c.operands, cells[i].Bytes...)
			cells[i].Bytes = c.operands[len(c.operands)-n:]
		}
	}
}

func (c Cond) compile(dst *engine.Condition, s *format.Schema) (err error) {
	if dst.Slot, err = s.Slot(c.Column); err != nil {
		return err
	}
	column := &s.Stored[dst.Slot]
	dst.Type, dst.Accept, dst.Values = &column.Type, operators[c.Op], dst.Values[:0]
	values := []any{c.Value}
	switch list := reflect.ValueOf(c.Value); {
	case dst.Accept == 0:
		return errs.Invalid("%q is not one of = != < <= > >= in null notnull", c.Op)
	case (c.Op == "null" || c.Op == "notnull") && c.Value != nil:
		return errs.Invalid("%s takes no value", c.Op)
	case c.Op == "null" || c.Op == "notnull":
		return nil
	case column.Type.Kind.Nested():
		return errs.Invalid("a %s takes only null and notnull", column.Type.Kind)
	case c.Op == "in" && list.Kind() != reflect.Slice && list.Kind() != reflect.Array:
		return errs.Invalid("in takes a slice, not a %T", c.Value)
	case c.Op == "in":
		values = make([]any, list.Len())
		for i := range values {
			values[i] = list.Index(i).Interface()
		}
	}
	for _, value := range values {
		operand, err := bind.Operand(value, column)
		if err != nil {
			return err
		}
		dst.Values = append(dst.Values, operand)
	}
	slices.SortFunc(dst.Values, func(a, b cell.Cell) int { return cell.CompareAs(dst.Type, &a, &b) })
	return nil
}
