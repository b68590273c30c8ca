package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// statePrefixes are text that leaves a decoder in each state.
var statePrefixes = [...]string{afterBracket: "[", afterElement: "[{}", afterComma: "[{},"}

// explain says what is wrong with the text at which splitting has stopped, which starts on a line. It returns nil if more
// text is needed, to complete a row or to word the error.
func (r *jsonReader) explain(rest []byte, line int64, atEOF bool) error {
	gap := rest[:len(rest)-len(bytes.TrimLeft(rest, ", \t\r\n"))]
	at := text.Place{File: r.name, Line: line + int64(bytes.Count(gap, []byte{'\n'}))}
	tooLong := len(rest) > maxRowText
	if tooLong {
		rest = rest[:maxRowText]
	}
	prefix := statePrefixes[r.state]
	// A map may repeat a key. Structs and rows notice a repeated name themselves.
	dec := jsontext.NewDecoder(io.MultiReader(strings.NewReader(prefix), bytes.NewReader(rest)), jsontext.AllowDuplicateNames(true))
	for range strings.TrimSuffix(prefix, ",") {
		_, _ = dec.ReadToken() // each byte is a valid token
	}
	var value jsontext.Value
	var err error
	if dec.PeekKind() == '{' {
		err = walk(dec)
	} else {
		value, err = dec.ReadValue()
	}
	reached := dec.InputOffset()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax {
		reached = syntax.ByteOffset
	}
	cutOff := errors.Is(err, io.ErrUnexpectedEOF)
	mayChange := cutOff || len(gap) == len(rest) || int64(len(prefix)+len(rest))-reached < quotedContext
	switch {
	case mayChange && tooLong:
		return errs.Invalid("%s: the row is longer than the limit of %d MiB", at, schema.MaxRowBytes>>20)
	case mayChange && !atEOF:
		return nil
	case err == nil:
		return errs.Invalid("%s: %s is not a row: write each as a JSON object", at, text.Quote(value))
	case cutOff:
		return errs.Invalid("%s: the file ends in the middle of a JSON value: it is cut off", at)
	case !isSyntax:
		return err
	case strings.Contains(syntax.Err.Error(), "UTF-8"), strings.Contains(syntax.Err.Error(), `'\x00'`): // it exports neither
		return notUTF8(at)
	case syntax.JSONPointer != "":
		return errs.Invalid("%s: the row is not valid JSON near %s: %w", at, r.inFile(syntax.JSONPointer), syntax.Err)
	}
	return errs.Invalid("%s: the row is not valid JSON: %w", at, syntax.Err)
}

// walk reads a value part by part, which gets clearer errors from a decoder than SkipValue does.
func walk(dec *jsontext.Decoder) error {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		_, err := dec.ReadValue()
		return err
	}
	return text.EachElement(dec, func() error {
		if kind == '{' {
			if _, err := dec.ReadValue(); err != nil { // the name
				return err
			}
		}
		return walk(dec)
	})
}

// inFile corrects the index that starts a pointer into an array, for the elements that the decoder has not seen.
func (r *jsonReader) inFile(pointer jsontext.Pointer) string {
	rest := strings.TrimLeft(string(pointer[1:]), "0123456789")
	index, err := strconv.ParseInt(string(pointer[1:len(pointer)-len(rest)]), 10, 64)
	if err != nil || r.state == outsideArray || r.state == afterBracket {
		return string(pointer)
	}
	return fmt.Sprint("/", index+r.elements-1, rest)
}
