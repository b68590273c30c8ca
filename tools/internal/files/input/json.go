package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// jsonFormat reads an object for each row: one a line, spread over lines, or as the elements of an array.
type jsonFormat struct {
	*file
	columns []*column // as they were met
	index   map[string]int
}

// find returns a column's position in f.columns, or -1. Rows tend to keep one order, so it tries likely first.
func (f *jsonFormat) find(name []byte, likely int) int {
	if likely < len(f.columns) && f.columns[likely].Name == string(name) {
		return likely
	}
	if i, ok := f.index[string(name)]; ok {
		return i
	}
	return -1
}

func (f *jsonFormat) survey(pass *pass, columns *columnSet, _ *notes) error {
	f.index = map[string]int{}
	var row int64
	var lastRow []int64 // in which each column was met
	return f.scan(pass, func(dec *jsontext.Decoder, at text.Place) error {
		row++
		i := -1
		return text.EachMember(dec, func(name []byte) error {
			i = f.find(name, i+1)
			if i < 0 {
				if len(name) == 0 {
					return errs.Invalid("%s: a member has no name: give it one", at)
				}
				c, err := columns.addColumn(string(name))
				if err != nil {
					return err
				}
				c.inFiles = true
				c.Nullable = true
				i = slices.Index(f.columns, c)
				if i < 0 { // else an earlier row had it in another letter case
					i = len(f.columns)
					f.columns = append(f.columns, c)
					lastRow = append(lastRow, 0)
				}
				f.index[string(name)] = i
				f.index[c.Name] = i
			}
			if lastRow[i] == row {
				return errs.Invalid("%s: the row has %s twice: remove one", at, text.Quote(name))
			}
			lastRow[i] = row
			return f.columns[i].survey.ObserveJSON(dec, at)
		})
	})
}

func (f *jsonFormat) read(pass *pass, chunks *pipeline) error {
	return chunks.byRow(f.columns, func(out *rowBuffer) error { return f.readRows(pass, out) })
}

func (f *jsonFormat) readRows(pass *pass, out *rowBuffer) error {
	return f.scan(pass, func(dec *jsontext.Decoder, at text.Place) error {
		for _, c := range f.columns {
			out.row[c.at] = cell.Cell{Null: true}
		}
		i := -1
		err := text.EachMember(dec, func(name []byte) (err error) {
			i = f.find(name, i+1)
			if i < 0 {
				return f.changed()
			}
			c := f.columns[i]
			if out.skips(c) {
				return dec.SkipValue()
			}
			depth := dec.StackDepth()
			out.row[c.at], err = out.parserFor(c).ReadJSON(dec, &c.Type)
			if !errors.Is(err, errs.ErrInvalid) {
				return err
			}
			err = out.reject(at.String(), c, err)
			for err == nil && dec.StackDepth() > depth { // a trial goes on, after the rest of the value
				_, err = dec.ReadToken()
			}
			return err
		})
		if err != nil {
			return err
		}
		return out.endRow()
	})
}

func (f *jsonFormat) line(row int64) (line int64) {
	_ = f.scan(quietPass(context.Background()), func(dec *jsontext.Decoder, at text.Place) error { // a failure leaves line 0
		row--
		if row > 0 {
			return dec.SkipValue()
		}
		line = at.Line
		return errFound
	})
	return line
}

// scan calls row with the decoder at the start of each row's object, which row must read.
func (f *jsonFormat) scan(pass *pass, row func(*jsontext.Decoder, text.Place) error) error {
	return f.withText(pass, func(r io.Reader) error {
		lines := &lineReader{r: r, at: text.Place{File: f.name, Line: 1}}
		dec := text.NewJSONDecoder(lines)
		for {
			kind := dec.PeekKind()
			lines.startRow(dec)
			var err error
			switch {
			case kind == '{':
				err = row(dec, lines.at)
			case kind == '[' && dec.StackDepth() == 0, kind == ']':
				_, err = dec.ReadToken()
			default:
				var value jsontext.Value
				if value, err = dec.ReadValue(); err == nil {
					err = errs.Invalid("%s: %s is not a row: write each as a JSON object", lines.at, text.Quote(value))
				} else if err == io.EOF { //nolint:errorlint // a decoder returns io.EOF itself
					return nil
				}
			}
			if err != nil {
				return lines.explain(err)
			}
		}
	})
}

// lineReader sits under a decoder, to find the line on which each row starts and to stop a row that is too long.
type lineReader struct {
	at text.Place // of the current row

	r        io.Reader
	offset   int64   // of the next byte to read
	rowStart int64   // the offset of the current row
	ends     []int64 // the offsets of recent line ends
	passed   int     // how many of those come before the current row
	err      error
}

// maxJSONRead bounds the line ends that are held at once, and how far a long row overshoots its limit.
const maxJSONRead = 4 << 20

func (l *lineReader) Read(b []byte) (int, error) {
	if l.offset-l.rowStart > maxRowText {
		l.err = errs.Invalid("%s: the row is longer than the limit of %d MiB", l.at, schema.MaxRowBytes>>20)
		return 0, l.err
	}
	n, err := iox.ReadUpTo(l.r, b[:min(len(b), maxJSONRead)])
	if l.passed > 0 {
		l.ends = slices.Delete(l.ends, 0, l.passed)
		l.passed = 0
	}
	for at := 0; ; at++ {
		next := bytes.IndexByte(b[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		l.ends = append(l.ends, l.offset+int64(at))
	}
	l.offset += int64(n)
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	return n, err
}

// startRow moves to the token that the decoder has just peeked at.
func (l *lineReader) startRow(dec *jsontext.Decoder) {
	unread := dec.UnreadBuffer()
	l.rowStart = dec.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n")))
	for l.passed < len(l.ends) && l.ends[l.passed] < l.rowStart {
		l.passed++
		l.at.Line++
	}
}

// explain rewrites a decoder's error for the user.
func (l *lineReader) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case l.err != nil:
		return l.err
	case !ok:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errs.Invalid("%s: the file ends in the middle of a JSON value: it is cut off", l.at)
	case strings.Contains(syntax.Err.Error(), "UTF-8"), strings.Contains(syntax.Err.Error(), `'\x00'`): // it exports neither
		return notUTF8(l.at)
	case syntax.JSONPointer != "":
		return errs.Invalid("%s: the row is not valid JSON near %s: %w", l.at, syntax.JSONPointer, syntax.Err)
	}
	return errs.Invalid("%s: the row is not valid JSON: %w", l.at, syntax.Err)
}
