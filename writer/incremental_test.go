package writer_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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

func incrementally() writer.Options { return writer.Options{Key: []string{"id"}, Incremental: true} }

// itemsOfDay has 1,000 rows, of which one has changed on each day so far.
func itemsOfDay(day int) []tabletest.Item {
	items := tabletest.Items(1000, "")
	for i := range items {
		items[i].Text = fmt.Sprintf("row %d, which is long enough to outweigh its key", i)
		if i < day {
			items[i].Text = fmt.Sprint("changed on day ", i+1)
		}
	}
	return items
}

func stageDay(t *testing.T, st store.Store, day int) string {
	options := incrementally()
	options.NoPublish = true
	staged := tabletest.Write(t, st, options, itemsOfDay(day)...)
	require.Empty(t, staged.Increment.FullReason)
	return staged.WriteID
}

func TestAnIncrementalRebuildWritesOnlyTheDifference(t *testing.T) {
	dir := tabletest.Dir(t)
	first := tabletest.Write(t, dir, incrementally(), itemsOfDay(0)...)
	assert.Equal(t, &schema.Increment{Bytes: first.Bytes, FullReason: "there was no table"}, first.Increment)

	next := slices.Concat(itemsOfDay(3)[:998], []tabletest.Item{{ID: -1}, {ID: 7}, {ID: 5000}, {ID: 5001}})
	options := incrementally()
	options.Metadata = map[string]string{"day": "2"}
	commit := tabletest.Write(t, dir, options, next...)
	info := tabletest.Info(t, dir)
	require.Len(t, info.Layers, 2)
	assert.Equal(t, first.WriteID, info.Layers[0].WriteID)
	assert.Equal(t, [2]int64{7, 2}, [2]int64{info.Layers[1].Rows, info.Layers[1].Dead})
	assert.Equal(t, &schema.Increment{Compared: true, Added: 4, Changed: 3, Removed: 2, Unchanged: 995, Bytes: info.Layers[1].Bytes}, commit.Increment)
	assert.Equal(t, commit, info.Commit)
	assert.Equal(t, schema.Rebuild, commit.Operation)
	assert.ElementsMatch(t, next, tabletest.ReadAll[tabletest.Item](t, dir, ""))

	back, err := admin.Rollback(t.Context(), dir, nil)
	require.NoError(t, err)
	assert.Nil(t, back.Increment)
	assert.Empty(t, back.Metadata)
	assert.Equal(t, itemsOfDay(0), tabletest.ReadAll[tabletest.Item](t, dir, ""))
}

func TestAnUnchangedDatasetCommitsItsMetadataAndNoDataFile(t *testing.T) {
	dir := tabletest.Dir(t)
	options := incrementally()
	options.Metadata = map[string]string{"old": "1"}
	first := tabletest.Write(t, dir, options, itemsOfDay(0)...)
	before := tabletest.Objects(t, dir, "data/")

	options.Metadata = map[string]string{"new": "2"}
	commit := tabletest.Write(t, dir, options, itemsOfDay(0)...)
	assert.Equal(t, &schema.Increment{Compared: true, Unchanged: 1000}, commit.Increment)
	assert.Equal(t, options.Metadata, tabletest.Info(t, dir).Metadata)
	assert.Equal(t, first.Version+1, commit.Version)
	assert.ElementsMatch(t, append(before, format.RangeIndexPath(commit.WriteID)), tabletest.Objects(t, dir, "data/"))
}

func TestAnIncrementalRebuildComparesValuesExactly(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	otherNaN := math.Float64frombits(math.Float64bits(math.NaN()) + 1)
	for _, c := range []struct {
		kind          string
		before, after any
		differs       bool
	}{
		{"string", nil, "", true},
		{"string", "", nil, true},
		{"string", nil, nil, false},
		{"string", "é", "e\u0301", true},
		{"binary", []byte{}, []byte{0}, true},
		{"int64", nil, int64(0), true},
		{"bool", false, nil, true},
		{"float64", 0.0, negativeZero, true},
		{"float32", float32(negativeZero), float32(0), true},
		{"float64", math.NaN(), math.NaN(), false},
		{"float64", math.NaN(), otherNaN, true},
		{"list<float64>", []any{math.NaN(), nil}, []any{math.NaN(), nil}, false},
		{"list<float64>", []any{0.0}, []any{negativeZero}, true},
		{"list<string>", []any{}, nil, true},
		{"list<string>", []any{nil}, []any{""}, true},
	} {
		t.Run(fmt.Sprintf("%s %#v to %#v", c.kind, c.before, c.after), func(t *testing.T) {
			dir := tabletest.Dir(t)
			options := incrementally()
			options.Columns = tabletest.Columns(t, "id", "int64", "value", c.kind)
			rows := make([][]any, 20)
			for id := range rows {
				rows[id] = []any{int64(id), c.before}
			}
			tabletest.Write(t, dir, options, rows...)
			rows[11] = []any{int64(11), c.after}
			found := tabletest.Write(t, dir, options, rows...).Increment
			assert.Equal(t, c.differs, found.Changed == 1)
			assert.Equal(t, c.differs, found.Bytes > 0)
			assert.Empty(t, found.FullReason)
			tabletest.RequireSameRows(t, rows, tabletest.ReadAll[[]any](t, dir, ""))
		})
	}
}

func TestAnIncrementalRebuildSaysWhyItWritesEveryRow(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*writer.Options)
		rows   []tabletest.Item
		reason string
	}{
		"key":             {change: func(o *writer.Options) { o.Key = []string{"id", "text"} }, reason: "the key has changed"},
		"partitioner":     {change: func(o *writer.Options) { o.Partitioner = schema.Hash }, reason: "the layout has changed"},
		"partitions":      {change: func(o *writer.Options) { o.Partitions = 3 }, reason: "the layout has changed"},
		"compression":     {change: func(o *writer.Options) { o.Compression = schema.Zstd }, reason: "the layout has changed"},
		"block size":      {change: func(o *writer.Options) { o.BlockSize = 1024 }, reason: "the layout has changed"},
		"the same layout": {change: func(o *writer.Options) { o.Partitions, o.Partitioner = 1, schema.Range }},
		"most rows":       {rows: itemsOfDay(900), reason: "over half of the rows are new or changed"},
		"far fewer rows":  {rows: itemsOfDay(1)[:400], reason: "the table would otherwise pass 1.5 times the size of a fresh build"},
		"no rows":         {rows: []tabletest.Item{}, reason: "the table would otherwise pass 1.5 times the size of a fresh build"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, tabletest.ByID(), itemsOfDay(0)...)
			options := incrementally()
			options.Force = true
			rows := c.rows
			if c.change != nil {
				c.change(&options)
				rows = itemsOfDay(1)
			}
			commit := tabletest.Write(t, dir, options, rows...)
			assert.Equal(t, c.reason, commit.Increment.FullReason)
			assert.ElementsMatch(t, rows, tabletest.ReadAll[tabletest.Item](t, dir, ""))
			if c.reason != "" {
				assert.Len(t, tabletest.Info(t, dir).Layers, 1)
				assert.Equal(t, commit.Bytes, commit.Increment.Bytes)
			}
		})
	}
	t.Run("columns", func(t *testing.T) {
		type wider struct {
			ID    int64  `cistern:"id"`
			Text  string `cistern:"text"`
			Extra *int64 `cistern:"extra"`
		}
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{})
		assert.Equal(t, "the columns have changed", tabletest.Write(t, dir, incrementally(), wider{}).Increment.FullReason)
	})
}

func TestAnIncrementalRebuildRepairsADamagedTable(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), itemsOfDay(0)...)
	path := filepath.Join(string(dir), tabletest.Objects(t, dir, "data/")[0])
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[len(data)/2] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))

	found := tabletest.Write(t, dir, incrementally(), itemsOfDay(1)...).Increment
	assert.Regexp(t, "^version 1 cannot be read: .*table is damaged", found.FullReason)
	assert.False(t, found.Compared)
	assert.Equal(t, itemsOfDay(1), tabletest.ReadAll[tabletest.Item](t, dir, ""))
}

func TestAStagedIncrementalRebuildReadsWholeAndGoesOnThePresentLayers(t *testing.T) {
	for _, days := range []int{2, 7} { // the eighth is merged with the layers before it
		dir := tabletest.Dir(t)
		for day := range days + 1 {
			tabletest.Write(t, dir, incrementally(), itemsOfDay(day)...)
		}
		writeID := stageDay(t, dir, days-1)
		assert.Equal(t, itemsOfDay(days-1), tabletest.ReadAll[tabletest.Item](t, dir, writeID))
		assert.Equal(t, itemsOfDay(days), tabletest.ReadAll[tabletest.Item](t, dir, ""))
		require.NoError(t, admin.Verify(t.Context(), dir, writeID))
		changes, err := tabletest.Collect(admin.DiffRows(t.Context(), dir, "", writeID))
		require.NoError(t, err)
		assert.Equal(t, []admin.RowChange{{Key: reader.Key{int64(2 * (days - 1))}, Kind: admin.Changed}}, changes)
		staged, err := admin.Staged(t.Context(), dir)
		require.NoError(t, err)
		require.Len(t, staged, 1)

		compacted, err := admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true})
		require.NoError(t, err)
		_, err = admin.Publish(t.Context(), dir, writeID, nil)
		require.NoError(t, err)
		layers := tabletest.Info(t, dir).Layers
		require.Len(t, layers, 2)
		assert.Equal(t, compacted.WriteID, layers[0].WriteID)
		assert.Equal(t, itemsOfDay(days-1), tabletest.ReadAll[tabletest.Item](t, dir, ""))
		_, err = admin.Publish(t.Context(), dir, layers[1].WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
		require.ErrorContains(t, err, "is not staged")
	}
}

func TestNothingPublishesAnIncrementalRebuildOnceTheRowsHaveChanged(t *testing.T) {
	for name, change := range map[string]func(t *testing.T, dir store.Dir){
		"append": func(t *testing.T, dir store.Dir) {
			tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{ID: 1})
		},
		"rebuild": func(t *testing.T, dir store.Dir) { tabletest.Write(t, dir, incrementally(), itemsOfDay(2)...) },
		"delete": func(t *testing.T, dir store.Dir) {
			_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{500}})
			require.NoError(t, err)
		},
		"rollback": func(t *testing.T, dir store.Dir) {
			_, err := admin.Rollback(t.Context(), dir, &admin.RollbackOptions{To: 1})
			require.NoError(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, tabletest.ByID(), itemsOfDay(0)...)
			options := incrementally()
			options.Force = true
			w, err := writer.New[tabletest.Item](t.Context(), dir, options)
			require.NoError(t, err)
			defer w.Close()
			require.NoError(t, w.Add(t.Context(), itemsOfDay(1)...))
			change(t, dir)

			staged, err := w.Commit(t.Context())
			require.ErrorIs(t, err, writer.ErrConflict)
			require.NotErrorAs(t, err, new(*writer.RefusedError), "which would say that a waiver can publish it")
			_, err = admin.Publish(t.Context(), dir, staged.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
			require.ErrorContains(t, err, "only the difference from version 1, and version 2 has changed the rows since")
			assert.EqualValues(t, 2, tabletest.Info(t, dir).Version)
		})
	}
}

func TestAnIncrementalRebuildHasARebuildsGuardsAndConflicts(t *testing.T) {
	dir := tabletest.Dir(t)
	options := incrementally()
	options.Columns = tabletest.Columns(t, "id", "int64", "note", "string")
	rows := make([][]any, 20)
	for id := range rows {
		rows[id] = []any{int64(id), nil}
	}
	rows[3][1] = "the only value"
	tabletest.Write(t, dir, options, rows...)

	staged, err := tabletest.TryWrite(t.Context(), dir, options, rows[:9]...)
	require.ErrorContains(t, err, "it would leave 9 rows of 20")
	require.Empty(t, staged.Increment.FullReason)
	rows[3][1] = nil
	staged, err = tabletest.TryWrite(t.Context(), dir, options, rows...)
	require.ErrorContains(t, err, `it leaves column "note" null in every row`)

	late, err := writer.New[[]any](t.Context(), dir, writer.Options{Append: true, Columns: options.Columns})
	require.NoError(t, err)
	defer late.Close()
	require.NoError(t, late.Add(t.Context(), []any{int64(99), "late"}))
	_, err = admin.Publish(t.Context(), dir, staged.WriteID, &admin.PublishOptions{Force: true})
	require.NoError(t, err)
	_, err = late.Commit(t.Context())
	require.ErrorContains(t, err, "replaced the rows")

	options.Append = true
	_, err = tabletest.TryWrite(t.Context(), dir, options, rows...)
	require.ErrorContains(t, err, "an append cannot be incremental")
}

func TestCollectionKeepsAStagedIncrementalRebuildUntilItExpires(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, incrementally(), itemsOfDay(0)...)
	tabletest.Write(t, dir, incrementally(), itemsOfDay(1)...)
	writeID := stageDay(t, dir, 2)
	_, err := admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true})
	require.NoError(t, err)
	_, err = admin.GC(t.Context(), dir, nil)
	require.NoError(t, err)
	assert.Equal(t, itemsOfDay(2), tabletest.ReadAll[tabletest.Item](t, dir, writeID))

	stored := tabletest.Objects(t, dir, "data/")
	var bytes int64
	for _, path := range stored {
		info, err := os.Stat(filepath.Join(string(dir), path))
		require.NoError(t, err)
		if strings.HasSuffix(path, ".cst") {
			bytes += info.Size()
		}
	}
	result, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
	assert.Len(t, tabletest.Objects(t, dir, "data/"), 2, "the compacted layer")
	assert.Equal(t, bytes-tabletest.Info(t, dir).Bytes, result.Bytes, "each file counts once")
}

// refusingStore fails the creation of one object, by its turn.
type refusingStore struct {
	store.Store
	left int
}

func (s *refusingStore) Create(ctx context.Context, name string, r io.Reader) error {
	s.left--
	if s.left == 0 {
		return fmt.Errorf("refused: %w", store.ErrNotApplied)
	}
	return s.Store.Create(ctx, name, r)
}

func TestAnIncrementalRebuildThatFailsBeforeItIsStagedLeavesNothing(t *testing.T) {
	dir := tabletest.Dir(t)
	for day := range 8 {
		tabletest.Write(t, dir, incrementally(), itemsOfDay(day)...)
	}
	before := tabletest.Objects(t, dir, "")
	options := incrementally()
	options.NoPublish = true
	const objects = 5 // a file and a range index of the difference, and of the merge; and the overlay's
	for failing := 1; failing <= objects; failing++ {
		_, err := tabletest.TryWrite(t.Context(), &refusingStore{dir, failing}, options, itemsOfDay(8)...)
		require.ErrorContains(t, err, "refused")
		require.Equal(t, before, tabletest.Objects(t, dir, ""))
	}
	tabletest.Write(t, &refusingStore{dir, objects + 1}, options, itemsOfDay(8)...)
	assert.Len(t, slices.DeleteFunc(tabletest.Objects(t, dir, ""), func(name string) bool { return slices.Contains(before, name) }), 3)
}
