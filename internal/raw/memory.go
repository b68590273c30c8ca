//go:build !purego && !portable

package raw

import (
	"reflect"
	"unsafe"
)

// Records addresses the elements of a slice of any type.
type Records struct {
	first unsafe.Pointer
	size  uintptr
}

// RecordsOf returns a view of rows.
func RecordsOf[R any](rows []R) Records {
	return Records{unsafe.Pointer(unsafe.SliceData(rows)), unsafe.Sizeof(rows[0])}
}

// Field addresses one field of a record.
type Field struct {
	offset uintptr
	typ    reflect.Type
}

// FieldOf follows index, which crosses no pointer, from a record's type. An empty index is the whole record.
func FieldOf(record reflect.Type, index []int) Field {
	field := Field{typ: record}
	for _, i := range index {
		member := field.typ.Field(i)
		field = Field{field.offset + member.Offset, member.Type}
	}
	return field
}

// At returns the address of a field of record i. T must have the field's underlying type, and i be in range.
func At[T any](r Records, i int, f Field) *T {
	return (*T)(unsafe.Add(r.first, uintptr(i)*r.size+f.offset))
}

// Value returns a field of record i, settable.
func Value(r Records, i int, f Field) reflect.Value {
	return reflect.NewAt(f.typ, unsafe.Pointer(At[byte](r, i, f))).Elem()
}

// Bytes lends the bytes of s, which must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String turns b, which must never change again, into a string.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
