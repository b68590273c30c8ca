package reader_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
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

func mapOf(nodes, edges store.Store) []reader.Member {
	return []reader.Member{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}}
}

// openMap is a group of two tables, and their rows.
type openMap struct {
	*reader.Group
	nodes, edges *itemRows
}

func openGroup(t *testing.T, members []reader.Member, options reader.Options) openMap {
	t.Helper()
	options.Poll = -1
	group, err := reader.OpenGroup(t.Context(), members, &options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, group.Close()) })
	bind := func(name string) *itemRows { return tabletest.Bind[int64, tabletest.Item](t, group.Table(name)) }
	return openMap{group, bind("nodes"), bind("edges")}
}

func (m openMap) texts(t *testing.T) []string {
	t.Helper()
	return []string{servedText(t, m.nodes), servedText(t, m.edges)}
}

func (m openMap) refreshed(t *testing.T) []string {
	t.Helper()
	require.NoError(t, m.Refresh(t.Context()))
	return m.texts(t)
}

func TestAGroupMovesOnceEveryTableHasTheEdition(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	var swaps []string
	m := openGroup(t, mapOf(nodes, edges), reader.Options{OnSwap: func(from, to schema.Commit, err error) {
		swaps = append(swaps, fmt.Sprint(from.Version, to.Version, err))
	}})
	monday, err := m.Snapshot()
	require.NoError(t, err)
	defer monday.Close()

	tabletest.WriteEdition(t, "tue", nodes)
	tabletest.Write(t, edges, tabletest.Appending(), tabletest.Item{Text: "mon, amended"})
	assert.Equal(t, []string{"mon", "mon, amended"}, m.refreshed(t), "appends flow while a table is ahead")
	status := m.Status()
	assert.Equal(t, "mon", status.Edition)
	assert.Equal(t, []string{"", "tue"}, []string{status.Tables[0].Lacks, status.Tables[1].Lacks})
	assert.Equal(t, []string{"mon", "tue"}, []string{status.Tables[0].Served.Edition, status.Tables[0].Current.Edition})

	tabletest.WriteEdition(t, "tue", edges)
	require.NoError(t, m.Table("nodes").Close(), "only the group closes it")
	require.NoError(t, m.Table("nodes").Refresh(t.Context()))
	assert.Equal(t, []string{"tue", "tue"}, m.texts(t))
	assert.Equal(t, []string{"mon", "mon"}, []string{monday.Edition(), servedText(t, m.edges.At(monday.Table("edges")))})

	_, err = admin.Rollback(t.Context(), edges, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"mon", "mon, amended"}, m.refreshed(t), "rolling one back takes all back")
	assert.Equal(t, []string{"1 2 <nil>", "1 2 <nil>", "2 3 <nil>", "2 1 <nil>", "3 4 <nil>"}, swaps)
	assert.Equal(t, [2]int64{1, 2}, served(m.Table("nodes")))

	require.NoError(t, m.Close())
	_, _, err = m.edges.Get(t.Context(), 0)
	require.ErrorIs(t, err, reader.ErrClosed)
	_, err = m.Snapshot()
	require.ErrorIs(t, err, reader.ErrClosed)
	require.ErrorIs(t, m.Refresh(t.Context()), reader.ErrClosed)
}

func TestNoTableMovesIfOneCannot(t *testing.T) {
	type other struct {
		ID int64 `cistern:"id"`
	}
	options := writer.Options{Key: []string{"id"}, Edition: "tue", Force: true}
	for words, spoil := range map[string]func(*testing.T, store.Dir){
		"does not suit the bound types": func(t *testing.T, edges store.Dir) { tabletest.Write(t, edges, options, other{}) },
		"is missing": func(t *testing.T, edges store.Dir) {
			commit := tabletest.Write(t, edges, options, tabletest.Item{})
			require.NoError(t, os.RemoveAll(filepath.Join(string(edges), "data", commit.WriteID)))
		},
	} {
		t.Run(words, func(t *testing.T) {
			nodes, edges := tabletest.Dir(t), tabletest.DirToDamage(t)
			tabletest.WriteEdition(t, "mon", nodes, edges)
			m := openGroup(t, mapOf(nodes, edges), reader.Options{})
			tabletest.WriteEdition(t, "tue", nodes)
			spoil(t, edges)
			err := m.Refresh(t.Context())
			require.ErrorContains(t, err, "table edges: ")
			require.ErrorContains(t, err, words)
			assert.Equal(t, []string{"mon", "mon"}, m.texts(t))
			assert.Equal(t, "mon", m.Status().Edition)
			assert.Equal(t, err, m.Table("nodes").Stats().SwapError)

			tabletest.WriteEdition(t, "wed", nodes, edges)
			assert.Equal(t, []string{"wed", "wed"}, m.refreshed(t))
		})
	}
}

func TestWithNoEditionInCommonAGroupKeepsItsOwnWhileThatIsRetained(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "sun", edges)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	m := openGroup(t, mapOf(nodes, edges), reader.Options{})
	_, err := admin.Rollback(t.Context(), edges, nil)
	require.NoError(t, err)

	const why = "table nodes is at edition mon, and lacks sun; table edges is at edition sun, and lacks mon"
	err = m.Refresh(t.Context())
	require.ErrorIs(t, err, reader.ErrNoEdition)
	require.ErrorContains(t, err, why)
	assert.Equal(t, []string{"mon", "mon"}, m.texts(t))
	_, err = reader.OpenGroup(t.Context(), mapOf(nodes, edges), nil)
	require.ErrorIs(t, err, reader.ErrNoEdition)
	require.ErrorContains(t, err, why)

	tabletest.CollectAlone(t, edges)
	require.ErrorIs(t, m.Refresh(t.Context()), reader.ErrNoEdition)
	_, _, err = m.nodes.Get(t.Context(), 0)
	require.ErrorContains(t, err, why)
	assert.Empty(t, m.Status().Edition)
	assert.Empty(t, tabletest.Mappings(t, edges), "its rows may have been erased")

	tabletest.WriteEdition(t, "tue", nodes, edges)
	assert.Equal(t, []string{"tue", "tue"}, m.refreshed(t))
}

func TestAGroupRefusesBadInput(t *testing.T) {
	nodes, edges, plain := tabletest.Dir(t), tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	commitText(t, plain, "no edition")
	for words, c := range map[string]struct {
		members []reader.Member
		options reader.Options
		is      error
	}{
		"at least one table":                      {is: reader.ErrInvalid},
		"table 1 of the group has no name":        {members: []reader.Member{{Store: nodes}}, is: reader.ErrInvalid},
		"table edges has no store":                {members: mapOf(nodes, nil), is: reader.ErrInvalid},
		"two tables of the group are named nodes": {members: append(mapOf(nodes, edges), mapOf(nodes, edges)...), is: reader.ErrInvalid},
		"table edges has no edition at version 1": {members: mapOf(nodes, plain), is: reader.ErrNoEdition},
		"table nodes has no edition at version 1": {members: mapOf(plain, edges), is: reader.ErrNoEdition},
		"table edges: ":                           {members: mapOf(nodes, edges+"/absent"), is: reader.ErrNoTable},
		"give edition=NAME":                       {mapOf(nodes, edges), reader.Options{Version: "1"}, reader.ErrInvalid},
		"table nodes: ":                           {mapOf(nodes, edges), reader.Options{Version: "edition=tue"}, reader.ErrNoVersion},
		"cannot share a MirrorDir":                {mapOf(nodes, nodes), reader.Options{MirrorDir: t.TempDir()}, reader.ErrInvalid},
	} {
		_, err := reader.OpenGroup(t.Context(), c.members, &c.options)
		require.ErrorIs(t, err, c.is, words)
		require.ErrorContains(t, err, words)
	}
}

func TestANameThatTheGroupLacksIsInEveryError(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	m := openGroup(t, mapOf(nodes, edges), reader.Options{})
	snapshot, err := m.Snapshot()
	require.NoError(t, err)
	defer snapshot.Close()

	roads, held := m.Table("roads"), snapshot.Table("roads")
	_, infoErr := roads.Info()
	_, snapshotErr := roads.Snapshot()
	_, olderErr := roads.SnapshotAt(t.Context(), "1")
	_, _, getErr := m.nodes.At(held).Get(t.Context(), 0)
	bindErr := tabletest.BindError[int64, tabletest.Item](roads)
	for _, err := range []error{infoErr, snapshotErr, olderErr, getErr, bindErr, roads.Refresh(t.Context()), roads.Stats().SwapError, held.Warm(t.Context())} {
		require.ErrorIs(t, err, reader.ErrInvalid)
		require.ErrorContains(t, err, `no table named "roads", only nodes, edges`)
	}
	assert.PanicsWithError(t, infoErr.Error(), func() { held.Info() })
	require.NoError(t, roads.Close())
	require.NoError(t, held.Close())
}

func TestRowsReadOnlyTheirOwnTablesSnapshots(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	m := openGroup(t, mapOf(nodes, edges), reader.Options{})
	snapshot, err := m.Snapshot()
	require.NoError(t, err)
	defer snapshot.Close()
	_, _, err = m.nodes.At(snapshot.Table("nodes")).Select().At(snapshot.Table("edges")).Get(t.Context(), 0)
	require.ErrorIs(t, err, reader.ErrInvalid)
	require.ErrorContains(t, err, "the snapshot is of table edges, but the rows are bound to table nodes")

	tabletest.WriteEdition(t, "tue", nodes, edges)
	other := openGroup(t, mapOf(nodes, edges), reader.Options{})
	assert.Equal(t, "mon", servedText(t, other.nodes.At(snapshot.Table("nodes"))), "another handle of the same table will do")
	_, _, err = other.nodes.At(snapshot.Table("edges")).Get(t.Context(), 0)
	require.ErrorIs(t, err, reader.ErrInvalid)
}

func TestAGroupIsPinnedToAnEdition(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	tabletest.Write(t, edges, tabletest.Appending(), tabletest.Item{Text: "mon, amended"})
	tabletest.WriteEdition(t, "tue", nodes, edges)
	m := openGroup(t, mapOf(nodes, edges), reader.Options{Version: "edition=mon"})
	assert.Equal(t, []string{"mon", "mon, amended"}, m.refreshed(t))
	assert.Equal(t, "mon", m.Status().Edition)
}

func TestAReadOfACollectedFileMovesTheWholeGroup(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	m := openGroup(t, mapOf(nodes, edges), reader.Options{})
	tabletest.WriteEdition(t, "tue", nodes, edges)
	tabletest.CollectAlone(t, nodes)
	assert.Equal(t, []string{"tue", "tue"}, m.texts(t))
}

func TestAGroupOpensAndWarmsItsTablesSideBySide(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	synctest.Test(t, func(t *testing.T) {
		first, second := newRemote(t, nodes), newRemote(t, edges)
		var m openMap
		assert.Equal(t, cost{2, 3}, first.cost(func() { m = openGroup(t, mapOf(first, second), reader.Options{}) }))
		assert.Equal(t, cost{1, 1}, first.cost(func() { require.NoError(t, m.Refresh(t.Context())) }), "a poll")
		m.texts(t)

		tabletest.WriteEdition(t, "tue", nodes)
		require.NoError(t, m.Refresh(t.Context()))
		assert.Equal(t, cost{1, 1}, first.cost(func() { require.NoError(t, m.Refresh(t.Context())) }), "a poll while it is ahead")
		tabletest.WriteEdition(t, "tue", edges)
		require.NoError(t, m.Refresh(t.Context()))
		assert.Zero(t, first.cost(func() { assert.Equal(t, []string{"tue", "tue"}, m.texts(t)) }), "both are warm")
	})
}

func TestAGroupsTablesShareAMirror(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	m := openGroup(t, mapOf(&tabletest.Spy{Store: nodes}, &tabletest.Spy{Store: edges}), reader.Options{MirrorDir: t.TempDir()})
	require.Eventually(t, func() bool {
		return m.Table("nodes").Stats().MirroredFiles == 1 && m.Table("edges").Stats().MirroredFiles == 1
	}, time.Minute, time.Millisecond)
	assert.Equal(t, []string{"mon", "mon"}, m.texts(t))
}

// The group has many tables so that a move takes long enough to be caught in the middle.
func TestNoReadSeesAnOldEditionAfterOneHasSeenTheNew(t *testing.T) {
	const tables, editions = 64, 40
	st := new(tabletest.MemoryStore)
	tabletest.WriteEdition(t, "00", st)
	members := mapOf(st, st)
	for i := len(members); i < tables; i++ {
		members = append(members, reader.Member{Name: fmt.Sprint(i), Store: st})
	}
	members[1], members[tables-1] = members[tables-1], members[1]
	m := openGroup(t, members, reader.Options{Warm: -1})

	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	readers.Go(func() {
		newest := ""
		for i := 0; !done.Load(); i++ {
			snapshot, err := m.Table([]string{"nodes", "edges"}[i%2]).Snapshot()
			if err != nil {
				t.Error(err)
				return
			}
			edition := snapshot.Info().Edition
			_ = snapshot.Close() // it was only read
			if edition < newest {
				assert.Fail(t, "the edition went back", "from %s to %s", newest, edition)
				return
			}
			newest = edition
		}
	})
	for edition := 1; edition < editions; edition++ {
		tabletest.WriteEdition(t, fmt.Sprintf("%02d", edition), st)
		require.NoError(t, m.Refresh(t.Context()))
	}
}
