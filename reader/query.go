package reader

import (
	"slices"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
)

// Query selects rows. Its zero value selects all, in key order.
//
// The latest value as of a time is Query{Prefix: Key{id}, Through: Key{t}, Reverse: true, Limit: 1}.
type Query struct {
	// Prefix gives the first key columns. From, which is included, and To, which is not, bound those that follow.
	Prefix, From, To Key
	// After is a From that is excluded, and Through a To that is included, along with every key that starts with it.
	// A query has at most one lower and one upper bound, which mean the same in either direction.
	After, Through Key
	// Where lists conditions that must all hold.
	Where []Cond
	// Reverse gives the rows in descending key order.
	Reverse bool
	// Limit is the most rows to give, of those that meet the conditions, or 0 for all. It also bounds what is fetched.
	Limit int
}

// Cond has a Column, an Op and a Value. Op is one of = != < <= > >= in null notnull. For "in" Value is a slice; the
// last two take none.
//
// The value is first converted as a writer would store it: a time rounds down to the column's unit, and a float to its
// width. As in Spark SQL, a null meets only the Op "null", and NaN is equal to itself and above every other number.
type Cond = query.Cond

// compile checks every query before any row is read. The result is in dst's memory.
func compile(dst []query.Query, s *format.Schema, queries []Query) ([]query.Query, error) {
	dst = slices.Grow(dst[:0], len(queries))[:len(queries)]
	for i := range queries {
		if err := dst[i].Compile(s, (*query.Spec)(&queries[i])); err != nil {
			return dst, err
		}
	}
	return dst, nil
}
