package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// entriesWith counts the entries in Redis whose values hold a text.
func entriesWith(t *testing.T, redis *servers.Redis, text string) (n int) {
	for _, key := range testenv.RedisDo(t, redis, "KEYS", "*").([]any) {
		if strings.Contains(testenv.RedisDo(t, redis, "GET", key.(string)).(string), text) {
			n++
		}
	}
	return n
}

// readThrough reads a whole version as another process would.
func readThrough(t *testing.T, redis *servers.Redis, dir store.Dir, version string) {
	shared, err := rediscache.Open(redis.URL() + "?timeout=1m")
	require.NoError(t, err)
	defer shared.Close()
	table, err := reader.Open(t.Context(), &tabletest.Spy{Store: dir}, &reader.Options{Shared: shared, Version: version})
	require.NoError(t, err)
	snapshot, err := table.Snapshot()
	require.NoError(t, err)
	require.NoError(t, snapshot.Warm(t.Context(), reader.Query{}))
	require.NoError(t, snapshot.Close())
	require.NoError(t, table.Close())
}

func TestEvictFindsErasedRowsAfterTheirVersionsAreGone(t *testing.T) {
	for _, scope := range []string{"retired", "all"} {
		t.Run(scope, func(t *testing.T) {
			redis, dir := testenv.RedisServer(t, ""), store.Dir(t.TempDir())
			readThrough(t, redis, items(t, 3, "another table's"), "")
			first := stageItems(t, dir, 1, "erased")
			readThrough(t, redis, dir, first) // before there is a table
			_, err := admin.Publish(t.Context(), dir, first, nil)
			require.NoError(t, err)
			readThrough(t, redis, dir, "")
			readThrough(t, redis, dir, stageItems(t, dir, 1, "erased, and never published"))
			config := serving(&tabletest.Spy{Store: dir})
			config.Tables = append(config.Tables, server.TableConfig{Name: "pinned", Store: &tabletest.Spy{Store: dir}, Version: "1"})
			s := startWithRedis(t, redis.URL(), config)
			require.Equal(t, 2, entriesWith(t, redis, "erased"))

			_, err = admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{0}})
			require.NoError(t, err)
			_, err = admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true})
			require.NoError(t, err)
			_, err = admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
			require.NoError(t, err)
			assert.Equal(t, 4, inspect[redisReply](t, s, "redis").Removable.Retired.Entries)

			assert.Equal(t, 4, s.runJob(t, "items", "evict", fmt.Sprintf(`{"scope": %q}`, scope)).Result.Entries)
			assert.Zero(t, entriesWith(t, redis, "erased"))
			assert.Equal(t, 1, entriesWith(t, redis, "another table's"))
			assert.Zero(t, inspect[redisReply](t, s, "redis").Retired.Entries)
		})
	}
}

func TestEntriesThatNameNoTableAreRemovedOrReported(t *testing.T) {
	redis, dir := testenv.RedisServer(t, ""), items(t, 3, "a")
	s := startWithRedis(t, redis.URL(), serving(&tabletest.Spy{Store: dir}))
	for _, write := range []string{tabletest.Info(t, dir).WriteID, "0-" + strings.Repeat("a", 32)} {
		testenv.RedisDo(t, redis, "SET", "cistern:data/"+write+"/0-a.cst:0:1", "x")
	}
	report := inspect[redisReply](t, s, "redis")
	assert.Equal(t, []int{1, 1}, []int{report.Served.Entries, report.Unnamed.Entries})
	result := s.runJob(t, "items", "evict", `{"scope": "all"}`).Result
	assert.Equal(t, []int{1, 1}, []int{result.Entries, result.Unnamed})
	assert.EqualValues(t, 1, testenv.RedisDo(t, redis, "DBSIZE"))
}
