package admin_test

import (
	"os"
	"slices"
	"strings"
	"testing"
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

func ofEdition(edition string) writer.Options {
	return writer.Options{Key: []string{"id"}, Memory: 1 << 20, Edition: edition}
}

// publishEdition rebuilds each table with rows whose text is the edition.
func publishEdition(t *testing.T, edition string, tables ...store.Store) (last schema.Commit) {
	t.Helper()
	for _, st := range tables {
		last = tabletest.Write(t, st, ofEdition(edition), tabletest.Items(4, edition)...)
	}
	return last
}

func publishAt(t *testing.T, when time.Duration, edition string, tables ...store.Store) {
	at(t, when, func(t *testing.T) { publishEdition(t, edition, tables...) })
}

func groupOf(nodes, edges store.Store) []admin.Member {
	return []admin.Member{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}}
}

func groupStatus(t *testing.T, group []admin.Member) admin.GroupStatus {
	t.Helper()
	status, err := admin.Group(t.Context(), group)
	require.NoError(t, err)
	return status
}

func gcGroup(t *testing.T, group []admin.Member, retain time.Duration) []admin.GCResult {
	t.Helper()
	results, err := admin.GCGroup(t.Context(), group, &admin.GCOptions{Retain: &retain})
	require.NoError(t, err)
	return results
}

// editionsAfterGC collects with a week's retention, and returns the editions that each table retains, oldest first.
func editionsAfterGC(t *testing.T, group []admin.Member, when time.Duration) (kept []string) {
	at(t, when, func(t *testing.T) { gcGroup(t, group, week) })
	for _, table := range group {
		kept = append(kept, retainedEditions(t, table.Store))
	}
	return kept
}

func retainedEditions(t *testing.T, st store.Store) string {
	var names []string
	for _, commit := range slices.Backward(history(t, st)) {
		names = append(names, commit.Edition)
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestAGroupsStatusNamesTheTableThatLags(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	group := groupOf(nodes, edges)
	served := publishEdition(t, "a", nodes)
	_, err := admin.Group(t.Context(), group)
	require.ErrorIs(t, err, reader.ErrNoTable)
	require.ErrorContains(t, err, "table edges")

	commit(t, edges, "no edition")
	status, err := admin.Group(t.Context(), group)
	require.ErrorIs(t, err, admin.ErrNoEdition)
	require.ErrorContains(t, err, "table edges has no edition")
	assert.Equal(t, admin.MemberStatus{Name: "nodes", Current: served}, status.Tables[0])
	assert.True(t, status.Tables[1].Lags)

	behind := publishEdition(t, "a", edges)
	ahead := publishEdition(t, "b", nodes)
	assert.Equal(t, admin.GroupStatus{Edition: "a", Tables: []admin.MemberStatus{
		{Name: "nodes", Served: &served, Current: ahead},
		{Name: "edges", Served: &behind, Current: behind, Lags: true, Lacks: "b"},
	}}, groupStatus(t, group))

	for _, bad := range [][]admin.Member{nil, {{Name: "nodes"}}} {
		_, err = admin.Group(t.Context(), bad)
		require.ErrorIs(t, err, reader.ErrInvalid)
	}
}

func TestATableThatRetainsAnEditionIsNotCollectedAlone(t *testing.T) {
	dir := tabletest.Dir(t)
	publishEdition(t, "a", dir)
	commit(t, dir, "no edition")
	requireGCRefused(t, dir, admin.ErrNeedsGroup)
	_, err := admin.GCGroup(t.Context(), []admin.Member{{Name: "nodes", Store: dir}}, nil)
	require.ErrorIs(t, err, admin.ErrNeedsGroup)

	result, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0)), NoGroup: true})
	require.NoError(t, err)
	assert.EqualValues(t, 1, result.Expired)
	gc(t, dir, 0)
}

func TestTablesThatAreNoGroupLoseNothing(t *testing.T) {
	nodes, edges, damaged := tabletest.Dir(t), tabletest.Dir(t), tabletest.DirToDamage(t)
	publishEdition(t, "a", nodes, damaged)
	publishEdition(t, "b", nodes, damaged)
	publishEdition(t, "x", edges)
	require.NoError(t, damaged.Delete(t.Context(), tabletest.Objects(t, damaged, "data/1-")))
	objects := tabletest.Objects(t, nodes, "")
	for message, other := range map[string]store.Store{
		"table edges is at edition x, and lacks b": edges,
		"nodes and edges are the same table":       nodes + "/.",
		"table edges: no table":                    tabletest.Dir(t),
		"table edges: table is damaged":            damaged,
	} {
		_, err := admin.GCGroup(t.Context(), groupOf(nodes, other), &admin.GCOptions{Retain: new(time.Duration(0))})
		require.ErrorContains(t, err, message)
		assert.Equal(t, objects, tabletest.Objects(t, nodes, ""), message)
	}
	_, err := admin.GCGroup(t.Context(), groupOf(nodes, edges), &admin.GCOptions{NoGroup: true})
	require.ErrorIs(t, err, reader.ErrInvalid)
}

func TestATableThatBeganAsACopyCanBeInAGroupWithItsOriginal(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	publishEdition(t, "a", nodes)
	require.NoError(t, os.CopyFS(string(edges), os.DirFS(string(nodes))))
	publishEdition(t, "b", nodes, edges)
	assert.EqualValues(t, 1, gcGroup(t, groupOf(nodes, edges), 0)[1].Expired)
}

func TestRetentionCountsFromWhenTheGroupLeftAnEdition(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	group := groupOf(nodes, edges)
	publishAt(t, 0, "a", nodes, edges)
	publishAt(t, day, "b", nodes, edges)
	publishAt(t, 2*day, "c", nodes)
	publishAt(t, 3*day, "d", nodes)
	assert.Equal(t, []string{"b c d", "b"}, editionsAfterGC(t, group, 20*day))
	publishAt(t, 30*day, "d", edges)
	assert.Equal(t, []string{"b c d", "b d"}, editionsAfterGC(t, group, 37*day-time.Second))
	assert.Equal(t, []string{"d", "d"}, editionsAfterGC(t, group, 37*day))
}

func TestAWrongClockOnOneTableNeitherEmptiesNorStopsAGroupsCollection(t *testing.T) {
	for clock, want := range map[time.Duration]string{0: "a b", 9000 * day: "a b", 60 * day: "b"} {
		nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
		group := groupOf(nodes, edges)
		publishAt(t, 50*day, "a", nodes, edges)
		publishAt(t, 51*day, "b", nodes)
		publishAt(t, clock, "b", edges)
		assert.Equal(t, []string{want, want}, editionsAfterGC(t, group, 100*day), clock)
		publishAt(t, 101*day, "c", nodes, edges)
		assert.Equal(t, []string{"c", "c"}, editionsAfterGC(t, group, 108*day), clock)
	}
}

func TestAHoldOnOneTableKeepsTheWholeGroupsVersionsAndWrites(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	group := groupOf(nodes, edges)
	for i, edition := range []string{"a", "b", "c"} {
		publishAt(t, time.Duration(i)*day, edition, nodes, edges)
	}
	at(t, 3*day, func(t *testing.T) {
		stage(t, nodes, 4, "waiting")
		rollback(t, edges, admin.RollbackOptions{Hold: true})
		for _, result := range gcGroup(t, group, 0) {
			assert.True(t, result.Held)
			assert.Equal(t, "edges", result.HeldBy)
		}
	})
	assert.Equal(t, []string{"a b c", "a b c b"}, editionsAfterGC(t, group, 30*day))
	at(t, 31*day, func(t *testing.T) { setHold(t, edges, false) })
	assert.Equal(t, []string{"a b c", "a b c b"}, editionsAfterGC(t, group, 37*day))
	assert.Len(t, staged(t, nodes), 1)
	assert.Equal(t, []string{"b c", "b"}, editionsAfterGC(t, group, 38*day))
	assert.Empty(t, staged(t, nodes))
}

func TestCollectionIsSafeForAReaderThatListsTheTablesInAnotherOrder(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	publishEdition(t, "old", nodes, edges)
	publishEdition(t, "a", nodes)
	publishEdition(t, "b", nodes, edges)
	publishEdition(t, "a", edges)
	gcGroup(t, groupOf(nodes, edges), 0)
	assert.Equal(t, "b", groupStatus(t, groupOf(nodes, edges)).Edition)
	assert.Equal(t, "a", groupStatus(t, groupOf(edges, nodes)).Edition)
	assert.Equal(t, "a b", retainedEditions(t, nodes))
}

func TestAnOvertakenCollectorReadsTheOtherTablesAgain(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	publishEdition(t, "a", nodes, edges)
	publishEdition(t, "b", nodes, edges)
	overtaken := tabletest.BeforeSwaps(nodes, func() {
		rollback(t, edges, admin.RollbackOptions{})
		add(t, nodes, item{ID: 1})
	})
	gcGroup(t, groupOf(overtaken, edges), 0)
	assert.Equal(t, "a", groupStatus(t, groupOf(nodes, edges)).Edition)
}
