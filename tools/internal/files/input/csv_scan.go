package input

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

const (
	quotingDouble    = "double"
	quotingBackslash = "backslash"
	quotingCopy      = "copy"
	quotingNone      = "none"

	// maxFields allows for a spreadsheet that saves its whole width, which is 16,384 cells.
	maxFields = 4 * schema.MaxColumns
	// quotedContext is more of the text after a fault than a message quotes.
	quotedContext = 128
)

func isDelimiter(b byte) bool { return b < utf8.RuneSelf && b != '"' && b != '\r' && b != '\n' }

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// csvField is where one field of a record is, without its quotes.
type csvField struct {
	start, end int32
	fieldTraits
}

// fieldTraits are a struct of their own, since the compiler keeps none with over four fields in registers.
type fieldTraits struct {
	rewritten bool // it had escapes, so it is in the scanner's unescaped and not its src
	quoted    bool // or is in COPY text, where spaces and the empty string need no quotes
	padded    bool // has spaces outside its quotes
}

// csvScanner splits text into records. encoding/csv would not do: it cannot tell "" from nothing, rewrites
// line ends within quotes, does not end a line at a lone CR, and reads an unclosed quote without limit.
type csvScanner struct {
	at     text.Place // where the current record starts
	raw    []byte     // all its text
	end    int        // where it ends in src
	breaks int64      // line ends within it, and after it

	fields []csvField // of the records that have been kept, and then of the current one
	kept   int

	src       []byte // which does not end between a CR and its LF
	atEOF     bool
	isUTF8    bool // all of src, so no record needs a check of its own
	delimiter byte
	quoting   string
	unescaped []byte
}

// errNeedMore says that a record goes on past the end of the text.
var errNeedMore = errors.New("record is incomplete")

// reset starts on other text, and keeps only memory.
func (s *csvScanner) reset(src []byte, atEOF bool, at text.Place, delimiter byte, quoting string) {
	*s = csvScanner{
		at: at, fields: s.fields[:0], src: src, atEOF: atEOF, isUTF8: utf8.Valid(src),
		delimiter: delimiter, quoting: quoting, unescaped: s.unescaped[:0],
	}
}

// record lends the fields of the current record.
func (s *csvScanner) record() []csvField { return s.fields[s.kept:] }

// keep keeps the first fields of the current record.
func (s *csvScanner) keep(count int) {
	s.kept += count
	if cap(s.fields)-s.kept < count { // append would add only a quarter
		s.fields = slices.Grow(s.fields, s.kept)
	}
}

func (s *csvScanner) text(field csvField) []byte {
	if field.rewritten {
		return s.unescaped[field.start:field.end]
	}
	return s.src[field.start:field.end]
}

// value returns a field's text without the spaces round it, unless quotes protect them.
func (s *csvScanner) value(field csvField) []byte { return trimField(s.text(field), field.quoted) }

func trimField(text []byte, quoted bool) []byte {
	if quoted || len(text) == 0 || text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return bytes.Trim(text, " \t")
}

// next moves to the next record, or returns false if there is no complete one. An empty line is a record of one empty
// field.
func (s *csvScanner) next() (bool, error) {
	s.at.Line += s.breaks
	s.breaks = 0
	s.fields = s.fields[:s.kept]
	if s.end == len(s.src) {
		return false, nil
	}
	src := s.src[:min(len(s.src), s.end+maxRowText+1)]
	end, err := s.scanRecord(src, s.end, s.atEOF && len(src) == len(s.src))
	incomplete := errors.Is(err, errNeedMore)
	switch {
	case incomplete && len(src)-s.end > maxRowText, end-s.end > maxRowText:
		return false, errs.Invalid("%s: the row is longer than the limit of %d MiB, or a quote in it is never closed",
			s.at, schema.MaxRowBytes>>20)
	case incomplete:
		return false, nil
	case err != nil:
		return false, err
	}
	s.raw = src[s.end:end]
	if !s.isUTF8 && !utf8.Valid(s.raw) || s.quoting == quotingCopy && slices.ContainsFunc(s.record(), s.hasBadEscape) {
		return false, notUTF8(s.at)
	}
	s.end = end
	return true, nil
}

// hasBadEscape is for COPY text, in which an escape may stand for any byte.
func (s *csvScanner) hasBadEscape(field csvField) bool {
	return field.rewritten && !utf8.Valid(s.text(field))
}

// scanRecord splits the record that starts at src[at] into fields, and returns where the next one starts.
func (s *csvScanner) scanRecord(src []byte, at int, atEOF bool) (_ int, err error) {
	delimiter := s.delimiter
	isCopy := s.quoting == quotingCopy
	hasQuotes := s.quoting != quotingNone
	for ; ; at++ {
		if len(s.fields)-s.kept > maxFields {
			return 0, tooManyColumns(s.at.String())
		}
		start := at
		at = s.skipSpaces(src, at)
		switch {
		case isCopy:
			at, err = s.scanCopy(src, start, atEOF)
		case at < len(src) && src[at] == '"' && hasQuotes:
			at, err = s.scanQuoted(src, start, at+1, atEOF)
		default:
			at = text.NextSpecial(src, at, delimiter, delimiter)
			for at < len(src) && src[at] != delimiter && !isLineEnd(src[at]) {
				at = text.NextSpecial(src, at+1, delimiter, delimiter)
			}
			s.fields = append(s.fields, csvField{start: int32(start), end: int32(at)})
		}
		if err != nil {
			return 0, err
		}
		if at == len(src) || src[at] != delimiter {
			return s.endRecord(src, at, atEOF)
		}
	}
}

// endRecord takes the line end after a record's last field.
func (s *csvScanner) endRecord(src []byte, at int, atEOF bool) (int, error) {
	switch {
	case at == len(src) && atEOF:
		return at, nil
	case at == len(src), !isLineEnd(src[at]) && len(src)-at < quotedContext && !atEOF:
		return 0, errNeedMore
	case !isLineEnd(src[at]):
		return 0, errs.Invalid("%s, field %d: %s follows a closing quote: double the quotes within a value, "+
			`or pass --quoting backslash if they are written \", or --quoting none if they are only text`,
			s.at, len(s.record()), text.Quote(firstLine(src[at:])))
	case src[at] == '\r' && at+1 < len(src) && src[at+1] == '\n':
		at++
	}
	s.breaks++
	return at + 1, nil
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

// scanQuoted adds the field that starts at fieldStart and has its text from start, and returns where it ends.
func (s *csvScanner) scanQuoted(src []byte, fieldStart, start int, atEOF bool) (int, error) {
	escape := byte('"')
	if s.quoting == quotingBackslash {
		escape = '\\'
	}
	mark := len(s.unescaped)
	copyFrom := start // where the text that is not yet in unescaped starts
	for at := start; ; at++ {
		at = text.NextSpecial(src, at, '"', escape)
		switch hasNext := at+1 < len(src); {
		case !hasNext && !atEOF:
			return 0, errNeedMore
		case !hasNext && (at == len(src) || src[at] != '"'):
			return 0, errs.Invalid("%s, field %d: a quote is never closed: the file is cut off, or needs "+
				"--quoting backslash or --quoting none", s.at, len(s.record())+1)
		case src[at] < ' ':
			if src[at] == '\n' || src[at] == '\r' && src[at+1] != '\n' {
				s.breaks++
			}
		case hasNext && (src[at+1] == '"' || src[at] == '\\' && src[at+1] == '\\'):
			s.unescaped = append(s.unescaped, src[copyFrom:at]...)
			at++
			copyFrom = at
		case src[at] == '"':
			end := s.skipSpaces(src, at+1)
			field := csvField{int32(start), int32(at), fieldTraits{quoted: true, padded: start > fieldStart+1 || end > at+1}}
			if copyFrom != start {
				s.unescaped = append(s.unescaped, src[copyFrom:at]...)
				field = s.rewritten(field, mark)
			}
			s.fields = append(s.fields, field)
			return end, nil
		}
	}
}

// rewritten points a field at the text that has been added to unescaped since a mark.
func (s *csvScanner) rewritten(field csvField, mark int) csvField {
	field.start = int32(mark)
	field.end = int32(len(s.unescaped))
	field.rewritten = true
	return field
}
