package arrowconv

import (
	"iter"
	"slices"

	"github.com/cistern/cistern/schema"
)

// Column returns the narrowest column that holds every value. known is the table's column of that name, or nil. It
// decides the type of Arrow's null type, whether a UUID is binary, and the order of a struct's fields.
func (s Shape) Column(known *schema.Column) schema.Column {
	var table *schema.Type
	if known != nil {
		table = &known.Type
	}
	return s.column(table, Shape.typeInTable)
}

// DependsOnTable reports whether the table's column can make a difference to Column.
func (s Shape) DependsOnTable() bool {
	return s.meaning == alwaysNull || s.meaning == uuid || s.usual.Kind == schema.Struct ||
		slices.ContainsFunc(s.parts, Shape.DependsOnTable)
}

// ColumnToward returns the column to decode into when the values will then be converted to wanted. Beyond Column's
// choices, text may be read as bytes, and a time, duration or timestamp as a count of its unit.
func (s Shape) ColumnToward(wanted *schema.Type) schema.Column {
	return s.column(wanted, Shape.typeToward)
}

func (s Shape) typeInTable(table *schema.Type) schema.Type {
	if s.meaning == alwaysNull || s.meaning == uuid && table.Kind == schema.Binary {
		return *table
	}
	return s.usual
}

func (s Shape) typeToward(wanted *schema.Type) schema.Type {
	switch {
	case s.isCountIn(wanted):
		return schema.Type{Kind: schema.Int64}
	case s.usual.Kind == schema.String && wanted.Kind == schema.Binary:
		return *wanted
	}
	return s.typeInTable(wanted)
}

func (s Shape) isCountIn(wanted *schema.Type) bool {
	if s.meaning == timeSpan {
		return wanted.Kind != schema.String
	}
	return s.unit != "" && wanted.Kind == schema.Int64
}

// column builds the column. guide may be nil. Where it has a counterpart for a scalar, choose picks that scalar's
// type.
func (s Shape) column(guide *schema.Type, choose func(Shape, *schema.Type) schema.Type) schema.Column {
	c := schema.Column{Name: s.name, Type: s.usual, Nullable: s.nullable}
	if !s.usual.Kind.Nested() {
		if guide != nil {
			c.Type = choose(s, guide)
		}
		return c
	}
	parts := make([]schema.Column, len(s.parts))
	for i, part := range s.parts {
		parts[i] = part.column(s.counterpart(guide, i), choose)
	}
	switch s.usual.Kind {
	case schema.List:
		c.Type = schema.ListOf(parts[0].Type, parts[0].Nullable)
	case schema.Map:
		c.Type = schema.MapOf(parts[0].Type, parts[1].Type, parts[1].Nullable)
	default:
		c.Type = schema.StructOf(inOrderOf(guide, parts)...)
	}
	return c
}

// counterpart returns the type that guide has in the place of part i, or nil.
func (s Shape) counterpart(guide *schema.Type, i int) *schema.Type {
	if guide == nil || guide.Kind != s.usual.Kind {
		return nil
	}
	if guide.Kind == schema.Struct {
		i = fieldNamed(guide.Fields, s.parts[i].name)
	}
	if i < 0 {
		return nil
	}
	return &guide.Fields[i].Type
}

// inOrderOf returns a struct's fields in the order of guide's, if they have the same names.
func inOrderOf(guide *schema.Type, fields []schema.Column) []schema.Column {
	if guide == nil || guide.Kind != schema.Struct || len(guide.Fields) != len(fields) {
		return fields
	}
	ordered := make([]schema.Column, len(fields))
	for i, wanted := range guide.Fields {
		at := fieldNamed(fields, wanted.Name)
		if at < 0 {
			return fields
		}
		ordered[i] = fields[at]
	}
	return ordered
}

func fieldNamed(fields []schema.Column, name string) int {
	return slices.IndexFunc(fields, func(field schema.Column) bool { return field.Name == name })
}

// Counts yields the unit of each time, duration and timestamp that ColumnToward takes as a count. With it comes the
// part of wanted that the count goes to, which is the same pointer for the same place in any file.
func (s Shape) Counts(wanted *schema.Type) iter.Seq2[*schema.Type, string] {
	return func(yield func(*schema.Type, string) bool) { s.eachCount(wanted, yield) }
}

func (s Shape) eachCount(wanted *schema.Type, yield func(*schema.Type, string) bool) bool {
	if wanted == nil {
		return true
	}
	if s.isCountIn(wanted) {
		return yield(wanted, s.unit)
	}
	for i, part := range s.parts {
		if !part.eachCount(s.counterpart(wanted, i), yield) {
			return false
		}
	}
	return true
}

// Equal reports whether two shapes are the same in every respect.
func (s Shape) Equal(other Shape) bool {
	return s.name == other.name && s.nullable == other.nullable && s.meaning == other.meaning && s.unit == other.unit &&
		s.usual.Equal(other.usual) && slices.EqualFunc(s.parts, other.parts, Shape.Equal)
}
