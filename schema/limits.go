package schema

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/errs"
)

// The format's limits. A writer or reader refuses anything past them.
const (
	MaxKeyBytes   = 4 << 10  // a string or binary counts its length, any other column 8
	MaxRowBytes   = 64 << 20 // counted likewise
	MaxColumns    = 4096     // nested fields count
	MaxDepth      = 32       // of nested types
	MaxPrecision  = 38       // of a decimal
	MaxPartitions = 100_000
	MaxLayers     = 64  // a write that would pass it first merges two
	MaxStreams    = 256 // ids; a table that has more keeps them, and takes no new one
)

var errTooDeep = fmt.Errorf("types nest deeper than the limit of %d", MaxDepth)

// Validate checks that columns have distinct names and well-formed types, within the limits.
func Validate(columns []Column) error {
	if err := new(validator).checkFields(columns, 0); err != nil {
		return errs.Invalid("%w", err)
	}
	return nil
}

type validator struct{ columns int }

func (v *validator) checkFields(fields []Column, depth int) error {
	v.columns += len(fields)
	if v.columns > MaxColumns {
		return fmt.Errorf("more columns and nested fields than the limit of %d", MaxColumns)
	}
	if len(fields) == 0 {
		return errors.New("a table or struct needs at least one column")
	}
	seen := make(map[string]bool, len(fields))
	for i, field := range fields {
		switch {
		case field.Name == "":
			return fmt.Errorf("column %d has no name", i+1)
		case !utf8.ValidString(field.Name):
			return fmt.Errorf("the name of column %q is not UTF-8", field.Name)
		case seen[field.Name]:
			return fmt.Errorf("two columns are named %q", field.Name)
		}
		seen[field.Name] = true
		if err := v.checkType(field.Type, depth); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return nil
}

func (v *validator) checkType(t Type, depth int) error {
	switch {
	case t.Kind < Bool || t.Kind > Map:
		return fmt.Errorf("%s is not a type", t.Kind)
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > MaxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return fmt.Errorf("%s needs a precision of 1 to %d and a scale of 0 to the precision", t, MaxPrecision)
	case t.Kind != Decimal && (t.Precision != 0 || t.Scale != 0):
		return fmt.Errorf("%s takes no precision or scale", t.Kind)
	case t.Kind == List && (len(t.Fields) != 1 || t.Fields[0].Name != "element"):
		return errors.New("a list has exactly one element type, named element")
	case t.Kind == Map && (len(t.Fields) != 2 || t.Fields[0].Nullable || t.Fields[0].Name != "key" || t.Fields[1].Name != "value"):
		return errors.New("a map has a key type, never null, and a value type, named key and value")
	case t.Kind.Nested() && depth == MaxDepth:
		return errTooDeep
	case t.Kind.Nested():
		return v.checkFields(t.Fields, depth+1)
	case len(t.Fields) != 0:
		return fmt.Errorf("%s has no fields", t.Kind)
	}
	return nil
}
