//go:build purego || portable

package raw

import "reflect"

// Records addresses the elements of a slice of any type.
type Records struct{ slice reflect.Value }

// RecordsOf returns a view of rows.
func RecordsOf[R any](rows []R) Records { return Records{reflect.ValueOf(rows)} }

// Field addresses one field of a record.
type Field struct{ index []int }

// FieldOf follows index, which crosses no pointer, from a record's type. An empty index is the whole record.
func FieldOf(_ reflect.Type, index []int) Field { return Field{index} }

// At returns the address of a field of record i. T must have the field's underlying type, and i be in range.
func At[T any](r Records, i int, f Field) *T {
	return Value(r, i, f).Addr().Convert(reflect.TypeFor[*T]()).Interface().(*T)
}

// Value returns a field of record i, settable.
func Value(r Records, i int, f Field) reflect.Value {
	value := r.slice.Index(i)
	for _, member := range f.index {
		value = value.Field(member)
	}
	return value
}

// Bytes copies the bytes of s.
func Bytes(s string) []byte { return []byte(s) }

// String copies b into a string.
func String(b []byte) string { return string(b) }
