package request

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/wire"
)

// array is the text of a JSON array that a decoder has checked. Its items are split off by hand, which is several times
// as fast as decoding each. A null leaves it nil.
type array []byte

func (a *array) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, new([]struct{})) // it takes null, and says what is wrong with the rest
	}
	raw, err := dec.ReadValue()
	*a = append((*a)[:0], raw...)
	return err
}

// isTooLong reports whether there are more items than a request may have.
func (a array) isTooLong() bool {
	if bytes.Count(a, []byte(",")) < wire.MaxKeys {
		return false
	}
	rest := a.items()
	for range wire.MaxKeys {
		rest.next()
	}
	return rest.next() != nil
}

// items are those of an array that have not been taken, and its closing bracket.
type items []byte

func (a array) items() items { return items(a[1:]) }

// next takes an item, which it lends. After the last it returns nil.
func (s *items) next() jsontext.Value {
	text := *s
	start := 0
	for isSeparator(text[start]) {
		start++
	}
	if text[start] == ']' {
		return nil
	}
	end := endOfValue(text, start)
	*s = text[end:]
	return jsontext.Value(text[start:end])
}

func isSeparator(b byte) bool { return b <= ' ' || b == ',' }

// endOfValue returns the position after the valid value that starts at some position.
func endOfValue(text []byte, at int) int {
	switch text[at] {
	case '"':
		return endOfString(text, at)
	case '[', '{':
		return endOfNested(text, at)
	}
	for !isSeparator(text[at]) && text[at] != ']' {
		at++
	}
	return at
}

func endOfString(text []byte, at int) int {
	for at++; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func endOfNested(text []byte, at int) int {
	depth := 0
	for {
		switch text[at] {
		case '"':
			at = endOfString(text, at)
			continue
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		at++
		if depth == 0 {
			return at
		}
	}
}
