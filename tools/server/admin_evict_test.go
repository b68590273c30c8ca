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

// getThrough gets some items by key as another process would, which leaves their rows in Redis.
func getThrough(t *testing.T, redis *servers.Redis, dir store.Dir, ids ...int64) {
	shared, err := rediscache.Open(redis.URL() + "?timeout=1m")
	require.NoError(t, err)
	defer shared.Close()
	table := tabletest.Open(t, &tabletest.Spy{Store: dir}, &reader.Options{Shared: shared})
	_, found, err := tabletest.Bind[int64, tabletest.Item](t, table).GetMany(t.Context(), ids)
	require.NoError(t, err)
	require.NotContains(t, found, false)
	require.NoError(t, table.Close())
}

// marked returns items that fill many blocks, of which only the first has the marker.
func marked(marker string) []tabletest.Item {
	all := tabletest.Items(3000, "")
	for i := range all {
		all[i].Text = fmt.Sprintf("%0100d", i)
	}
	all[0].Text = marker
	return all
}

type rowAmount struct {
	Entries, Bytes, Rows int
	RowBytes             int `json:"row_bytes"`
}

func TestErasureAndEvictionReachSingleRows(t *testing.T) {
	redis, dir, other := testenv.RedisServer(t, ""), tabletest.Dir(t), tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), marked("erased")...)
	tabletest.Write(t, other, tabletest.ByID(), marked("another table's")...)
	getThrough(t, redis, other, 0)
	getThrough(t, redis, dir, 0, 2000, 4000)
	s := startWithRedis(t, redis.URL(), serving(&tabletest.Spy{Store: dir}))
	survey := func() struct{ Served, Retired rowAmount } {
		return inspect[struct{ Served, Retired rowAmount }](t, s, "redis")
	}
	evict := func(body string) rowAmount {
		job := s.runJob(t, "items", "evict", body)
		return inspect[struct{ Result rowAmount }](t, s, "jobs/"+job.ID).Result
	}
	old := survey().Served
	assert.Equal(t, 3, old.Rows)
	assert.Greater(t, old.Entries, old.Rows)
	assert.InDelta(t, 3*200, old.RowBytes, 3*100)
	assert.Greater(t, old.Bytes, old.RowBytes)
	assert.Zero(t, evict(`{"scope": "retired"}`))
	require.Equal(t, 1, entriesWith(t, redis, "erased"))

	_, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{0}})
	require.NoError(t, err)
	_, err = admin.Compact(t.Context(), dir, &admin.CompactOptions{Full: true})
	require.NoError(t, err)
	_, err = admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
	getThrough(t, redis, dir, 1000, 3000, 5000, 5900)
	assert.Equal(t, old, survey().Retired)
	assert.Equal(t, old, evict(`{"scope": "retired"}`))
	assert.Zero(t, entriesWith(t, redis, "erased"))
	assert.Equal(t, 4, survey().Served.Rows)

	row := testenv.RedisDo(t, redis, "KEYS", "cistern:"+tabletest.Info(t, dir).TableID+"/"+strings.Repeat("?", 19)).([]any)[0].(string)
	testenv.RedisDo(t, redis, "RESTORE", row, "0", testenv.RedisDo(t, redis, "DUMP", row).(string), "REPLACE", "IDLETIME", "7200")
	survey() // which must not count as a read
	assert.Equal(t, 1, evict(`{"scope": "idle", "idle_seconds": 3600}`).Rows)
	assert.Equal(t, 3, evict(`{"scope": "all"}`).Rows)
	assert.Empty(t, testenv.RedisDo(t, redis, "KEYS", "cistern:"+tabletest.Info(t, dir).TableID+"/*"))
	assert.Equal(t, 1, entriesWith(t, redis, "another table's"))
}
