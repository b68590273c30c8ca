package text

import (
	"fmt"
	"strconv"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Convert gives a valid cell another type. A scalar is formatted and parsed again, so it follows the same rules as
// text, except that strings and binary keep their bytes. Nested values convert part by part, and structs by name.
func (p *Parser) Convert(c cell.Cell, from, to *schema.Type) (cell.Cell, error) {
	switch {
	case c.Null, from.Kind == to.Kind && !from.Kind.Nested() && from.Kind != schema.Decimal:
		return c, nil
	case from.Kind == schema.String && to.Kind == schema.Binary:
		return c, nil
	case from.Kind == schema.String, from.Kind == schema.Binary:
		return p.Parse(c.Bytes, to)
	case from.Kind.Nested() && from.Kind == to.Kind:
		return p.nest(func(w *workspace) error { return p.convertNested(w, c.Bytes, from, to) })
	case from.Kind.Nested(), to.Kind.Nested(), to.Kind == schema.Binary:
		return cell.Cell{}, errs.Invalid("%s does not convert to %s", from, to)
	case from.Kind == schema.Float32 && to.Kind == schema.Float64:
		return cell.OfFloat64(float64(cell.Float32(c.Int))), nil
	case from.Kind == schema.Bool && IsNumeric(to.Kind):
		from = &schema.Type{Kind: schema.Int8}
	}
	spelled := p.adopt(appendScalar(p.arena, &c, from))
	if IsNumeric(to.Kind) {
		return numberCell(spelled, '.', to)
	}
	return p.Parse(spelled, to)
}

func (p *Parser) convertNested(w *workspace, src []byte, from, to *schema.Type) error {
	w.startFields(to)
	for i := 0; len(src) > 0; i++ {
		at := i % len(from.Fields)
		field := &from.Fields[at]
		var c cell.Cell
		var err error
		src, _ = cell.Next(src, field, &c)
		if to.Kind == schema.Struct {
			if at, err = w.claim(to, []byte(field.Name), at); err != nil {
				return err
			}
		}
		if w.fields[at], err = p.Convert(c, &field.Type, &to.Fields[at].Type); err == nil && to.Kind != schema.Struct {
			err = w.add(&to.Fields[at], w.fields[at])
		}
		if err != nil {
			return err
		}
	}
	if to.Kind == schema.Struct {
		return w.addFields(to)
	}
	return nil
}

func appendScalar(dst []byte, c *cell.Cell, t *schema.Type) []byte {
	switch t.Kind {
	case schema.Bool:
		return strconv.AppendBool(dst, c.Int != 0)
	case schema.Uint64:
		return strconv.AppendUint(dst, cell.Uint64(c.Int), 10)
	case schema.Float32:
		return strconv.AppendFloat(dst, float64(cell.Float32(c.Int)), 'f', -1, 32)
	case schema.Float64:
		return strconv.AppendFloat(dst, cell.Float64(c.Int), 'f', -1, 64)
	case schema.Decimal:
		return append(dst, cell.FormatDecimal(c, t)...)
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		at := cell.Time(c.Int, t.Kind)
		yearFormat := "%04d"
		if at.Year() < 0 || at.Year() > 9999 {
			yearFormat = "%+05d"
		}
		return at.AppendFormat(fmt.Appendf(dst, yearFormat, at.Year()), layoutsAfterYear[t.Kind])
	default:
		return strconv.AppendInt(dst, c.Int, 10)
	}
}

var layoutsAfterYear = map[schema.Kind]string{
	schema.Date:         "-01-02",
	schema.Timestamp:    "-01-02T15:04:05.999999Z",
	schema.TimestampNTZ: "-01-02T15:04:05.999999",
}
