package cistern_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

var memberNames = []string{"nodes", "edges", "turns"}

// groupServer has some tables under memberNames.
type groupServer struct {
	members  []cistern.Member
	requests atomic.Int64
}

// serveMembers starts a server, which knows that the tables are a group if isGrouped is set.
func serveMembers(t *testing.T, isGrouped bool, poll time.Duration, stores ...store.Store) *groupServer {
	config := server.Config{Poll: poll}
	for i, st := range stores {
		config.Tables = append(config.Tables, server.TableConfig{Name: memberNames[i], Store: st})
	}
	if isGrouped {
		config.Groups = []server.GroupConfig{{Name: "map", Tables: memberNames[:len(stores)]}}
	}
	s, err := server.New(t.Context(), config)
	require.NoError(t, err)
	g := new(groupServer)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.requests.Add(1)
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		listening.Close()
		require.NoError(t, s.Close())
	})
	require.NoError(t, s.WaitReady(t.Context()))
	for _, table := range config.Tables {
		g.members = append(g.members, cistern.Member{Name: table.Name, URL: listening.URL + "/tables/" + table.Name})
	}
	return g
}

func openGroup(t *testing.T, members []cistern.Member, options reader.Options) *reader.Group {
	t.Helper()
	group, err := cistern.OpenGroup(t.Context(), members, &cistern.Options{Reader: options})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, group.Close()) })
	return group
}

func firstText(t *testing.T, table *reader.Table) string {
	t.Helper()
	row, _, err := tabletest.Bind[int64, item](t, table).Get(t.Context(), 0)
	require.NoError(t, err)
	return row.Text
}

func TestOneTableOfAServersGroupMovesWithIt(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	tabletest.WriteEdition(t, "tue", nodes)
	s := serveMembers(t, true, time.Hour, nodes, edges)
	open := func(version string) *reader.Table {
		table, err := cistern.Open(t.Context(), s.members[0].URL, &cistern.Options{Reader: reader.Options{Version: version, Poll: -1}})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, table.Close()) })
		return table
	}
	table := open("")
	assert.Equal(t, []string{"mon", "tue", "tue"}, []string{firstText(t, table), firstText(t, open("2")), firstText(t, open("edition=tue"))})

	tabletest.WriteEdition(t, "tue", edges)
	require.NoError(t, table.Refresh(t.Context()))
	assert.Equal(t, "tue", firstText(t, table))
	assert.Equal(t, "mon", firstText(t, openGroup(t, s.members, reader.Options{Version: "edition=mon"}).Table("edges")))

	_, err := admin.Rollback(t.Context(), edges, nil)
	require.NoError(t, err)
	require.NoError(t, table.Refresh(t.Context()))
	assert.Equal(t, "mon", firstText(t, table))
	assert.EqualValues(t, 1, table.Stats().Version)
}

func TestAReadOfACollectedVersionMovesTheGroupThroughAServer(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	group := openGroup(t, serveMembers(t, true, time.Hour, nodes, edges).members, reader.Options{Poll: -1})
	tabletest.WriteEdition(t, "tue", nodes, edges)
	tabletest.CollectAlone(t, nodes)
	assert.Equal(t, []string{"tue", "tue"}, []string{firstText(t, group.Table("nodes")), firstText(t, group.Table("edges"))})
}

func TestOpenGroupNamesTheTableAtFault(t *testing.T) {
	nodes, plain, absent := tabletest.Dir(t), tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes)
	tabletest.Write(t, plain, tabletest.ByID(), item{})
	withEdges := func(url string) []cistern.Member {
		return []cistern.Member{{Name: "nodes", URL: string(nodes)}, {Name: "edges", URL: url}}
	}
	for _, c := range []struct {
		members []cistern.Member
		is      error
		words   string
	}{
		{withEdges("ftp://maps/edges"), reader.ErrInvalid, "table edges: "},
		{withEdges(string(plain)), reader.ErrNoEdition, "table edges has no edition"},
		{serveMembers(t, false, time.Hour, nodes, plain).members, reader.ErrNoEdition, "table edges has no edition"},
		{serveMembers(t, true, time.Hour, nodes, plain).members, reader.ErrNoEdition, "table edges has no edition"},
		{serveMembers(t, true, time.Hour, nodes, absent).members, reader.ErrNoTable, "table edges: "},
	} {
		_, err := cistern.OpenGroup(t.Context(), c.members, nil)
		require.ErrorIs(t, err, c.is)
		require.ErrorContains(t, err, c.words)
	}
}

func TestOpeningAGroupSkipsItsAppends(t *testing.T) {
	nodes, edges := &tabletest.Spy{Store: new(tabletest.MemoryStore)}, &tabletest.Spy{Store: new(tabletest.MemoryStore)}
	tabletest.WriteEdition(t, "sun", nodes, edges)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	options := tabletest.Appending()
	options.Stream = "updates"
	for options.Batch = range int64(10_000) {
		tabletest.Write[item](t, edges, options) // with no rows, so that there is nothing to compact
	}
	toStores := func(open func()) (requests int) {
		ofNodes := nodes.Count(func() { requests = edges.Count(open) })
		return requests + ofNodes
	}
	expectMonday := func(group *reader.Group) {
		assert.Equal(t, "mon", group.Status().Edition)
		assert.Greater(t, group.Status().Tables[1].Served.Version, int64(10_000))
	}
	check := func(when string) {
		direct := toStores(func() {
			members := []reader.Member{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}}
			group, err := reader.OpenGroup(t.Context(), members, &reader.Options{Poll: -1})
			require.NoError(t, err)
			defer group.Close()
			expectMonday(group)
		})
		var s *groupServer
		byServer := toStores(func() { s = serveMembers(t, true, time.Hour, nodes, edges) })
		expectMonday(openGroup(t, s.members, reader.Options{Poll: -1}))
		t.Logf("%s: %d requests direct, %d by a server, %d through it", when, direct, byServer, s.requests.Load())
		assert.Less(t, max(direct, byServer, int(s.requests.Load())), 100, when)
	}
	check("at one edition")
	tabletest.WriteEdition(t, "tue", nodes)
	check("while the other table is ahead")
	_, err := admin.Rollback(t.Context(), nodes, nil)
	require.NoError(t, err)
	tabletest.WriteEdition(t, "wed", edges)
	check("while the table with the appends is ahead")
}
