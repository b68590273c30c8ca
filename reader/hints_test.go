package reader_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// firstRowCost is what it takes to open a table and get a row.
func firstRowCost(t *testing.T, dir store.Dir, options reader.Options, want tabletest.Item) (spent cost) {
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		spent = st.cost(func() {
			_, rows := st.open(options)
			requireItem(t, rows, want)
		})
	})
	return spent
}

func TestTheFirstRowTakesFourRoundTripsAfterEveryKindOfCommit(t *testing.T) {
	dir, ctx, items := tabletest.Dir(t), t.Context(), manyItems[:5000]
	check := func(after string, err error) {
		require.NoError(t, err, after)
		assert.Equal(t, 4, firstRowCost(t, dir, reader.Options{}, items[500]).trips, after)
	}
	tabletest.Write(t, dir, smallBlocks(3), items...)
	assert.Equal(t, cost{4, 5}, firstRowCost(t, dir, reader.Options{}, items[500]))
	assert.Equal(t, cost{4, 5}, firstRowCost(t, dir, reader.Options{Cache: reader.NewCache(0)}, items[500]))

	tabletest.Write(t, dir, appending(), items[0], items[4000])
	check("an append", nil)
	_, err := admin.Delete(ctx, dir, reader.Query{Prefix: reader.Key{2}}, reader.Query{Prefix: reader.Key{4000}})
	check("a delete", err)
	_, err = admin.Compact(ctx, dir, &admin.CompactOptions{Full: true})
	check("a compaction", err)
	_, err = admin.Rollback(ctx, dir, nil)
	check("a rollback", err)
	_, err = admin.SetHold(ctx, dir, true)
	check("a hold", err)
	_, err = admin.SetHold(ctx, dir, false)
	check("a release", err)
	_, err = admin.GC(ctx, dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	check("a collection", err)
	tabletest.Write(t, dir, hashed(50), items...)
	check("a rebuild", nil)
}

func TestTheMostLayersTakeFourRoundTripsAndASmallPoll(t *testing.T) {
	dir := tabletest.Dir(t)
	pointerBytes := func() int { return len(tabletest.ReadFile(t, tabletest.Path(t, dir, format.PointerPath))) }
	tabletest.Write(t, dir, smallBlocks(1), manyItems[:1000]...)
	assert.Less(t, pointerBytes(), 256)
	for range schema.MaxLayers - 1 {
		tabletest.Write(t, dir, appending(), manyItems[0], manyItems[999])
	}
	require.Len(t, tabletest.Info(t, dir).Layers, schema.MaxLayers)
	assert.Less(t, pointerBytes(), 3<<10)
	assert.Equal(t, 4, firstRowCost(t, dir, reader.Options{}, manyItems[500]).trips)
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		table, _ := st.open(reader.Options{})
		assert.Equal(t, cost{1, 1}, st.cost(func() { require.NoError(t, table.Refresh(t.Context())) }))
	})
}

func TestATableWithNoHintsTakesSixRoundTrips(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(8), manyItems...)
	tabletest.DropHints(t, dir)
	assert.Equal(t, cost{6, 6}, firstRowCost(t, dir, reader.Options{}, manyItems[500]))
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		shared := new(tabletest.MapCache)
		table, rows := st.open(reader.Options{Shared: shared})
		some := scattered(manyItems, 200)
		assert.Equal(t, 3, st.cost(func() { getMany(t, rows, some) }).trips, "the roots are fetched together")
		require.NoError(t, table.Close())
		_, rows = st.open(reader.Options{Shared: shared})
		assert.Zero(t, st.cost(func() { getMany(t, rows, some) }), "the roots are shared too")
	})
}

func TestAScanFetchesTheRootsOfManySmallFilesTogether(t *testing.T) {
	for _, options := range []writer.Options{smallBlocks(100), hashed(100)} {
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, options, manyItems[:5000]...)
		tabletest.DropHints(t, dir)
		synctest.Test(t, func(t *testing.T) {
			st := newRemote(t, dir)
			_, rows := st.open(reader.Options{})
			assert.LessOrEqual(t, st.cost(func() { scanAll(t, rows, manyItems[:5000]) }).trips, 15)
		})
	}
}

type longKeyed struct {
	Key string `cistern:"key"`
}

// withLargeRoots writes a table whose roots have about 1 KiB for each row: every row is a block and a leaf.
func withLargeRoots(t *testing.T, count int) (store.Dir, []longKeyed) {
	rows := make([]longKeyed, count)
	for i := range rows {
		rows[i].Key = fmt.Sprintf("%03d%s", i, strings.Repeat("x", 1000))
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"key"}, BlockSize: 256, Partitions: 4}, rows...)
	return dir, rows
}

func TestOnlyASmallRangeIndexCarriesItsRoots(t *testing.T) {
	for count, trips := range map[int]int{240: 4, 270: 5} {
		dir, written := withLargeRoots(t, count)
		if trips == 5 {
			assert.Less(t, tabletest.Inspect(t, dir).Manifest.Layers[0].Length, uint32(32<<10), "it has none of them")
		}
		synctest.Test(t, func(t *testing.T) {
			st := newRemote(t, dir)
			assert.Equal(t, trips, st.cost(func() {
				table := tabletest.Open(t, st, &reader.Options{Poll: -1})
				_, found, err := tabletest.Bind[string, longKeyed](t, table).Get(t.Context(), written[100].Key)
				require.NoError(t, err)
				require.True(t, found)
			}).trips, "%d rows", count)
		})
	}
}

func TestAMappedTableDoesNotKeepTheCopiesOfItsRoots(t *testing.T) {
	const tables = 50
	dir, _ := withLargeRoots(t, 240)
	before := tabletest.LiveHeap()
	for range tables {
		tabletest.Open(t, dir, &reader.Options{Poll: -1})
	}
	assert.Less(t, (tabletest.LiveHeap()-before)/tables, int64(100<<10))
}

func TestAWrongCopyOfARootCostsOneRoundTrip(t *testing.T) {
	for name, spoil := range map[string]func(files []format.File){
		"flipped":        func(files []format.File) { files[0].RootCopy[0] ^= 1 },
		"cut":            func(files []format.File) { files[0].RootCopy = files[0].RootCopy[:10] },
		"lengthened":     func(files []format.File) { files[0].RootCopy = append(files[0].RootCopy, 0) },
		"another file's": func(files []format.File) { files[0].RootCopy = files[1].RootCopy },
	} {
		dir := tabletest.DirToDamage(t)
		tabletest.Write(t, dir, smallBlocks(2), manyItems[:1000]...)
		layout := tabletest.Inspect(t, dir)
		spoil(layout.Index.Files)
		layout.Reseal(t, dir) // with no hint in the pointer
		assert.Equal(t, cost{6, 6}, firstRowCost(t, dir, reader.Options{}, manyItems[0]), name)
		assert.Equal(t, cost{5, 5}, firstRowCost(t, dir, reader.Options{}, manyItems[999]), name)
		require.ErrorIs(t, admin.Verify(t.Context(), dir, ""), reader.ErrCorrupt, name)
	}
}

// setIndexHints gives the pointer's hint another value.
func setIndexHints(t *testing.T, dir store.Dir, value string) {
	path := tabletest.Path(t, dir, format.PointerPath)
	head, _, found := bytes.Cut(tabletest.ReadFile(t, path), []byte(`"range_indexes":`))
	require.True(t, found)
	require.NoError(t, os.WriteFile(path, fmt.Appendf(head, `"range_indexes": %s}`, value), 0o666))
}

func TestAWrongHintInThePointerCostsOneRoundTrip(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(1), numbered(100, 100, "old")...)
	stale := tabletest.Inspect(t, dir).Manifest.Layers[0]
	tabletest.Write(t, dir, smallBlocks(1), manyItems[:100]...)
	layer := tabletest.Inspect(t, dir).Manifest.Layers[0]
	hint := func(writeID string, length any) string { return fmt.Sprintf(`{%q: %v}`, writeID, length) }
	absent := func(count, length int) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf("%q: %d", format.NewWriteID(0), length)
		}
		return "{" + strings.Join(entries, ",") + "}"
	}
	for value, wasted := range map[string]int{
		hint(stale.WriteID(), stale.Length):              1,
		hint(layer.WriteID(), layer.Length-1):            1,
		hint(layer.WriteID(), layer.Length+1):            1,
		absent(schema.MaxLayers, 100):                    schema.MaxLayers,
		absent(schema.MaxLayers, 16<<20):                 2,
		absent(schema.MaxLayers+1, 100):                  0,
		hint(layer.WriteID(), 0):                         0,
		hint(layer.WriteID(), -1):                        0,
		hint(layer.WriteID(), 1.5):                       0,
		hint(layer.WriteID(), `"100"`):                   0,
		hint(layer.WriteID(), format.MaxMetadataBytes):   0,
		hint(layer.WriteID(), 1<<32+int64(layer.Length)): 0,
		hint("../data/"+layer.WriteID(), layer.Length):   0,
		hint(layer.WriteID()+"/../../..", layer.Length):  0,
		"null": 0, "[1]": 0, `"text"`: 0, "{}": 0,
	} {
		setIndexHints(t, dir, value)
		assert.Equal(t, cost{5, 5 + wasted}, firstRowCost(t, dir, reader.Options{}, manyItems[0]), "%.100s", value)
	}
}

// meddling lets a test stand in for the reads of one object.
type meddling struct {
	store.Store
	name   string
	readAt func(ctx context.Context, p []byte) error
}

func (m meddling) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if name == m.name {
		return m.readAt(ctx, p)
	}
	return m.Store.ReadAt(ctx, name, p, off)
}

func TestAnOpenDoesNotWaitForAHintThatItDoesNotNeed(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(1), manyItems[:100]...)
	writeID := format.NewWriteID(0)
	setIndexHints(t, dir, fmt.Sprintf(`{%q: 100}`, writeID))
	synctest.Test(t, func(t *testing.T) { // the bubble fails if the read is awaited, or left running
		tabletest.Open(t, meddling{dir, format.RangeIndexPath(writeID), func(ctx context.Context, _ []byte) error {
			<-ctx.Done()
			return ctx.Err()
		}}, &reader.Options{Poll: -1})
	})
}

func TestAHintedRangeIndexIsCheckedAgainstTheManifest(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(1), manyItems[:100]...)
	layout := tabletest.Inspect(t, dir)
	layer := layout.Manifest.Layers[0]
	// Only the manifest's CRC tells this from the real one, which has the last row.
	layout.Index.Files[0].LastKey = layout.Index.Files[0].FirstKey
	forged, err := layout.Index.Encode()
	require.NoError(t, err)
	require.Len(t, forged, int(layer.Length))
	reads := 0
	table := tabletest.Open(t, meddling{dir, layer.Path, func(ctx context.Context, p []byte) error {
		reads++
		if reads == 1 {
			copy(p, forged)
			return nil
		}
		return dir.ReadAt(ctx, layer.Path, p, 0)
	}}, nil)
	requireItem(t, tabletest.Bind[int64, tabletest.Item](t, table), manyItems[99])
}

func TestASwapFetchesOnlyTheRangeIndexesThatAreNotOpen(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, smallBlocks(1), manyItems[:100]...)
	synctest.Test(t, func(t *testing.T) {
		st := newRemote(t, dir)
		table, _ := st.open(reader.Options{Warm: -1})
		refresh := func() cost { return st.cost(func() { require.NoError(t, table.Refresh(t.Context())) }) }
		tabletest.Write(t, dir, appending(), manyItems[100])
		tabletest.Write(t, dir, appending(), manyItems[101])
		assert.Equal(t, cost{2, 4}, refresh())

		tabletest.Snapshot(t, table)
		tabletest.Write(t, dir, smallBlocks(1), manyItems[:100]...)
		assert.Equal(t, cost{2, 3}, refresh())
		_, err := admin.Rollback(t.Context(), dir, nil)
		require.NoError(t, err)
		assert.Equal(t, cost{2, 2}, refresh(), "the snapshot has all three layers open")
	})
}
