package readtest_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// history is a random table that changes, and its model at every version.
type history struct {
	*workload // as it is now
	t         *testing.T
	dir       store.Dir
	versions  []state // version 1 first
	oldest    int64
	added     int
}

type state struct {
	model
	sources []source
}

func TestRandomHistoriesAgreeWithAModelInEveryVersion(t *testing.T) {
	redis, err := rediscache.Open(testenv.Redis(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, redis.Close()) })
	for seed := range max(*seeds/5, 1) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			ranged := &tabletest.Spy{Store: h.dir}
			openers := []func(version string) *reader.Table{
				func(version string) *reader.Table {
					return tabletest.Open(t, h.dir, &reader.Options{Version: version, Poll: -1})
				},
				func(version string) *reader.Table {
					return tabletest.Open(t, ranged, &reader.Options{Version: version, Poll: -1, Cache: reader.NewCache(h.Int64N(20_000))})
				},
				func(version string) *reader.Table {
					return tabletest.Open(t, ranged, &reader.Options{Version: version, Poll: -1, Cache: reader.NewCache(1 << 20), Shared: redis})
				},
				func(version string) *reader.Table {
					return tabletest.Open(t, ranged, &reader.Options{Version: version, Poll: -1, MirrorDir: string(tabletest.DirToDamage(t))})
				},
				func(version string) *reader.Table {
					cache := oneOf(h.dice, nil, reader.NewCache(20_000))
					return tabletest.Open(t, onServers(t, h.dir, ranged), &reader.Options{Version: version, Poll: -1, Cache: cache})
				},
			}
			var followers []*reader.Table
			for _, open := range openers {
				followers = append(followers, open(""))
			}
			for range 14 {
				h.change()
				for _, table := range followers {
					require.NoError(t, table.Refresh(t.Context()))
					h.checkReads(table, 20)
				}
			}
			for version := h.oldest; version <= int64(len(h.versions)); version++ {
				h.become(version)
				table := oneOf(h.dice, openers...)(strconv.FormatInt(version, 10))
				h.checkReads(table, 60)
				require.NoError(t, table.Close())
				require.NoError(t, admin.Verify(t.Context(), h.dir, strconv.FormatInt(version, 10)))
				h.checkDiff(h.retained(), version)
			}
		})
	}
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{workload: newWorkload(seed), t: t, dir: tabletest.Dir(t)}
	h.options.Append = h.oneIn(4)
	h.record(tabletest.Write(t, h.dir, h.options, h.input...))
	return h
}

func (h *history) change() {
	oneOf(h.dice, h.append, h.append, h.append, h.append, h.append, h.delete, h.delete, h.delete,
		h.rebuildIncrementally, h.rebuildIncrementally, h.compact, oneOf(h.dice, h.rebuild, h.rollback, h.collect))()
}

// record notes the model as that of a commit.
func (h *history) record(commit schema.Commit) {
	if commit.Unchanged {
		require.EqualValues(h.t, len(h.versions), commit.Version)
		return
	}
	h.versions, h.oldest = append(h.versions, state{h.model, h.sources}), commit.OldestVersion
	require.EqualValues(h.t, len(h.versions), commit.Version)
}

func (h *history) become(version int64) {
	h.model, h.sources = h.versions[version-1].model, h.versions[version-1].sources
}

func (h *history) retained() int64 { return h.oldest + h.Int64N(int64(len(h.versions))-h.oldest+1) }

// layOut chooses afresh all that may differ from layer to layer.
func (h *history) layOut() writer.Options {
	partitionKey := h.options.PartitionKey
	h.chooseOptions()
	h.options.PartitionKey = partitionKey
	if h.options.Partitioner == schema.RDDHash && len(partitionKey) > 1 {
		h.options.Partitioner = schema.Hash
	}
	h.options.OnDuplicate = writer.KeepLast
	return h.options
}

func (h *history) newRows() [][]any {
	rows := make([][]any, oneOf(h.dice, 0, 1, 5, 40, 40, 40, 300))
	for i := range rows {
		for _, next := range h.sources {
			rows[i] = append(rows[i], next(h.IntN(1500)))
		}
		for at, value := range h.probe() {
			rows[i][h.key[at]] = value
		}
	}
	return rows
}

func (h *history) append() {
	if h.oneIn(5) {
		h.added++
		column := schema.Column{Name: fmt.Sprint("added", h.added), Type: h.anyType(0), Nullable: true}
		h.model.columns, h.sources = append(slices.Clip(h.model.columns), column), append(slices.Clip(h.sources), h.values(column))
		h.rows = slices.Clone(h.rows)
		for i := range h.rows {
			h.rows[i] = append(slices.Clip(h.rows[i]), nil)
		}
	}
	options, rows := h.layOut(), h.newRows()
	options.Append, options.NoCompact, options.Columns = true, h.oneIn(2), nil
	if h.oneIn(2) {
		options.Key, options.PartitionKey = nil, nil
	}
	given := make([][]any, len(rows))
	for _, at := range h.Perm(len(h.sources)) {
		column := h.model.columns[at]
		leftOut := column.Nullable && at < len(h.versions[len(h.versions)-1].columns) && h.oneIn(6)
		if !leftOut {
			options.Columns = append(options.Columns, column)
		}
		for i, row := range rows {
			if leftOut {
				row[at] = nil
			} else {
				given[i] = append(given[i], row[at])
			}
		}
	}
	var merges []schema.Commit
	options.OnCompact = func(commit schema.Commit, err error) {
		require.NoError(h.t, err)
		merges = append(merges, commit)
	}
	h.load(slices.Concat(h.rows, rows), writer.KeepLast)
	for _, commit := range append([]schema.Commit{tabletest.Write(h.t, h.dir, options, given...)}, merges...) {
		h.record(commit)
	}
}

func (h *history) delete() {
	queries := slices.DeleteFunc([]reader.Query{h.query(), h.query(), {Prefix: h.probe()}}[h.IntN(3):], func(q reader.Query) bool {
		return q.Limit > 0 || len(q.Prefix)+len(q.From)+len(q.To)+len(q.After)+len(q.Through)+len(q.Where) == 0
	})
	doomed := model{key: h.key}
	doomed.load(h.scan(queries), writer.KeepFirst)
	count, err := admin.DryDelete(h.t.Context(), h.dir, queries...)
	require.NoError(h.t, err)
	require.EqualValues(h.t, len(doomed.rows), count)
	commit, err := admin.Delete(h.t.Context(), h.dir, queries...)
	require.NoError(h.t, err)
	require.Equal(h.t, count == 0, commit.Unchanged)
	if count > 0 {
		require.Equal(h.t, count, commit.Written)
	}
	h.rows = slices.DeleteFunc(slices.Clone(h.rows), func(row []any) bool { return doomed.get(h.keyOf(row)) != nil })
	h.record(commit)
}

func (h *history) compact() {
	options := admin.CompactOptions{Full: h.oneIn(3), Memory: 1 << 20}
	commit, err := admin.Compact(h.t.Context(), h.dir, &options)
	require.NoError(h.t, err)
	if options.Full {
		require.EqualValues(h.t, len(h.rows), commit.Rows)
	}
	h.record(commit)
}

func (h *history) rebuild() {
	options, rows := h.layOut(), h.newRows()
	options.Force = true
	h.load(rows, writer.KeepLast)
	h.record(tabletest.Write(h.t, h.dir, options, rows...))
}

// rebuildIncrementally keeps most of the rows, and sometimes compacts the table before it publishes them.
func (h *history) rebuildIncrementally() {
	rows := slices.DeleteFunc(slices.Clone(h.rows), func([]any) bool { return h.oneIn(20) })
	newRows := h.newRows()
	rows = append(rows, newRows[:min(len(newRows), len(rows)/8+1)]...)
	options := writer.Options{Columns: h.model.columns, OnDuplicate: writer.KeepLast, Incremental: true, NoPublish: true}
	staged := tabletest.Write(h.t, h.dir, options, rows...)
	if h.oneIn(3) {
		h.compact()
	}
	h.load(rows, writer.KeepLast)
	table := tabletest.Open(h.t, h.dir, &reader.Options{Version: staged.WriteID})
	h.checkReads(table, 20)
	require.NoError(h.t, table.Close())
	commit, err := admin.Publish(h.t.Context(), h.dir, staged.WriteID, &admin.PublishOptions{Force: true})
	require.NoError(h.t, err)
	require.True(h.t, commit.Increment.Compared, commit.Increment.FullReason)
	require.EqualValues(h.t, len(h.rows), commit.Increment.Rows())
	h.record(commit)
}

func (h *history) rollback() {
	to := h.retained()
	commit, err := admin.Rollback(h.t.Context(), h.dir, &admin.RollbackOptions{To: to})
	require.NoError(h.t, err)
	h.become(to)
	h.record(commit)
}

func (h *history) collect() {
	result, err := admin.GC(h.t.Context(), h.dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(h.t, err)
	if result.Commit != nil {
		h.record(*result.Commit)
	}
}

func (h *history) checkReads(table *reader.Table, keys int) {
	names := h.projection()
	rows := tabletest.Bind[reader.Key, []any](h.t, table, names...)
	steps := []func(){
		func() { h.checkArrow(h.t, table) },
		func() { h.checkOutput(h.t, table, oneOf(h.dice, fileFormats...)) },
		func() { h.checkLookups(h.t, rows, names, keys) },
		func() { rows.Prefetch(h.probe(), h.probe()) },
		func() { h.checkScan(h.t, rows, names, []reader.Query{{}}) },
		func() { h.checkScan(h.t, rows, names, []reader.Query{h.query(), h.query(), h.query()}) },
		func() { h.checkScan(h.t, rows, names, []reader.Query{h.query()}) },
		func() {
			h.checkScan(h.t, rows, names, []reader.Query{{Reverse: true, Limit: oneOf(h.dice, 0, 3, 300)}})
		},
	}
	for _, i := range h.Perm(len(steps)) {
		steps[i]()
	}
}

func (h *history) checkDiff(from, to int64) {
	before, after := &h.versions[from-1].model, &h.versions[to-1].model
	var keys [][]any
	for _, m := range []*model{before, after} {
		for _, row := range m.rows {
			keys = append(keys, m.keyOf(row))
		}
	}
	union := model{key: []int{0, 1, 2}[:len(h.key)]}
	union.load(keys, writer.KeepFirst)
	values := func(m *model, row []any) map[string]any {
		named := map[string]any{}
		for at, value := range row {
			if value != nil {
				named[m.columns[at].Name] = value
			}
		}
		return named
	}
	var want []admin.RowChange
	for _, key := range union.rows {
		switch was, is := before.get(key), after.get(key); {
		case was == nil:
			want = append(want, admin.RowChange{Key: key, Kind: admin.Added})
		case is == nil:
			want = append(want, admin.RowChange{Key: key, Kind: admin.Removed})
		case !tabletest.Same(values(before, was), values(after, is)):
			want = append(want, admin.RowChange{Key: key, Kind: admin.Changed})
		}
	}
	got, err := tabletest.Collect(admin.DiffRows(h.t.Context(), h.dir, strconv.FormatInt(from, 10), strconv.FormatInt(to, 10)))
	require.NoError(h.t, err)
	require.Equal(h.t, want, got, "from version %d to %d", from, to)
}
