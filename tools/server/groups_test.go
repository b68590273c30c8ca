package server_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

type groupReply struct {
	admin.GroupStatus
	Name, State string
	Problem     wire.Error
}

func startMap(t *testing.T, nodes, edges store.Store, poll time.Duration) *running {
	return start(t, server.Config{
		Tables:     []server.TableConfig{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}},
		Groups:     []server.GroupConfig{{Name: "map", Tables: []string{"nodes", "edges"}}},
		AdminToken: adminToken,
		Poll:       poll,
	})
}

func (s *running) group(t *testing.T) groupReply {
	t.Helper()
	groups := decoded[struct{ Groups []groupReply }](t, s.call(t, "GET /groups", "")).Groups
	require.Len(t, groups, 1)
	return groups[0]
}

func (s *running) post(t testing.TB, route, body string) reply {
	t.Helper()
	return s.call(t, "POST /tables/"+route, body, "Authorization", "Bearer "+adminToken)
}

// firstRow returns the version and the edition that a get's reply names, and the row's text.
func (s *running) firstRow(t *testing.T, table, version string) string {
	t.Helper()
	query := url.Values{"key": {"0"}}
	if version != "" {
		query.Set("version", version)
	}
	r := s.call(t, "GET /tables/"+table+"/get?"+query.Encode(), "")
	require.Equal(t, http.StatusOK, r.status, r.body)
	return fmt.Sprint(r.header.Get("Cistern-Version"), " ", r.header.Values("Cistern-Edition"), " ", decoded[tabletest.Item](t, r).Text)
}

func (s *running) firstRows(t *testing.T) []string {
	t.Helper()
	return []string{s.firstRow(t, "nodes", ""), s.firstRow(t, "edges", "")}
}

func TestAGroupIsPublishedAndRolledBackAsOne(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	s := startMap(t, nodes, edges, time.Hour)
	type outcome struct {
		Serving   string
		NotServed string `json:"not_served"`
	}
	publish := func(name string, st store.Store) outcome {
		options := tabletest.ByID()
		options.Edition = "tue"
		options.NoPublish = true
		write := tabletest.Write(t, st, options, tabletest.Items(10, "tue")...)
		return decoded[outcome](t, s.post(t, name+"/publish", fmt.Sprintf(`{"write_id": %q}`, write.WriteID)))
	}

	assert.Equal(t, outcome{"1", "group map serves edition mon; table edges is at edition mon, and lacks tue"}, publish("nodes", nodes))
	assert.Equal(t, []string{"1 [mon] mon", "1 [mon] mon"}, s.firstRows(t))
	want, err := admin.Group(t.Context(), []admin.Member{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}})
	require.NoError(t, err)
	assert.Equal(t, groupReply{GroupStatus: want, Name: "map", State: "serving"}, s.group(t))
	assert.Contains(t, s.call(t, "GET /tables/nodes", "").body, `"group":"map"`)
	assert.Contains(t, s.call(t, "GET /metrics", "").body, `cistern_group_edition_info{edition="mon",group="map"} 1
# HELP cistern_group_table_lags`)
	assert.Contains(t, s.call(t, "GET /metrics", "").body, `cistern_group_table_lags{group="map",table="edges"} 1
cistern_group_table_lags{group="map",table="nodes"} 0`)

	assert.Equal(t, outcome{Serving: "2"}, publish("edges", edges))
	assert.Equal(t, []string{"2 [tue] tue", "2 [tue] tue"}, s.firstRows(t))
	assert.Equal(t, "tue", s.call(t, "POST /tables/nodes/scan", "").header.Get("Cistern-Edition"))

	s.post(t, "edges/rollback", `{"from": 2, "to": "edition=sun"}`).refused(t, http.StatusNotFound, "no_version", "edition sun")
	s.post(t, "edges/rollback", `{"from": 2, "to": "mon"}`).refused(t, http.StatusBadRequest, "invalid", "edition=NAME")
	assert.Equal(t, outcome{Serving: "3"}, decoded[outcome](t, s.post(t, "edges/rollback", `{"from": 2, "to": "edition=mon"}`)))
	assert.Equal(t, []string{"1 [mon] mon", "3 [mon] mon"}, s.firstRows(t))
	assert.Equal(t, "2 [tue] tue", s.firstRow(t, "edges", "edition=tue"), "a caller who had pinned it goes on")
}

func TestAnEditionStandsForItsNewestVersion(t *testing.T) {
	nodes, edges := &tabletest.Spy{Store: tabletest.Dir(t)}, tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	s := startMap(t, nodes, edges, time.Hour)
	const edition = "tue+1&x=%"
	s.call(t, "GET /tables/nodes?version=edition="+url.QueryEscape(edition), "").refused(t, http.StatusNotFound, "no_version", edition)
	s.call(t, "GET /tables/nodes?version=edition=", "").refused(t, http.StatusBadRequest, "invalid", "edition")

	tabletest.WriteEdition(t, edition, nodes)
	assert.Equal(t, "2 ["+edition+"] "+edition, s.firstRow(t, "nodes", "edition="+edition), "another server may have named it")
	assert.Zero(t, nodes.Count(func() { s.firstRow(t, "nodes", "edition="+edition) }))

	for _, st := range []store.Store{nodes, edges} {
		tabletest.Write(t, st, tabletest.Appending(), tabletest.Item{Text: "amended"})
	}
	s.post(t, "edges/refresh", "")
	assert.Equal(t, "3 ["+edition+"] amended", s.firstRow(t, "nodes", "edition="+edition))
	assert.Equal(t, "2 [mon] amended", s.firstRow(t, "edges", "edition=mon"))
	assert.NotContains(t, s.call(t, "GET /tables/nodes", "").body, "read_problem")
}

func TestATableIsPinnedToAnEdition(t *testing.T) {
	dir := items(t, 10, "none")
	tabletest.WriteEdition(t, "mon", dir)
	config := serving(dir)
	config.Tables[0].Version = "edition=mon"
	s := start(t, config)
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{Text: "amended"})
	tabletest.WriteEdition(t, "tue", dir)
	for version, want := range map[string]string{"": "2 [mon] mon", "edition=mon": "2 [mon] mon", "edition=tue": "4 [tue] tue", "1": "1 [] none"} {
		assert.Equal(t, want, s.firstRow(t, "items", version))
	}
}

func TestAGroupWithNoEditionInCommonNamesTheTable(t *testing.T) {
	nodes, edges := tabletest.Dir(t), items(t, 10, "none")
	tabletest.WriteEdition(t, "mon", nodes)
	s := startMap(t, nodes, edges, time.Millisecond)
	expectBroken := func(why string) {
		t.Helper()
		require.Eventually(t, func() bool { return s.call(t, "GET /readyz", "").status != http.StatusOK }, patience, time.Millisecond)
		require.Eventually(t, func() bool { return s.group(t).Problem.Code == "no_edition" }, patience, time.Millisecond)
		s.call(t, "GET /tables/nodes/get?key=0", "").refused(t, http.StatusNotFound, "no_edition", "table edges")
		s.post(t, "nodes/refresh", "").refused(t, http.StatusNotFound, "no_edition", why)
		group := s.group(t)
		assert.Equal(t, []string{"broken", ""}, []string{group.State, group.Edition})
		assert.Contains(t, group.Problem.Message, why)
		assert.Equal(t, []bool{false, true}, []bool{group.Tables[0].Lags, group.Tables[1].Lags})
	}
	expectBroken("table edges has no edition at version 1")

	tabletest.WriteEdition(t, "mon", edges)
	s.awaitState(t, "edges", "serving")
	_, err := admin.Rollback(t.Context(), edges, nil)
	require.NoError(t, err)
	s.awaitState(t, "nodes", "stale")
	assert.Contains(t, s.group(t).Problem.Message, "table edges has no edition at version 3")
	assert.Equal(t, []string{"1 [mon] mon", "2 [mon] mon"}, s.firstRows(t))

	tabletest.CollectAlone(t, edges)
	expectBroken("table edges has no edition at version 4")
	require.Eventually(t, func() bool { return len(tabletest.Mappings(t, edges)) == 0 }, patience, time.Millisecond, "its rows may have been erased")

	tabletest.WriteEdition(t, "tue", nodes, edges)
	s.awaitState(t, "edges", "serving")
	assert.Equal(t, []string{"2 [tue] tue", "5 [tue] tue"}, s.firstRows(t))
}

func TestAGroupThatCannotMoveStopsServingWhatHasExpired(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	var isDown atomic.Bool
	flaky := &tabletest.Spy{Store: edges, Intercept: func(_ tabletest.Call, apply func() error) error {
		if isDown.Load() {
			return errors.New("the store is down")
		}
		return apply()
	}}
	tabletest.WriteEdition(t, "mon", nodes, edges)
	s := startMap(t, nodes, flaky, time.Millisecond)
	s.firstRows(t)
	isDown.Store(true)
	s.awaitState(t, "nodes", "stale")
	assert.Contains(t, s.group(t).Problem.Message, "table edges: ")

	tabletest.WriteEdition(t, "tue", nodes, edges)
	tabletest.CollectAlone(t, nodes)
	s.awaitState(t, "edges", "broken")
	assert.NotEqual(t, http.StatusOK, s.call(t, "GET /tables/nodes/get?key=0&version=1", "").status)
	isDown.Store(false)
	s.awaitState(t, "edges", "serving")
	assert.Equal(t, []string{"3 [tue] tue", "2 [tue] tue"}, s.firstRows(t))
}

func TestATableThatIsAheadOfItsGroupIsFollowedToo(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	pointer := tabletest.Path(t, nodes, "current.json")
	backup := tabletest.ReadFile(t, pointer)
	tabletest.WriteEdition(t, "tue", nodes)
	s := startMap(t, nodes, edges, time.Hour)
	assert.Equal(t, "2 [tue] tue", s.firstRow(t, "nodes", "2"))

	require.NoError(t, os.WriteFile(pointer, backup, 0o600))
	s.post(t, "nodes/refresh", "")
	s.call(t, "GET /tables/nodes/get?key=0&version=2", "").refused(t, http.StatusNotFound, "no_version", "versions 1 to 1")
}

func TestAHistoryIsReadOnceToOpenAndOnceForUnknownEditions(t *testing.T) {
	dir, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", dir, edges)
	for run := range 8 {
		tabletest.WriteEdition(t, fmt.Sprint("run-", run), dir)
	}
	var read sync.Map
	var rereads atomic.Int32
	nodes := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if _, again := read.Swap(call.Name, true); again && call.Method == "ReadAt" {
			rereads.Add(1)
		}
		return apply()
	}}
	s := startMap(t, nodes, edges, time.Hour)
	assert.Zero(t, rereads.Swap(0))

	read.Clear()
	ask := func(edition string) {
		s.call(t, "GET /tables/nodes?version=edition="+edition, "").refused(t, http.StatusNotFound, "no_version", edition)
	}
	ask("tue")
	assert.Zero(t, rereads.Load())
	assert.Equal(t, 1, nodes.Count(func() { ask("tue") }), "the pointer")
	assert.Equal(t, 1, nodes.Count(func() { ask("wed") }))
	assert.Equal(t, "3 [run-1] run-1", s.firstRow(t, "nodes", "edition=run-1"))
}

func TestAClientIsToldThatTheServersGroupHasNoEdition(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes)
	tabletest.WriteEdition(t, "tue", edges)
	s := startMap(t, nodes, edges, time.Hour)
	table, err := cistern.Open(t.Context(), s.url+"/tables/nodes", &cistern.Options{Reader: reader.Options{Version: "edition=mon"}})
	require.NoError(t, err)
	defer table.Close()
	_, _, err = tabletest.Bind[int64, tabletest.Item](t, table).Get(t.Context(), 0)
	require.ErrorIs(t, err, reader.ErrNoEdition)
	require.NotErrorIs(t, err, reader.ErrCorrupt)
}

func TestATableThatIsAheadShowsItsHoldAndWarmsWhatItServes(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	tabletest.WriteEdition(t, "tue", edges)
	s := startMap(t, nodes, edges, time.Hour)
	type table struct {
		Version int
		Held    bool
	}
	s.post(t, "edges/hold", "")
	assert.Equal(t, table{1, true}, decoded[table](t, s.call(t, "GET /tables/edges", "")))
	assert.Equal(t, table{1, false}, decoded[table](t, s.call(t, "GET /tables/edges?version=1", "")))
	assert.Equal(t, []table{{1, false}, {1, true}}, decoded[struct{ Tables []table }](t, s.call(t, "GET /tables", "")).Tables)

	job := decoded[struct{ Options struct{ Version string } }](t, s.post(t, "edges/warm", "{}"))
	assert.Equal(t, "1", job.Options.Version)
}

func TestATableThatClosesWithItsGroupKeepsItsMirrorUntilItsOwnVersionExpires(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes, edges)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	config := server.Config{
		Tables: []server.TableConfig{
			{Name: "nodes", Store: &tabletest.Spy{Store: nodes}, MirrorDir: t.TempDir()},
			{Name: "edges", Store: &tabletest.Spy{Store: edges}, MirrorDir: t.TempDir()},
		},
		Groups:     []server.GroupConfig{{Name: "map", Tables: []string{"nodes", "edges"}}},
		AdminToken: adminToken,
		Poll:       time.Millisecond,
		Logger:     slog.New(slog.NewTextHandler(log, nil)),
	}
	s := start(t, config)
	isMirrored := func(table int) bool {
		copies, _ := filepath.Glob(filepath.Join(config.Tables[table].MirrorDir, "*", "[^p]*"))
		return len(copies) > 0
	}
	logged := func(words string) int { return strings.Count(string(tabletest.ReadFile(t, log.Name())), words) }
	require.Eventually(t, func() bool { return isMirrored(0) && isMirrored(1) }, patience, time.Millisecond)

	tabletest.WriteEdition(t, "tue", edges)
	tabletest.CollectAlone(t, edges)
	require.Eventually(t, func() bool { return logged("table is closed") == 2 && !isMirrored(1) }, patience, time.Millisecond)
	s.post(t, "nodes/refresh", "") // which waits for the group to have closed
	assert.True(t, isMirrored(0))
	assert.Zero(t, logged(`has expired" table=nodes`))

	tabletest.WriteEdition(t, "wed", nodes)
	tabletest.CollectAlone(t, nodes)
	require.Eventually(t, func() bool { return !isMirrored(0) }, patience, time.Millisecond)
}

func TestBadGroupsAreRefused(t *testing.T) {
	dir := tabletest.Dir(t)
	tables := []server.TableConfig{{Name: "a", Store: dir}, {Name: "b", Store: dir}, {Name: "old", Store: dir, Version: "1"}}
	group := func(name string, tables ...string) server.GroupConfig {
		return server.GroupConfig{Name: name, Tables: tables}
	}
	for words, groups := range map[string][]server.GroupConfig{
		`"a/b" cannot name a group`:                  {group("a/b", "a")},
		`two groups are named "g"`:                   {group("g", "a"), group("g", "b")},
		`group "g" has no tables`:                    {group("g")},
		`the table "c", but no table has that name`:  {group("g", "a", "c")},
		`group "g" has the table "a" twice`:          {group("g", "a", "a")},
		`table "b" is in the groups "g" and "other"`: {group("g", "a", "b"), group("other", "b")},
		`table "old" is pinned`:                      {group("g", "a", "old")},
	} {
		_, err := server.New(t.Context(), server.Config{Tables: tables, Groups: groups})
		require.ErrorIs(t, err, reader.ErrInvalid, words)
		require.ErrorContains(t, err, words)
	}
}
