package output

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/schema"
)

// appendScalar spells a value that is neither null nor nested, as input reads it.
func appendScalar(dst []byte, value any, kind schema.Kind) []byte {
	switch v := value.(type) {
	case string:
		return append(dst, v...)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case int32:
		return strconv.AppendInt(dst, int64(v), 10)
	case float32:
		return appendFloat(dst, float64(v), 32)
	case float64:
		return appendFloat(dst, v, 64)
	case []byte:
		return base64.StdEncoding.AppendEncode(dst, v)
	case time.Time:
		return appendTime(dst, v, kind)
	default:
		return fmt.Append(dst, v)
	}
}

// appendFloat gives the fewest digits that read back the same. A whole number keeps a point, so that whoever
// infers its type finds a float, and -0 keeps its sign.
func appendFloat(dst []byte, v float64, bits int) []byte {
	switch {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	if dst = jsontext.AppendFloat(dst, v, bits); !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendTime(dst []byte, v time.Time, kind schema.Kind) []byte {
	if v.Year() > 9999 {
		dst = append(dst, '+')
	}
	switch kind {
	case schema.Date:
		return v.AppendFormat(dst, time.DateOnly)
	case schema.TimestampNTZ:
		return v.AppendFormat(dst, "2006-01-02T15:04:05.999999")
	default:
		return v.AppendFormat(dst, time.RFC3339Nano)
	}
}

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

// Display spells a value for people. A string gets quotes only if it could be taken for a null or for less
// than it is.
func Display(value any, t *schema.Type) string {
	if s, ok := value.(string); ok && s != nullText && s == strings.TrimSpace(s) {
		return Printable(s)
	} else if !ok && value != nil && !t.Kind.Nested() {
		return string(appendScalar(nil, value, t.Kind))
	}
	spelled, _ := displayJSON.value(nil, value, t) // that style has no errors
	return Printable(string(spelled))
}
