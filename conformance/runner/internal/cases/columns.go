package cases

import (
	"strconv"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

func column(name, typeName string, fields ...model.Column) model.Column {
	return model.Column{Name: name, Type: typeName, Nullable: true, Fields: fields}
}

func required(c model.Column) model.Column {
	c.Nullable = false
	return c
}

func decimal(name string, precision, scale int) model.Column {
	return model.Column{Name: name, Type: "decimal", Nullable: true, Precision: precision, Scale: scale}
}

func list(name string, element model.Column) model.Column {
	element.Name = "element"
	return column(name, "list", element)
}

func mapOf(name string, key, value model.Column) model.Column {
	key.Name = "key"
	value.Name = "value"
	return column(name, "map", required(key), value)
}

// keyed returns a schema that starts with a key of these types, all of which is the partition key.
func keyed(types []string, others ...model.Column) model.Schema {
	s := model.Schema{PartitionKey: len(types)}
	for i, typeName := range types {
		s.Key = append(s.Key, "k"+strconv.Itoa(i))
		s.Columns = append(s.Columns, required(column(s.Key[i], typeName)))
	}
	s.Columns = append(s.Columns, others...)
	return s
}
