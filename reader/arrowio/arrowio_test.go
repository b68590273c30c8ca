package arrowio_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/arrowtest"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/arrowio"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

var itemColumns = []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int64}}, {Name: "text", Type: schema.Type{Kind: schema.String}}}

func openServed(t *testing.T, st store.Store) *reader.Table {
	s, err := server.New(t.Context(), server.Config{Tables: []server.TableConfig{{Name: "t", Store: st}}, Poll: time.Hour})
	require.NoError(t, err)
	listening := httptest.NewServer(s)
	t.Cleanup(func() {
		listening.Close()
		require.NoError(t, s.Close())
	})
	require.NoError(t, s.WaitReady(t.Context()))
	table, err := cistern.Open(t.Context(), listening.URL+"/tables/t", nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, table.Close()) })
	return table
}

func bind[K any](t testing.TB, table *reader.Table, columns ...string) *arrowio.Rows[K] {
	rows, err := arrowio.Bind[K](table, columns...)
	require.NoError(t, err)
	return rows
}

// model is a table whose first column is its key, an int64 under mostID.
type model struct {
	columns []schema.Column
	rows    map[int64][]any
}

const mostID = 600

func writeRandomLayers(t *testing.T, r *rand.Rand, dir store.Dir) model {
	m := model{append(itemColumns[:1:1], tabletest.RandomColumns(r, 5)...), map[int64][]any{}}
	options := tabletest.Appending()
	options.Columns = m.columns
	for range 1 + r.IntN(3) {
		var rows [][]any
		for _, id := range r.Perm(mostID)[:1+r.IntN(mostID/2)] {
			row := tabletest.RandomRow(r, m.columns)
			row[0] = int64(id)
			m.rows[int64(id)] = row
			rows = append(rows, row)
		}
		tabletest.Write(t, dir, options, rows...)
	}
	return m
}

// choose keeps some of the columns, in any order.
func (m model) choose(r *rand.Rand) (chosen model, names []string) {
	chosen.rows = map[int64][]any{}
	for _, at := range r.Perm(len(m.columns))[:1+r.IntN(len(m.columns))] {
		chosen.columns = append(chosen.columns, m.columns[at])
		names = append(names, m.columns[at].Name)
		for id, row := range m.rows {
			chosen.rows[id] = append(chosen.rows[id], row[at])
		}
	}
	return chosen, names
}

func (m model) checkGet(t *testing.T, r *rand.Rand, rows *arrowio.Rows[int64]) {
	keys := make([]int64, r.IntN(2<<r.IntN(9)))
	want := make([][]any, len(keys))
	for i := range keys {
		keys[i] = r.Int64N(mostID)
		want[i] = m.rows[keys[i]]
	}
	record, err := rows.GetMany(t.Context(), keys)
	require.NoError(t, err)
	columns, want := arrowtest.WithFound(m.columns, want)
	checkFields(t, columns, record.Schema())
	tabletest.RequireSameRows(t, want, arrowtest.Rows(t, record, columns))
}

func (m model) checkScan(t *testing.T, r *rand.Rand, rows *arrowio.Rows[int64]) {
	var queries []reader.Query
	var want [][]any
	for range r.IntN(4) {
		after := r.Int64N(mostID)
		through := after + r.Int64N(mostID)
		q := reader.Query{After: reader.Key{after}, Through: reader.Key{through}, Reverse: r.IntN(2) == 0, Limit: r.IntN(2) * r.IntN(20)}
		queries = append(queries, q)
		ids := slices.DeleteFunc(slices.Sorted(maps.Keys(m.rows)), func(id int64) bool { return id <= after || id > through })
		if q.Reverse {
			slices.Reverse(ids)
		}
		if q.Limit > 0 {
			ids = ids[:min(q.Limit, len(ids))]
		}
		for _, id := range ids {
			want = append(want, m.rows[id])
		}
	}
	records, err := rows.Scan(t.Context(), queries...)
	require.NoError(t, err)
	defer records.Release()
	checkFields(t, m.columns, records.Schema())
	tabletest.RequireSameRows(t, want, arrowtest.AllRows(t, records, m.columns))
}

func checkFields(t *testing.T, want []schema.Column, got *arrow.Schema) {
	require.Equal(t, len(want), got.NumFields())
	for i, field := range got.Fields() {
		require.Equal(t, want[i].Name, field.Name)
		require.Equal(t, want[i].Nullable, field.Nullable, field.Name)
	}
}

func TestRandomTablesAgreeWithAModel(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			dir := tabletest.Dir(t)
			whole := writeRandomLayers(t, r, dir)
			for _, table := range []*reader.Table{tabletest.Open(t, dir, nil), tabletest.Open(t, &tabletest.Spy{Store: dir}, nil), openServed(t, dir)} {
				part, names := whole.choose(r)
				all := bind[int64](t, table)
				some := bind[int64](t, table, names...).At(tabletest.Snapshot(t, table))
				for range 3 {
					whole.checkGet(t, r, all)
					whole.checkScan(t, r, all)
					part.checkGet(t, r, some)
					part.checkScan(t, r, some)
				}
			}
		})
	}
}

func TestKeysMayBeStructsOrLists(t *testing.T) {
	type key struct {
		ID   int32  `cistern:"id"`
		Text string `cistern:"text"`
	}
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Key = []string{"text", "id"}
	tabletest.Write(t, dir, options, tabletest.Item{ID: 1, Text: "a"}, tabletest.Item{ID: 2, Text: "b"})
	table := tabletest.Open(t, dir, nil)

	byStruct, err := bind[key](t, table).GetMany(t.Context(), []key{{2, "b"}, {2, "a"}})
	require.NoError(t, err)
	assert.Equal(t, "[2 (null)]", byStruct.Column(0).String())
	byList, err := bind[reader.Key](t, table).GetMany(t.Context(), []reader.Key{{"b", 2}, {"a", 2}})
	require.NoError(t, err)
	assert.True(t, array.RecordEqual(byStruct, byList))
}

func TestMistakesAreInvalid(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{})
	table := tabletest.Open(t, dir, nil)
	for _, columns := range [][]string{{"absent"}, {"id", "ID"}} {
		_, err := arrowio.Bind[int64](table, columns...)
		require.ErrorIs(t, err, reader.ErrInvalid, columns)
	}
	_, err := arrowio.Bind[string](table)
	require.ErrorIs(t, err, reader.ErrInvalid)

	rows := bind[reader.Key](t, table)
	_, err = rows.GetMany(t.Context(), []reader.Key{{1}, {1, 2}})
	require.ErrorIs(t, err, reader.ErrInvalid)
	_, err = rows.Scan(t.Context(), reader.Query{}, reader.Query{Prefix: reader.Key{"a"}})
	require.ErrorIs(t, err, reader.ErrInvalid)
	require.NoError(t, table.Close())
	_, err = rows.Scan(t.Context(), reader.Query{})
	require.ErrorIs(t, err, reader.ErrClosed)
}

// writeLong makes a table that is several batches of a scan.
func writeLong(t *testing.T, dir store.Dir, letter string) (rows [][]any) {
	items := tabletest.Items(3000, strings.Repeat(letter, 2000))
	for i := range items {
		items[i].Text += fmt.Sprint(i)
		rows = append(rows, []any{items[i].ID, items[i].Text})
	}
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	return rows
}

func TestResultsOutliveASwapAndClose(t *testing.T) {
	dir := tabletest.Dir(t)
	want := writeLong(t, dir, "a")
	table := tabletest.Open(t, dir, nil)
	rows := bind[int64](t, table)
	got, err := rows.GetMany(t.Context(), []int64{0})
	require.NoError(t, err)
	records, err := rows.Scan(t.Context(), reader.Query{})
	require.NoError(t, err)

	writeLong(t, dir, "b")
	require.NoError(t, table.Refresh(t.Context()))
	newer, err := rows.GetMany(t.Context(), []int64{0})
	require.NoError(t, err)
	assert.Contains(t, newer.Column(1).ValueStr(0), "b")
	require.NoError(t, table.Close())

	var kept []arrow.RecordBatch
	for record, err := range array.IterFromReader(records) {
		require.NoError(t, err)
		kept = append(kept, record)
	}
	records.Release()
	assert.Empty(t, tabletest.Mappings(t, dir))
	assert.Greater(t, len(kept), 2)
	var scanned [][]any
	for _, record := range kept {
		scanned = append(scanned, arrowtest.Rows(t, record, itemColumns)...)
	}
	assert.True(t, slices.EqualFunc(want, scanned, slices.Equal))
	assert.Equal(t, want[0][1], got.Column(1).ValueStr(0))
}

func TestAScanThatIsLeftEarlyLetsItsVersionGo(t *testing.T) {
	dir := tabletest.Dir(t)
	writeLong(t, dir, "a")
	start := func(ctx context.Context) array.RecordReader {
		table := tabletest.Open(t, dir, nil)
		defer table.Close()
		records, err := bind[int64](t, table).Scan(ctx, reader.Query{})
		require.NoError(t, err)
		require.True(t, records.Next())
		return records
	}
	records := start(t.Context())
	records.Retain()
	records.Release()
	require.True(t, records.Next(), "one owner is left")
	records.Release()
	assert.Empty(t, tabletest.Mappings(t, dir), "released")

	ctx, cancel := context.WithCancel(t.Context())
	records = start(ctx)
	cancel()
	records.Next() // one may have been on its way
	assert.False(t, records.Next())
	require.ErrorIs(t, records.Err(), context.Canceled)
	assert.Empty(t, tabletest.Mappings(t, dir), "cancelled")

	start(t.Context())
	assert.Eventually(t, func() bool {
		runtime.GC()
		return len(tabletest.Mappings(t, dir)) == 0
	}, time.Minute, time.Millisecond, "forgotten")
}

func TestAFailureAfterTheFirstBatchIsTheReadersError(t *testing.T) {
	dir := tabletest.Dir(t)
	writeLong(t, dir, "a")
	var broken atomic.Bool
	outage := errors.New("the store is down")
	spy := &tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
		if broken.Load() {
			return outage
		}
		return apply()
	}}
	table := tabletest.Open(t, spy, &reader.Options{Cache: reader.NewCache(1 << 20)})
	records, err := bind[int64](t, table).Scan(t.Context(), slices.Repeat([]reader.Query{{}}, 100)...)
	require.NoError(t, err)
	defer records.Release()
	broken.Store(true)
	batches := 0
	for records.Next() {
		batches++
	}
	assert.Positive(t, batches)
	require.ErrorIs(t, records.Err(), outage)
}

func TestAScanOfACollectedVersionHasTheNewOnesColumns(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{})
	rows := bind[int64](t, tabletest.Open(t, &tabletest.Spy{Store: dir}, &reader.Options{Poll: -1}))
	options := tabletest.ByID()
	options.Columns = append(slices.Clone(itemColumns), tabletest.Columns(t, "added", "bool")...)
	tabletest.Write(t, dir, options, []any{1, "new", true})
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)

	records, err := rows.Scan(t.Context(), reader.Query{})
	require.NoError(t, err)
	defer records.Release()
	checkFields(t, options.Columns, records.Schema())
	assert.Equal(t, [][]any{{int64(1), "new", true}}, arrowtest.AllRows(t, records, options.Columns))
}

func BenchmarkGetMany500WideRows(b *testing.B) {
	options := tabletest.ByID()
	options.Columns = slices.Concat(itemColumns[:1], tabletest.Columns(b, "embedding", "list<float32>"))
	for i := range 40 {
		options.Columns = append(options.Columns, tabletest.Columns(b, fmt.Sprint("f", i), "float32")...)
	}
	r := rand.New(rand.NewPCG(1, 2))
	all := make([][]any, 50_000)
	for id := range all {
		floats := make([]any, 64+40)
		for i := range floats {
			floats[i] = r.Float32()
		}
		all[id] = append([]any{id, floats[:64]}, floats[64:]...)
	}
	dir := tabletest.Dir(b)
	tabletest.Write(b, dir, options, all...)
	rows := bind[int64](b, tabletest.Open(b, dir, nil))
	keys := make([]int64, 500)
	b.ReportAllocs()
	for b.Loop() {
		for i := range keys {
			keys[i] = r.Int64N(50_000)
		}
		_, err := rows.GetMany(b.Context(), keys)
		require.NoError(b, err)
	}
}
