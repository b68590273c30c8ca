package output

import (
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

type jsonLines struct {
	out    *sink
	object Object
	line   []byte
}

func (j *jsonLines) encode(row []any) (err error) {
	if j.line, err = j.object.Append(j.line[:0], row); err == nil {
		j.out.writeLine(j.line)
	}
	return err
}

func (*jsonLines) finish() error { return nil }

// Object spells rows as JSON objects. It is safe for concurrent use.
type Object []member

type member struct {
	*schema.Column
	at    int    // in a row
	label []byte // "name":
}

// NewObject keeps columns.
func NewObject(columns []schema.Column) Object {
	members := make(Object, len(columns))
	for i := range columns {
		members[i] = member{&columns[i], i, appendLabel(nil, columns[i].Name)}
	}
	return members
}

func appendLabel(dst []byte, name string) []byte {
	dst, _ = jsontext.AppendQuote(dst, name) // the names in a valid schema are UTF-8
	return append(dst, ':')
}

// Append adds a row to dst, and ignores any values past its columns.
func (o Object) Append(dst []byte, row []any) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, m := range o {
		dst = append(separate(dst, i), m.label...)
		if dst, err = exactJSON.value(dst, row[m.at], &m.Type); err != nil {
			return dst, inColumn(m.Name, err)
		}
	}
	return append(dst, '}'), nil
}

// separate adds the comma that goes before every element but the first.
func separate(dst []byte, element int) []byte {
	if element > 0 {
		return append(dst, ',')
	}
	return dst
}

// AppendJSON appends a value of a type as JSON Lines would have it.
func AppendJSON(dst []byte, value any, t *schema.Type) ([]byte, error) {
	return exactJSON.value(dst, value, t)
}

// jsonStyle says what becomes of a string that is not UTF-8, which JSON cannot hold.
type jsonStyle bool

const (
	exactJSON   jsonStyle = false // it is an error
	displayJSON jsonStyle = true  // it gets \xNN escapes, for people to read
)

func (s jsonStyle) value(dst []byte, value any, t *schema.Type) ([]byte, error) {
	quoted := false
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case string:
		return s.text(dst, v)
	case []any:
		return s.list(dst, v, &t.Fields[0].Type)
	case map[string]any:
		return s.fields(dst, t.Fields, func(i int) any { return v[t.Fields[i].Name] })
	case []schema.MapEntry:
		if t.Fields[0].Type.Kind == schema.String {
			return s.stringMap(dst, v, &t.Fields[1].Type)
		}
		return s.entries(dst, v, t)
	case []byte, time.Time:
		quoted = true
	case float32:
		quoted = !isFinite(float64(v))
	case float64:
		quoted = !isFinite(v)
	}
	if quoted {
		return append(appendScalar(append(dst, '"'), value, t.Kind), '"'), nil
	}
	return appendScalar(dst, value, t.Kind), nil
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (s jsonStyle) text(dst []byte, v string) ([]byte, error) {
	quoted, err := jsontext.AppendQuote(dst, v)
	switch {
	case err == nil:
		return quoted, nil
	case s == displayJSON:
		return strconv.AppendQuote(dst, v), nil
	}
	return dst, errs.Invalid("%s is not UTF-8, so JSON cannot hold it: use Arrow or Parquet, or leave the column out", text.Quote([]byte(v)))
}

func (s jsonStyle) list(dst []byte, elements []any, t *schema.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; i < len(elements) && err == nil; i++ {
		dst, err = s.value(separate(dst, i), elements[i], t)
	}
	return append(dst, ']'), err
}

func (s jsonStyle) fields(dst []byte, fields []schema.Column, valueOf func(int) any) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := 0; i < len(fields) && err == nil; i++ {
		dst, err = s.value(appendLabel(separate(dst, i), fields[i].Name), valueOf(i), &fields[i].Type)
	}
	return append(dst, '}'), err
}

func (s jsonStyle) stringMap(dst []byte, entries []schema.MapEntry, t *schema.Type) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := 0; i < len(entries) && err == nil; i++ {
		if dst, err = s.text(separate(dst, i), entries[i].Key.(string)); err == nil {
			dst, err = s.value(append(dst, ':'), entries[i].Value, t)
		}
	}
	return append(dst, '}'), err
}

// entries spells a map as a list of objects, whose members take the names of its type's fields: key and value.
func (s jsonStyle) entries(dst []byte, entries []schema.MapEntry, t *schema.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; i < len(entries) && err == nil; i++ {
		pair := [...]any{entries[i].Key, entries[i].Value}
		dst, err = s.fields(separate(dst, i), t.Fields, func(field int) any { return pair[field] })
	}
	return append(dst, ']'), err
}
