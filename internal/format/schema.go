package format

import (
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Schema is a table's columns and key. It never changes once made.
type Schema struct {
	// Columns are in the order that users see.
	Columns []schema.Column
	// Stored are the same columns in the order of a block: the key, then the rest. An index into it is a slot.
	Stored []schema.Column
	// Slots gives the slot of each of Columns.
	Slots []int
	// Key and PartitionKey are prefixes of Stored.
	Key, PartitionKey []schema.Column
}

// NewSchema checks and arranges a table's columns. key holds positions in columns, of which the first
// partitionKey are the partition key. Key columns become not nullable.
func NewSchema(columns []schema.Column, key []int, partitionKey int) (*Schema, error) {
	if err := schema.Validate(columns); err != nil {
		return nil, err
	}
	if len(key) == 0 {
		return nil, errs.Invalid("a table needs a key of one or more columns")
	}
	if partitionKey < 1 || partitionKey > len(key) {
		return nil, errs.Invalid("a partition key of %d columns is not a prefix of a key of %d", partitionKey, len(key))
	}
	s := &Schema{Columns: CloneColumns(columns), Slots: slices.Repeat([]int{-1}, len(columns))}
	for _, at := range key {
		switch {
		case at >= len(columns):
			return nil, errs.Invalid("the key names column %d of %d", at+1, len(columns))
		case s.Slots[at] >= 0:
			return nil, errs.Invalid("the key names column %q twice", columns[at].Name)
		case !columns[at].Type.Kind.CanBeKey():
			return nil, errs.Invalid("key column %q is a %s: a key takes bools, integers, dates, timestamps, strings and binary",
				columns[at].Name, columns[at].Type)
		}
		s.Columns[at].Nullable = false
		s.store(at)
	}
	for at := range columns {
		if s.Slots[at] < 0 {
			s.store(at)
		}
	}
	s.Key = s.Stored[:len(key)]
	s.PartitionKey = s.Stored[:partitionKey]
	return s, nil
}

func (s *Schema) store(at int) {
	s.Slots[at] = len(s.Stored)
	s.Stored = append(s.Stored, s.Columns[at])
}

// Slot finds a column as schema.Find does, and returns its slot.
func (s *Schema) Slot(name string) (int, error) {
	at, err := schema.Find(s.Columns, name)
	return s.Slots[at], err
}

// Select returns the slots and the columns that some names stand for. It refuses one that is named twice.
func (s *Schema) Select(names []string) (slots []int, columns []schema.Column, _ error) {
	for _, name := range names {
		slot, err := s.Slot(name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(slots, slot) {
			return nil, nil, errs.Invalid("column %q is named twice", name)
		}
		slots = append(slots, slot)
		columns = append(columns, s.Stored[slot])
	}
	return slots, columns, nil
}

// Equal reports whether two schemas have the same columns, key and partition key.
func (s *Schema) Equal(other *Schema) bool {
	return slices.EqualFunc(s.Columns, other.Columns, schema.Column.Equal) && slices.Equal(s.Slots, other.Slots) &&
		len(s.Key) == len(other.Key) && len(s.PartitionKey) == len(other.PartitionKey)
}

// DescribeKey formats the key's columns and types for a message.
func (s *Schema) DescribeKey() string {
	parts := make([]string, len(s.Key))
	for i, column := range s.Key {
		parts[i] = column.Name + " " + column.Type.String()
	}
	return strings.Join(parts, ", ")
}

// CloneColumns copies columns and all that they point to.
func CloneColumns(columns []schema.Column) []schema.Column {
	clone := slices.Clone(columns)
	for i := range clone {
		clone[i].Type.Fields = CloneColumns(clone[i].Type.Fields)
	}
	return clone
}

// Names returns the columns' names.
func Names(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
