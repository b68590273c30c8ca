package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

type changeReply struct {
	Commit    schema.Commit
	Needs     []string
	Serving   string
	NotServed string `json:"not_served"`
}

func (s *running) change(t testing.TB, route, body string) reply {
	t.Helper()
	return s.post(t, "items/"+route, body)
}

// inspect decodes a route that must succeed.
func inspect[T any](t testing.TB, s *running, route string) T {
	t.Helper()
	r := s.call(t, "GET /tables/items/"+route, "")
	require.Equal(t, http.StatusOK, r.status, r.body)
	return decoded[T](t, r)
}

func stageItems(t testing.TB, st store.Store, n int, text string) string {
	options := tabletest.ByID()
	options.NoPublish = true
	return tabletest.Write(t, st, options, tabletest.Items(n, text)...).WriteID
}

// startUnpolled returns a server that moves to a new version only when it is told to.
func startUnpolled(t testing.TB, st store.Store) *running {
	config := serving(st)
	config.Poll = time.Hour
	return start(t, config)
}

func TestPublishNeedsEachWaiverAndIsServedAtOnce(t *testing.T) {
	dir := items(t, 10, "first")
	write := stageItems(t, dir, 2, "staged")
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "newer")...)
	s := startUnpolled(t, dir)
	publish := func(waivers string) reply {
		return s.change(t, "publish", fmt.Sprintf(`{"write_id": %q%s}`, write, waivers))
	}

	for waivers, words := range map[string]string{"": "needs force", `, "force": true`: "discard", `, "discard_newer": true`: "needs force"} {
		r := publish(waivers)
		r.refused(t, http.StatusConflict, "conflict", words)
		assert.Equal(t, []string{"force", "discard_newer"}, decoded[changeReply](t, r).Needs)
	}
	assert.True(t, decoded[changeReply](t, s.change(t, "hold", "")).Commit.Held)
	assert.Contains(t, decoded[changeReply](t, publish(`, "force": true, "discard_newer": true`)).Needs, "release")
	assert.False(t, decoded[changeReply](t, s.change(t, "release", "")).Commit.Held)

	for range 2 {
		assert.Equal(t, "5", decoded[changeReply](t, publish(`, "force": true, "discard_newer": true`)).Serving)
		assert.Equal(t, "staged", inspect[tabletest.Item](t, s, "get?key=0").Text)
	}
}

func TestARetriedRollbackGoesBackOnce(t *testing.T) {
	dir := items(t, 3, "first")
	s := startUnpolled(t, dir)
	for _, text := range []string{"second", "third"} {
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, text)...)
	}
	assert.Equal(t, "first", inspect[tabletest.Item](t, s, "get?key=0").Text)
	assert.Equal(t, "3", decoded[changeReply](t, s.change(t, "refresh", "")).Serving)

	s.change(t, "rollback", "").refused(t, http.StatusBadRequest, "invalid", `"from"`)
	s.change(t, "rollback", `{"from": 3, "to": 0}`).refused(t, http.StatusBadRequest, "invalid", `"to"`)
	s.change(t, "rollback?to=1", `{"from": 3}`).refused(t, http.StatusBadRequest, "invalid", "JSON body")
	assert.EqualValues(t, 2, decoded[changeReply](t, s.change(t, "rollback", `{"from": 3}`)).Commit.Restored)
	s.change(t, "rollback", `{"from": 3}`).refused(t, http.StatusConflict, "conflict", "from version 3")
	assert.Equal(t, "second", inspect[tabletest.Item](t, s, "get?key=0").Text)
}

func TestARollbackMendsATableThatCannotBeOpened(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "good")...)
	bad := tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "bad")...)
	require.NoError(t, os.Remove(tabletest.Path(t, dir, format.RangeIndexPath(bad.WriteID))))
	s := startUnpolled(t, dir)

	assert.Contains(t, decoded[changeReply](t, s.change(t, "hold", "")).NotServed, "is missing")
	assert.Equal(t, "4", decoded[changeReply](t, s.change(t, "rollback", `{"from": 3}`)).Serving)
	assert.Equal(t, "good", inspect[tabletest.Item](t, s, "get?key=0").Text)
}

func TestACommitWithNoKnownOutcomeNamesItsWrite(t *testing.T) {
	s := startUnpolled(t, &tabletest.Spy{Store: items(t, 3, "a"), Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "Swap" {
			return errors.New("no reply")
		}
		return apply()
	}})
	r := s.change(t, "hold", "")
	r.refused(t, http.StatusBadGateway, "commit_unknown", "no reply")
	assert.Regexp(t, "^1-", decoded[changeReply](t, r).Commit.WriteID)
}

func TestARequestThatComesTwiceIsNotCalledRefused(t *testing.T) {
	dir := items(t, 3, "first")
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "second")...)
	s := startUnpolled(t, dir)
	send := func(id string) reply {
		return s.call(t, "POST /tables/items/rollback", `{"from": 2}`, "Authorization", "Bearer "+adminToken, "Cistern-Request", id)
	}
	assert.Equal(t, "3", decoded[changeReply](t, send("a")).Serving)
	send("a").refused(t, http.StatusBadGateway, "commit_unknown", "came twice")
	send("b").refused(t, http.StatusConflict, "conflict", "from version 2")
}

func TestALongListOfDroppedCommitsSaysThatItIsCut(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	for range 2 {
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "a")...)
	}
	lengthenHistory(t, dir, 300)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "b")...)
	s := startUnpolled(t, dir)
	s.change(t, "hold", `{"from": 0}`).refused(t, http.StatusBadRequest, "invalid", `"from"`)
	dropped := decoded[struct {
		Dropped struct {
			After    int64
			Commits  []schema.Commit
			Complete bool
		}
	}](t, s.change(t, "rollback", `{"from": 301, "to": 1}`)).Dropped
	require.Len(t, dropped.Commits, 1)
	assert.Equal(t, []any{int64(1), int64(301), false}, []any{dropped.After, dropped.Commits[0].Version, dropped.Complete})
}
