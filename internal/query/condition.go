package query

import (
	"reflect"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Cond is a condition as a caller writes it. Package reader documents it.
type Cond struct {
	Column string
	Op     string
	Value  any
}

// Outcomes is the set of comparison results that meet a Condition.
type Outcomes uint8

// The results of comparing a row's value with a condition's.
const (
	Below Outcomes = 1 << iota
	Equal
	Above
	Null // the row's value is null
)

// Arity is how many values an operator takes.
type Arity uint8

// The arities.
const (
	NoValue Arity = iota
	OneValue
	ManyValues
)

var operators = map[string]struct {
	accept Outcomes
	arity  Arity
}{
	"=":       {Equal, OneValue},
	"!=":      {Below | Above, OneValue},
	"<":       {Below, OneValue},
	"<=":      {Below | Equal, OneValue},
	">":       {Above, OneValue},
	">=":      {Above | Equal, OneValue},
	"in":      {Equal, ManyValues},
	"null":    {Null, NoValue},
	"notnull": {Below | Equal | Above, NoValue},
}

// ArityOf checks that an operator suits a type, and says how many values to parse for it.
func ArityOf(op string, t *schema.Type) (Arity, error) {
	operator, known := operators[op]
	switch {
	case !known:
		return 0, errs.Invalid("%q is not one of = != < <= > >= in null notnull", op)
	case t.Kind.Nested() && operator.arity != NoValue:
		return 0, errs.Invalid("a %s takes only null and notnull", t.Kind)
	default:
		return operator.arity, nil
	}
}

// Condition tests one column.
type Condition struct {
	Slot   int
	Type   *schema.Type
	Accept Outcomes
	// Values are sorted. A row is Equal if it equals any, Below if it is below all, and otherwise Above.
	Values []cell.Cell
}

// compile may borrow the bytes of the Cond's values.
func (c *Condition) compile(s *format.Schema, cond Cond) (err error) {
	if c.Slot, err = s.Slot(cond.Column); err != nil {
		return err
	}
	column := &s.Stored[c.Slot]
	c.Type = &column.Type
	c.Accept = operators[cond.Op].accept
	c.Values = c.Values[:0]
	values, err := valuesOf(cond, c.Type)
	if err != nil {
		return err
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

func valuesOf(cond Cond, t *schema.Type) ([]any, error) {
	arity, err := ArityOf(cond.Op, t)
	switch {
	case err != nil:
		return nil, err
	case arity == NoValue && cond.Value != nil:
		return nil, errs.Invalid("%s takes no value", cond.Op)
	case arity == NoValue:
		return nil, nil
	case arity == OneValue:
		return []any{cond.Value}, nil
	}
	list := reflect.ValueOf(cond.Value)
	if list.Kind() != reflect.Slice && list.Kind() != reflect.Array {
		return nil, errs.Invalid("%s takes a slice, not a %T", cond.Op, cond.Value)
	}
	values := make([]any, list.Len())
	for i := range values {
		values[i] = list.Index(i).Interface()
	}
	return values, nil
}

// accepts tests a value that is not null.
func (c *Condition) accepts(value *cell.Cell) bool {
	low, high := 0, len(c.Values)
	for low < high {
		middle := (low + high) / 2
		switch order := cell.CompareAs(c.Type, &c.Values[middle], value); {
		case order == 0:
			return c.Accept&Equal != 0
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	if low == 0 {
		return c.Accept&Below != 0
	}
	return c.Accept&Above != 0
}

// MayAccept reports false only if no value of a key column, from least to greatest, meets the condition.
func (c *Condition) MayAccept(least, greatest *cell.Cell) bool {
	if len(c.Values) == 0 {
		return c.Accept&Below != 0
	}
	at, _ := slices.BinarySearchFunc(c.Values, least, func(v cell.Cell, least *cell.Cell) int { return cell.Compare(&v, least) })
	return c.Accept&Equal != 0 && at < len(c.Values) && cell.Compare(&c.Values[at], greatest) <= 0 ||
		c.Accept&Below != 0 && cell.Compare(least, &c.Values[0]) < 0 ||
		c.Accept&Above != 0 && cell.Compare(greatest, &c.Values[0]) > 0
}
