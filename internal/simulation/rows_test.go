package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// With so few keys and shades, writes and deletes keep meeting.
const (
	keys   = 14
	shades = 3
)

var columns = []schema.Column{
	{Name: "id", Type: schema.Type{Kind: schema.Int64}},
	{Name: "text", Type: schema.Type{Kind: schema.String}},
	{Name: "shade", Type: schema.Type{Kind: schema.Int64}},
	{Name: "note", Type: schema.Type{Kind: schema.String}, Nullable: true},
}

func (c contents) columns() []schema.Column {
	if c.noted {
		return columns
	}
	return columns[:len(columns)-1]
}

func randomRows(random *rand.Rand, label string, n int) contents {
	c := contents{map[int64]row{}, random.IntN(6) == 0}
	for _, id := range random.Perm(keys)[:n] {
		r := row{id: int64(id), text: label + strings.Repeat(strconv.Itoa(id%10), 40), shade: random.Int64N(shades)}
		if c.noted && random.IntN(3) > 0 {
			r.note = label
		}
		c.rows[r.id] = r
	}
	return c
}

func randomSelector(w *world) selector {
	id, shade := w.random.Int64N(keys), w.random.Int64N(shades)
	shaded := []reader.Cond{{Column: "shade", Op: "=", Value: shade}}
	byShade := selector{reader.Query{Where: shaded}, func(r row) bool { return r.shade == shade }}
	return pick(w, byShade, byShade, byShade,
		selector{reader.Query{Prefix: reader.Key{id}}, func(r row) bool { return r.id == id }},
		selector{reader.Query{From: reader.Key{id}, To: reader.Key{id + 4}}, func(r row) bool { return id <= r.id && r.id < id+4 }},
		selector{reader.Query{To: reader.Key{id}, Where: shaded}, func(r row) bool { return r.id < id && r.shade == shade }},
		selector{reader.Query{From: reader.Key{id / 4}}, func(r row) bool { return r.id >= id/4 }},
		selector{reader.Query{Where: []reader.Cond{{Column: "note", Op: "notnull"}}}, func(r row) bool { return r.note != "" }},
	)
}

// write makes files of one block each. The blocks of one request would arrive in a race with the scan that waits for
// them, which no seed could repeat. A merge makes one file, so where there are merges a block must hold every key.
func (w *world) write(ctx context.Context, st store.Store, c contents, options writer.Options) (schema.Commit, error) {
	options.Key, options.Columns = []string{"id"}, c.columns()
	options.Partitions, options.BlockSize, options.FileSize, options.Memory = 1, 4<<10, 1, 1<<20
	if w.neverMerges {
		options.BlockSize = 384
	}
	var rows [][]any
	for _, r := range c.sorted() {
		values := []any{r.id, r.text, r.shade, nil}
		if r.note != "" {
			values[3] = r.note
		}
		rows = append(rows, values[:len(options.Columns)])
	}
	return tabletest.TryWrite(ctx, st, options, rows...)
}

// stored is a row as a reader binds it.
type stored struct {
	ID    int64   `cistern:"id"`
	Text  string  `cistern:"text"`
	Shade int64   `cistern:"shade"`
	Note  *string `cistern:"note,optional"`
}

func (s stored) row() row {
	r := row{id: s.ID, text: s.Text, shade: s.Shade}
	if s.Note != nil {
		r.note = *s.Note
	}
	return r
}

// String leaves out the text's padding.
func (r row) String() string {
	return fmt.Sprintf("%d:%s/%d/%s", r.id, r.text[:max(len(r.text)-40, 0)], r.shade, r.note)
}
