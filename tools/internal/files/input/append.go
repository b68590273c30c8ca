package input

import (
	"strings"
	"unicode"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// inTable returns the column of Options.Table that a name stands for, or nil.
func (s *columnSet) inTable(name string) *schema.Column {
	if at, err := schema.Find(s.settings.Table, name); err == nil {
		return &s.settings.Table[at]
	}
	return nil
}

// appendedTo returns the columns of the table, if the input is appended to one.
func (s *columnSet) appendedTo() []schema.Column {
	if !s.settings.Append {
		return nil
	}
	return s.settings.Table
}

// tableName returns, in an append, the table's name for a column. Files whose headers differ in letter case then share
// it.
func (s *columnSet) tableName(name string) string {
	if known := s.inTable(name); known != nil && s.settings.Append {
		return known.Name
	}
	return name
}

// checkNearMisses refuses a new column whose name resembles that of a table column missing from the input, such as
// "Local Code" and local_code. The rows would be null in the real column, and only a rebuild can drop the new one.
func (s *columnSet) checkNearMisses() error {
	missing := map[string]string{}
	for _, known := range s.appendedTo() {
		if s.byName[known.Name] == nil {
			missing[bareName(known.Name)] = known.Name
		}
	}
	for _, c := range s.all {
		if name, ok := missing[bareName(c.Name)]; ok && c.known == nil && !c.given {
			return errs.Invalid("%s has a column %q, but lacks the table's %q: rename it, "+
				"or pass %s to add it as another column", c.firstFile, c.Name, name, text.TypeFlag(c.Name, "TYPE"))
		}
	}
	return nil
}

// bareName returns a name in lower case, without spaces, underscores or hyphens.
func bareName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// checkAppended refuses a type that --type or a file's schema gives an append, if the table's differs. Nested types
// may differ in what can be null, so the writer compares those.
func (s *columnSet) checkAppended(c *column) error {
	switch {
	case !s.settings.Append, c.known == nil, c.Type.Equal(c.known.Type), c.Type.Kind.Nested() && c.Type.Kind == c.known.Type.Kind:
		return nil
	case c.given:
		return errs.Invalid("--type makes column %q %s, but in the table it is %s, and an append cannot change that",
			c.Name, c.Type, c.known.Type)
	default:
		return errs.Invalid("column %q is %s in %s, but %s in the table: pass %s to convert it",
			c.Name, c.Type, c.declaredBy, c.known.Type, text.TypeFlag(c.Name, c.known.Type.String()))
	}
}

// isUntyped reports whether nothing has shown the column's type, which then defaults to string.
func (c *column) isUntyped() bool {
	return c.known == nil && !c.given && c.declared == nil && c.survey.IsEmpty()
}
