package input

import (
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// declaration is what the schemas of Parquet and Arrow files say of a column.
type declaration struct {
	declared   *arrowconv.Shape // that holds every file's values; nil if none gives it a type
	declaredBy string
	variants   []variant
}

// variant is one of the distinct shapes that files give a column, and the first file to give it.
type variant struct {
	shape arrowconv.Shape
	file  string
}

// declaredType returns the type that the files' schemas give the column, once all have been seen. Where they
// leave a choice, the table's column makes it.
func (c *column) declaredType() schema.Type { return c.declared.Column(c.known).Type }

// declare records what a file's schema says of the column.
func (c *column) declare(shape arrowconv.Shape, file string) {
	c.Nullable = c.Nullable || shape.Nullable()
	if shape.IsNull() || slices.ContainsFunc(c.variants, func(v variant) bool { return v.shape.Equal(shape) }) {
		return
	}
	c.variants = append(c.variants, variant{shape, file})
	if c.problem != nil {
		return
	}
	if unit := shape.TimeSpan(); unit != "" {
		c.problem = c.needsTimeType(shape, unit, file)
	} else if c.declared == nil {
		c.declared = &shape
		c.declaredBy = file
	} else if merged, ok := c.declared.Merge(shape); ok {
		c.declared = &merged
	} else {
		c.problem = errs.Invalid("column %q is %s in %s but %s in %s: choose one with %s",
			c.Name, c.declared.Column(nil).Type, c.declaredBy, shape.Column(nil).Type, file, text.TypeFlag(c.Name, "TYPE"))
	}
}

func (c *column) needsTimeType(shape arrowconv.Shape, unit, file string) error {
	example := "01:02:03"
	if strings.HasPrefix(unit, "duration") {
		example = "PT90S"
	}
	asText := shape.Column(nil).Type
	if asText.Kind.Nested() {
		return errs.Invalid("%s: column %q: no column type holds %s; pass %s for text such as %s, "+
			"or put int64 in its place to keep its count of that unit", file, c.Name, unit, text.TypeFlag(c.Name, asText.String()), example)
	}
	return errs.Invalid("%s: column %q: no column type holds %s; pass %s to keep its count of that unit, "+
		"or %s for text such as %s", file, c.Name, unit, text.TypeFlag(c.Name, "int64"), text.TypeFlag(c.Name, "string"), example)
}

// checkUnits refuses a settled type that would take counts of different units for the same thing.
func (c *column) checkUnits() error {
	type origin struct{ unit, file string }
	origins := map[*schema.Type]origin{}
	for _, v := range c.variants {
		for place, unit := range v.shape.Counts(&c.Type) {
			first, seen := origins[place]
			if !seen {
				origins[place] = origin{unit, v.file}
			} else if first.unit != unit {
				return errs.Invalid("column %q has %s in %s but %s in %s, so their counts cannot share a column: "+
					"write the files with one unit, or pass %s",
					c.Name, first.unit, first.file, unit, v.file, text.TypeFlag(c.Name, v.shape.Column(nil).Type.String()))
			}
		}
	}
	return nil
}
