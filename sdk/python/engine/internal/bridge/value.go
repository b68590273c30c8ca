package bridge

import (
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// valueType is the Python type of a value.
type valueType int8

// Those from aDate on are MessagePack extensions with these codes, which _values.py has too. Times are spelled in
// digits: days or microseconds since 1970.
const (
	none valueType = iota
	aBool
	anInt
	aLargeInt // past int64
	aFloat
	aStr
	aBytes
	aDate valueType = iota + 9
	anAwareTime
	aNaiveTime
	aDecimal // as text
	aUUID
	aMap // an array of pairs, and only in replies
)

var typeNames = map[valueType]string{
	none: "None", aBool: "a bool", anInt: "an int", aLargeInt: "an int", aFloat: "a float", aStr: "a str", aBytes: "bytes",
	aDate: "a date", anAwareTime: "a datetime with a time zone", aNaiveTime: "a datetime with no time zone",
	aDecimal: "a Decimal", aUUID: "a UUID",
}

// value is a part of a key, a bound or a condition. It borrows from the request.
type value struct {
	typ valueType
	// number has a bool, an int, a time, or the bits of a large int or a float.
	number int64
	bytes  []byte
}

func (a *arguments) value() value {
	switch kind := msgp.NextType(a.rest); kind {
	case msgp.IntType:
		return value{typ: anInt, number: a.integer()}
	case msgp.UintType:
		return unsignedValue(take(a, msgp.ReadUint64Bytes))
	case msgp.StrType:
		return value{typ: aStr, bytes: a.bytes()}
	case msgp.BinType:
		return value{typ: aBytes, bytes: take(a, msgp.ReadBytesZC)}
	case msgp.BoolType:
		return value{typ: aBool, number: cell.OfBool(a.boolean()).Int}
	case msgp.Float64Type:
		return value{typ: aFloat, number: cell.OfFloat64(a.float()).Int}
	case msgp.NilType:
		a.raw()
		return value{}
	case msgp.ExtensionType:
		return a.extension()
	case msgp.MapType:
		a.fail(errs.Invalid("a dict is not a value: give a key of several columns as a tuple, in the key's order"))
	default:
		a.fail(errs.Invalid("a list or a tuple is given where one value belongs"))
	}
	return value{}
}

func unsignedValue(number uint64) value {
	if int64(number) < 0 {
		return value{typ: aLargeInt, number: int64(number)}
	}
	return value{typ: anInt, number: int64(number)}
}

func (a *arguments) extension() value {
	extension, ok := take(a, msgp.ReadIntfBytes).(*msgp.RawExtension)
	if !ok {
		a.fail(errs.Invalid("a value has an unknown type"))
		return value{}
	}
	v := value{typ: valueType(extension.Type), bytes: extension.Data}
	switch {
	case v.typ == aDate || v.typ == anAwareTime || v.typ == aNaiveTime:
		var err error
		if v.number, err = strconv.ParseInt(string(v.bytes), 10, 64); err != nil {
			a.fail(errs.Invalid("%s is too far from 1970", typeNames[v.typ]))
		}
	case v.typ != aDecimal && (v.typ != aUUID || len(v.bytes) != 16):
		a.fail(errs.Invalid("a value has an unknown type"))
	}
	return v
}

// values reads an array of values, or one by itself. The result is what a query takes.
func (a *arguments) values() []any {
	values := make([]any, a.tupleLength())
	for i := range values {
		values[i] = a.value()
	}
	return values
}

func (a *arguments) tupleLength() int {
	if msgp.NextType(a.rest) == msgp.ArrayType {
		return a.count()
	}
	return 1
}

// Operand implements bind.Foreign. It is stricter than Go's rules, where Python's types show a likely mistake: an id that
// has been a float may have been rounded, and a time with no zone could be in any.
func (v value) Operand(column *schema.Column) (cell.Cell, error) {
	kind := column.Type.Kind
	isFloat := kind == schema.Float32 || kind == schema.Float64
	switch {
	case v.typ == anInt && cell.IsSigned(kind),
		v.typ == aBool && kind == schema.Bool,
		v.typ == aDate && kind == schema.Date,
		v.typ == anAwareTime && kind == schema.Timestamp,
		v.typ == aNaiveTime && kind == schema.TimestampNTZ:
		return cell.Cell{Int: v.number}, nil
	case v.typ == aUUID && kind == schema.String:
		return cell.Cell{Bytes: arrowconv.SpellUUID(v.bytes)}, nil
	case (v.typ == aStr || v.typ == aBytes || v.typ == aUUID) && (kind == schema.String || kind == schema.Binary):
		return cell.Cell{Bytes: v.bytes}, nil
	case v.typ == anInt && (kind == schema.Uint64 || kind == schema.Decimal || isFloat):
		return bind.Operand(v.number, column)
	case v.typ == aLargeInt && kind == schema.Decimal:
		return cell.ParseDecimal(strconv.FormatUint(uint64(v.number), 10), &column.Type)
	case v.typ == aLargeInt && (cell.IsSigned(kind) || kind == schema.Uint64 || isFloat):
		return bind.Operand(uint64(v.number), column)
	case v.typ == aFloat && isFloat:
		return bind.Operand(cell.Float64(v.number), column)
	case v.typ == aDecimal && kind == schema.Decimal:
		return cell.ParseDecimal(string(v.bytes), &column.Type)
	default:
		return cell.Cell{}, errs.Invalid("%s is not a value of type %s%s", typeNames[v.typ], column.Type, v.advice(kind))
	}
}

func (v value) advice(kind schema.Kind) string {
	switch {
	case v.typ == none:
		return ""
	case kind == schema.Timestamp:
		return ": give " + typeNames[anAwareTime]
	case kind == schema.TimestampNTZ:
		return ": give " + typeNames[aNaiveTime]
	case kind == schema.Decimal:
		return ": give a Decimal or an int"
	default:
		return ""
	}
}

// valueOf lends a cell of a column that came in Arrow.
func valueOf(c cell.Cell, t *schema.Type) value {
	switch {
	case c.Null:
		return value{}
	case t.Kind == schema.Uint64:
		return unsignedValue(cell.Uint64(c.Int))
	default:
		return value{typ: typeOfKind[t.Kind], number: c.Int, bytes: c.Bytes}
	}
}

// typeOfKind has the kinds that a key may have.
var typeOfKind = [...]valueType{
	schema.Bool: aBool, schema.Int8: anInt, schema.Int16: anInt, schema.Int32: anInt, schema.Int64: anInt,
	schema.Date: aDate, schema.Timestamp: anAwareTime, schema.TimestampNTZ: aNaiveTime, schema.String: aStr, schema.Binary: aBytes,
}
