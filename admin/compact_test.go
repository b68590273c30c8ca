package admin_test

import (
	"context"
	"errors"
	"strconv"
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

func large(n int) []item {
	items := tabletest.Items(n, "")
	for i := range items {
		items[i].Text = strconv.Itoa(i * i)
	}
	return items
}

func TestDeadKeysAreDroppedOnlyAtTheBottom(t *testing.T) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Partitioner, options.Partitions, options.Compression, options.BlockSize = schema.Hash, 3, schema.Zstd, 4096
	items := large(5000)
	tabletest.Write(t, dir, options, items...)
	require.True(t, compact(t, dir, true).Unchanged)
	remove(t, dir, reader.Query{To: reader.Key{10}})
	require.True(t, compact(t, dir, false).Unchanged, "the bottom layer dwarfs the other")
	add(t, dir, items[4])

	compact(t, dir, false)
	layers := tabletest.Info(t, dir).Layers
	require.Len(t, layers, 2)
	assert.Equal(t, []int64{1, 4}, []int64{layers[1].Rows, layers[1].Dead})
	assert.Equal(t, items[4:], tabletest.ReadAll[item](t, dir, ""))

	commit := compact(t, dir, true)
	assert.Equal(t, []schema.Layer{{
		WriteID: commit.WriteID, Partitioner: schema.Hash, Partitions: 3, Compression: schema.Zstd, BlockSize: 4096,
		Files: 3, Rows: 4996, Bytes: commit.Bytes,
	}}, tabletest.Info(t, dir).Layers)
	assert.Equal(t, items[4:], tabletest.ReadAll[item](t, dir, ""))

	remove(t, dir, reader.Query{From: reader.Key{0}})
	assert.Zero(t, compact(t, dir, true).Bytes)
	assert.Empty(t, tabletest.ReadAll[item](t, dir, ""))
}

func TestACompactionConflictsOnlyIfItsRunIsGone(t *testing.T) {
	for name, test := range map[string]struct {
		between func(store.Dir)
		layers  int // 0 for a conflict
	}{
		"append": {func(dir store.Dir) { add(t, dir, item{ID: 1, Text: "c"}) }, 2},
		"delete": {func(dir store.Dir) { remove(t, dir, withText("a")) }, 2},
		"hold": {func(dir store.Dir) {
			_, err := admin.SetHold(t.Context(), dir, true)
			require.NoError(t, err)
		}, 1},
		"compaction": {func(dir store.Dir) { compact(t, dir, true) }, 0},
		"rebuild":    {func(dir store.Dir) { commit(t, dir, "c") }, 0},
		"rollback": {func(dir store.Dir) {
			_, err := admin.Rollback(t.Context(), dir, nil)
			require.NoError(t, err)
		}, 0},
	} {
		dir := tabletest.Dir(t)
		add(t, dir, item{ID: 1, Text: "a"})
		add(t, dir, item{ID: 2, Text: "b"})
		_, err := admin.Compact(t.Context(), tabletest.BeforeSwaps(dir, func() { test.between(dir) }), nil)
		if test.layers == 0 {
			require.ErrorIs(t, err, writer.ErrConflict, name)
		} else {
			require.NoError(t, err, name)
			require.Len(t, tabletest.Info(t, dir).Layers, test.layers, name)
		}
		require.Equal(t, tabletest.ReadAll[item](t, dir, "3"), tabletest.ReadAll[item](t, dir, ""), name)
		requireNoStrayWrites(t, dir)
	}
}

// Each time that it is about to commit, appends have come, and have merged its newest layers with theirs.
func TestAFullCompactionLandsBesideAStream(t *testing.T) {
	dir := tabletest.Dir(t)
	want := large(30_000)
	add(t, dir, want...)
	remove(t, dir, reader.Query{To: reader.Key{12_000}}) // more dead keys than are looked up at once
	want = want[6000:]
	add(t, dir, item{ID: -1, Text: "secret"})
	remove(t, dir, withText("secret"))
	rows := 0
	stream := func() {
		rows += 1000
		remove(t, dir, reader.Query{Prefix: reader.Key{want[0].ID}})
		batch := large(rows)
		for i := range batch {
			batch[i].ID += want[len(want)-1].ID + 1
		}
		want = append(want[1:], batch...)
		add(t, dir, batch...)
		compact(t, dir, false)
		require.Len(t, tabletest.Info(t, dir).Layers, 2)
	}
	compact(t, tabletest.BeforeSwaps(dir, stream, stream), true)
	assert.Equal(t, want, tabletest.ReadAll[item](t, dir, ""))
	var counts [][]int64
	for _, layer := range tabletest.Info(t, dir).Layers {
		counts = append(counts, []int64{layer.Rows, layer.Dead})
	}
	assert.Equal(t, [][]int64{{24_000, 0}, {1000, 1}, {3000, 1}}, counts, "no key that was deleted before it began is left")
	gc(t, dir, 0)
	assert.Len(t, tabletest.Objects(t, dir, "data/"), 2*3)
}

func TestRebuildsAndRollbacksPassOverACompaction(t *testing.T) {
	dir := tabletest.Dir(t)
	add(t, dir, item{ID: 1, Text: "good"})
	add(t, dir, item{ID: 1, Text: "bad"})
	rebuild := stage(t, dir, 1, "rebuilt")
	compact(t, dir, true)
	_, err := admin.Publish(t.Context(), dir, rebuild.WriteID, nil)
	require.NoError(t, err)
	for _, want := range []string{"bad", "good"} {
		_, err = admin.Rollback(t.Context(), dir, nil)
		require.NoError(t, err)
		assert.Equal(t, want, textAt(t, dir, ""))
	}
}

func TestWhateverAddsALayerAtTheLimitFirstMergesTheSmallestPair(t *testing.T) {
	dir := tabletest.Dir(t)
	for i := range int64(schema.MaxLayers) {
		items := []item{{ID: -1 - i}}
		if i != 20 && i != 21 {
			items = append(items, large(20)...)
		}
		add(t, dir, items...)
	}
	before := tabletest.Info(t, dir).Layers
	add(t, dir, item{ID: 101})
	after := tabletest.Info(t, dir).Layers
	assert.Equal(t, before[:20], after[:20])
	assert.Equal(t, before[22:], after[21:63])

	remove(t, dir, reader.Query{Prefix: reader.Key{0}})
	options := tabletest.Appending()
	options.NoPublish = true
	write := tabletest.Write(t, dir, options, item{ID: 103})
	for range 2 {
		commit, err := admin.Publish(t.Context(), dir, write.WriteID, nil)
		require.NoError(t, err)
		require.EqualValues(t, schema.MaxLayers+2*3, commit.Version)
	}
	assert.Len(t, tabletest.Info(t, dir).Layers, schema.MaxLayers)
	assert.Len(t, tabletest.ReadAll[item](t, dir, ""), schema.MaxLayers+20+2-1)
}

func TestACompactionCanPlaceAKeyThatTheJVMCannotHash(t *testing.T) {
	type named struct{ Name string }
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"Name"}, Partitioner: schema.RDDHash, Partitions: 5}, named{"a"})
	tabletest.Write(t, dir, writer.Options{Append: true, Partitioner: schema.Range}, named{"b\xff"})
	compact(t, dir, true)
	_, found, err := tabletest.Bind[string, named](t, tabletest.Open(t, dir, nil)).Get(t.Context(), "b\xff")
	require.NoError(t, err)
	assert.True(t, found)
}

func TestDiffRowsOfAStagedAppendReadsLittleOfTheTable(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.BlockSize = 256
	items := large(20_000)
	tabletest.Write(t, dir, options, items...)
	options.NoPublish = true
	write := tabletest.Write(t, dir, options, items[5], item{ID: 11}, item{ID: 12, Text: "changed"})
	spy := &tabletest.Spy{Store: dir}
	assert.Less(t, spy.Count(func() {
		changes, err := tabletest.Collect(admin.DiffRows(t.Context(), spy, "", write.WriteID))
		require.NoError(t, err)
		assert.Equal(t, []admin.RowChange{{Key: reader.Key{int64(11)}, Kind: admin.Added}, {Key: reader.Key{int64(12)}, Kind: admin.Changed}}, changes)
	}), 14)

	tabletest.Write(t, dir, writer.Options{Key: []string{"text"}, Force: true}, items...)
	_, err := tabletest.Collect(admin.DiffRows(t.Context(), dir, "", ""))
	require.ErrorIs(t, err, reader.ErrInvalid)
	require.ErrorContains(t, err, "from (id int64) to (text string)")
}

func TestSmallHashedPartitionsAreMergedInFewRoundTrips(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.Partitioner, options.Partitions = schema.Hash, 150
	tabletest.Write(t, dir, options, tabletest.Items(1000, "old")...)
	tabletest.Write(t, dir, options, large(1000)...)
	synctest.Test(t, func(t *testing.T) { // its clock moves only by these sleeps
		began := time.Now()
		compact(t, slowed(dir, roundTrip, "ReadAt"), true)
		assert.Less(t, int(time.Since(began)/roundTrip), 30)
	})
	assert.Equal(t, large(1000), tabletest.ReadAll[item](t, dir, ""))
}

func TestMakingRoomGivesUpOnAStoreThatAnswersNoSwap(t *testing.T) {
	dir := tabletest.Dir(t)
	for i := range int64(schema.MaxLayers) {
		add(t, dir, item{ID: i})
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err := admin.Delete(ctx, &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if call.Method == "Swap" {
				return errors.New("slow down")
			}
			return apply()
		}}, reader.Query{Prefix: reader.Key{1}})
		require.ErrorContains(t, err, "slow down")
		assert.NotErrorIs(t, err, writer.ErrCommitUnknown, "only the merge is in doubt")
	})
}

func TestACompactionWaitsForNoLeafInTurn(t *testing.T) {
	const roundTrip, layers = 20 * time.Millisecond, 32
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.BlockSize = 1024
	for layer := range int64(layers) {
		items := distinctItems(600, 2000)
		for i := range items {
			items[i].ID = int64(i)*layers + layer
		}
		tabletest.Write(t, dir, options, items...)
	}
	require.Greater(t, len(tabletest.Inspect(t, dir).Files[0].Leaves), 2)
	synctest.Test(t, func(t *testing.T) { // its clock moves only by these sleeps
		began := time.Now()
		compact(t, slowed(dir, roundTrip, "ReadAt"), true)
		assert.Less(t, int(time.Since(began)/roundTrip), 20)
	})
}
