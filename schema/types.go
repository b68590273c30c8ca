// Package schema describes tables: their columns, their layout and their commits.
//
// Rows that are not structs (map[string]any and []any) hold these Go values, with nil for null:
//
//	bool, int8 ... int64, uint64, float32, float64    the Go type of the same name
//	date, timestamp, timestamp_ntz                    time.Time, in UTC
//	string, binary                                    string, []byte
//	decimal(p,s)                                      string, with s digits after the point
//	list, struct, map                                 []any, map[string]any, []MapEntry
package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// Kind is a type without its parameters. The numbers are those stored in tables.
type Kind uint8

// The kinds. Bool through Binary may be key columns.
const (
	Bool Kind = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint64
	Date
	Timestamp    // an instant, in microseconds
	TimestampNTZ // a wall-clock time with no zone, in microseconds
	String
	Binary
	Float32
	Float64
	Decimal
	List
	Struct
	Map
)

var kindNames = [...]string{
	Bool: "bool", Int8: "int8", Int16: "int16", Int32: "int32", Int64: "int64", Uint64: "uint64",
	Date: "date", Timestamp: "timestamp", TimestampNTZ: "timestamp_ntz", String: "string", Binary: "binary",
	Float32: "float32", Float64: "float64", Decimal: "decimal", List: "list", Struct: "struct", Map: "map",
}

func (k Kind) String() string {
	if k < Bool || k > Map {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k]
}

// CanBeKey reports whether a key column may be of this kind.
func (k Kind) CanBeKey() bool { return k >= Bool && k <= Binary }

// Nested reports whether values of this kind hold other values.
func (k Kind) Nested() bool { return k >= List && k <= Map }

// Type is the type of a column or of a value nested in one.
type Type struct {
	Kind Kind
	// Precision and Scale count a decimal's digits: in all, and after the point.
	Precision, Scale int
	// Fields holds a struct's fields, a list's one element, or a map's key and value.
	Fields []Column
}

// Column is a table's column, or a field of a nested type.
type Column struct {
	Name     string `json:"name"`
	Type     Type   `json:"type"`
	Nullable bool   `json:"nullable"`
}

// MapEntry is one entry of a map value. A slice of them keeps the stored order and allows any key type.
type MapEntry struct{ Key, Value any }

// DecimalOf returns the type decimal(precision,scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ListOf returns a list type.
func ListOf(element Type, nullable bool) Type {
	return Type{Kind: List, Fields: []Column{{Name: "element", Type: element, Nullable: nullable}}}
}

// MapOf returns a map type. Its keys are never null.
func MapOf(key, value Type, nullable bool) Type {
	return Type{Kind: Map, Fields: []Column{{Name: "key", Type: key}, {Name: "value", Type: value, Nullable: nullable}}}
}

// StructOf returns a struct type. It keeps fields.
func StructOf(fields ...Column) Type { return Type{Kind: Struct, Fields: fields} }

// Equal reports whether two types are the same, nested names and nullability included.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale &&
		slices.EqualFunc(t.Fields, other.Fields, Column.Equal)
}

// Equal reports whether two columns have the same name, type and nullability.
func (c Column) Equal(other Column) bool {
	return c.Name == other.Name && c.Nullable == other.Nullable && c.Type.Equal(other.Type)
}

// String formats the type as ParseType reads it.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	if !t.Kind.Nested() {
		return t.Kind.String()
	}
	fields := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = field.Type.String()
		if t.Kind == Struct {
			fields[i] = quoteName(field.Name) + ":" + fields[i]
		}
		if isMapKey := t.Kind == Map && i == 0; !field.Nullable && !isMapKey {
			fields[i] += " not null"
		}
	}
	return t.Kind.String() + "<" + strings.Join(fields, ",") + ">"
}

// MarshalText implements encoding.TextMarshaler.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Find returns the position of the column with that name or, failing that, of the only one whose name
// differs just in letter case. Its error lists the columns that there are.
func Find(columns []Column, name string) (int, error) {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	folded := func(c Column) bool { return strings.EqualFold(c.Name, name) }
	if i := slices.IndexFunc(columns, folded); i >= 0 && !slices.ContainsFunc(columns[i+1:], folded) {
		return i, nil
	}
	const shown = 40
	var names []string
	for _, column := range columns[:min(len(columns), shown)] {
		names = append(names, quoteName(column.Name))
	}
	if len(columns) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(columns)-shown))
	}
	return 0, errs.Invalid("no column %q: the columns are %s", name, strings.Join(names, ", "))
}
