package readtest_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// visit has only fields that are set in place, which is code that map and []any rows never reach.
type visit struct {
	visitKey
	Small  int8
	Count  *int32
	Ratio  float32
	At     time.Time
	Kind   string
	Note   *string
	Blob   []byte
	Public bool
}

type visitKey struct {
	Site   string
	Shard  []byte
	Day    int64
	Cookie []byte
}

func (v visit) compare(other visit) int {
	return cmp.Or(strings.Compare(v.Site, other.Site), bytes.Compare(v.Shard, other.Shard),
		cmp.Compare(v.Day, other.Day), bytes.Compare(v.Cookie, other.Cookie))
}

// clone copies what a lent row only borrows.
func (v visit) clone() visit {
	v.Shard, v.Cookie, v.Blob = bytes.Clone(v.Shard), bytes.Clone(v.Cookie), bytes.Clone(v.Blob)
	if v.Count != nil {
		v.Count = new(*v.Count)
	}
	if v.Note != nil {
		v.Note = new(*v.Note)
	}
	return v
}

// visitMaker draws each key column from few or many values, so that some tables have long runs and others none.
func visitMaker(r *rand.Rand) func() visit {
	sites, shards, days, longest := 1<<r.IntN(8), 1<<r.IntN(3), int64(1)<<r.IntN(12), 1<<r.IntN(9)
	return func() visit {
		v := visit{
			visitKey: visitKey{
				fmt.Sprint("https://example.com/", r.IntN(sites)), []byte("shard")[:r.IntN(shards)],
				r.Int64N(days) * r.Int64N(3), fmt.Append(nil, "cookie-", r.IntN(1000)),
			},
			Small: int8(r.Int32()), Ratio: r.Float32(), At: time.Unix(r.Int64N(1e9), 0).UTC(),
			Kind: []string{"", "page", "image"}[r.IntN(3)], Public: r.IntN(2) == 0,
		}
		text := strings.Repeat(fmt.Sprint(r.IntN(10)), r.IntN(longest))
		if r.IntN(4) > 0 {
			v.Count, v.Note, v.Blob = new(r.Int32N(50)), &text, []byte(text)
		}
		return v
	}
}

func TestRandomStructsAgreeWithASortedSlice(t *testing.T) {
	for seed := range *seeds / 5 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			next, input := visitMaker(r), make([]visit, 1500)
			for i := range input {
				input[i] = next()
			}
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, writer.Options{
				Key: []string{"Site", "Shard", "Day", "Cookie"}, OnDuplicate: writer.KeepFirst, BlockSize: 1024 << r.IntN(7),
				Partitioner: schema.Range + schema.Partitioner(r.IntN(2)), Partitions: 1 + r.IntN(3), Compression: schema.None + schema.Compression(r.IntN(2)),
			}, input...)
			slices.SortStableFunc(input, visit.compare)
			sorted := slices.CompactFunc(input, func(a, b visit) bool { return a.compare(b) == 0 })
			overEverySource(t, dir, func(t *testing.T, st store.Store) {
				table := tabletest.Open(t, st, &reader.Options{Poll: -1, Cache: reader.NewCache(1 << r.IntN(20))})
				rows := tabletest.Bind[visitKey, visit](t, table)
				checkVisitLookups(t, rows, sorted, func() visit { return []visit{next(), sorted[r.IntN(len(sorted))]}[min(r.IntN(8), 1)] })
				checkVisitScans(t, rows, sorted, r.IntN(len(sorted)))
			})
		})
	}
}

func checkVisitLookups(t *testing.T, rows *reader.Rows[visitKey, visit], sorted []visit, probe func() visit) {
	const n = 100
	keys, want, wantFound := make([]visitKey, n), make([]visit, n), make([]bool, n)
	got, viewed := make([]visit, n), make([]visit, n)
	for i := range keys {
		asked := probe()
		if at, found := slices.BinarySearchFunc(sorted, asked, visit.compare); found {
			want[i], wantFound[i] = sorted[at], true
		}
		keys[i] = asked.clone().visitKey
		var found bool
		var err error
		got[i], found, err = rows.Get(t.Context(), keys[i])
		require.NoError(t, err)
		require.Equal(t, wantFound[i], found)
		_, err = rows.View(t.Context(), keys[i], func(v *visit) error {
			viewed[i] = v.clone()
			return nil
		})
		require.NoError(t, err)
	}
	many, found, err := rows.GetMany(t.Context(), keys)
	require.NoError(t, err)
	// Rows are the caller's: neither the keys nor an append to a neighbour may reach them.
	for i := range keys {
		clear(keys[i].Cookie)
		_, _ = append(many[i].Cookie, "overrun"...), append(got[i].Shard, "overrun"...)
	}
	require.Equal(t, wantFound, found)
	require.Equal(t, want, got)
	require.Equal(t, want, viewed)
	require.Equal(t, want, many)
}

func checkVisitScans(t *testing.T, rows *reader.Rows[visitKey, visit], sorted []visit, start int) {
	from := sorted[start]
	queries := []reader.Query{{}, {From: reader.Key{from.Site, from.Shard, from.Day, from.Cookie}}, {Reverse: true}}
	want := slices.Concat(sorted, sorted[start:], sorted)
	slices.Reverse(want[len(want)-len(sorted):])
	owned, err := tabletest.Collect(rows.Scan(t.Context(), queries...))
	require.NoError(t, err)
	require.Equal(t, want, owned)

	var lent []visit
	require.NoError(t, rows.ViewBatches(t.Context(), func(batch []visit) error {
		for _, v := range batch {
			lent = append(lent, v.clone())
		}
		return nil
	}, queries...))
	require.Equal(t, want, lent)
}
