package output

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const nullText = "null"

// unusual is all but printable ASCII.
var unusual = setWhere(func(b byte) bool { return b < ' ' || b > '~' })

// Printable escapes whatever a terminal would obey rather than show, as JSON would, and each byte that is not
// UTF-8 as \xNN.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) {
		return s
	}
	var escaped strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch short := strings.IndexRune("\n\r\t", r); {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, s[0])
		case short >= 0:
			escaped.Write([]byte{'\\', "nrt"[short]})
		case isControl(r):
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteString(s[:size])
		}
		s = s[size:]
	}
	return escaped.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escapeFrom is Printable for the end of some text.
func escapeFrom(text []byte, start int) []byte {
	if !unusual.hasAny(text[start:]) {
		return text
	}
	return append(text[:start], Printable(string(text[start:]))...)
}

// Display spells a valid cell for people. A string gets quotes only if it could be taken for a null or for less
// than it is.
func Display(c *cell.Cell, t *schema.Type) string {
	m := memberOf(t)
	return string(appendDisplay(nil, c, &m))
}

func appendDisplay(dst []byte, c *cell.Cell, m *member) []byte {
	start := len(dst)
	switch kind := m.Type.Kind; {
	case c.Null:
		return append(dst, nullText...)
	case kind == schema.String && string(c.Bytes) != nullText && len(c.Bytes) == len(bytes.TrimSpace(c.Bytes)):
		dst = append(dst, c.Bytes...)
	case kind == schema.String || kind.Nested():
		dst, _ = displayJSON.appendBytes(dst, c.Bytes, m) // that style has no errors
	default:
		return appendScalar(dst, c, &m.Type)
	}
	return escapeFrom(dst, start)
}
