package output

import (
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// A member is a column or a field, with its name ready for JSON.
type member struct {
	*schema.Column
	at     int    // among the columns
	label  []byte // ,"name":
	fields []member
	// quoted says that it is an integer that goes in a string.
	quoted bool
}

// shortLabelBytes is the least capacity of a label.
const shortLabelBytes = 16

func membersOf(columns []schema.Column) []member {
	members := make([]member, len(columns))
	for i := range columns {
		label := append(make([]byte, 0, shortLabelBytes), ',')
		label, _ = jsontext.AppendQuote(label, columns[i].Name) // the names in a valid schema are UTF-8
		members[i] = member{Column: &columns[i], at: i, label: append(label, ':'), fields: membersOf(columns[i].Type.Fields)}
	}
	return members
}

// quoteInt64 has every 64-bit integer among some members, at any depth, spelled as a string.
func quoteInt64(members []member) {
	for i := range members {
		m := &members[i]
		m.quoted = m.Type.Kind == schema.Int64 || m.Type.Kind == schema.Uint64
		quoteInt64(m.fields)
	}
}

// memberOf returns a member with no name.
func memberOf(t *schema.Type) member {
	return member{Column: &schema.Column{Type: *t}, fields: membersOf(t.Fields)}
}

func (m *member) appendLabel(dst []byte) []byte {
	end := len(dst)
	if len(m.label) > shortLabelBytes || cap(dst)-end < shortLabelBytes {
		return append(dst, m.label...)
	}
	// A copy of a fixed size is two instructions, and any other is a call.
	*(*[shortLabelBytes]byte)(dst[end : end+shortLabelBytes]) = [shortLabelBytes]byte(m.label[:shortLabelBytes])
	return dst[:end+len(m.label)]
}

// AppendJSON appends a valid cell as JSON Lines would have it.
func AppendJSON(dst []byte, c *cell.Cell, t *schema.Type) ([]byte, error) {
	if !c.Null && !cell.IsBytes(t) {
		return appendJSONNumber(dst, c.Int, t), nil
	}
	m := memberOf(t)
	return exactJSON.appendCell(dst, c, &m)
}

// appendJSONNumber appends a value that cells hold as an integer. It is a string unless JSON has the like.
func appendJSONNumber(dst []byte, stored int64, t *schema.Type) []byte {
	const exponent32, exponent64 = 0xff << 23, 0x7ff << 52 // all set in NaN and the infinities
	quoted := false
	switch t.Kind {
	case schema.Float32:
		quoted = stored&exponent32 == exponent32
	case schema.Float64:
		quoted = stored&exponent64 == exponent64
	case schema.Date, schema.Timestamp, schema.TimestampNTZ, schema.Decimal:
		quoted = true
	}
	if quoted {
		return appendQuotedNumber(dst, stored, t)
	}
	return appendNumber(dst, stored, t)
}

func appendQuotedNumber(dst []byte, stored int64, t *schema.Type) []byte {
	return append(appendNumber(append(dst, '"'), stored, t), '"')
}

// jsonStyle says what becomes of a string that is not UTF-8, which JSON cannot hold.
type jsonStyle bool

const (
	exactJSON   jsonStyle = false // it is an error
	displayJSON jsonStyle = true  // it gets \xNN escapes, for people to read
)

func (s jsonStyle) appendCell(dst []byte, c *cell.Cell, m *member) ([]byte, error) {
	switch {
	case c.Null:
		return append(dst, "null"...), nil
	case cell.IsBytes(&m.Type):
		return s.appendBytes(dst, c.Bytes, m)
	case m.quoted:
		return appendQuotedNumber(dst, c.Int, &m.Type), nil
	default:
		return appendJSONNumber(dst, c.Int, &m.Type), nil
	}
}

// appendBytes appends a value that cells hold as bytes.
func (s jsonStyle) appendBytes(dst, value []byte, m *member) ([]byte, error) {
	switch m.Type.Kind {
	case schema.String:
		return s.appendString(dst, value)
	case schema.List:
		return s.appendList(dst, value, &m.fields[0])
	case schema.Struct:
		dst, _, err := s.appendFields(dst, value, m.fields)
		return dst, err
	case schema.Map:
		if m.fields[0].Type.Kind == schema.String {
			return s.appendStringMap(dst, value, m.fields)
		}
		return s.appendEntries(dst, value, m.fields)
	default:
		return append(appendScalar(append(dst, '"'), &cell.Cell{Bytes: value}, &m.Type), '"'), nil
	}
}

// needCare are the bytes that JSON escapes, or that must be checked as UTF-8.
var needCare = setWhere(func(b byte) bool { return escapedBytes[b] > 1 || b >= utf8.RuneSelf })

func (s jsonStyle) appendString(dst, value []byte) ([]byte, error) {
	if !needCare.hasAny(value) {
		dst = append(dst, '"')
		dst = append(dst, value...)
		return append(dst, '"'), nil
	}
	quoted, err := jsontext.AppendQuote(dst, value)
	switch {
	case err == nil:
		return quoted, nil
	case s == displayJSON:
		return strconv.AppendQuote(dst, string(value)), nil
	}
	return dst, errs.Invalid("%s is not UTF-8, so JSON cannot hold it: use Arrow or Parquet, or leave the column out", text.Quote(value))
}

// appendItem appends the first item of a nested value, and returns the rest.
func (s jsonStyle) appendItem(dst, items []byte, field *member) (_, rest []byte, err error) {
	var item cell.Cell
	rest, _ = cell.Next(items, field.Column, &item) // the value is valid
	dst, err = s.appendCell(dst, &item, field)
	return dst, rest, err
}

func (s jsonStyle) appendList(dst, items []byte, element *member) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; len(items) > 0 && err == nil; i++ {
		dst, items, err = s.appendItem(separate(dst, i), items, element)
	}
	return append(dst, ']'), err
}

// appendFields appends an object with one item for each field, and returns the items that are left.
func (s jsonStyle) appendFields(dst, items []byte, fields []member) (_, rest []byte, err error) {
	start := len(dst)
	for i := 0; i < len(fields) && err == nil; i++ {
		dst, items, err = s.appendItem(fields[i].appendLabel(dst), items, &fields[i])
	}
	dst[start] = '{' // in place of the first label's comma
	return append(dst, '}'), items, err
}

func (s jsonStyle) appendStringMap(dst, items []byte, keyAndValue []member) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := 0; len(items) > 0 && err == nil; i++ {
		dst, items, err = s.appendItem(separate(dst, i), items, &keyAndValue[0])
		if err == nil {
			dst, items, err = s.appendItem(append(dst, ':'), items, &keyAndValue[1])
		}
	}
	return append(dst, '}'), err
}

// appendEntries spells a map as a list of objects, whose members take the names of its type's fields: key and value.
func (s jsonStyle) appendEntries(dst, items []byte, keyAndValue []member) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; len(items) > 0 && err == nil; i++ {
		dst, items, err = s.appendFields(separate(dst, i), items, keyAndValue)
	}
	return append(dst, ']'), err
}
