package cases

import (
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// Keys returns the keys to ask a version for, in no order and with repeats: those that it has or had, up to a limit,
// and others close to them.
func Keys(v *model.Version) []model.Row {
	const most, strangers = 600, 24
	g := seeded("keys")
	known := v.Keys()
	keys := shuffled(g, known)[:min(most, len(known))]
	for range strangers {
		keys = append(keys, g.keyNear(v, known))
	}
	return shuffled(g, append(keys, keys[:3]...))
}

// keyNear returns a key that has the first columns, or even all, of a known one.
func (g generator) keyNear(v *model.Version, known []model.Row) (key model.Row) {
	if len(known) > 0 {
		key = slices.Clone(pick(g, known)[:g.IntN(len(v.Key)+1)])
	}
	for _, name := range v.Key[len(key):] {
		key = append(key, g.value(v.Columns[v.Index(name)]))
	}
	return key
}

// Queries returns the scans to ask a version for: everything, and then each length of prefix with each kind of bounds.
// To save time, only the first has many rows.
func Queries(v *model.Version) []model.Query {
	const most = 150
	g := seeded("queries")
	known := v.Keys()
	var queries []model.Query
	for length := range len(v.Key) + 1 {
		for range 3 {
			low, high := g.keyNear(v, known), g.keyNear(v, known)
			if length > 0 {
				queries = append(queries, model.Query{Prefix: low[:length]})
			}
			if length == len(v.Key) {
				continue
			}
			if after := v.Scan(model.Query{Prefix: low[:length], From: low[length:]}); len(after) > 0 {
				high = v.KeyOf(pick(g, after[:min(most, len(after))]))
			}
			prefix := low[:length]
			rest := len(v.Key) - length
			from := low[length:][:1+g.IntN(rest)]
			to := high[length:][:1+g.IntN(rest)]
			queries = append(queries,
				model.Query{Prefix: prefix, From: from}, model.Query{Prefix: prefix, To: to},
				model.Query{Prefix: prefix, From: from, To: to}, model.Query{Prefix: prefix, From: to, To: from})
		}
	}
	queries = slices.DeleteFunc(queries, func(q model.Query) bool { return len(v.Scan(q)) > most })
	return append([]model.Query{{}}, queries...)
}
