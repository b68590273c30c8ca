package engine

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Outcomes is the set of comparison results that meet a Condition.
type Outcomes uint8

// The results of comparing a row's value with a condition's.
const (
	Below Outcomes = 1 << iota
	Equal
	Above
	Null // the row's value is null
)

// Condition tests one column.
type Condition struct {
	Slot   int
	Type   *schema.Type
	Accept Outcomes
	// Values are sorted. A row is Equal if it equals any, Below if it is below all, and otherwise Above.
	Values []cell.Cell
}

func (c *Condition) accepts(value *cell.Cell) (bool, error) {
	switch {
	case value.Null:
		return c.Accept&Null != 0, nil
	case c.Type.Kind == schema.Decimal && cell.IsBytes(c.Type) && len(value.Bytes) != cell.WideDecimalBytes:
		return false, errs.Corrupt("a value is not of its type, %s", c.Type)
	}
	at, found := slices.BinarySearchFunc(c.Values, value, func(v cell.Cell, value *cell.Cell) int { return cell.CompareAs(c.Type, &v, value) })
	switch {
	case found:
		return c.Accept&Equal != 0, nil
	case at == 0:
		return c.Accept&Below != 0, nil
	default:
		return c.Accept&Above != 0, nil
	}
}

// mayAccept reports false only if no value of a key column, from least to greatest, meets the condition.
func (c *Condition) mayAccept(least, greatest *cell.Cell) bool {
	if len(c.Values) == 0 {
		return c.Accept&Below != 0
	}
	at, _ := slices.BinarySearchFunc(c.Values, least, func(v cell.Cell, least *cell.Cell) int { return cell.Compare(&v, least) })
	return c.Accept&Equal != 0 && at < len(c.Values) && cell.Compare(&c.Values[at], greatest) <= 0 ||
		c.Accept&Below != 0 && cell.Compare(least, &c.Values[0]) < 0 ||
		c.Accept&Above != 0 && cell.Compare(greatest, &c.Values[0]) > 0
}

var operators = map[string]Outcomes{
	"=": Equal, "in": Equal, "!=": Below | Above,
	"<": Below, "<=": Below | Equal, ">": Above, ">=": Above | Equal,
	"null": Null, "notnull": Below | Equal | Above,
}

// AddCondition adds to Where. Package reader documents the operators. The condition may borrow the value's bytes.
func (q *Query) AddCondition(s *format.Schema, column, op string, value any) error {
	q.Where = slices.Grow(q.Where, 1)[:len(q.Where)+1]
	if err := q.Where[len(q.Where)-1].set(s, column, op, value); err != nil {
		return fmt.Errorf("condition on %q: %w", column, err)
	}
	return nil
}

func (c *Condition) set(s *format.Schema, name, op string, operand any) (err error) {
	if c.Slot, err = s.Slot(name); err != nil {
		return err
	}
	column := &s.Stored[c.Slot]
	c.Type, c.Accept, c.Values = &column.Type, operators[op], c.Values[:0]
	values := []any{operand}
	switch list := reflect.ValueOf(operand); {
	case c.Accept == 0:
		return errs.Invalid("%q is not one of = != < <= > >= in null notnull", op)
	case (op == "null" || op == "notnull") && operand != nil:
		return errs.Invalid("%s takes no value", op)
	case op == "null" || op == "notnull":
		return nil
	case column.Type.Kind.Nested():
		return errs.Invalid("a %s takes only null and notnull", column.Type.Kind)
	case op == "in" && list.Kind() != reflect.Slice && list.Kind() != reflect.Array:
		return errs.Invalid("in takes a slice, not a %T", operand)
	case op == "in":
		values = make([]any, list.Len())
		for i := range values {
			values[i] = list.Index(i).Interface()
		}
	}
	for _, value := range values {
		converted, err := bind.Operand(value, column)
		if err != nil {
			return err
		}
		c.Values = append(c.Values, converted)
	}
	slices.SortFunc(c.Values, func(a, b cell.Cell) int { return cell.CompareAs(c.Type, &a, &b) })
	return nil
}
