package input

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

const (
	quotingDouble    = "double"
	quotingBackslash = "backslash"
	quotingCopy      = "copy"
	quotingNone      = "none"

	// maxRowText leaves room for a row of the largest size in base64. The writer holds values to the exact limit.
	maxRowText = schema.MaxRowBytes * 3 / 2
	// maxFields allows for a spreadsheet that saves its whole width, which is 16,384 cells.
	maxFields = 4 * schema.MaxColumns
)

func isDelimiter(b byte) bool { return b < utf8.RuneSelf && b != '"' && b != '\r' && b != '\n' }

// csvField is one field of a record, without its quotes.
type csvField struct {
	text    []byte
	quoted  bool // or is in COPY text, where spaces and the empty string need no quotes
	padded  bool // has spaces outside its quotes
	escaped bool // is in COPY text, and had a backslash
}

// csvScanner splits text into records. encoding/csv would not do: it cannot tell "" from nothing, rewrites
// line ends within quotes, does not end a line at a lone CR, and reads an unclosed quote without limit.
type csvScanner struct {
	fields []csvField // of the current record, lent until next
	at     text.Place // where it starts
	raw    []byte     // all its text

	r         io.Reader
	delimiter byte
	quoting   string
	stops     [256]bool // the bytes that end a field with no quotes
	buffer    []byte
	pending   []byte // the part of buffer that is not yet scanned
	atEOF     bool
	unescaped []byte
	breaks    int64 // line ends within the current record, and after it
}

// errNeedMore says that a record goes on past what has been read.
var errNeedMore = errors.New("record is incomplete")

func newCSVScanner(r io.Reader, name string, delimiter byte, quoting string) *csvScanner {
	s := &csvScanner{r: r, at: text.Place{File: name, Line: 1}, delimiter: delimiter, quoting: quoting}
	s.stops[delimiter] = true
	s.stops['\r'] = true
	s.stops['\n'] = true
	return s
}

// next moves to the next record, or returns false at the end. An empty line is a record of one empty field.
func (s *csvScanner) next() (bool, error) {
	s.at.Line += s.breaks
	for {
		if len(s.pending) == 0 && s.atEOF {
			s.breaks = 0
			return false, nil
		}
		end, err := s.scanRecord(s.pending)
		if err == nil {
			s.raw, s.pending = s.pending[:end], s.pending[end:]
			if !s.isUTF8() {
				return false, notUTF8(s.at)
			}
			return true, nil
		}
		if errors.Is(err, errNeedMore) {
			err = s.fill()
		}
		if err != nil {
			return false, err
		}
	}
}

func (s *csvScanner) isUTF8() bool {
	isBad := func(field csvField) bool { return field.escaped && !utf8.Valid(field.text) } // an escape may stand for any byte
	return utf8.Valid(s.raw) && (s.quoting != quotingCopy || !slices.ContainsFunc(s.fields, isBad))
}

// fill reads at least as much again as is pending, so that scanning a long record anew stays linear.
func (s *csvScanner) fill() error {
	kept := len(s.pending)
	if kept > maxRowText {
		return errs.Invalid("%s: the row is longer than the limit of %d MiB, or a quote in it is never closed",
			s.at, schema.MaxRowBytes>>20)
	}
	if size := min(max(readSize, 2*kept), maxRowText+1); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	copy(s.buffer, s.pending)
	n, err := iox.ReadUpTo(s.r, s.buffer[kept:])
	s.pending = s.buffer[:kept+n]
	s.atEOF = errors.Is(err, io.EOF)
	if s.atEOF {
		return nil
	}
	return err
}

// scanRecord splits the record at the start of src into fields, and returns where the next one starts.
func (s *csvScanner) scanRecord(src []byte) (int, error) {
	s.fields = s.fields[:0]
	s.unescaped = s.unescaped[:0]
	s.breaks = 0
	for at := 0; ; at++ {
		if len(s.fields) > maxFields {
			return 0, errs.Invalid("%s: more columns than the limit of %d", s.at, schema.MaxColumns)
		}
		start := at
		var err error
		at = s.skipSpaces(src, at)
		switch {
		case s.quoting == quotingCopy:
			if at, err = s.scanCopy(src, start); err != nil {
				return 0, err
			}
		case at < len(src) && src[at] == '"' && s.quoting != quotingNone:
			if at, err = s.scanQuoted(src, at+1); err != nil {
				return 0, err
			}
			s.fields[len(s.fields)-1].padded = src[start] != '"' || src[at-1] != '"'
		default:
			for at < len(src) && !s.stops[src[at]] {
				at++
			}
			s.fields = append(s.fields, csvField{text: src[start:at]})
		}
		switch {
		case at < len(src) && src[at] == s.delimiter:
			continue
		case at+1 >= len(src) && !s.atEOF: // a CR may have its LF still to come
			return 0, errNeedMore
		case at == len(src):
			return at, nil
		case !s.stops[src[at]]:
			return 0, errs.Invalid("%s, field %d: %s follows a closing quote: double the quotes within a value, "+
				`or pass --quoting backslash if they are written \", or --quoting none if they are only text`,
				s.at, len(s.fields), text.Quote(firstLine(src[at:])))
		case bytes.HasPrefix(src[at:], []byte("\r\n")):
			at++
		}
		s.breaks++
		return at + 1, nil
	}
}

func firstLine(src []byte) []byte {
	if end := bytes.IndexAny(src, "\r\n"); end >= 0 {
		return src[:end]
	}
	return src
}

func (s *csvScanner) skipSpaces(src []byte, at int) int {
	for at < len(src) && src[at] == ' ' && s.delimiter != ' ' {
		at++
	}
	return at
}

// scanQuoted adds the field whose text starts at start, and returns where the field ends.
func (s *csvScanner) scanQuoted(src []byte, start int) (int, error) {
	mark := len(s.unescaped)
	copyFrom := start // where the text that is not yet in unescaped starts
	for at := start; ; {
		offset := s.indexSpecial(src[at:])
		at += offset
		if offset < 0 || at+1 == len(src) && (!s.atEOF || src[at] != '"') {
			if !s.atEOF {
				return 0, errNeedMore
			}
			return 0, errs.Invalid("%s, field %d: a quote is never closed: the file is cut off, or needs "+
				"--quoting backslash or --quoting none", s.at, len(s.fields)+1)
		}
		if at+1 < len(src) && (src[at+1] == '"' || src[at] == '\\' && src[at+1] == '\\') {
			s.unescaped = append(s.unescaped, src[copyFrom:at]...)
			copyFrom = at + 1
			at += 2
			continue
		}
		if src[at] == '\\' {
			at++
			continue
		}
		field := csvField{text: src[copyFrom:at], quoted: true}
		if copyFrom != start {
			s.unescaped = append(s.unescaped, field.text...)
			field.text = s.unescaped[mark:]
		}
		s.fields = append(s.fields, field)
		s.breaks += countLineEnds(field.text)
		return s.skipSpaces(src, at+1), nil
	}
}

func (s *csvScanner) indexSpecial(src []byte) int {
	if s.quoting == quotingBackslash {
		return bytes.IndexAny(src, `"\`)
	}
	return bytes.IndexByte(src, '"')
}

func countLineEnds(src []byte) int64 {
	ends := bytes.Count(src, []byte{'\n'})
	if bytes.IndexByte(src, '\r') >= 0 {
		ends += bytes.Count(src, []byte{'\r'}) - bytes.Count(src, []byte("\r\n"))
	}
	return int64(ends)
}
