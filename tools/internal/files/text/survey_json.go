package text

import "github.com/cistern/cistern/schema"

// ObserveJSON takes in one value, which must be valid and have no space round it.
func (s *Survey) ObserveJSON(raw []byte, at Place) {
	switch {
	case raw[0] != '[' && raw[0] != '{':
		s.observeScalar(raw, at)
	case s.SkipsNested:
		s.countNested(raw[0], at)
	default:
		scanner := JSONScanner{src: raw, isUTF8: true}
		_ = s.observeNext(&scanner, at) // it is valid
	}
}

func (s *Survey) countNested(opening byte, at Place) {
	if opening == '[' {
		s.count(1<<asList, []byte("[...]"), at)
	} else {
		s.count(1<<asStruct, []byte("{...}"), at)
	}
}

func (s *Survey) observeNext(scanner *JSONScanner, at Place) error {
	switch kind := scanner.Peek(); {
	case kind != '[' && kind != '{':
		s.observeScalar(scanner.Value(), at)
		return nil
	case scanner.Depth == schema.MaxDepth:
		s.overflow = true
		return scanner.skipValue()
	case kind == '[':
		s.countNested(kind, at)
		return s.observeElements(scanner, at)
	default:
		s.countNested(kind, at)
		return s.observeMembers(scanner, at)
	}
}

func (s *Survey) observeElements(scanner *JSONScanner, at Place) error {
	if s.element == nil {
		s.element = s.child()
	}
	return scanner.eachElement(func() error { return s.element.observeNext(scanner, at) })
}

func (s *Survey) observeMembers(scanner *JSONScanner, at Place) error {
	position := -1
	return scanner.eachMember(func(name []byte) error {
		position = s.field(name, position+1)
		if position < 0 {
			return scanner.skipValue()
		}
		return s.fields[position].observeNext(scanner, at)
	})
}

// observeScalar trusts JSON's own types. A string counts as text unless it is a time, or a float that JSON has no
// number for.
func (s *Survey) observeScalar(raw []byte, at Place) {
	if raw[0] == 'n' || s.IsDone() {
		return
	}
	form := scanPlainJSON(raw).form
	if s.countKnown(form, fromJSON) {
		return
	}
	var fits readings
	switch raw[0] {
	case 't', 'f':
		fits = 1 << asBool
	case '"':
		raw = Unquote(raw)
		if string(raw) != "NaN" && string(raw) != "Infinity" && string(raw) != "-Infinity" {
			fits = s.tryTime(raw, at)
			s.times.informalJSON = s.times.traits&informal != 0
			break
		}
		fallthrough
	default:
		if s.observeNumber(asPointNumber, raw, at) {
			fits = 1 << asPointNumber
		}
	}
	s.remember(form, fromJSON, fits)
	s.count(fits, raw, at)
}

// field returns the position of a struct's field, or -1 if there are too many. Objects tend to keep one order, so it
// tries likely first.
func (s *Survey) field(name []byte, likely int) int {
	if likely < len(s.names) && s.names[likely] == string(name) {
		return likely
	}
	if position, ok := s.positions[string(name)]; ok {
		return position
	}
	if *s.budget <= 0 { // no type can be inferred now, so the fields are not worth their upkeep
		s.overflow = true
		s.fields = nil
		s.names = nil
		s.positions = nil
		return -1
	}
	if s.positions == nil {
		s.positions = map[string]int{}
	}
	s.positions[string(name)] = len(s.fields)
	s.fields = append(s.fields, s.child())
	s.names = append(s.names, string(name))
	return len(s.fields) - 1
}

func (s *Survey) child() *Survey {
	child := NewSurvey(s.given)
	child.budget = s.budget
	child.isFork = s.isFork
	*s.budget--
	return child
}
