// Package text is the one place where text becomes a value, and where a column's type is inferred from text.
//
// Nothing is guessed and nothing is rounded but a float: a value that could be read two ways, or that does
// not fit its type, is an error that matches errs.ErrInvalid.
package text

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// DateOrder is the order of the parts of a date such as 01/02/03.
type DateOrder string

// The date orders. A date that starts with a full year, or names its month, needs none.
const (
	DMY DateOrder = "dmy"
	MDY DateOrder = "mdy"
	YMD DateOrder = "ymd"
)

// Spelling says how to read values that are ambiguous by themselves. The zero Spelling accepts only unambiguous ones.
type Spelling struct {
	DateOrder   DateOrder
	DecimalMark byte // '.' or ','; the other may group thousands
	DropNanos   bool // round times down to the microsecond
}

// AmbiguousError is about a value that could be read in two ways. Its message names no flag, since the value may
// have come over HTTP.
type AmbiguousError struct {
	error
	Flag string // the one that would settle it on the command line
}

func (e *AmbiguousError) Unwrap() error { return e.error }

func ambiguousDate(s []byte, why string) error {
	return &AmbiguousError{errs.Invalid("%s %s: write it as YYYY-MM-DD", Quote(s), why), "--date-order"}
}

func ambiguousMark(s []byte) error {
	return &AmbiguousError{errs.Invalid("the mark in %s may be a decimal mark or may group thousands: "+
		"write it with no grouping, and with a point only before a fraction", Quote(s)), "--decimal-mark"}
}

// Parse reads a value in any spelling that input takes. Binary is base64 and a nested value is JSON.
// The result is never null, and owns its bytes.
func (sp Spelling) Parse(s string, t *schema.Type) (cell.Cell, error) {
	return (&Parser{Spelling: sp}).Parse([]byte(s), t)
}

// Parser reads many values without allocating for each. Its cells are lent until Reset.
type Parser struct {
	Spelling
	// Exact refuses, with ErrChanged, a value that its type would hold only after a change: 007 as 7, a float that
	// is rounded, a time that gains or loses a zone.
	Exact bool
	// Nulls are the JSON strings that are null in any type but string.
	Nulls Nulls

	arena  []byte
	nested [schema.MaxDepth + 1]workspace
	depth  int
}

// workspace is where one level of a nested value is put together.
type workspace struct {
	encoded []byte
	fields  []cell.Cell
	seen    []bool
}

// Reset reuses the memory of every cell returned so far.
func (p *Parser) Reset() { p.arena = p.arena[:0] }

// Parse is like Spelling.Parse, but a string's cell shares the bytes of s.
func (p *Parser) Parse(s []byte, t *schema.Type) (cell.Cell, error) {
	if t.Kind == schema.String {
		if !utf8.Valid(s) {
			return cell.Cell{}, errs.Invalid("%s is not UTF-8 text", Quote(s))
		}
		return cell.Cell{Bytes: s}, nil
	}
	s = trim(s)
	if stored, ok := p.convert(scanPlain(s), t.Kind); ok {
		return cell.Cell{Int: stored}, nil
	}
	switch t.Kind {
	case schema.Bool:
		return parseBool(s)
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return p.parseTime(s, t.Kind)
	case schema.Binary:
		return p.parseBinary(s)
	case schema.List, schema.Struct, schema.Map:
		c, err := p.ParseJSON(s, t)
		if c.Null {
			return cell.Cell{}, notA(s, t)
		}
		return c, err
	default:
		return p.parseNumber(s, t)
	}
}

func (p *Parser) parseBinary(s []byte) (cell.Cell, error) {
	decoded, err := base64.RawStdEncoding.AppendDecode(p.arena, bytes.TrimRight(s, "="))
	if err != nil || p.Exact && LooksNull(s) { // NULL would decode
		return cell.Cell{}, perhapsNull(s, errs.Invalid("%s is not base64, which is how binary is written", Quote(s)))
	}
	value := p.adopt(decoded)
	if p.Exact && base64.StdEncoding.EncodeToString(value) != string(s) {
		return cell.Cell{}, changed(s, schema.Binary, "loses its spelling")
	}
	return cell.Cell{Bytes: value}, nil
}

// adopt takes the result of appending to the arena, keeps it as the arena, and returns the appended part.
func (p *Parser) adopt(grown []byte) []byte {
	added := slices.Clip(grown[len(p.arena):])
	p.arena = grown
	return added
}

func parseBool(s []byte) (cell.Cell, error) {
	switch {
	case isAnyOf(s, "true", "t", "yes", "y", "1"):
		return cell.OfBool(true), nil
	case isAnyOf(s, "false", "f", "no", "n", "0"):
		return cell.OfBool(false), nil
	}
	return cell.Cell{}, perhapsNull(s, errs.Invalid("%s is neither true nor false", Quote(s)))
}

func isAnyOf(s []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return len(s) == len(word) && bytes.EqualFold(s, []byte(word))
	})
}

// trim is bytes.TrimSpace with a quick way out for the usual value, which has nothing to trim.
func trim(s []byte) []byte {
	if len(s) > 0 && isGraphicASCII(s[0]) && isGraphicASCII(s[len(s)-1]) {
		return s
	}
	return bytes.TrimSpace(s)
}

func isGraphicASCII(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

func isDigit(b byte) bool { return b-'0' <= 9 }

func notA(s []byte, t *schema.Type) error {
	return perhapsNull(s, errs.Invalid("%s is not a value of type %s", Quote(s), t))
}

func outOfRange(s []byte, kind schema.Kind) error {
	return errs.Invalid("%s is outside the range of %s", Quote(s), kind)
}

// Quote quotes a value for a message, cut short if it is long.
func Quote(s []byte) string {
	const shown = 60
	if len(s) <= shown {
		return strconv.Quote(string(s))
	}
	end := shown
	for end > shown-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return strconv.Quote(string(s[:end])) + "..."
}
