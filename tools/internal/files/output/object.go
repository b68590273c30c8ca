package output

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
)

// Object spells rows as JSON objects, with no allocation if dst has room. It is safe for concurrent use.
type Object struct {
	members []member
	// A row's JSON is at most fixedBytes, and growth for each byte that its values are stored in.
	fixedBytes int
	growth     int
}

// NewObject keeps columns.
func NewObject(columns []schema.Column) *Object { return newObject(membersOf(columns)) }

// NewObjectWithInt64Strings is NewObject for readers that round large numbers, as JavaScript does.
func NewObjectWithInt64Strings(columns []schema.Column) *Object {
	members := membersOf(columns)
	quoteInt64(members)
	return newObject(members)
}

func newObject(members []member) *Object {
	o := &Object{members: members, fixedBytes: len("null")}
	for i := range members {
		o.fixedBytes += len(members[i].label) + mostScalarBytes
		o.growth = max(o.growth, members[i].growth())
	}
	return o
}

// Append appends one row, or null if it is absent. After a failure dst is as it was.
func (o *Object) Append(dst []byte, v *batch.Vectors, row int) (_ []byte, err error) {
	if v.IsAbsent(row) {
		return append(dst, "null"...), nil
	}
	if len(o.members) == 0 {
		return append(dst, "{}"...), nil
	}
	start := len(dst)
	for i := range o.members {
		m := &o.members[i]
		values := &v.Columns[m.at]
		dst = m.appendLabel(dst)
		switch {
		case values.Null(row):
			dst = append(dst, "null"...)
		case m.quoted:
			dst = appendQuotedNumber(dst, values.Ints[row], &m.Type)
		case values.Offsets == nil:
			dst = appendJSONNumber(dst, values.Ints[row], &m.Type)
		default:
			dst, err = exactJSON.appendBytes(dst, values.Bytes(row), m)
			if err != nil {
				return dst[:start], inColumn(m.Name, err)
			}
		}
	}
	dst[start] = '{' // in place of the first label's comma
	return append(dst, '}'), nil
}

// MostBytes returns a bound on what Append adds for a row. It is quick and loose if it comes to at most enough. Otherwise
// it reads the values, and is over by some tens of bytes for each.
func (o *Object) MostBytes(v *batch.Vectors, row, enough int) int {
	stored := 0
	for i := range o.members {
		if values := &v.Columns[o.members[i].at]; values.Offsets != nil {
			stored += len(values.Bytes(row))
		}
	}
	if loose := o.fixedBytes + stored*o.growth; loose <= enough {
		return loose
	}
	bytes := o.fixedBytes
	for i := range o.members {
		m := &o.members[i]
		if values := &v.Columns[m.at]; values.Offsets != nil {
			bytes += m.contentBytes(values.Bytes(row))
		}
	}
	return bytes
}

type jsonLines struct {
	plainLines
	object *Object
}

func (j jsonLines) appendRow(dst []byte, v *batch.Vectors, row int, _, terminal bool) ([]byte, error) {
	line, err := j.object.Append(dst, v, row)
	return append(escapeIf(terminal, line, len(dst)), '\n'), err
}
