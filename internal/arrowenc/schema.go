// Package arrowenc turns vectors into Arrow record batches, and into the messages of Arrow's IPC stream.
package arrowenc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/schema"
)

// Schema is the shape of some record batches. It is safe for concurrent use.
type Schema struct {
	arrow   *arrow.Schema
	columns []schema.Column
	// withFound says that the last column is not one of the vectors', but tells which rows are not absent.
	withFound bool
}

// NewSchema returns the schema of a scan's rows. It keeps columns.
func NewSchema(columns []schema.Column) *Schema {
	return &Schema{arrow: arrow.NewSchema(fields(columns), nil), columns: columns}
}

// NewSchemaWithFound returns the schema of a get's rows, which may be absent. Arrow has no null row, so every column is
// nullable, and one more says whether the key was found: _found, with more underscores if that name is taken.
func NewSchemaWithFound(columns []schema.Column) *Schema {
	found := schema.Column{Name: "_found", Type: schema.Type{Kind: schema.Bool}}
	for slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Name == found.Name }) {
		found.Name = "_" + found.Name
	}
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Nullable = true
	}
	s := NewSchema(append(columns, found))
	s.withFound = true
	return s
}

// Arrow returns the schema as Arrow has it.
func (s *Schema) Arrow() *arrow.Schema { return s.arrow }

var scalarTypes = map[schema.Kind]arrow.DataType{
	schema.Bool:         arrow.FixedWidthTypes.Boolean,
	schema.Int8:         arrow.PrimitiveTypes.Int8,
	schema.Int16:        arrow.PrimitiveTypes.Int16,
	schema.Int32:        arrow.PrimitiveTypes.Int32,
	schema.Int64:        arrow.PrimitiveTypes.Int64,
	schema.Uint64:       arrow.PrimitiveTypes.Uint64,
	schema.Date:         arrow.FixedWidthTypes.Date32,
	schema.Timestamp:    &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	schema.TimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
	schema.String:       arrow.BinaryTypes.String,
	schema.Binary:       arrow.BinaryTypes.Binary,
	schema.Float32:      arrow.PrimitiveTypes.Float32,
	schema.Float64:      arrow.PrimitiveTypes.Float64,
}

func fields(columns []schema.Column) []arrow.Field {
	all := make([]arrow.Field, len(columns))
	for i, column := range columns {
		all[i] = arrow.Field{Name: column.Name, Type: dataType(column.Type), Nullable: column.Nullable}
	}
	return all
}

func dataType(t schema.Type) arrow.DataType {
	children := fields(t.Fields)
	switch t.Kind {
	case schema.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case schema.List:
		return arrow.ListOfField(children[0])
	case schema.Struct:
		return arrow.StructOf(children...)
	case schema.Map:
		return arrow.MapOfFields(children[0], children[1])
	default:
		return scalarTypes[t.Kind]
	}
}
