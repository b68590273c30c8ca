package reader_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const busyEdges = 3

func secondsIn(n int) time.Time { return time.Unix(int64(n), 0).UTC() }

// writeMonths gives each edge so many traversals in each month, a layer to a month. It returns those of edge 1.
func writeMonths(t *testing.T, partitioner schema.Partitioner, months, each int) (dir store.Dir, ofEdge []traversal) {
	dir = tabletest.Dir(t)
	options := appending()
	options.Key, options.PartitionKey = []string{"edge", "at"}, []string{"edge"}
	options.Partitioner, options.Partitions, options.BlockSize = partitioner, 2, 256
	for month := range months {
		var rows []traversal
		for i := month * each; i < (month+1)*each; i++ {
			for edge := range int64(busyEdges) {
				rows = append(rows, traversal{edge, secondsIn(1000*i + i*i%997)})
			}
			ofEdge = append(ofEdge, rows[len(rows)-2])
		}
		tabletest.Write(t, dir, options, rows...)
	}
	return dir, ofEdge
}

// coldScan returns what some queries give on a table that has just been opened, and what that takes.
func coldScan(t *testing.T, dir store.Dir, queries ...reader.Query) (got []traversal, took cost) {
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		rows := tabletest.Bind[traversal, traversal](t, tabletest.Open(t, st, &reader.Options{Poll: -1}))
		took = st.cost(func() {
			var err error
			got, err = tabletest.Collect(rows.Scan(t.Context(), queries...))
			require.NoError(t, err)
		})
	})
	return got, took
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func TestTheLatestRowsCostAboutWhatOneKeyDoes(t *testing.T) {
	const oneKey = 3 // a root, a leaf and a block
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash, schema.RDDHash} {
		for _, months := range []int{1, 12} {
			dir, all := writeMonths(t, partitioner, months, 60_000/months)
			middle := len(all)/2 + 100
			edge := reader.Key{1}
			for name, c := range map[string]struct {
				query reader.Query
				want  []traversal
			}{
				"latest": {reader.Query{Prefix: edge, Reverse: true, Limit: 10}, reversed(all[len(all)-10:])},
				"first":  {reader.Query{Prefix: edge, Limit: 10}, all[:10]},
				"as of":  {reader.Query{Prefix: edge, Through: reader.Key{all[middle].At}, Reverse: true, Limit: 1}, all[middle : middle+1]},
				"a page": {reader.Query{Prefix: edge, After: reader.Key{all[middle].At}, Limit: 50}, all[middle+1 : middle+51]},
			} {
				got, took := coldScan(t, dir, c.query)
				require.Equal(t, c.want, got, name)
				assert.LessOrEqual(t, took.requests, oneKey+2, "%s, %s, %d layers", name, partitioner, months)
			}
		}
	}
}

func TestTheLatestRowsOfManyEdgesAreFetchedTogether(t *testing.T) {
	dir, _ := writeMonths(t, schema.Range, 12, 4)
	var queries []reader.Query
	for edge := range busyEdges {
		queries = append(queries, reader.Query{Prefix: reader.Key{edge}, Reverse: true, Limit: 30})
	}
	got, took := coldScan(t, dir, queries...)
	assert.Len(t, got, 30*busyEdges)
	assert.LessOrEqual(t, took.trips, 6)
}

func TestALimitThatMostRowsFailDoesNotWaitForEachBlock(t *testing.T) {
	dir, all := writeMonths(t, schema.Range, 1, 10_000)
	early := []reader.Cond{{Column: "at", Op: "<=", Value: all[0].At}}
	_, unlimited := coldScan(t, dir, reader.Query{Prefix: reader.Key{1}, Where: early, Reverse: true})
	got, took := coldScan(t, dir, reader.Query{Prefix: reader.Key{1}, Where: early, Reverse: true, Limit: 1})
	require.Equal(t, all[:1], got)
	assert.LessOrEqual(t, took.trips, unlimited.trips+4)
}

func TestManyLimitsThatMostRowsFailDoNotWaitInTurn(t *testing.T) {
	const edges, each = 100, 1500
	var all []traversal
	for edge := range int64(edges) {
		for i := range each {
			all = append(all, traversal{edge, secondsIn(1000*i + i*i%997)})
		}
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"edge", "at"}, BlockSize: 512}, all...)
	for _, reverse := range []bool{false, true} {
		var queries []reader.Query
		var want []traversal
		for edge := range edges {
			middle := all[edge*each+each/2]
			where := []reader.Cond{{Column: "at", Op: "=", Value: middle.At}}
			queries = append(queries, reader.Query{Prefix: reader.Key{edge}, Where: where, Reverse: reverse, Limit: 1})
			want = append(want, middle)
		}
		got, took := coldScan(t, dir, queries...)
		require.Equal(t, want, got)
		assert.LessOrEqual(t, took.trips, edges/4, "reverse: %v", reverse)
	}
}

func TestBoundsAndLimitsThatMakeNoSenseAreRefused(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"id"}}, tabletest.Items(3, "text")...)
	rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, dir, nil))
	for want, query := range map[string]reader.Query{
		"both From and After": {From: reader.Key{1}, After: reader.Key{1}},
		"both To and Through": {To: reader.Key{1}, Through: reader.Key{1}},
		"limit is -1":         {Limit: -1},
		"give 2 values":       {Prefix: reader.Key{1}, After: reader.Key{1}},
	} {
		_, err := tabletest.Collect(rows.Scan(t.Context(), query))
		require.ErrorIs(t, err, reader.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
	_, err := admin.Delete(t.Context(), dir, reader.Query{From: reader.Key{0}, Limit: 1})
	require.ErrorContains(t, err, "has a limit")
	_, err = admin.Delete(t.Context(), dir, reader.Query{Reverse: true})
	require.ErrorContains(t, err, "every row")
}
