package format

import "github.com/cistern/cistern/internal/cell"

// ValueCounter works out a range index's ValueCounts.
type ValueCounter struct {
	schema *Schema
	rows   int64
	nulls  []int64 // by slot
}

// NewValueCounter returns a counter of no rows.
func NewValueCounter(s *Schema) ValueCounter {
	return ValueCounter{schema: s, nulls: make([]int64, len(s.Stored))}
}

// Add counts rows whose columns are in stored order. So many of them are dead, and those have no nulls.
func (c *ValueCounter) Add(rows cell.Columns, dead int) {
	c.rows += int64(rows.Len() - dead)
	for slot := range c.nulls {
		for _, null := range rows[slot].Nulls {
			c.nulls[slot] += cell.OfBool(null).Int
		}
	}
}

// Merge adds the rows that another has counted.
func (c *ValueCounter) Merge(other *ValueCounter) {
	c.rows += other.rows
	for slot, nulls := range other.nulls {
		c.nulls[slot] += nulls
	}
}

// Counts returns how many rows have a value in each of the schema's Columns.
func (c *ValueCounter) Counts() []int64 {
	counts := make([]int64, len(c.schema.Columns))
	for at, slot := range c.schema.Slots {
		counts[at] = c.rows - c.nulls[slot]
	}
	return counts
}
