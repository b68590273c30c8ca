package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type object = map[string]any

// visit is a row with the key (place, day, who).
type visit struct {
	Place string `cistern:"place" json:"place"`
	Day   int64  `cistern:"day"   json:"day"`
	Who   string `cistern:"who"   json:"who"`
	N     int64  `cistern:"n"     json:"n"`
}

func (v visit) key() []any { return []any{v.Place, v.Day, v.Who} }

// compare orders the row against some leading key values.
func (v visit) compare(values []any) (order int) {
	for i, value := range values {
		if day, isDay := value.(int64); isDay {
			order = cmp.Or(order, cmp.Compare(v.Day, day))
		} else {
			order = cmp.Or(order, cmp.Compare(v.key()[i].(string), value.(string)))
		}
	}
	return order
}

// randomVisit has text that could be taken for the end of a JSON string or array.
func randomVisit(r *rand.Rand) visit {
	places := []string{"", "a", "a]", `a"`, `a\`, "b, [c", "{", "é", "z"}
	return visit{places[r.IntN(len(places))], r.Int64N(12) - 2, strings.Repeat("x", r.IntN(8)), r.Int64N(10)}
}

func visitOptions() writer.Options {
	return writer.Options{Key: []string{"place", "day", "who"}, PartitionKey: []string{"place"}, Partitioner: schema.Hash, Partitions: 4, BlockSize: 256}
}

// layeredVisits writes a hashed table with appends and deletes, and returns its rows in key order.
func layeredVisits(t *testing.T, r *rand.Rand) (store.Dir, []visit) {
	dir := tabletest.Dir(t)
	options := visitOptions()
	live := map[visit]visit{}
	for _, size := range []int{500, 150, 40} {
		layer := map[visit]visit{}
		for range size {
			v := randomVisit(r)
			layer[visit{v.Place, v.Day, v.Who, 0}] = v
		}
		tabletest.Write(t, dir, options, slices.Collect(maps.Values(layer))...)
		maps.Copy(live, layer)
		options.Append = true
		options.NoCompact = true

		gone := randomVisit(r).key()[:2]
		_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: gone})
		require.NoError(t, err)
		maps.DeleteFunc(live, func(v, _ visit) bool { return v.compare(gone) == 0 })
	}
	return dir, slices.SortedFunc(maps.Values(live), func(a, b visit) int { return a.compare(b.key()) })
}

// scan returns the rows, which are never nil, and their version.
func (s *running) scan(t *testing.T, query string, body object) ([]visit, string) {
	t.Helper()
	text, err := json.Marshal(body)
	require.NoError(t, err)
	r := s.call(t, "POST /tables/items/scan"+query, string(text), "Accept", "application/json")
	require.Equal(t, http.StatusOK, r.status, "%s: %s", text, r.body)
	return decoded[struct{ Rows []visit }](t, r).Rows, r.header.Get("Cistern-Version")
}

func TestPagesMakeUpTheScanInBothDirections(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	dir, all := layeredVisits(t, r)
	s := start(t, serving(dir))
	_, version := s.scan(t, "", object{"limit": 0})
	_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{"a]"}})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, s.change(t, "refresh", "").status)

	for _, prefix := range [][]any{{}, {"a]"}} {
		for _, reverse := range []bool{false, true} {
			for _, size := range []int{1, 7, 300} {
				want := slices.DeleteFunc(slices.Clone(all), func(v visit) bool { return v.compare(prefix) != 0 })
				bound := "after"
				if reverse {
					slices.Reverse(want)
					bound = "end"
				}
				body := object{"prefixes": []any{prefix}, "reverse": reverse, "limit": size}
				for wantPage := range slices.Chunk(want, size) {
					page, _ := s.scan(t, "?version="+version, body)
					require.Equal(t, wantPage, page, body)
					body[bound] = page[len(page)-1].key()[len(prefix):]
				}
				page, _ := s.scan(t, "?version="+version, body)
				require.Empty(t, page, body)
			}
		}
	}
}

// randomBounds returns some that follow a prefix of a length, and a test of whether a row's key is within them.
func randomBounds(r *rand.Rand, prefixLength int) (object, func(v visit, prefix []any) bool) {
	bounds := object{}
	values := map[string][]any{}
	for _, choices := range [][]string{{"start", "after", ""}, {"end", "through", ""}} {
		name := choices[r.IntN(3)]
		if name == "" || prefixLength == 3 {
			continue
		}
		values[name] = randomVisit(r).key()[prefixLength : prefixLength+1+r.IntN(3-prefixLength)]
		bounds[name] = values[name]
		if len(values[name]) == 1 && r.IntN(2) == 0 {
			bounds[name] = values[name][0]
		}
	}
	return bounds, func(v visit, prefix []any) bool {
		within := v.compare(prefix) == 0
		for name, rest := range values {
			order := v.compare(slices.Concat(prefix, rest))
			within = within && map[string]bool{"start": order >= 0, "after": order > 0, "end": order < 0, "through": order <= 0}[name]
		}
		return within
	}
}

func TestRandomScansAgreeWithASortedSlice(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	dir, all := layeredVisits(t, r)
	tabletest.OverEachSource(t, dir, func(t *testing.T, st store.Store) {
		s := start(t, serving(st))
		r := rand.New(rand.NewPCG(5, 6))
		for range 400 {
			reverse := r.IntN(2) == 0
			least := r.Int64N(2) * r.Int64N(10)
			limit := []int{0, 1, 5, 40, 10_000, 10_000}[r.IntN(6)]
			limitEach := []int{1, 3, 10_000, 10_000}[r.IntN(4)]
			body := object{"reverse": reverse, "limit": limit, "limit_each": limitEach}
			if least > 0 {
				body["where"] = []object{{"column": "n", "op": ">=", "value": least}}
			}
			ownBounds := r.IntN(2) == 0
			prefixLength := r.IntN(4)
			bounds, within := randomBounds(r, prefixLength)
			listed := []any{}
			want := []visit{}
			for range r.IntN(9) {
				if ownBounds {
					prefixLength = r.IntN(4)
					bounds, within = randomBounds(r, prefixLength)
				}
				prefix := randomVisit(r).key()[:prefixLength]
				if ownBounds {
					bounds["prefix"] = prefix
					listed = append(listed, bounds)
				} else {
					listed = append(listed, prefix)
				}
				rows := slices.DeleteFunc(slices.Clone(all), func(v visit) bool { return !within(v, prefix) || v.N < least })
				if reverse {
					slices.Reverse(rows)
				}
				want = append(want, rows[:min(len(rows), limitEach)]...)
			}
			if ownBounds {
				body["queries"] = listed
			} else {
				body["prefixes"] = listed
				maps.Copy(body, bounds)
			}
			got, _ := s.scan(t, "", body)
			require.Equal(t, want[:min(len(want), limit)], got, body)
		}
	})
}

func TestBadBoundsAreToldWhere(t *testing.T) {
	s := start(t, serving(awkward(t)))
	for body, words := range map[string]string{
		`{"start": 1, "after": 1}`:                               "start and after are both lower bounds",
		`{"queries": [{}, null]}`:                                "queries[1]: a query is never null",
		`{"queries": [{}, {"end": 1, "through": 1}]}`:            "queries[1]: end and through are both upper bounds",
		`{"queries": [], "prefixes": []}`:                        "queries cannot go with prefixes",
		`{"queries": [{"prefix": 7}], "through": 1}`:             "give each query its own",
		`{"queries": [{"limit": 1}]}`:                            `"queries/0" has the unknown field "limit"`,
		`{"queries": [7]}`:                                       `"queries/0" has the wrong type`,
		`{"queries": [{"prefix": 7, "after": ["soon"]}]}`:        `queries[0]: after: key column "at"`,
		`{"queries": [{"prefix": [7, "2026-05-01", "", 1]}]}`:    "does not fit the key",
		`{"prefixes": [[], 7], "after": [7, "2026-05-01"]}`:      `prefixes[1]: after: key column "at"`,
		`{"prefixes": [7, null]}`:                                "prefixes[1]: a key is never null",
		`{"prefixes": [7], "end": ["2026-05-01", "", 1]}`:        `after the prefix, ["at" "tag"]`,
		`{"after": []}`:                                          "after has no values",
		`{"after": [7, null]}`:                                   "never null",
		`{"after": [[7]]}`:                                       `key column "id"`,
		`{"limit_each": -1}`:                                     `"limit_each"`,
		`{"reverse": "yes"}`:                                     `"reverse"`,
		`{"where": [{"column": "n", "op": "null", "value": 1}]}`: "where[0]: null takes no value",
	} {
		s.call(t, "POST /tables/items/scan", body).refused(t, http.StatusBadRequest, "invalid", words)
	}
	queries := func(n int) string { return `{"queries": [` + strings.Repeat("{},", n-1) + "{}]" }
	s.call(t, "POST /tables/items/scan", queries(wire.MaxKeys+1)+"}").refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, `"queries" has over`)
	where := `, "where": [{"column": "n", "op": "in", "value": [` + strings.Repeat("1,", 999) + "1]}]}"
	s.call(t, "POST /tables/items/scan", queries(1000)+where).refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, "once for each")
	assert.Empty(t, s.call(t, "POST /tables/items/scan", `{"limit_each": 0}`).body)
}

func TestALimitBoundsWhatIsFetched(t *testing.T) {
	dir := tabletest.Dir(t)
	var rows []visit
	var places []string
	for place := range 20 {
		places = append(places, fmt.Sprint(place))
		for day := range int64(10_000) {
			rows = append(rows, visit{places[place], day, fmt.Sprintf("%040d", rand.Int()), 0})
		}
	}
	options := visitOptions()
	options.Partitioner = schema.Range
	options.Partitions = 1
	options.BlockSize = 1024
	tabletest.Write(t, dir, options, rows...)
	fetched := func(body object) int64 {
		s := start(t, serving(&tabletest.Spy{Store: dir}))
		s.scan(t, "", body)
		type described struct {
			Stats struct {
				Tiers map[string]struct{ Bytes int64 }
			}
		}
		return decoded[described](t, s.call(t, "GET /tables/items", "")).Stats.Tiers["store"].Bytes
	}
	all := fetched(object{})
	assert.Less(t, fetched(object{"limit": 3}), all/50)
	assert.Less(t, fetched(object{"limit": 3, "reverse": true}), all/50)
	assert.Less(t, fetched(object{"limit": 3, "prefixes": places}), all/50)
	assert.Less(t, fetched(object{"limit_each": 1, "reverse": true, "prefixes": places}), all/20)
}

func TestALongJSONReplyKeepsItsOrderUpToABadString(t *testing.T) {
	dir := tabletest.Dir(t)
	rows := tabletest.Items(30_000, "")
	for i := range rows {
		rows[i].Text = fmt.Sprint(i)
		switch {
		case i%7000 == 5:
			rows[i].Text += strings.Repeat("large", 40_000)
		case i/300 == 40: // these grow sixfold
			rows[i].Text += strings.Repeat("\x01", 500)
		}
	}
	const bad = 25_000
	rows[bad].Text = "\xff"
	tabletest.Write(t, dir, tabletest.ByID(), rows...)
	s := start(t, serving(dir))

	r := s.call(t, "POST /tables/items/scan", fmt.Sprintf(`{"limit": %d}`, bad), "Accept", "application/json")
	assert.True(t, slices.Equal(rows[:bad], decoded[struct{ Rows []tabletest.Item }](t, r).Rows))

	response, err := s.client.Do(s.request(t, "POST /tables/items/scan", ""))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	lines := strings.Split(strings.TrimSpace(string(body)), "\n")
	require.Len(t, lines, bad+1)
	assert.Regexp(t, "^CUT SHORT .*is not UTF-8", lines[bad])
}

func TestAScanThatHasSentNothingStartsAgainOnTheNewVersion(t *testing.T) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Partitions = 4
	tabletest.Write(t, dir, options, tabletest.Items(1000, "old")...)
	config := serving(&tabletest.Spy{Store: dir})
	config.Poll = time.Hour
	s := start(t, config)
	assert.Contains(t, s.call(t, "GET /tables/items/get?key=0", "").body, "old")
	tabletest.Write(t, dir, options, tabletest.Items(1000, "new")...)
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)

	// The first row is in memory, and is encoded before the last is found to be gone.
	r := s.call(t, "POST /tables/items/scan?columns=text", `{"prefixes": [0, 1, 1998], "limit": 2}`)
	assert.Equal(t, strings.Repeat(`{"text":"new"}`+"\n", 2), r.body)
	assert.Equal(t, "3", r.header.Get("Cistern-Version"), "that of the collection")
}
