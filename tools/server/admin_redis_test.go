package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

type jobReply struct {
	ID, State, Error string
	Done, Total      int64
	Result           struct{ Entries, Stored, Kept, Unnamed int }
}

type redisReply struct {
	Served, Staged, Retired struct{ Entries int }
	Removable               struct{ Served, Staged, Retired struct{ Entries int } }
	Unnamed                 struct{ Entries int }
	Idle                    []struct {
		From   int `json:"from_seconds"`
		Served struct{ Entries int }
	}
	NoIdle string `json:"no_idle"`
}

func startWithRedis(t *testing.T, url string, config server.Config) *running {
	var err error
	config.Redis, err = rediscache.Open(url + "?timeout=1m")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, config.Redis.Close()) })
	return start(t, config)
}

func (s *running) runJob(t *testing.T, table, route, body string) jobReply {
	t.Helper()
	r := s.call(t, "POST /tables/"+table+"/"+route, body, "Authorization", "Bearer "+adminToken)
	require.Equal(t, http.StatusAccepted, r.status, r.body)
	return decoded[jobReply](t, s.call(t, "GET /tables/"+table+"/"+r.header.Get("Location")+"?wait=20", ""))
}

func TestEvictKeepsToItsScopeAndItsTable(t *testing.T) {
	cluster := testenv.RedisCluster(t, "")
	dir, other := items(t, 3, "pinned"), items(t, 3, "another table's")
	writes := map[string]string{"pinned": tabletest.Info(t, dir).WriteID, "other": tabletest.Info(t, other).WriteID}
	for _, name := range []string{"retired", "served"} {
		writes[name] = tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, name)...).WriteID
	}
	writes["staged"] = stageItems(t, dir, 3, "staged")
	config := serving(&tabletest.Spy{Store: dir})
	config.Tables = append(config.Tables,
		server.TableConfig{Name: "pinned", Store: &tabletest.Spy{Store: dir}, Version: "1"},
		server.TableConfig{Name: "other", Store: &tabletest.Spy{Store: other}})
	s := startWithRedis(t, cluster.URL(), config)
	inRedis := func() map[string]int {
		entries := map[string]int{}
		for name, write := range writes {
			for _, node := range cluster {
				if n := len(testenv.RedisDo(t, node, "KEYS", "cistern:*data/"+write+"/*").([]any)); n > 0 {
					entries[name] += n
				}
			}
		}
		return entries
	}

	for _, warm := range [][2]string{{"pinned", ""}, {"other", ""}, {"items", ""}, {"items", `{"version": 2}`}} {
		job := s.runJob(t, warm[0], "warm", warm[1])
		assert.Equal(t, []any{"done", 2, job.Total}, []any{job.State, job.Result.Stored, job.Done}, job.Error)
	}
	s.runJob(t, "items", "warm", fmt.Sprintf(`{"version": %q, "indexes": true}`, writes["staged"]))
	assert.Equal(t, map[string]int{"pinned": 2, "other": 2, "retired": 2, "served": 2, "staged": 1}, inRedis())
	report := inspect[redisReply](t, s, "redis")
	assert.Equal(t, []int{2, 1, 4}, []int{report.Served.Entries, report.Staged.Entries, report.Retired.Entries})
	offer := report.Removable
	assert.Equal(t, []int{2, 1, 2}, []int{offer.Served.Entries, offer.Staged.Entries, offer.Retired.Entries})

	assert.Equal(t, 2, s.runJob(t, "items", "evict", `{"scope": "retired"}`).Result.Entries)
	assert.Equal(t, map[string]int{"pinned": 2, "other": 2, "served": 2, "staged": 1}, inRedis())
	result := s.runJob(t, "items", "evict", `{"scope": "all"}`).Result
	assert.Equal(t, []int{3, 2}, []int{result.Entries, result.Kept})
	assert.Equal(t, map[string]int{"pinned": 2, "other": 2}, inRedis())
}

func TestIdleBlocksAreChartedAndEvicted(t *testing.T) {
	redis := testenv.RedisServer(t, "")
	s := startWithRedis(t, redis.URL(), serving(&tabletest.Spy{Store: items(t, 3, "a")}))
	s.runJob(t, "items", "warm", "")
	old := testenv.RedisDo(t, redis, "RANDOMKEY").(string)
	testenv.RedisDo(t, redis, "RESTORE", old, "0", testenv.RedisDo(t, redis, "DUMP", old).(string), "REPLACE", "IDLETIME", "7200")

	hours := inspect[redisReply](t, s, "redis").Idle[7]
	assert.Equal(t, []int{3600, 1}, []int{hours.From, hours.Served.Entries})
	for _, body := range []string{"", `{"scope": "idle"}`, `{"scope": "all", "idle_seconds": 5}`, `{"scope": "all", "idle_seconds": -5}`} {
		s.change(t, "evict", body).refused(t, http.StatusBadRequest, "invalid", "scope")
	}
	assert.Equal(t, 1, s.runJob(t, "items", "evict", `{"scope": "idle", "idle_seconds": 3600}`).Result.Entries)
	assert.EqualValues(t, 0, testenv.RedisDo(t, redis, "EXISTS", old))

	testenv.RedisDo(t, redis, "CONFIG", "SET", "maxmemory-policy", "allkeys-lfu")
	assert.Contains(t, inspect[redisReply](t, s, "redis").NoIdle, "allkeys-lfu")
	job := s.runJob(t, "items", "evict", `{"scope": "idle", "idle_seconds": 1}`)
	assert.Equal(t, "failed", job.State)
	assert.Contains(t, job.Error, "allkeys-lfu")
	assert.EqualValues(t, 1, testenv.RedisDo(t, redis, "DBSIZE"))
}

// stalledData never answers a read of a data file.
type stalledData struct{ store.Store }

func (s stalledData) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if strings.HasSuffix(name, ".cst") {
		<-ctx.Done()
		return ctx.Err()
	}
	return s.Store.ReadAt(ctx, name, p, off)
}

func TestJobsRunOneAtATimeAndCanBeCancelled(t *testing.T) {
	s := startWithRedis(t, testenv.Redis(t), serving(stalledData{items(t, 3, "a")}))
	job := decoded[jobReply](t, s.change(t, "warm", ""))
	assert.Equal(t, "running", job.State)
	s.change(t, "evict", `{"scope": "all"}`).refused(t, http.StatusConflict, "conflict", job.ID)
	s.change(t, "jobs/other/cancel", "").refused(t, http.StatusNotFound, "no_job", "other")
	assert.Equal(t, "cancelled", decoded[jobReply](t, s.change(t, "jobs/"+job.ID+"/cancel", "")).State)

	s.change(t, "warm", `{"version": 9}`).refused(t, http.StatusNotFound, "no_version", "9")
	s.change(t, "warm", "")
	require.NoError(t, s.Close())
	jobs := inspect[struct{ Jobs []jobReply }](t, s, "jobs").Jobs
	require.Len(t, jobs, 2)
	assert.Equal(t, "cancelled", jobs[0].State)
}

func TestJobsWithNoRedis(t *testing.T) {
	dir := items(t, 3, "a")
	mapped, ranged := start(t, serving(dir)), start(t, serving(&tabletest.Spy{Store: dir}))
	assert.Equal(t, "done", mapped.runJob(t, "items", "warm", "").State)
	mapped.change(t, "evict", `{"scope": "all"}`).refused(t, http.StatusBadRequest, "invalid", "read in place")
	ranged.change(t, "warm", "").refused(t, http.StatusBadRequest, "invalid", "no Redis")
}
