package objects

import (
	"reflect"
	"slices"
	"strconv"

	flatbuffers "github.com/google/flatbuffers/go"
)

// A struct here mirrors a table of schema/*.fbs: a field's position is its slot, unless it has the tag `slot`.
// Generated code would do only for sound objects, and would be shared with the Go implementation.

func slotOf(field reflect.StructField) int {
	if slot, err := strconv.Atoi(field.Tag.Get("slot")); err == nil {
		return slot
	}
	return field.Index[0]
}

func isScalar(t reflect.Type) bool { return t.Kind() <= reflect.Uint64 }

// decodeFlat fills v from the bytes at a position. It panics if they lead out of bounds.
func decodeFlat(data []byte, at flatbuffers.UOffsetT, v reflect.Value) {
	if isScalar(v.Type()) {
		var word [8]byte
		copy(word[:], data[at:][:v.Type().Size()])
		setScalar(v, le.Uint64(word[:]))
		return
	}
	if v.Kind() == reflect.Pointer { // a table that may be absent
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	table := flatbuffers.Table{Bytes: data, Pos: at + flatbuffers.GetUOffsetT(data[at:])}
	switch v.Kind() {
	case reflect.String:
		v.SetString(string(table.ByteVector(at)))
	case reflect.Slice:
		element := v.Type().Elem()
		size := flatbuffers.UOffsetT(flatbuffers.SizeUOffsetT)
		if isScalar(element) {
			size = flatbuffers.UOffsetT(element.Size())
		}
		for i := range flatbuffers.GetUOffsetT(data[table.Pos:]) {
			v.Set(reflect.Append(v, reflect.Zero(element)))
			decodeFlat(data, table.Pos+flatbuffers.SizeUOffsetT+i*size, v.Index(int(i)))
		}
	default:
		for field, value := range v.Fields() {
			if offset := table.Offset(flatbuffers.VOffsetT(4 + 2*slotOf(field))); offset != 0 {
				decodeFlat(data, table.Pos+flatbuffers.UOffsetT(offset), value)
			} else if field.Tag.Get("default") == "1" {
				setScalar(value, 1)
			}
		}
	}
}

func setScalar(v reflect.Value, bits uint64) {
	if v.Kind() == reflect.Bool {
		v.SetBool(bits != 0)
	} else {
		v.Set(reflect.ValueOf(bits).Convert(v.Type()))
	}
}

// Without returns a copy of a FlatBuffer of T in which one of T's fields is absent.
func Without[T any](body []byte, name string) []byte {
	field, _ := reflect.TypeFor[T]().FieldByName(name)
	table := flatbuffers.GetUOffsetT(body)
	vtable := int(table) - int(flatbuffers.GetSOffsetT(body[table:]))
	body = slices.Clone(body)
	le.PutUint16(body[vtable+4+2*slotOf(field):], 0)
	return body
}

// encodeFlat adds a string, vector or table. It writes every scalar, even one that has its default.
func encodeFlat(b *flatbuffers.Builder, v reflect.Value) flatbuffers.UOffsetT {
	switch value := v.Interface().(type) {
	case string:
		return b.CreateString(value)
	case []byte:
		return b.CreateByteVector(value)
	case []uint16:
		b.StartVector(2, len(value), 2)
		for _, element := range slices.Backward(value) {
			b.PrependUint16(element)
		}
		return b.EndVector(len(value))
	case []int64:
		b.StartVector(8, len(value), 8)
		for _, element := range slices.Backward(value) {
			b.PrependInt64(element)
		}
		return b.EndVector(len(value))
	}
	if table := reflect.Indirect(v); table.Kind() == reflect.Struct {
		return encodeTable(b, table)
	}
	var elements []flatbuffers.UOffsetT
	for _, element := range v.Seq2() {
		elements = append(elements, encodeFlat(b, element))
	}
	return b.CreateVectorOfTables(elements)
}

func encodeTable(b *flatbuffers.Builder, v reflect.Value) flatbuffers.UOffsetT {
	children := map[int]flatbuffers.UOffsetT{}
	slots := 0
	for field, value := range v.Fields() {
		slots = slotOf(field) + 1
		if !isScalar(field.Type) && (field.Tag.Get("slot") == "" || !value.IsZero()) {
			children[slotOf(field)] = encodeFlat(b, value)
		}
	}
	b.StartObject(slots)
	for field, value := range v.Fields() {
		switch scalar := value.Interface().(type) {
		case bool:
			b.PrependBool(scalar)
		case uint8:
			b.PrependUint8(scalar)
		case uint16:
			b.PrependUint16(scalar)
		case uint32:
			b.PrependUint32(scalar)
		case int64:
			b.PrependInt64(scalar)
		default:
			b.PrependUOffsetTSlot(slotOf(field), children[slotOf(field)], 0)
			continue
		}
		b.Slot(slotOf(field))
	}
	return b.EndObject()
}
