package text

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONScanner finds and checks the values in JSON text. It accepts what jsontext does with repeated names allowed, several
// times as fast, but cannot say what is wrong with the rest. After a failure it is near the fault.
type JSONScanner struct {
	At    int // the position of the next byte
	Lines int // how many line ends it has passed
	Depth int // how many arrays and objects are open

	src    []byte
	isUTF8 bool // all of it, so no string needs a check of its own
}

// maxJSONDepth is jsontext's limit.
const maxJSONDepth = 10000

var errNotJSON = errors.New("not valid JSON")

// NewJSONScanner returns a scanner at the start of src.
func NewJSONScanner(src []byte) JSONScanner { return JSONScanner{src: src, isUTF8: utf8.Valid(src)} }

// Peek passes white space, and returns the next byte, or 0 at the end.
func (s *JSONScanner) Peek() byte {
	for ; s.At < len(s.src); s.At++ {
		switch b := s.src[s.At]; {
		case b > ' ':
			return b
		case b == '\n':
			s.Lines++
		case b != ' ' && b != '\t' && b != '\r':
			return b
		}
	}
	return 0
}

// Take passes white space, and then b if that is next.
func (s *JSONScanner) Take(b byte) bool {
	if s.Peek() != b {
		return false
	}
	s.At++
	return true
}

// Value lends the next value as it is written, or returns nil if it is not valid or not complete. A number is complete
// at the end of the text.
func (s *JSONScanner) Value() []byte {
	first := s.Peek()
	start := s.At
	var ok bool
	switch first {
	case '"':
		ok = s.skipString()
	case 't':
		ok = s.skipWord("true")
	case 'f':
		ok = s.skipWord("false")
	case 'n':
		ok = s.skipWord("null")
	case '[':
		ok = s.eachElement(s.skipValue) == nil
	case '{':
		ok = s.eachRawMember(func([]byte) error { return s.skipValue() }) == nil
	default:
		ok = s.skipNumber()
	}
	if !ok {
		return nil
	}
	return s.src[start:s.At]
}

func (s *JSONScanner) skipValue() error {
	if s.Value() == nil {
		return errNotJSON
	}
	return nil
}

func (s *JSONScanner) skipWord(word string) bool {
	start := s.At
	s.At += len(word)
	return s.At <= len(s.src) && string(s.src[start:s.At]) == word
}

func (s *JSONScanner) skipNumber() bool {
	src := s.src
	start := s.At
	if start < len(src) && src[start] == '-' {
		start++
	}
	end := skipDigits(src, start)
	if end == start {
		return false
	}
	if src[start] == '0' { // any digit after it is not part of the number
		end = start + 1
	}
	if end < len(src) && src[end] == '.' {
		start = end + 1
		end = skipDigits(src, start)
	}
	if end > start && end < len(src) && src[end]|0x20 == 'e' {
		start = end + 1
		if start < len(src) && (src[start] == '-' || src[start] == '+') {
			start++
		}
		end = skipDigits(src, start)
	}
	s.At = end
	return end > start
}

func (s *JSONScanner) skipString() bool {
	start := s.At
	for at := start + 1; ; {
		at = NextSpecial(s.src, at, '"', '\\')
		if at < len(s.src) && s.src[at] == '"' {
			s.At = at + 1
			return s.isUTF8 || utf8.Valid(s.src[start:at])
		}
		length := escapeLength(s.src[at:])
		if length == 0 {
			s.At = at
			return false
		}
		at += length
	}
}

// escapeLength returns how long the escape at the start of s is, or 0 if there is no valid one.
func escapeLength(s []byte) int {
	const unitLength = len(`\u0000`)
	if len(s) > 1 && s[0] == '\\' && strings.IndexByte(`"\/bfnrt`, s[1]) >= 0 {
		return 2
	}
	switch unit := escapedUnit(s); {
	case unit < 0:
		return 0
	case !utf16.IsSurrogate(unit):
		return unitLength
	case utf16.DecodeRune(unit, escapedUnit(s[unitLength:])) == utf8.RuneError:
		return 0
	default:
		return 2 * unitLength
	}
}

// escapedUnit returns the UTF-16 code unit at the start of s, or -1.
func escapedUnit(s []byte) rune {
	if len(s) < len(`\u0000`) || !bytes.HasPrefix(s, []byte(`\u`)) {
		return -1
	}
	unit, err := strconv.ParseUint(string(s[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

// Name lends the next string, with its quotes, or returns nil if something else is next.
func (s *JSONScanner) Name() []byte {
	if s.Peek() != '"' {
		return nil
	}
	return s.Value()
}

// eachElement reads the array that is next. For each element it calls read, which must read it.
func (s *JSONScanner) eachElement(read func() error) error { return s.each(']', read) }

// eachMember reads the object that is next. For each member it calls read, which must read the value.
func (s *JSONScanner) eachMember(read func(name []byte) error) error {
	return s.eachRawMember(func(name []byte) error { return read(Unquote(name)) })
}

func (s *JSONScanner) eachRawMember(read func(quotedName []byte) error) error {
	return s.each('}', func() error {
		name := s.Name()
		if name == nil || !s.Take(':') {
			return errNotJSON
		}
		return read(name)
	})
}

// each reads from the opening bracket, which Peek has returned, to the closing one.
func (s *JSONScanner) each(closing byte, read func() error) error {
	if s.Depth == maxJSONDepth {
		return errNotJSON
	}
	s.At++
	s.Depth++
	for first := true; !s.Take(closing); first = false {
		if !first && !s.Take(',') {
			return errNotJSON
		}
		if err := read(); err != nil {
			return err
		}
	}
	s.Depth--
	return nil
}
