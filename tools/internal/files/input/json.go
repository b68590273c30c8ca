package input

import (
	"bytes"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// jsonFormat reads an object for each row: one a line, spread over lines, or as the elements of an array.
type jsonFormat struct{ *file }

var _ textFormat = (*jsonFormat)(nil)

func (f *jsonFormat) line(row int64) int64 { return findLine(f.file, f, row) }

// jsonState is what has been read of the text round the rows.
type jsonState uint8

const (
	outsideArray jsonState = iota
	afterBracket
	afterElement
	afterComma
)

// jsonReader is one pass over a JSON file.
type jsonReader struct {
	*jsonFormat
	usualState jsonState // just before a row
	rowOpening []byte    // how the first row starts, up to the end of its first name

	// The rest is for the chunk whose turn it is.
	state    jsonState
	elements int64 // of the open array
}

// jsonChunk is the part of a chunk that is only for JSON.
type jsonChunk struct {
	state       jsonState // after the rows
	opened      bool      // an array starts in the chunk
	elements    int64     // since then, or else in the chunk
	stoppedAt   int       // about where the row that could not be split goes wrong, or else 0
	firstMember jsonLink
	unchosen    []*textColumn // members that are only passed over, and so are not among the chunk's columns
}

// jsonColumn is the part of a chunk's column that is only for JSON.
type jsonColumn struct {
	values  []jsonValue
	lastRow int32 // in which it was met, or -1
	next    jsonLink
}

type jsonValue struct{ row, start, end int32 }

// jsonLink remembers the member that last followed another. Rows tend to keep one order, and then need no search for names.
type jsonLink struct {
	column *textColumn
	text   []byte // from the end of the value before, or the row's brace, to the end of the colon
	lines  int
}

// newReader leaves a failure for the reading itself to meet.
func (f *jsonFormat) newReader(sample []byte, _ error) (textReader, error) {
	r := &jsonReader{jsonFormat: f, rowOpening: []byte("{")}
	s := text.NewJSONScanner(sample)
	if s.Take('[') {
		r.usualState = afterComma
	}
	if s.Take('{') {
		start := s.At - 1
		if s.Name() != nil {
			r.rowOpening = bytes.Clone(sample[start:s.At])
		}
	}
	return r, nil
}

// lastBoundary looks for a brace at the start of a line or, failing that, for what starts the first row after another's end.
func (r *jsonReader) lastBoundary(src []byte) int {
	const mostTries = 1024
	half := len(src) / 2
	end := len(src) - 1
	for range mostTries {
		end = half + lastIndexByte(src[half:max(half, end)], '\n')
		if end < half {
			break
		}
		if src[end+1] == '{' {
			return end + 1
		}
	}
	end = len(src)
	for range mostTries {
		end = half + lastIndexByte(src[half:end], '{')
		if end < half {
			break
		}
		if bytes.HasPrefix(src[end:], r.rowOpening) && bytes.HasSuffix(bytes.TrimRight(src[:end], ", \t\r\n"), []byte("}")) {
			return end
		}
	}
	return 0
}

func (r *jsonReader) split(c *textChunk) {
	rows := &c.json
	rows.state = r.usualState
	if c.inTurn {
		rows.state = r.state
	}
	rows.opened = false
	rows.elements = 0
	rows.stoppedAt = 0
	for _, col := range rows.unchosen {
		col.inChunk = false
	}
	rows.unchosen = rows.unchosen[:0]
	mostCells := c.file.mostCells()
	s := text.NewJSONScanner(c.text)
	for {
		next := s.Peek()
		c.used = s.At
		c.lines = int64(s.Lines)
		if next != '{' || rows.state == afterElement {
			if !rows.takePunctuation(next) {
				return
			}
			s.At++
			continue
		}
		if !r.splitRow(c, &s, mostCells) {
			rows.stoppedAt = s.At
			return
		}
		c.rowLines = append(c.rowLines, int32(c.lines))
		if rows.state != outsideArray {
			rows.state = afterElement
			rows.elements++
		}
	}
}

// takePunctuation reports whether a byte may come between rows here.
func (j *jsonChunk) takePunctuation(b byte) bool {
	switch {
	case b == '[' && j.state == outsideArray:
		j.state = afterBracket
		j.opened = true
		j.elements = 0
	case b == ',' && j.state == afterElement:
		j.state = afterComma
	case b == ']' && (j.state == afterBracket || j.state == afterElement):
		j.state = outsideArray
	default:
		return false
	}
	return true
}

// splitRow adds the values of the row that is next, if it is valid and complete and there is room.
func (r *jsonReader) splitRow(c *textChunk, s *text.JSONScanner, mostCells int) bool {
	s.Depth = 1
	if c.json.state != outsideArray {
		s.Depth++
	}
	s.At++
	columns := len(c.columns)
	ok := r.splitMembers(c, s) && s.At-c.used <= maxRowText
	c.full = c.rows()*c.width() >= mostCells // the row may have added columns
	if c.full {
		c.keepColumns(columns)
		c.err = nil
	} else if ok {
		return true
	}
	for _, col := range c.columns {
		if last := len(col.json.values) - 1; last >= 0 && int(col.json.values[last].row) == c.rows() {
			col.json.values = col.json.values[:last]
		}
	}
	return false
}

func (r *jsonReader) splitMembers(c *textChunk, s *text.JSONScanner) bool {
	row := int32(c.rows())
	for link := &c.json.firstMember; ; {
		col := link.column
		if col != nil && col.inChunk && col.json.lastRow != row && bytes.HasPrefix(c.text[s.At:], link.text) {
			s.At += len(link.text)
			s.Lines += link.lines
		} else {
			start, lines := s.At, s.Lines
			if s.Take('}') {
				return true
			}
			if link != &c.json.firstMember && !s.Take(',') {
				return false
			}
			col = r.readName(c, s)
			if col == nil || !s.Take(':') {
				return false
			}
			*link = jsonLink{column: col, text: append(link.text[:0], c.text[start:s.At]...), lines: s.Lines - lines}
		}
		value := s.Value()
		if value == nil {
			return false
		}
		if !col.unchosen {
			col.json.lastRow = row
			col.json.values = append(col.json.values, jsonValue{row, int32(s.At - len(value)), int32(s.At)})
		}
		link = &col.json.next
	}
}

// readName returns the column of the member that is next, or nil if there is a fault.
func (r *jsonReader) readName(c *textChunk, s *text.JSONScanner) *textColumn {
	quoted := s.Name()
	if quoted == nil {
		return nil
	}
	at := text.Place{File: r.name, Line: c.line + c.lines}
	name := text.Unquote(quoted)
	if len(name) == 0 && r.settings.choice.has("") {
		c.err = errs.Invalid("%s: a member has no name: give it one", at)
		return nil
	}
	col := c.byName[string(name)] // this form makes no string
	if col == nil {
		col = c.column(string(name))
	}
	if !col.inChunk {
		if col.unchosen {
			col.inChunk = true
			c.json.unchosen = append(c.json.unchosen, col)
		} else {
			c.include(col)
		}
		col.json.values = col.json.values[:0]
		col.json.lastRow = -1
	}
	switch {
	case len(c.columns) > schema.MaxColumns:
		c.err = tooManyColumns(r.name)
	case int(col.json.lastRow) == c.rows():
		c.err = errs.Invalid("%s: the row has %s twice: remove one", at, text.Quote(name))
	default:
		return col
	}
	return nil
}

func (r *jsonReader) accepts(*textChunk, int64) bool { return r.state == r.usualState }

func (r *jsonReader) admit(c *textChunk, s *survey) (err error) {
	if s == nil {
		return nil
	}
	for _, col := range c.json.unchosen {
		s.columns.leaveOut(col.name)
	}
	for _, col := range c.columns {
		if col.surveyed, err = s.columns.addColumn(col.name); err != nil {
			return err
		}
		col.surveyed.inFiles = true
		col.surveyed.Nullable = true
	}
	return nil
}

func (r *jsonReader) advance(c *textChunk, _ *survey) error {
	r.state = c.json.state
	if c.json.opened {
		r.elements = 0
	}
	r.elements += c.json.elements
	rest := c.text[c.used:]
	if c.err != nil || c.full || len(rest) == 0 && (r.state == outsideArray || !c.atEOF) {
		return c.err
	}
	if c.json.stoppedAt >= len(c.text) && !c.last && len(rest) <= maxRowText { // the row goes on in the next chunk
		return nil
	}
	return r.explain(rest, c.line+c.lines, c.atEOF)
}

func (*jsonReader) end(*survey) error { return nil }

func (*jsonReader) readColumn(c *textChunk, col *textColumn, survey *text.Survey, target *column) {
	if survey == nil && target == nil {
		return
	}
	parser, t := c.parserFor(target)
	added := 0
	for _, value := range col.json.values {
		row := int(value.row)
		raw := c.text[value.start:value.end]
		for ; t != nil && added < row; added++ {
			col.addNull()
		}
		added++
		if t == nil || t.Kind != schema.String {
			if stored, ok := parser.ReadPlainJSON(raw, t, survey); ok {
				if t != nil {
					col.addInt(stored)
				}
				continue
			}
		}
		if survey != nil && (raw[0] != '"' || !survey.IsDone()) {
			survey.ObserveJSON(raw, c.place(row))
		}
		if t == nil {
			continue
		}
		if err := addJSON(col, raw, parser, t); err != nil {
			col.failure = failure{row: row, offset: int(value.start), err: err}
			t = nil
		}
	}
	for ; t != nil && added < c.rows(); added++ {
		col.addNull()
	}
}

func addJSON(col *textColumn, raw []byte, parser *text.Parser, t *schema.Type) error {
	if raw[0] == '"' && t.Kind == schema.String { // the scanner has checked its encoding
		col.values.Data = text.AppendUnquoted(col.values.Data, raw)
		col.endBytes()
		return nil
	}
	parser.Reset()
	parsed, err := parser.ParseJSON(raw, t)
	if err != nil {
		return err
	}
	return col.addCell(parsed)
}
