package input

import (
	"cmp"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// csvColumn is the part of a chunk's column that is only for CSV.
type csvColumn struct {
	field   int
	namedAt int // the row whose value made a column of a field with no name, or 0

	// readColumn sets the rest.
	hasBareNull bool
	hasBlank    bool    // "" or only spaces, which a column of text may keep
	quotedEmpty rowMark // ""
	spaces      rowMark // round a value with no quotes
	copyNull    rowMark // \N, with no quotes
}

// rowMark is the first row of a chunk that has something, counting from 1, or 0.
type rowMark int

func (m *rowMark) see(row int) { *m = cmp.Or(*m, rowMark(row+1)) }

func (m rowMark) row() int { return int(m) - 1 }

func (r *csvReader) readColumn(c *textChunk, col *textColumn, survey *text.Survey, target *column) {
	if target == nil && c.file.pass.survey == nil {
		return
	}
	col.csv = csvColumn{field: col.csv.field, namedAt: col.csv.namedAt}
	for row := 0; row < c.rows(); row++ {
		if survey != nil && survey.IsDone() {
			survey = nil
		}
		if survey == nil && (target == nil || target.Type.Kind == schema.String) {
			row = readOrdinaryStrings(c, col, row, target != nil)
		} else {
			row = readPlainFields(c, col, row, survey, target)
		}
		if row == c.rows() {
			break
		}
		field := c.csv.scanner.fields[row*c.csv.header.stride()+col.csv.field]
		r.observeField(c, col, row, field, survey)
		if target == nil {
			continue
		}
		if err := addField(c, col, field, target); err != nil {
			col.failure = failure{row: row, err: err}
			target = nil
		}
	}
}

// readOrdinaryStrings is a short cut for a column that needs no survey. It returns the first row, from one on, that is
// empty or may need a mark.
func readOrdinaryStrings(c *textChunk, col *textColumn, row int, wanted bool) int {
	s := &c.csv.scanner
	stride := c.csv.header.stride()
	for at := row*stride + col.csv.field; at < s.kept; at += stride {
		field := s.fields[at]
		value := s.text(field)
		if len(value) == 0 || !field.quoted && (value[0] <= ' ' || value[0] == '\\' || value[len(value)-1] <= ' ') {
			break
		}
		if wanted {
			col.addBytes(value)
		}
		row++
	}
	return row
}

// readPlainFields is a short cut for numbers, times and bools. It returns the first row, from one on, that ReadPlain
// cannot read.
func readPlainFields(c *textChunk, col *textColumn, row int, survey *text.Survey, target *column) int {
	s := &c.csv.scanner
	stride := c.csv.header.stride()
	parser, t := c.parserFor(target)
	for at := row*stride + col.csv.field; at < s.kept; at += stride {
		field := s.fields[at]
		value := s.text(field)
		if field.quoted && len(parser.Nulls) > 0 && parser.Nulls.Has(value) {
			break
		}
		stored, ok := parser.ReadPlain(value, t, survey)
		if !ok {
			break
		}
		if t != nil {
			col.addInt(stored)
		}
		row++
	}
	return row
}

func (r *csvReader) observeField(c *textChunk, col *textColumn, row int, field csvField, survey *text.Survey) {
	marks := &col.csv
	written := c.csv.scanner.text(field)
	value := trimField(written, field.quoted)
	marks.hasBlank = marks.hasBlank || len(value) == 0 && (field.quoted || len(written) > 0)
	switch {
	case len(value) == 0 && !field.quoted:
		marks.hasBareNull = true
		return
	case len(value) == 0 && row < marks.namedAt:
		return
	case len(value) == 0:
		marks.quotedEmpty.see(row)
		if r.settings.Quoting != quotingCopy { // COPY has its own null, so there this shows that the column is text
			return
		}
	case len(value) < len(written):
		marks.spaces.see(row)
	}
	if !field.quoted && string(value) == text.CopyNull {
		marks.copyNull.see(row)
	}
	if survey != nil {
		survey.Observe(value, c.place(row))
	}
}

func addField(c *textChunk, col *textColumn, field csvField, target *column) error {
	kind := target.Type.Kind
	value := c.csv.scanner.text(field)
	if kind != schema.String || !target.given && c.csv.header.spaced {
		value = trimField(value, field.quoted)
	}
	switch {
	case len(value) == 0 && (!field.quoted || !c.file.pass.columns.bareNulls || !holdsEmpty(kind)):
		col.addNull()
	case len(value) == 0, kind == schema.String: // the scanner has checked its encoding
		col.addBytes(value)
	case field.quoted && c.parser.Nulls.Has(value): // quotes cannot make it text in such a column
		col.addNull()
	default:
		parser, t := c.parserFor(target)
		parser.Reset()
		parsed, err := parser.Parse(value, t)
		if err != nil {
			return err
		}
		return col.addCell(parsed)
	}
	return nil
}
