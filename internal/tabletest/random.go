package tabletest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// RandomColumns returns columns of any types, nested up to twice.
func RandomColumns(r *rand.Rand, n int) []schema.Column { return randomFields(r, n, 2) }

func randomFields(r *rand.Rand, n, depth int) []schema.Column {
	fields := make([]schema.Column, n)
	for i := range fields {
		name := oneOf(r, "c", `é"`, "=a,", "a name that is longer than most ")
		fields[i] = schema.Column{Name: fmt.Sprint(name, i), Type: randomType(r, depth), Nullable: r.IntN(2) == 0}
	}
	return fields
}

func randomType(r *rand.Rand, depth int) schema.Type {
	if depth > 0 && r.IntN(3) == 0 {
		switch r.IntN(4) {
		case 0:
			return schema.ListOf(randomType(r, depth-1), r.IntN(2) == 0)
		case 1:
			return schema.ListOf(schema.Type{Kind: oneOf(r, schema.Float32, schema.Float64)}, r.IntN(2) == 0)
		case 2:
			return schema.MapOf(schema.Type{Kind: oneOf(r, schema.String, schema.Int32)}, randomType(r, depth-1), r.IntN(2) == 0)
		default:
			return schema.Type{Kind: schema.Struct, Fields: randomFields(r, 1+r.IntN(3), depth-1)}
		}
	}
	kind := schema.Bool + schema.Kind(r.IntN(int(schema.Decimal)))
	if kind == schema.Decimal {
		precision := 1 + r.IntN(schema.MaxPrecision)
		return schema.DecimalOf(precision, r.IntN(precision+1))
	}
	return schema.Type{Kind: kind}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// RandomRow returns the Go values that package schema lists, many of them awkward. Its strings are UTF-8.
func RandomRow(r *rand.Rand, columns []schema.Column) []any {
	row := make([]any, len(columns))
	for i := range columns {
		row[i] = cell.Value(new(randomCell(r, &columns[i])), &columns[i].Type)
	}
	return row
}

func randomCell(r *rand.Rand, column *schema.Column) cell.Cell {
	if column.Nullable && r.IntN(6) == 0 {
		return cell.Cell{Null: true}
	}
	number := int64(r.Uint64()) >> r.IntN(64)
	float := oneOf(r, r.NormFloat64(), float64(number)/100, math.Float64frombits(r.Uint64()>>2), math.Inf(-1), math.NaN(), 0)
	switch t := &column.Type; t.Kind {
	case schema.Bool:
		return cell.Cell{Int: number & 1}
	case schema.Int8:
		return cell.Cell{Int: int64(int8(number))}
	case schema.Int16:
		return cell.Cell{Int: int64(int16(number))}
	case schema.Int32, schema.Date:
		return cell.Cell{Int: int64(int32(number))}
	case schema.Float32:
		return cell.OfFloat32(float32(float))
	case schema.Float64:
		return cell.OfFloat64(float)
	case schema.String, schema.Binary:
		return cell.Cell{Bytes: randomText(r)}
	case schema.Decimal:
		return randomDecimal(r, t)
	case schema.List, schema.Map:
		return randomItems(r, t, r.IntN(4))
	case schema.Struct:
		return randomItems(r, t, 1)
	default:
		return cell.Cell{Int: number}
	}
}

func randomText(r *rand.Rand) (text []byte) {
	for range r.IntN(4) {
		text = append(text, oneOf(r, "a", "Canal Road", "null", " ", `"`, `\`, ",", ";", "=", "-", "\n", "\t", "\x01", "\x7f", "é", "東", "\u202e")...)
	}
	return text
}

func randomDecimal(r *rand.Rand, t *schema.Type) cell.Cell {
	var digits strings.Builder
	for range 1 + r.IntN(t.Precision) {
		digits.WriteByte('0' + byte(r.IntN(10)))
	}
	c, _ := cell.ParseDecimal(fmt.Sprintf("%s%se-%d", oneOf(r, "", "-"), &digits, t.Scale), t) // it fits
	return c
}

func randomItems(r *rand.Rand, t *schema.Type, rounds int) (c cell.Cell) {
	for range rounds {
		for i := range t.Fields {
			c.Bytes = cell.Append(c.Bytes, &t.Fields[i], new(randomCell(r, &t.Fields[i])))
		}
	}
	return c
}

// Vectors holds rows of Go values. A nil row is absent.
func Vectors(t testing.TB, columns []schema.Column, rows ...[]any) *batch.Vectors {
	v := batch.VectorsOf(columns)
	cells := make(cell.Row, len(columns))
	for _, row := range rows {
		if row == nil {
			v.AppendAbsent()
			continue
		}
		for i, value := range row {
			var err error
			cells[i], err = bind.Cell(value, &columns[i])
			require.NoError(t, err)
		}
		v.AppendRow(cells)
	}
	return v
}
