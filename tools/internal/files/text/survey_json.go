package text

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/schema"
)

// ObserveJSON takes in the next value of a stream. It returns the decoder's errors as they are.
func (s *Survey) ObserveJSON(dec *jsontext.Decoder, at Place) error {
	return s.observeJSON(dec, at, 0)
}

func (s *Survey) observeJSON(dec *jsontext.Decoder, at Place, depth int) error {
	switch kind := dec.PeekKind(); {
	case (kind == '[' || kind == '{') && depth == schema.MaxDepth:
		s.overflow = true
		return dec.SkipValue()
	case kind == '[':
		s.count(1<<asList, []byte("[...]"), at)
		if s.element == nil {
			s.element = s.child()
		}
		return EachElement(dec, func() error { return s.element.observeJSON(dec, at, depth+1) })
	case kind == '{':
		s.count(1<<asStruct, []byte("{...}"), at)
		return EachMember(dec, func(name []byte) error {
			if field := s.field(name); field != nil {
				return field.observeJSON(dec, at, depth+1)
			}
			return dec.SkipValue()
		})
	}
	raw, err := dec.ReadValue()
	if err == nil && raw.Kind() != 'n' && s.tried != 0 {
		s.observeScalar(raw, at)
	}
	return err
}

// observeScalar trusts JSON's own types. A string counts as text unless it is a time, or a float that JSON has no
// number for.
func (s *Survey) observeScalar(raw jsontext.Value, at Place) {
	var fits readings
	switch raw.Kind() {
	case 't', 'f':
		fits = 1 << asBool
	case '"':
		raw = unquote(raw)
		if word := string(raw); word != "NaN" && word != "Infinity" && word != "-Infinity" {
			fits = s.tryTime(raw, at)
			s.times.informalJSON = s.times.traits&informal != 0
			break
		}
		fallthrough
	default:
		if s.numbers[0].observe(raw, '.', at) {
			fits = 1 << asPointNumber
		}
	}
	s.count(fits, raw, at)
}

// field returns the survey of a struct's field, or nil if there are too many.
func (s *Survey) field(name []byte) *Survey {
	if field := s.fields[string(name)]; field != nil {
		return field
	}
	if *s.budget <= 0 {
		s.overflow = true
		return nil
	}
	if s.fields == nil {
		s.fields = map[string]*Survey{}
	}
	field := s.child()
	s.fields[string(name)] = field
	s.names = append(s.names, string(name))
	return field
}

func (s *Survey) child() *Survey {
	child := NewSurvey(s.given)
	child.budget = s.budget
	*s.budget--
	return child
}
