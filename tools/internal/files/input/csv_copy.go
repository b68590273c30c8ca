package input

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// The letters that follow a backslash in PostgreSQL's COPY text, and the bytes that they stand for.
const (
	copyLetters = `bfnrtv\`
	copyBytes   = "\b\f\n\r\t\v\\"
)

// copyEnd is the line that ends the rows of COPY text.
const copyEnd = `\.`

// scanCopy adds the field of COPY text that starts at start, and returns where it ends.
func (s *csvScanner) scanCopy(src []byte, start int) (int, error) {
	end := start
	for end < len(src) && !s.stops[src[end]] {
		if src[end] == '\\' {
			end++
		}
		end++
	}
	switch {
	case end > len(src) && !s.atEOF:
		return 0, errNeedMore
	case end > len(src):
		return 0, errs.Invalid("%s ends with a backslash: the file is cut off", s.at)
	}
	field := csvField{text: src[start:end], quoted: true}
	if raw := string(field.text); raw == text.CopyNull || raw == copyEnd {
		field.quoted = false
	} else if strings.Contains(raw, `\`) {
		s.breaks += countLineEnds(field.text)
		mark := len(s.unescaped)
		s.unescaped = appendUnescaped(s.unescaped, field.text)
		field.text = s.unescaped[mark:]
		field.escaped = true
	}
	s.fields = append(s.fields, field)
	return end, nil
}

// appendUnescaped appends a field of COPY text, in which something follows each backslash.
func appendUnescaped(dst, field []byte) []byte {
	for {
		plain, escape, found := bytes.Cut(field, []byte{'\\'})
		dst = append(dst, plain...)
		if !found {
			return dst
		}
		value, length := unescape(escape)
		dst = append(dst, value)
		field = escape[length:]
	}
}

// unescape returns the byte that the text after a backslash stands for, and how much of the text that takes.
func unescape(escape []byte) (value byte, length int) {
	if at := strings.IndexByte(copyLetters, escape[0]); at >= 0 {
		return copyBytes[at], 1
	}
	base := 8
	start := 0
	if escape[0] == 'x' {
		base = 16
		start = 1
	}
	for end := min(3, len(escape)); end > start; end-- {
		if number, err := strconv.ParseUint(string(escape[start:end]), base, 16); err == nil {
			return byte(number), end
		}
	}
	return escape[0], 1
}
