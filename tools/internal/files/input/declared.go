package input

import (
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// declaration is what the schemas of Parquet and Arrow files say of a column.
type declaration struct {
	declared   *schema.Type // nil if none gives it a type
	declaredBy string
}

// declaredType returns the type that the files' schemas give the column, once all have been seen.
func (c *column) declaredType() schema.Type { return *c.declared }

// declare records the type that a file's schema gives the column.
func (c *column) declare(t schema.Type, file string) {
	if c.declared == nil {
		c.declared, c.declaredBy = &t, file
	} else if wider, ok := widen(*c.declared, t); ok {
		c.declared = &wider
	} else if c.problem == nil {
		c.problem = errs.Invalid("column %q is %s in %s but %s in %s: choose one with --type %[1]s=TYPE",
			c.Name, c.declared, c.declaredBy, t, file)
	}
}

// widen returns a type that holds every value of two others, if there is one.
func widen(a, b schema.Type) (schema.Type, bool) {
	both := func(least, most schema.Kind) bool { return min(a.Kind, b.Kind) >= least && max(a.Kind, b.Kind) <= most }
	switch {
	case both(schema.Int8, schema.Int64), both(schema.Float32, schema.Float64):
		return schema.Type{Kind: max(a.Kind, b.Kind)}, true
	case both(schema.Decimal, schema.Decimal):
		scale := max(a.Scale, b.Scale)
		precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
		return schema.DecimalOf(precision, scale), precision <= schema.MaxPrecision
	case a.Kind != b.Kind || len(a.Fields) != len(b.Fields):
		return a, false
	}
	a.Fields = slices.Clone(a.Fields)
	for i, other := range b.Fields {
		field := &a.Fields[i]
		var ok bool
		if field.Type, ok = widen(field.Type, other.Type); !ok || field.Name != other.Name {
			return a, false
		}
		field.Nullable = field.Nullable || other.Nullable
	}
	return a, true
}
