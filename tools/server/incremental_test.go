package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// stageDifference stages an incremental rebuild of 1,000 items, which changes only the text of the first.
func stageDifference(t *testing.T, st store.Store, text string) string {
	options := tabletest.ByID()
	options.Incremental = true
	options.NoPublish = true
	rows := tabletest.Items(1000, "same")
	rows[0].Text = text
	write := tabletest.Write(t, st, options, rows...)
	require.Empty(t, write.Increment.FullReason)
	return write.WriteID
}

func TestAStagedDifferenceIsReadAsTheWholeTable(t *testing.T) {
	dir := items(t, 1000, "same")
	write := stageDifference(t, dir, "changed")
	s := startUnpolled(t, dir)
	assert.Contains(t, s.call(t, "GET /tables/items/get?key=0&version="+write, "").body, "changed")
	assert.Contains(t, s.call(t, "GET /tables/items/get?key=2&version="+write, "").body, "same")
	assert.Len(t, inspect[struct{ Layers []any }](t, s, "partitions?version="+write).Layers, 2)

	table, err := cistern.Open(t.Context(), s.url+"/tables/items", &cistern.Options{Reader: reader.Options{Version: write}})
	require.NoError(t, err)
	defer table.Close()
	rows, _, err := tabletest.Bind[int64, tabletest.Item](t, table).GetMany(t.Context(), []int64{0, 2})
	require.NoError(t, err)
	assert.Equal(t, []tabletest.Item{{ID: 0, Text: "changed"}, {ID: 2, Text: "same"}}, rows)
}

func TestAnIncrementalWriteExpiresWithAnyOfItsLayers(t *testing.T) {
	dir := items(t, 1000, "same")
	writes := map[string]string{"erased": stageDifference(t, dir, "erased"), "published": stageDifference(t, dir, "published")}
	config := serving(dir)
	config.Poll = time.Millisecond
	for name, write := range writes {
		config.Tables = append(config.Tables, server.TableConfig{Name: name, Store: dir, Version: write})
	}
	s := start(t, config)
	for name, write := range writes {
		require.Contains(t, s.call(t, "GET /tables/items/get?key=0&version="+write, "").body, name)
		require.Contains(t, s.call(t, "GET /tables/"+name+"/get?key=0", "").body, name)
	}

	_, err := admin.Publish(t.Context(), dir, writes["published"], nil)
	require.NoError(t, err)
	tabletest.CollectAlone(t, dir)
	require.Equal(t, http.StatusOK, s.change(t, "refresh", "").status)
	s.call(t, "GET /tables/items/get?key=0&version="+writes["erased"], "").refused(t, http.StatusNotFound, "no_version", writes["erased"])
	s.awaitState(t, "erased", "broken")
	assert.Contains(t, s.call(t, "GET /tables/items/get?key=0&version="+writes["published"], "").body, "published")
	assert.Contains(t, s.call(t, "GET /tables/published/get?key=0", "").body, "published")
}

func TestEvictKeepsAStagedDifference(t *testing.T) {
	redis, dir := testenv.RedisServer(t, ""), items(t, 1000, "same")
	readThrough(t, redis, dir, stageDifference(t, dir, "warmed"))
	s := startWithRedis(t, redis.URL(), serving(&tabletest.Spy{Store: dir}))
	assert.Positive(t, inspect[redisReply](t, s, "redis").Staged.Entries)
	assert.Zero(t, s.runJob(t, "items", "evict", `{"scope": "retired"}`).Result.Entries)
	assert.Equal(t, 1, entriesWith(t, redis, "warmed"))
}
