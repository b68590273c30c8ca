package format

import (
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// SlotsIn maps each slot of s to the slot of the same name in layer, or to -1.
func (s *Schema) SlotsIn(layer *Schema) []int {
	named := make(map[string]int, len(layer.Stored))
	for slot := range layer.Stored {
		named[layer.Stored[slot].Name] = slot + 1 // so that a missing name gives -1 below
	}
	slots := make([]int, len(s.Stored))
	for slot := range slots {
		slots[slot] = named[s.Stored[slot].Name] - 1
	}
	return slots
}

// CheckLayer reports whether a layer's rows can be read as rows of this schema. One with only dead keys
// needs no other columns.
func (s *Schema) CheckLayer(layer *Schema, hasRows bool) error {
	if err := s.checkKey(layer); err != nil {
		return err
	}
	matched := 0
	for slot, theirs := range s.SlotsIn(layer) {
		switch column := &s.Stored[slot]; {
		//fault:column-missing
		case theirs < 0 && hasRows && !column.Nullable:
			return errs.Invalid("column %q is missing, and it is not nullable", column.Name)
		case theirs < 0:
			continue
		case !layer.Stored[theirs].Type.Equal(column.Type):
			return errs.Invalid("column %q has the type %s, but in the table it is %s", column.Name, layer.Stored[theirs].Type, column.Type)
			//fault:nullable-mismatch
		case layer.Stored[theirs].Nullable && !column.Nullable:
			return errs.Invalid("column %q is nullable, but in the table it is not", column.Name)
		}
		matched++
	}
	if matched < len(layer.Stored) {
		return errs.Invalid("column %q is not in the table", layer.Stored[slices.Index(layer.SlotsIn(s), -1)].Name)
	}
	return nil
}

func (s *Schema) checkKey(layer *Schema) error {
	if ours, theirs := Names(s.Key), Names(layer.Key); !slices.Equal(ours, theirs) {
		return errs.Invalid("the key is %q, but the table's is %q", theirs, ours)
	}
	if len(s.PartitionKey) != len(layer.PartitionKey) {
		return errs.Invalid("the partition key is %q, but the table's is %q", Names(layer.PartitionKey), Names(s.PartitionKey))
	}
	return nil
}

// SameButForNulls reports whether two types differ at most in which of their fields are nullable.
func SameButForNulls(a, b schema.Type) bool {
	sameField := func(a, b schema.Column) bool { return a.Name == b.Name && SameButForNulls(a.Type, b.Type) }
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale && slices.EqualFunc(a.Fields, b.Fields, sameField)
}

// Extend returns the schema that a table has once a layer is appended: its own, and then the layer's new columns.
func (s *Schema) Extend(layer *Schema) (extended *Schema, err error) {
	if err := s.checkKey(layer); err != nil {
		return nil, err
	}
	columns := slices.Clip(s.Columns)
	known := layer.SlotsIn(s)
	for at, column := range layer.Columns {
		if known[layer.Slots[at]] >= 0 {
			continue
		}
		if !column.Nullable {
			return nil, errs.Invalid("column %q is new, so it must be nullable: the table's other rows have no value for it", column.Name)
		}
		columns = append(columns, column)
	}
	extended = s
	if len(columns) > len(s.Columns) {
		if extended, err = s.WithColumns(columns); err != nil {
			return nil, err
		}
	}
	return extended, extended.CheckLayer(layer, true)
}

// WithColumns returns a schema of other columns, in which the key has the same positions.
func (s *Schema) WithColumns(columns []schema.Column) (*Schema, error) {
	key := make([]int, len(s.Key))
	for slot := range key {
		key[slot] = slices.Index(s.Slots, slot)
	}
	return NewSchema(columns, key, len(s.PartitionKey))
}

// KeyOnly returns the schema of a layer of dead keys.
func (s *Schema) KeyOnly() *Schema {
	slots := make([]int, len(s.Key))
	for slot := range slots {
		slots[slot] = slot
	}
	return &Schema{Columns: s.Key, Stored: s.Key, Slots: slots, Key: s.Key, PartitionKey: s.PartitionKey}
}
