package reader_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func appending() writer.Options {
	options := smallBlocks(1)
	options.Append, options.NoCompact = true, true
	return options
}

// layered writes 16 layers, whose keys are interleaved, and returns the rows of each, oldest first.
func layered(t *testing.T, dir store.Dir) (layers [16][]tabletest.Item) {
	for i, item := range manyItems[:16_000] {
		layers[i%16] = append(layers[i%16], item)
	}
	for _, items := range layers {
		tabletest.Write(t, dir, appending(), items...)
	}
	return layers
}

func TestLayersAreProbedTogether(t *testing.T) {
	dir := tabletest.Dir(t)
	layers := layered(t, dir)
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		var table *reader.Table
		var rows *itemRows
		assert.Equal(t, cost{2, 2 + 16}, st.cost(func() { table, rows = st.open(reader.Options{}) }))
		spent := st.cost(func() { requireItem(t, rows, layers[0][500]) })
		assert.Equal(t, 2, spent.trips)
		assert.InDelta(t, 16+1, spent.requests, 1, "each leaf, but the filters spare the blocks")

		require.NoError(t, tabletest.Snapshot(t, table).WarmIndexes(t.Context(), reader.Query{}))
		assert.Equal(t, 1, st.cost(func() { requireItem(t, rows, layers[0][900]) }).trips)
		assert.Equal(t, cost{}, st.cost(func() { requireItem(t, rows, layers[0][900]) }))

		_, rows = st.open(reader.Options{})
		assert.Equal(t, 2, st.cost(func() { getMany(t, rows, scattered(manyItems[:16_000], 100)) }).trips)

		_, rows = st.open(reader.Options{})
		assert.Equal(t, 2, st.cost(func() {
			got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{From: reader.Key{2000}, To: reader.Key{2400}}))
			require.NoError(t, err)
			require.Equal(t, manyItems[1000:1200], got)
		}).trips)

		_, rows = st.open(reader.Options{})
		rows.Prefetch(layers[3][700].ID)
		time.Sleep(4 * roundTrip)
		assert.Equal(t, cost{}, st.cost(func() { requireItem(t, rows, layers[3][700]) }))
	})
}

type traversal struct {
	Edge int64     `cistern:"edge"`
	At   time.Time `cistern:"at"`
}

func TestAWindowAsksOnlyTheLayersThatHoldItsMonth(t *testing.T) {
	month := func(n int) time.Time { return time.Date(2024, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC) }
	const wanted = 17
	all, alone := tabletest.Dir(t), tabletest.Dir(t)
	options := appending()
	options.Key = []string{"edge", "at"}
	for n := range 36 {
		var rows []traversal
		for i := range 2000 {
			rows = append(rows, traversal{int64(i % 100), month(n).Add(time.Duration(i*i) * 500 * time.Millisecond)})
		}
		tabletest.Write(t, all, options, rows...)
		if n == wanted {
			tabletest.Write(t, alone, options, rows...)
		}
	}
	from, to := month(wanted), month(wanted+1)
	type traversals = reader.Rows[traversal, traversal]
	scan := func(q reader.Query) func(context.Context, *traversals) ([]traversal, error) {
		return func(ctx context.Context, rows *traversals) ([]traversal, error) {
			return tabletest.Collect(rows.Scan(ctx, q))
		}
	}
	for name, read := range map[string]func(context.Context, *traversals) ([]traversal, error){
		"one edge":   scan(reader.Query{Prefix: reader.Key{42}, From: reader.Key{from}, To: reader.Key{to}}),
		"every edge": scan(reader.Query{Where: []reader.Cond{{Column: "at", Op: ">=", Value: from}, {Column: "at", Op: "<", Value: to}}}),
		"one key": func(ctx context.Context, rows *traversals) ([]traversal, error) {
			row, _, err := rows.Get(ctx, traversal{2, from.Add(2 * time.Second)})
			return []traversal{row}, err
		},
	} {
		var spent []cost
		var got [][]traversal
		for _, dir := range []store.Dir{alone, all} {
			synctest.Test(t, func(t *testing.T) {
				st := newRemote(t, dir)
				rows := tabletest.Bind[traversal, traversal](t, tabletest.Open(t, st, nil))
				spent = append(spent, st.cost(func() {
					found, err := read(t.Context(), rows)
					require.NoError(t, err)
					got = append(got, found)
				}))
			})
		}
		require.Equal(t, from.Month(), got[0][0].At.Month(), name)
		assert.Equal(t, got[0], got[1], name)
		assert.Equal(t, spent[0], spent[1], name)
	}
}

func TestASwapKeepsTheLayersThatStayAndWarmsTheNew(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(2), manyItems...)
	hot := scattered(manyItems, 50)
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		table, rows := st.open(reader.Options{})
		getMany(t, rows, hot)
		refresh := func() int { return st.cost(func() { require.NoError(t, table.Refresh(t.Context())) }).requests }

		tabletest.Write(t, dir, appending(), tabletest.Item{ID: -1}, tabletest.Item{ID: 1 << 40})
		assert.Equal(t, 4, refresh(), "the pointer, the manifest, and the new layer's range index and leaf")
		assert.Equal(t, cost{}, st.cost(func() { getMany(t, rows, hot) }))

		_, err := admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true})
		require.NoError(t, err)
		refresh()
		assert.Equal(t, cost{}, st.cost(func() { getMany(t, rows, hot) }))
	})
}

func TestAMirrorKeepsEveryLayerAcrossAppendsAndRestarts(t *testing.T) {
	dir, mirror := tabletest.Dir(t), string(tabletest.DirToDamage(t))
	layered(t, dir)
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		var table *reader.Table
		settle := func(work func()) int {
			return st.cost(func() {
				work()
				time.Sleep(time.Minute)
			}).requests
		}
		open := func() { table, _ = st.open(reader.Options{MirrorDir: mirror}) }
		assert.Equal(t, 2+16+16, settle(open))
		tabletest.Write(t, dir, appending(), tabletest.Item{ID: -1})
		assert.Equal(t, 2+1+1, settle(func() { require.NoError(t, table.Refresh(t.Context())) }))
		require.NoError(t, table.Close())
		assert.Equal(t, 2+17, settle(open))
		assert.Equal(t, 17, table.Stats().MirroredFiles)
	})
}

func TestExplainNamesTheLayerThatAnswered(t *testing.T) {
	dir := tabletest.Dir(t)
	bottom := tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "old")...)
	middle := tabletest.Write(t, dir, appending(), tabletest.Item{ID: 2}, tabletest.Item{ID: 6})
	top, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{0}}, reader.Query{Prefix: reader.Key{6}})
	require.NoError(t, err)
	tabletest.OverEachSource(t, dir, func(t *testing.T, st store.Store) {
		for key, want := range map[int]reader.Explanation{
			6:  {Deleted: true, Layers: 1, Layer: top.WriteID, Filter: "maybe"},
			2:  {Found: true, Layers: 2, Layer: middle.WriteID, Filter: "maybe"},
			4:  {Found: true, Layers: 3, Layer: bottom.WriteID, Filter: "maybe"},
			8:  {Found: true, Layers: 1, Layer: bottom.WriteID, Filter: "maybe"},
			5:  {Layers: 3, Layer: bottom.WriteID, Filter: "absent"},
			99: {Layer: bottom.WriteID, Filter: "unused"},
		} {
			snapshot := tabletest.Snapshot(t, tabletest.Open(t, st, nil))
			for _, cold := range []bool{true, false} {
				got, err := snapshot.Explain(t.Context(), reader.Key{key})
				require.NoError(t, err)
				assert.Equal(t, cold && key != 99, got.Requests > 0, "key %d", key)
				got.File, got.Tier, got.Requests, got.Bytes = "", "", 0, 0
				assert.Equal(t, want, got, "key %d", key)
			}
		}
	})
}

func TestOlderRowsAreNullInAnAddedColumn(t *testing.T) {
	type noted struct {
		Note *string `cistern:"note"`
		Blob []byte  `cistern:"blob"`
		tabletest.Item
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(2, "old")...)
	newer := noted{new("hello"), []byte{1}, tabletest.Item{ID: 1, Text: "new"}}
	tabletest.Write(t, dir, appending(), newer)
	want := []noted{{Item: tabletest.Item{ID: 0, Text: "old"}}, newer, {Item: tabletest.Item{ID: 2, Text: "old"}}}
	for range 2 {
		table := tabletest.Open(t, dir, nil)
		rows := tabletest.Bind[int64, noted](t, table)
		got, _, err := rows.GetMany(t.Context(), []int64{0, 1, 2})
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, want, tabletest.ReadAll[noted](t, dir, ""))
		got, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{Where: []reader.Cond{{Column: "note", Op: "null"}}}))
		require.NoError(t, err)
		assert.Equal(t, []noted{want[0], want[2]}, got)

		_, _, err = tabletest.Bind[int64, struct{ Note string }](t, table).Get(t.Context(), 0)
		require.ErrorContains(t, err, `column "note": a null does not fit a string`)

		_, err = admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true}) // which must change none of this
		require.NoError(t, err)
	}
}

// deleting writes some rows and deletes every other one. It returns the rows that are left, and the file of dead keys.
func deleting(t *testing.T, dir store.Dir) (left []tabletest.Item, path string) {
	items := tabletest.Items(40, "kept")
	for i := 0; i < len(items); i += 2 {
		items[i].Text, left = "gone", append(left, items[i+1])
	}
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	commit, err := admin.Delete(t.Context(), dir, reader.Query{Where: []reader.Cond{{Column: "text", Op: "=", Value: "gone"}}})
	require.NoError(t, err)
	return left, tabletest.Path(t, dir, tabletest.Objects(t, dir, format.FilePath(commit.WriteID, "0-"))[0])
}

func TestNoFlipInALayerOfDeadKeysBringsARowBack(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	left, path := deleting(t, dir)
	whole := tabletest.ReadFile(t, path)
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		require.NoError(t, os.WriteFile(path, flipped, 0o666))
		require.ErrorIs(t, admin.Verify(t.Context(), dir, ""), reader.ErrCorrupt, "byte %d", at)
		table := tabletest.Open(t, dir, nil)
		rows := tabletest.Bind[int64, tabletest.Item](t, table)
		_, found, _ := rows.Get(t.Context(), 8)
		require.False(t, found, "byte %d", at)
		got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
		require.Subset(t, left, got, "byte %d", at)
		if err == nil {
			require.Equal(t, left, got, "byte %d", at)
		}
		require.NoError(t, table.Close())
	}
}

func TestAGetThroughLayersDoesNotAllocate(t *testing.T) {
	dir := tabletest.Dir(t)
	layers := layered(t, dir)
	rows := tabletest.Bind[int64, struct{ Text []byte }](t, tabletest.Open(t, dir, nil))
	allocations := testing.AllocsPerRun(100, func() {
		if found, err := rows.View(t.Context(), layers[0][500].ID, func(*struct{ Text []byte }) error { return nil }); !found {
			t.Fatal(err)
		}
	})
	if tabletest.AllocationsAreExact {
		assert.Zero(t, allocations)
	}
}
