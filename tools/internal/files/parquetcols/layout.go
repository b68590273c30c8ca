package parquetcols

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// node is a column, or a part of one: a scalar, or a list, map or struct of other nodes.
type node struct {
	name     string
	nullable bool
	// levels are those of a value that is not null. A list or map that has elements is defined one level deeper, and
	// repeats one level deeper.
	levels

	kind  schema.Kind // List, Map or Struct, or 0 for a scalar
	parts []*node

	scalar    arrow.DataType
	extension string

	firstLeaf, endLeaf int // the leaf columns that store it
}

// levels are Parquet's definition and repetition levels.
type levels struct{ def, rep int16 }

func (l levels) repeated() levels { return levels{l.def + 1, l.rep + 1} }

// layout turns Parquet's groups into nodes, by the rules of the format's LogicalTypes.md.
type layout struct {
	leaves int // met so far
	depth  int
}

func columnsOf(s *parquetschema.Schema) ([]*node, error) {
	return new(layout).fields(s.Root(), levels{})
}

func (l *layout) fields(group *parquetschema.GroupNode, parent levels) (_ []*node, err error) {
	fields := make([]*node, group.NumFields())
	for i := range fields {
		if fields[i], err = l.field(group.Field(i), parent); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// field describes a field with its repetition.
func (l *layout) field(field parquetschema.Node, parent levels) (*node, error) {
	switch field.RepetitionType() {
	case parquet.Repetitions.Required:
		return l.value(field, parent, false)
	case parquet.Repetitions.Optional:
		return l.value(field, levels{parent.def + 1, parent.rep}, true)
	case parquet.Repetitions.Repeated: // outside a list or a map, it is a list itself
		element, err := l.value(field, parent.repeated(), true)
		if err != nil {
			return nil, err
		}
		return &node{
			name: field.Name(), levels: parent, kind: schema.List, parts: []*node{element},
			firstLeaf: element.firstLeaf, endLeaf: element.endLeaf,
		}, nil
	}
	return nil, fmt.Errorf("column %q has an unknown repetition", field.Path())
}

// value describes a field's type, whatever its repetition.
func (l *layout) value(field parquetschema.Node, at levels, nullable bool) (_ *node, err error) {
	n := &node{name: field.Name(), nullable: nullable, levels: at, firstLeaf: l.leaves}
	if group, ok := field.(*parquetschema.GroupNode); ok {
		n.kind, n.parts, err = l.group(group, at)
	} else {
		n.scalar, n.extension, err = scalarType(field.(*parquetschema.PrimitiveNode))
		l.leaves++
	}
	n.endLeaf = l.leaves
	return n, err
}

func (l *layout) group(group *parquetschema.GroupNode, at levels) (schema.Kind, []*node, error) {
	l.depth++
	defer func() { l.depth-- }()
	if l.depth > schema.MaxDepth {
		return 0, nil, errs.Invalid("column %q nests more than %d deep", group.Path(), schema.MaxDepth)
	}
	switch group.LogicalType().(type) {
	case parquetschema.VariantLogicalType:
		return 0, nil, noColumnFor(group.Path(), "Parquet's VARIANT")
	case parquetschema.ListLogicalType:
		element, err := l.element(group, at)
		return schema.List, []*node{element}, err
	case parquetschema.MapLogicalType: // or MAP_KEY_VALUE, which some writers put in its place
		entry, err := l.entry(group, at)
		if len(entry) == 1 { // keys alone
			return schema.List, entry, err
		}
		return schema.Map, entry, err
	}
	fields, err := l.fields(group, at)
	return schema.Struct, fields, err
}

// element describes the elements of a list. Its repeated field is a wrapper round the element or, in the older
// layouts, the element itself.
func (l *layout) element(list *parquetschema.GroupNode, at levels) (*node, error) {
	repeated := onlyRepeatedField(list)
	if repeated == nil {
		return nil, fmt.Errorf("the list %q does not have one repeated field", list.Path())
	}
	wrapper, ok := repeated.(*parquetschema.GroupNode)
	if !ok || wrapper.NumFields() > 1 || onlyRepeatedField(wrapper) != nil ||
		wrapper.Name() == "array" || wrapper.Name() == list.Name()+"_tuple" {
		return l.value(repeated, at.repeated(), false)
	}
	return l.field(wrapper.Field(0), at.repeated())
}

// entry describes a map's key and value, which go by position and may have any names.
func (l *layout) entry(group *parquetschema.GroupNode, at levels) ([]*node, error) {
	entries, ok := onlyRepeatedField(group).(*parquetschema.GroupNode)
	if !ok || entries.NumFields() > 2 {
		return nil, fmt.Errorf("the map %q does not have one repeated group of a key and a value", group.Path())
	}
	return l.fields(entries, at.repeated())
}

// onlyRepeatedField returns a group's field if it has just one and that is repeated, or else nil.
func onlyRepeatedField(group *parquetschema.GroupNode) parquetschema.Node {
	if group.NumFields() != 1 || group.Field(0).RepetitionType() != parquet.Repetitions.Repeated {
		return nil
	}
	return group.Field(0)
}

func fieldsOf(nodes []*node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		field := arrow.Field{Name: n.name, Type: n.scalar, Nullable: n.nullable}
		parts := fieldsOf(n.parts)
		switch n.kind {
		case schema.Struct:
			field.Type = arrow.StructOf(parts...)
		case schema.List:
			field.Type = arrow.ListOfField(parts[0])
		case schema.Map:
			parts[0].Nullable = false // some writers mark keys optional; a null one is refused when it is met
			field.Type = arrow.MapOfFields(parts[0], parts[1])
		}
		if n.extension != "" {
			field.Metadata = arrow.NewMetadata([]string{arrowconv.ExtensionKey}, []string{n.extension})
		}
		fields[i] = field
	}
	return fields
}
