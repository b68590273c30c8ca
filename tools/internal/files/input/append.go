package input

import (
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// inTable returns the column of Options.Table that a name stands for, or nil.
func (s *columnSet) inTable(name string) *schema.Column {
	if at, err := schema.Find(s.table, name); err == nil {
		return &s.table[at]
	}
	return nil
}

// spell returns a name as the table spells it, so that files whose headers differ in letter case share a column.
func (s *columnSet) spell(name string) string {
	if known := s.inTable(name); known != nil {
		return known.Name
	}
	return name
}

// checkKnown refuses a type that --type or a file's schema gives, if the table's differs. Nested types may differ
// in what can be null, so the writer compares those.
func (c *column) checkKnown() error {
	switch {
	case c.known == nil, c.Type.Equal(c.known.Type), c.Type.Kind.Nested() && c.Type.Kind == c.known.Type.Kind:
		return nil
	case c.given:
		return errs.Invalid("--type makes column %q %s, but in the table it is %s, and an append cannot change that",
			c.Name, c.Type, c.known.Type)
	default:
		return errs.Invalid("column %q is %s in %s, but %s in the table: pass --type '%[1]s=%[4]s' to convert it",
			c.Name, c.Type, c.declaredBy, c.known.Type)
	}
}

// isUntyped reports whether nothing has shown the column's type, which then defaults to string.
func (c *column) isUntyped() bool {
	return c.known == nil && !c.given && c.declared == nil && c.survey.IsEmpty()
}
