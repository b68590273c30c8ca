package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// mixedRow has 11 columns. Its text is a string to own the row, and a []byte to borrow it.
// The time has no zone, which DuckDB formats much faster than one that has.
type mixedRow[Text string | []byte] struct {
	ID       int64     `cistern:"id" json:"id"`
	Customer int64     `cistern:"customer" json:"customer"`
	Quantity int32     `cistern:"quantity" json:"quantity"`
	Placed   time.Time `cistern:"placed,ntz" json:"placed"`
	Price    float64   `cistern:"price" json:"price"`
	Distance float64   `cistern:"distance" json:"distance"`
	Score    float32   `cistern:"score" json:"score"`
	Paid     bool      `cistern:"paid" json:"paid"`
	Channel  Text      `cistern:"channel" json:"channel"` // one of 4
	Town     Text      `cistern:"town" json:"town"`       // one of 70,000
	Token    Text      `cistern:"token" json:"token"`     // another in each row
}

var channels = [...]string{"web", "phone", "shop", "partner"}

var mixedRows = rowSource[mixedRow[string]]{
	name:   "mixed",
	rows:   3_000_000,
	key:    "id",
	newRow: newMixedRow,
	// A quarter, and 4 in 1,000.
	thousandth: []string{"channel='shop'", "quantity<4"},
}

func newMixedRow(r *rand.Rand, id int64) mixedRow[string] {
	return mixedRow[string]{
		ID:       id,
		Customer: r.Int64N(1 << 33),
		Quantity: r.Int32N(1000),
		Placed:   time.Unix(1_600_000_000+r.Int64N(1e8), 0).UTC(),
		Price:    math.Round(5000*r.ExpFloat64()) / 100,
		Distance: 100 * r.ExpFloat64(),
		Score:    r.Float32(),
		Paid:     r.IntN(3) > 0,
		Channel:  channels[r.IntN(len(channels))],
		Town:     fmt.Sprintf("town-%d", r.IntN(70_000)),
		Token:    fmt.Sprintf("%016x", r.Uint64()),
	}
}

func (m *mixedRow[Text]) digest() uint64 {
	integers := uint64(m.ID+3*m.Customer+5*m.Placed.Unix()) + uint64(m.Quantity)<<32 + uint64(flag8(m.Paid))
	floats := math.Float64bits(m.Price) + 3*math.Float64bits(m.Distance) + uint64(math.Float32bits(m.Score))
	return integers + floats + 7*ends(m.Channel) + 11*ends(m.Town) + 13*ends(m.Token)
}
