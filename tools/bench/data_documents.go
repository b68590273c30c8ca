package main

import (
	"math/rand/v2"
	"strings"
)

// documentRow is mostly one long string.
type documentRow struct {
	ID    int64  `cistern:"id" json:"id"`
	Title string `cistern:"title" json:"title"`
	Body  string `cistern:"body" json:"body"` // 500 to 3,500 bytes
}

var documentRows = rowSource[documentRow]{
	name: "documents",
	rows: 150_000,
	key:  "id",
	newRow: func(r *rand.Rand, id int64) documentRow {
		return documentRow{ID: id, Title: randomWords(r, 30), Body: randomWords(r, 500+r.IntN(3000))}
	},
}

// randomWords returns text of at least so many bytes.
func randomWords(r *rand.Rand, bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		if text.Len() > 0 {
			text.WriteByte(' ')
		}
		for range 1 + r.IntN(3) {
			text.WriteString(syllables[r.IntN(len(syllables))])
		}
	}
	return text.String()
}
