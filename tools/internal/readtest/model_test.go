package readtest_test

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// model is a table as a sorted slice. It shares no code with the product.
type model struct {
	columns []schema.Column
	key     []int
	rows    [][]any
}

func (m *model) load(rows [][]any, keep writer.Duplicates) {
	m.rows = slices.Clone(rows)
	if keep == writer.KeepLast {
		slices.Reverse(m.rows)
	}
	order := func(a, b []any) int {
		for _, at := range m.key {
			if order := compareValues(a[at], b[at]); order != 0 {
				return order
			}
		}
		return 0
	}
	slices.SortStableFunc(m.rows, order)
	m.rows = slices.CompactFunc(m.rows, func(a, b []any) bool { return order(a, b) == 0 })
}

func (m *model) keyOf(row []any) (key reader.Key) {
	for _, at := range m.key {
		key = append(key, row[at])
	}
	return key
}

// compareToKey looks at only as many columns as key has.
func (m *model) compareToKey(row []any, key reader.Key) int {
	for i, value := range key {
		if order := compareValues(row[m.key[i]], value); order != 0 {
			return order
		}
	}
	return 0
}

func (m *model) get(key reader.Key) []any {
	if at, found := slices.BinarySearchFunc(m.rows, key, m.compareToKey); found {
		return m.rows[at]
	}
	return nil
}

func (m *model) scan(queries []reader.Query) (rows [][]any) {
	for _, q := range queries {
		var selected [][]any
		for _, row := range m.rows {
			if m.inRange(row, q) && !slices.ContainsFunc(q.Where, func(c reader.Cond) bool { return !m.meets(row, c) }) {
				selected = append(selected, row)
			}
		}
		if q.Reverse {
			slices.Reverse(selected)
		}
		if q.Limit > 0 {
			selected = selected[:min(q.Limit, len(selected))]
		}
		rows = append(rows, selected...)
	}
	return rows
}

func (m *model) inRange(row []any, q reader.Query) bool {
	compareTo := func(bound reader.Key) int { return m.compareToKey(row, slices.Concat(q.Prefix, bound)) }
	return compareTo(nil) == 0 &&
		(len(q.From) == 0 || compareTo(q.From) >= 0) &&
		(len(q.After) == 0 || compareTo(q.After) > 0) &&
		(len(q.To) == 0 || compareTo(q.To) < 0) &&
		(len(q.Through) == 0 || compareTo(q.Through) <= 0)
}

func (m *model) position(name string) int {
	return slices.IndexFunc(m.columns, func(c schema.Column) bool { return c.Name == name })
}

func (m *model) project(row []any, names []string) (values []any) {
	if row == nil || len(names) == 0 {
		return row
	}
	for _, name := range names {
		values = append(values, row[m.position(name)])
	}
	return values
}

func (m *model) meets(row []any, c reader.Cond) bool {
	at := m.position(c.Column)
	value, compare := row[at], compareValues
	if m.columns[at].Type.Kind == schema.Decimal {
		compare = compareDecimals
	}
	switch {
	case value == nil || c.Op == "null":
		return value == nil && c.Op == "null"
	case c.Op == "notnull":
		return true
	case c.Op == "in":
		return slices.ContainsFunc(c.Value.([]any), func(other any) bool { return compare(value, other) == 0 })
	case c.Op == "!=":
		return compare(value, c.Value) != 0
	default:
		return strings.Contains(c.Op, []string{"<", "=", ">"}[compare(value, c.Value)+1])
	}
}

func compareDecimals(a, b any) int {
	unscaled := func(text any) *big.Int {
		number, _ := new(big.Int).SetString(strings.Replace(text.(string), ".", "", 1), 10)
		return number
	}
	return unscaled(a).Cmp(unscaled(b))
}

func compareValues(a, b any) int {
	switch a := a.(type) {
	case bool:
		return compareBools(a, b.(bool))
	case int8:
		return cmp.Compare(a, b.(int8))
	case int16:
		return cmp.Compare(a, b.(int16))
	case int32:
		return cmp.Compare(a, b.(int32))
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float32:
		return compareValues(float64(a), float64(b.(float32)))
	case float64:
		return cmp.Or(compareBools(math.IsNaN(a), math.IsNaN(b.(float64))), cmp.Compare(a, b.(float64)))
	case string:
		return strings.Compare(a, b.(string))
	case []byte:
		return bytes.Compare(a, b.([]byte))
	default:
		return a.(time.Time).Compare(b.(time.Time))
	}
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
