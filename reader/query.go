package reader

import (
	"slices"

	"github.com/cistern/cistern/internal/cell"
)

// Query selects rows. Its zero value selects all.
type Query struct {
	// Prefix gives the first key columns. From, which is included, and To, which is not, bound those that follow.
	Prefix, From, To Key
	// Where lists conditions that must all hold.
	Where []Cond
}

// Cond compares a column with a value, which is first converted as a writer would store it: a time rounds down to
// the column's unit, and a float to its width. As in Spark SQL, a null meets only the Op "null", and NaN is equal
// to itself and above every other number.
type Cond struct {
	Column string
	// Op is one of = != < <= > >= in null notnull. For "in" Value is a slice; the last two take none.
	Op    string
	Value any
}

// compile checks every query before any row is read.
func (c *call[K, R]) compile(queries []Query) error {
	c.queries = slices.Grow(c.queries[:0], len(queries))[:len(queries)]
	c.operands = c.operands[:0]
	for i := range queries {
		q, given := &c.queries[i], &queries[i]
		if err := q.SetRange(c.schema, given.Prefix, given.From, given.To); err != nil {
			return err
		}
		for _, cond := range given.Where {
			if err := q.AddCondition(c.schema, cond.Column, cond.Op, cond.Value); err != nil {
				return err
			}
		}
		c.keep(q.Start)
		c.keep(q.End)
		for j := range q.Where {
			c.keep(q.Where[j].Values)
		}
	}
	return nil
}

// keep copies the bytes that cells borrow from a query, since the caller's code runs, and may change them, during a scan.
func (c *call[K, R]) keep(cells []cell.Cell) {
	for i := range cells {
		if n := len(cells[i].Bytes); n > 0 {
			c.operands = append(c.operands, cells[i].Bytes...)
			cells[i].Bytes = c.operands[len(c.operands)-n:]
		}
	}
}
