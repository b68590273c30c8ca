package server_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

type historyReply struct {
	Commits    []schema.Commit
	Next       int64
	RollbackTo int64 `json:"rollback_to"`
}

type stagedReply struct {
	Writes   []schema.Commit
	Complete bool
}

// lengthenHistory adds commits that change no rows. It writes their files itself, since a commit's syncs are slow.
func lengthenHistory(t *testing.T, dir store.Dir, to int64) {
	current, err := catalog.Current(t.Context(), dir)
	require.NoError(t, err)
	m, ref := *current.Manifest, current.Ref
	for m.Version < to {
		m.Version, m.Operation, m.WriteID = m.Version+1, schema.Release, format.NewWriteID(m.Version)
		m.Ancestors = slices.DeleteFunc(append([]format.Ref{ref}, m.Ancestors...), func(r format.Ref) bool {
			return !slices.Contains(format.AncestorVersions(m.Version), r.Version())
		})
		data, err := m.Encode()
		require.NoError(t, err)
		ref = format.RefTo(format.NewManifestPath(m.Version), data)
		require.NoError(t, os.WriteFile(tabletest.Path(t, dir, ref.Path), data, 0o600))
	}
	require.NoError(t, os.WriteFile(tabletest.Path(t, dir, format.PointerPath), format.EncodePointer(ref), 0o600))
}

func TestALongHistoryIsReadOnlyInPart(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "a")...)
	stageItems(t, dir, 3, "long ago")
	lengthenHistory(t, dir, 1190)
	recent := stageItems(t, dir, 3, "lately")
	lengthenHistory(t, dir, 1210)
	spy := &tabletest.Spy{Store: dir}
	s := startUnpolled(t, spy)

	var page historyReply
	assert.Less(t, spy.Count(func() { page = inspect[historyReply](t, s, "history?before=700&limit=10") }), 50)
	require.Len(t, page.Commits, 10)
	assert.Equal(t, []int64{699, 690, 690}, []int64{page.Commits[0].Version, page.Commits[9].Version, page.Next})

	var staged stagedReply
	assert.Less(t, spy.Count(func() { staged = inspect[stagedReply](t, s, "staged") }), 50)
	require.Len(t, staged.Writes, 1)
	assert.Equal(t, recent, staged.Writes[0].WriteID)
	assert.False(t, staged.Complete)
}

func TestHistoryEndsAtTheOldestRetainedVersion(t *testing.T) {
	dir := items(t, 3, "expired")
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "expired too")...)
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration)})
	require.NoError(t, err)
	for range 4 {
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "a")...)
	}
	want, err := admin.History(t.Context(), dir)
	require.NoError(t, err)
	require.Greater(t, want[len(want)-1].Version, int64(1))
	s := startUnpolled(t, dir)

	page := inspect[historyReply](t, s, "history?limit=2")
	assert.Equal(t, want[1].Version, page.RollbackTo)
	got := page.Commits
	for page.Next != 0 {
		page = inspect[historyReply](t, s, fmt.Sprint("history?limit=2&before=", page.Next))
		got = append(got, page.Commits...)
	}
	assert.Equal(t, want, got)
	assert.Empty(t, inspect[historyReply](t, s, "history?before=2").Commits)
	assert.Equal(t, stagedReply{[]schema.Commit{}, true}, inspect[stagedReply](t, s, "staged"))

	for route, words := range map[string]string{
		"history?limit=201": "1 to 200", "history?before=x": "whole number", "history?limit=1&limit=2": "one value",
		"staged?page=2": `"page"`, "heat?window=1d": "2m, 10m and 1h", "partitions?layer=x": "no layer", "diff?from=x": "not a number",
	} {
		s.call(t, "GET /tables/items/"+route, "").refused(t, http.StatusBadRequest, "invalid", words)
	}
}

func TestDiffsListOnlyTheFirstKeys(t *testing.T) {
	dir := items(t, 100, "a")
	few, many := stageItems(t, dir, 99, "a"), stageItems(t, dir, 101, "b")
	s := startUnpolled(t, dir)
	type changes struct {
		Changes  []map[string]any
		Complete bool
	}
	assert.EqualValues(t, 99, inspect[admin.Difference](t, s, "diff?to="+few).To.Rows)
	assert.Equal(t, changes{[]map[string]any{{"change": "removed", "key": []any{"198"}}}, true}, inspect[changes](t, s, "diff/rows?to="+few))
	cut := inspect[changes](t, s, "diff/rows?from=1&to="+many)
	assert.Len(t, cut.Changes, 100)
	assert.False(t, cut.Complete)
}

func TestManyPartitionsAreSummedUp(t *testing.T) {
	dir, options, rows := tabletest.Dir(t), tabletest.ByID(), tabletest.Items(5, "a")
	options.Partitioner, options.Partitions, rows[3].Text = schema.Hash, 10_000, strings.Repeat("é", 20_000)
	tabletest.Write(t, dir, options, rows...)
	s := startUnpolled(t, dir)
	type partition struct {
		Partition int
		FirstKey  []string `json:"first_key"`
	}
	report := inspect[struct {
		Empty         int
		Bars, Largest []partition
	}](t, s, "partitions")
	found := inspect[struct {
		Partition int
		Row       []struct {
			Value string
			Cut   bool
		}
	}](t, s, "lookup?key=6")

	assert.Equal(t, 9995, report.Empty)
	assert.LessOrEqual(t, len(report.Bars), 128)
	assert.Equal(t, partition{found.Partition, []string{"6"}}, report.Largest[0])
	assert.Contains(t, report.Bars, report.Largest[0])
	assert.Equal(t, strings.Repeat("é", 8<<10), found.Row[1].Value)
	assert.True(t, found.Row[1].Cut)
}

func TestTrafficIsChartedByTier(t *testing.T) {
	s := startUnpolled(t, &tabletest.Spy{Store: items(t, 4800, "a")})
	for range 5 {
		inspect[tabletest.Item](t, s, "get?key=2500")
	}
	s.call(t, "POST /tables/items/scan", `{"prefixes": [7300]}`)

	tiers := inspect[struct {
		Tiers []struct{ Total map[string]float64 }
	}](t, s, "tiers?window=1h").Tiers
	mapped, memory, stored := tiers[0].Total, tiers[1].Total, tiers[4].Total
	assert.Equal(t, []float64{0, 5, 1, 2}, []float64{mapped["p50"], memory["hits"], memory["misses"], stored["requests"]})
	assert.Positive(t, memory["p50"])
	assert.Positive(t, stored["p99"])
}
