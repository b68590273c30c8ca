package admin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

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

type item = tabletest.Item

func withText(text string) reader.Query {
	return reader.Query{Where: []reader.Cond{{Column: "text", Op: "=", Value: text}}}
}

func add(t *testing.T, st store.Store, items ...item) schema.Commit {
	return tabletest.Write(t, st, tabletest.Appending(), items...)
}

func remove(t *testing.T, st store.Store, queries ...reader.Query) schema.Commit {
	commit, err := admin.Delete(t.Context(), st, queries...)
	require.NoError(t, err)
	return commit
}

func compact(t *testing.T, st store.Store, full bool) schema.Commit {
	commit, err := admin.Compact(t.Context(), st, &admin.CompactOptions{Full: full})
	require.NoError(t, err)
	return commit
}

// requireNoStrayWrites requires that a commit has named every write in the table.
func requireNoStrayWrites(t *testing.T, st store.Store) {
	history, err := admin.History(t.Context(), st)
	require.NoError(t, err)
	var named []string
	for _, commit := range history {
		named = append(named, commit.WriteID)
	}
	for _, layer := range tabletest.Info(t, st).Layers {
		named = append(named, layer.WriteID)
	}
	for _, path := range tabletest.Objects(t, st, format.DataPrefix) {
		require.Contains(t, named, strings.Split(path, "/")[1])
	}
}

func TestADeleteNeedsASelector(t *testing.T) {
	dir := tabletest.Dir(t)
	_, err := admin.Delete(t.Context(), dir, withText("a"))
	require.ErrorIs(t, err, reader.ErrNoTable)
	commit(t, dir, "a")
	before := tabletest.Objects(t, dir, "")
	for _, queries := range [][]reader.Query{
		nil,
		{{}},
		{withText("a"), {Prefix: reader.Key{}, Where: []reader.Cond{}}},
		{{Prefix: reader.Key{nil}}},
		{{Prefix: reader.Key{1, 2}}},
		{{Where: []reader.Cond{{Column: "other", Op: "null"}}}},
	} {
		_, err := admin.Delete(t.Context(), dir, queries...)
		require.ErrorIs(t, err, reader.ErrInvalid, "%v", queries)
		_, err = admin.DryDelete(t.Context(), dir, queries...)
		require.ErrorIs(t, err, reader.ErrInvalid, "%v", queries)
	}
	count, err := admin.DryDelete(t.Context(), dir, withText("a"), reader.Query{From: reader.Key{4}})
	require.NoError(t, err)
	assert.EqualValues(t, 4, count, "each row once")
	assert.True(t, remove(t, dir, withText("b")).Unchanged)
	assert.Equal(t, before, tabletest.Objects(t, dir, ""))
}

func TestADeleteSelectsAgainWhenItRedoes(t *testing.T) {
	for name, test := range map[string]struct {
		between func(*testing.T, store.Dir)
		deleted int64
		left    []item
	}{
		"other rows":      {func(t *testing.T, dir store.Dir) { add(t, dir, item{ID: 9, Text: "keep"}) }, 2, []item{{ID: 3, Text: "keep"}, {ID: 9, Text: "keep"}}},
		"a row to go":     {func(t *testing.T, dir store.Dir) { add(t, dir, item{ID: 9, Text: "go"}, item{ID: 3, Text: "go"}) }, 4, nil},
		"a row reprieved": {func(t *testing.T, dir store.Dir) { add(t, dir, item{ID: 1, Text: "keep"}) }, 1, []item{{ID: 1, Text: "keep"}, {ID: 3, Text: "keep"}}},
		"one among many": {
			func(t *testing.T, dir store.Dir) {
				add(t, dir, item{ID: 1, Text: "keep"}, item{ID: 4, Text: "keep"}, item{ID: 5, Text: "keep"})
			},
			1,
			[]item{{ID: 1, Text: "keep"}, {ID: 3, Text: "keep"}, {ID: 4, Text: "keep"}, {ID: 5, Text: "keep"}},
		},
		"one already gone": {func(t *testing.T, dir store.Dir) { remove(t, dir, reader.Query{Prefix: reader.Key{1}}) }, 1, []item{{ID: 3, Text: "keep"}}},
		"a compaction": {func(t *testing.T, dir store.Dir) {
			add(t, dir, item{ID: 2, Text: "keep"}, item{ID: 4, Text: "go"})
			compact(t, dir, true)
		}, 2, []item{{ID: 2, Text: "keep"}, {ID: 3, Text: "keep"}}},
		"a collection": {func(t *testing.T, dir store.Dir) { gc(t, dir, 0) }, 2, []item{{ID: 3, Text: "keep"}}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tabletest.Dir(t)
			add(t, dir, item{ID: 1, Text: "go"}, item{ID: 2, Text: "go"}, item{ID: 3, Text: "keep"})
			commit := remove(t, tabletest.BeforeSwaps(dir, func() { test.between(t, dir) }), withText("go"))
			assert.Equal(t, test.deleted, commit.Written)
			assert.Equal(t, test.left, tabletest.ReadAll[item](t, dir, ""))
			requireNoStrayWrites(t, dir)
		})
	}
}

func TestADeleteGetsAheadOfAStreamWithoutReadingTheTableAgain(t *testing.T) {
	dir := tabletest.Dir(t)
	bottom := add(t, dir, tabletest.Items(10_000, "go")...)
	var reads, readsAtFirst atomic.Int64
	counted := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.Contains(call.Name, bottom.WriteID) {
			reads.Add(1)
		}
		return apply()
	}}
	st := tabletest.BeforeSwaps(counted, func() {
		readsAtFirst.Store(reads.Load())
		add(t, dir, item{ID: 1, Text: "keep"})
	}, func() { add(t, dir, item{ID: 3, Text: "go"}, item{ID: 4, Text: "keep"}) }, func() {
		add(t, dir, item{ID: 3, Text: "keep"}, item{ID: 5, Text: "go"}, item{ID: 6, Text: "go"})
		compact(t, dir, false)
	})
	commit := remove(t, st, withText("go"))
	assert.EqualValues(t, 10_000, commit.Written)
	assert.Equal(t, int64(1), format.WriteBase(commit.WriteID), "the first keys were not written again")
	assert.Equal(t, []item{{ID: 1, Text: "keep"}, {ID: 3, Text: "keep"}, {ID: 4, Text: "keep"}}, tabletest.ReadAll[item](t, dir, ""))
	assert.Equal(t, readsAtFirst.Load(), reads.Load())
	assert.Len(t, tabletest.Info(t, dir).Layers, 4, "the table's two, each under its dead keys")
	requireNoStrayWrites(t, dir)
}

func TestADeleteThatIsRefusedLeavesNothing(t *testing.T) {
	for want, between := range map[string]func(store.Dir){
		"replaced the rows": func(dir store.Dir) { commit(t, dir, "a") },
		"held": func(dir store.Dir) {
			_, err := admin.SetHold(t.Context(), dir, true)
			require.NoError(t, err)
		},
	} {
		dir := tabletest.Dir(t)
		commit(t, dir, "a")
		_, err := admin.Delete(t.Context(), tabletest.BeforeSwaps(dir, func() { between(dir) }), withText("a"))
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, want)
		requireNoStrayWrites(t, dir)
	}
}

func TestOnlyItsOwnWriterCanCommitABatchADeleteOrACompaction(t *testing.T) {
	for name, work := range map[string]func(context.Context, store.Store) (schema.Commit, error){
		"batch": func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return tabletest.TryWrite(ctx, st, writer.Options{Append: true, Stream: "s"}, item{})
		},
		"delete": func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.Delete(ctx, st, withText("a"))
		},
		"compaction": func(ctx context.Context, st store.Store) (schema.Commit, error) { return admin.Compact(ctx, st, nil) },
	} {
		dir := tabletest.Dir(t)
		add(t, dir, item{ID: 1, Text: "a"})
		add(t, dir, item{ID: 2, Text: "a"})
		var refusal error
		st := tabletest.BeforeSwaps(dir, func() {
			require.Empty(t, staged(t, dir), name)
			writeID := strings.Split(tabletest.Objects(t, dir, format.DataPrefix+"2-")[0], "/")[1]
			_, refusal = admin.Publish(t.Context(), dir, writeID, &admin.PublishOptions{Force: true, DiscardNewer: true})
		})
		_, err := work(t.Context(), st)
		require.NoError(t, err, name)
		require.ErrorContains(t, refusal, "is not staged", name)
	}
}

// Each store call fails in turn, before or after it takes effect.
func TestAFailedDeleteOrCompactionChangesAllOrNothing(t *testing.T) {
	errInjected := errors.New("injected")
	for name, work := range map[string]func(store.Store) (schema.Commit, error){
		"delete":     func(st store.Store) (schema.Commit, error) { return admin.Delete(t.Context(), st, withText("a")) },
		"compaction": func(st store.Store) (schema.Commit, error) { return admin.Compact(t.Context(), st, nil) },
	} {
		for step, reached := 0, true; reached; step++ {
			dir := tabletest.Dir(t)
			add(t, dir, item{ID: 1, Text: "a"}, item{ID: 2, Text: "a"})
			add(t, dir, item{ID: 2, Text: "b"})
			var met atomic.Bool
			_, err := work(&tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
				if call.Number != step/2 {
					return apply()
				}
				met.Store(true)
				if step%2 == 1 {
					_ = apply()
				}
				return errInjected
			}})
			want := []item{{ID: 1, Text: "a"}, {ID: 2, Text: "b"}}
			reached = met.Load()
			if err == nil && name == "delete" {
				want = want[1:]
			}
			require.Equal(t, want, tabletest.ReadAll[item](t, dir, ""), "%s, step %d", name, step)
			require.Equal(t, err == nil, tabletest.Info(t, dir).Version == 3, "%s, step %d: %v", name, step, err)
			requireNoStrayWrites(t, dir)
		}
	}
}

func TestErasedValuesAreInNoObject(t *testing.T) {
	type visit struct{ User, Place, Note string }
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		for _, secret := range []string{"AAA-first", "MMM-middle", "zzz-last"} {
			dir := tabletest.Dir(t)
			options := writer.Options{Key: []string{"User", "Place"}, Partitioner: partitioner, Partitions: 8, BlockSize: 256, NoCompact: true}
			for round := range 4 {
				var rows []visit
				for i := range 60 {
					rows = append(rows, visit{fmt.Sprintf("%c-other", 'B'+i%40), fmt.Sprint(i), "public"},
						visit{secret, fmt.Sprint(i%10, "-hideout", i), fmt.Sprint(i%10, "-confidential", round)})
				}
				options.Append, options.NoPublish = round > 0, round == 3
				tabletest.Write(t, dir, options, rows...)
			}
			traces := func() (found []string) {
				for _, name := range tabletest.Objects(t, dir, "") {
					for _, value := range []string{secret, secret[3:], "hideout", "confidential"} {
						if bytes.Contains(tabletest.ReadFile(t, tabletest.Path(t, dir, name)), []byte(value)) {
							found = append(found, value+" in "+name)
						}
					}
				}
				return found
			}
			require.EqualValues(t, 60, remove(t, dir, reader.Query{Prefix: reader.Key{secret}}).Written)
			compact(t, dir, true)
			require.NotEmpty(t, traces())
			gc(t, dir, 0)
			require.Empty(t, traces())
			require.Len(t, tabletest.ReadAll[visit](t, dir, ""), 60)
		}
	}
}

func TestACancelledDeleteSaysSoOnce(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "a")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := admin.Delete(ctx, &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			cancel()
		}
		return apply()
	}}, withText("a"))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, strings.Count(err.Error(), context.Canceled.Error()))
}
