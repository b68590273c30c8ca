package text

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// ParseJSON reads one JSON value, which may be null. A scalar may also be a string that Parse takes.
// A map is an object, or a list of {"key", "value"}. The cell is lent.
func (p *Parser) ParseJSON(raw []byte, t *schema.Type) (cell.Cell, error) {
	scanner := NewJSONScanner(raw)
	c, err := p.readJSON(&scanner, t)
	if errors.Is(err, errs.ErrInvalid) {
		return cell.Cell{}, err
	}
	if err != nil || len(bytes.TrimSpace(raw[scanner.At:])) > 0 {
		return cell.Cell{}, errs.Invalid("%s is not one JSON value", Quote(raw))
	}
	return c, nil
}

func (p *Parser) readJSON(s *JSONScanner, t *schema.Type) (cell.Cell, error) {
	if t.Kind.Nested() {
		switch kind := s.Peek(); {
		case kind == '[' && t.Kind != schema.Struct, kind == '{' && t.Kind != schema.List:
			return p.readNested(s, t)
		}
	}
	raw := s.Value()
	if raw == nil {
		return cell.Cell{}, errNotJSON
	}
	return p.ParseJSONScalar(raw, t)
}

// ParseJSONScalar is a quicker ParseJSON for a value that a decoder has checked, and a type that is not nested.
func (p *Parser) ParseJSONScalar(raw jsontext.Value, t *schema.Type) (cell.Cell, error) {
	switch kind := raw.Kind(); {
	case kind == 'n':
		return cell.Cell{Null: true}, nil
	case kind == '"':
		s := p.keepUnquoted(raw)
		if t.Kind != schema.String && p.Nulls.Has(s) {
			return cell.Cell{Null: true}, nil
		}
		return p.Parse(s, t)
	case t.Kind == schema.String: // a column of mixed values keeps each as it was written
		return cell.Cell{Bytes: p.keep(raw)}, nil
	case t.Kind == schema.Bool:
		return parseBool(raw)
	case kind == '0' && IsNumeric(t.Kind):
		if stored, ok := p.convert(plainNumber(raw), t.Kind); ok {
			return cell.Cell{Int: stored}, nil
		}
		return p.number(raw, '.', t)
	}
	return cell.Cell{}, notA(raw, t)
}

// keep copies s into the arena.
func (p *Parser) keep(s []byte) []byte { return p.adopt(append(p.arena, s...)) }

func (p *Parser) keepUnquoted(raw []byte) []byte { return p.adopt(AppendUnquoted(p.arena, raw)) }

// AppendUnquoted appends the text of a valid JSON string.
func AppendUnquoted(dst, raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return append(dst, raw[1:len(raw)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, raw) // it is valid
	return dst
}

// Unquote returns the text of a valid JSON string. It may share the bytes of raw.
func Unquote(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	return AppendUnquoted(nil, raw)
}

// EachElement reads an array or object, calling read until it has read everything between the brackets.
func EachElement(dec *jsontext.Decoder, read func() error) error {
	_, err := dec.ReadToken()
	for err == nil {
		if kind := dec.PeekKind(); kind == ']' || kind == '}' {
			_, err = dec.ReadToken()
			break
		}
		err = read()
	}
	return err
}

// nest returns the cell of the nested value that fill encodes.
func (p *Parser) nest(fill func(*workspace) error) (cell.Cell, error) {
	if p.depth == len(p.nested) {
		return cell.Cell{}, errs.Invalid("values nest deeper than the limit of %d", schema.MaxDepth)
	}
	w := &p.nested[p.depth]
	w.encoded = w.encoded[:0]
	p.depth++
	err := fill(w)
	p.depth--
	if err != nil {
		return cell.Cell{}, err
	}
	return cell.Cell{Bytes: p.keep(w.encoded)}, nil
}

func (w *workspace) add(field *schema.Column, c cell.Cell) error {
	if c.Null && !field.Nullable {
		return errs.Invalid("its %q is null or missing, which its type does not allow", field.Name)
	}
	w.encoded = cell.Append(w.encoded, field, &c)
	return nil
}

func (p *Parser) readNested(s *JSONScanner, t *schema.Type) (cell.Cell, error) {
	return p.nest(func(w *workspace) error {
		switch {
		case t.Kind == schema.Struct:
			return p.readFields(s, t, w)
		case t.Kind == schema.List:
			return s.eachElement(func() error { return p.readInto(w, s, &t.Fields[0]) })
		case s.Peek() == '[':
			return s.eachElement(func() error { return p.readFields(s, t, w) })
		}
		return s.eachMember(func(name []byte) error {
			key, err := p.Parse(name, &t.Fields[0].Type)
			if err != nil {
				return err
			}
			w.encoded = cell.Append(w.encoded, &t.Fields[0], &key)
			return p.readInto(w, s, &t.Fields[1])
		})
	})
}

func (p *Parser) readInto(w *workspace, s *JSONScanner, field *schema.Column) error {
	c, err := p.readJSON(s, &field.Type)
	if err != nil {
		return err
	}
	return w.add(field, c)
}

// readFields reads an object that holds the fields of a struct, or the key and value of a map's entry.
func (p *Parser) readFields(s *JSONScanner, t *schema.Type, w *workspace) error {
	if s.Peek() != '{' {
		raw := s.Value()
		if raw == nil {
			return errNotJSON
		}
		return errs.Invalid(`%s is not a map's entry, {"key": ..., "value": ...}`, Quote(raw))
	}
	w.startFields(t)
	at := -1
	err := s.eachMember(func(name []byte) (err error) {
		if at, err = w.claim(t, name, at+1); err == nil {
			w.fields[at], err = p.readJSON(s, &t.Fields[at].Type)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.addFields(t)
}

// startFields, claim and addFields gather a struct's fields, which may come in any order or not at all.
func (w *workspace) startFields(t *schema.Type) {
	w.fields = w.fields[:0]
	w.seen = w.seen[:0]
	for range t.Fields {
		w.fields = append(w.fields, cell.Cell{Null: true})
		w.seen = append(w.seen, false)
	}
}

// claim returns the position of a field, looking first where it is likely to be.
func (w *workspace) claim(t *schema.Type, name []byte, likely int) (int, error) {
	for i := range t.Fields {
		at := (likely + i) % len(t.Fields)
		if t.Fields[at].Name != string(name) {
			continue
		}
		if w.seen[at] {
			return 0, errs.Invalid("field %s is given twice", Quote(name))
		}
		w.seen[at] = true
		return at, nil
	}
	return 0, errs.Invalid("%s has no field %s", t, Quote(name))
}

func (w *workspace) addFields(t *schema.Type) error {
	for i, c := range w.fields {
		if err := w.add(&t.Fields[i], c); err != nil {
			return err
		}
	}
	return nil
}
