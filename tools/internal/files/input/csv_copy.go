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
func (s *csvScanner) scanCopy(src []byte, start int, atEOF bool) (int, error) {
	end := start
	for end < len(src) && src[end] != s.delimiter && !isLineEnd(src[end]) {
		if src[end] == '\\' {
			end++
		}
		end++
	}
	switch {
	case end > len(src) && !atEOF:
		return 0, errNeedMore
	case end > len(src):
		return 0, errs.Invalid("%s ends with a backslash: the file is cut off", s.at)
	}
	field := csvField{int32(start), int32(end), fieldTraits{quoted: true}}
	if raw := src[start:end]; string(raw) == text.CopyNull || string(raw) == copyEnd {
		field.quoted = false
	} else if bytes.IndexByte(raw, '\\') >= 0 {
		s.breaks += countLineEnds(raw)
		mark := len(s.unescaped)
		s.unescaped = appendUnescaped(s.unescaped, raw)
		field = s.rewritten(field, mark)
	}
	s.fields = append(s.fields, field)
	return end, nil
}

func countLineEnds(src []byte) int64 {
	return int64(bytes.Count(src, []byte("\n")) + bytes.Count(src, []byte("\r")) - bytes.Count(src, []byte("\r\n")))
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
