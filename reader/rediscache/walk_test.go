package rediscache_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
)

func fill(t *testing.T, cache *rediscache.Cache, prefix string, n int) (keys []string) {
	values := make([][]byte, n)
	for i := range n {
		keys, values[i] = append(keys, fmt.Sprint(prefix, i)), []byte("v")
	}
	require.NoError(t, cache.Set(t.Context(), keys, values))
	return keys
}

func under(prefix string) func(string) bool {
	return func(key string) bool { return strings.HasPrefix(key, prefix) }
}

func TestEvictRemovesOnlyWhatMatchesFromEveryNode(t *testing.T) {
	cluster := testenv.RedisCluster(t, "hunter2")
	cache := open(t, cluster.URL()+forBulk)
	doomed, spared := fill(t, cache, "a/", 2000), fill(t, cache, "b/", 2000)
	testenv.RedisDo(t, cluster[0], "SET", "a/{b}", "another program's")

	survey, err := cache.Survey(t.Context(), under("a/"))
	require.NoError(t, err)
	assert.Len(t, survey.Entries, len(doomed))
	assert.InDelta(t, 1, survey.Scale, 0)
	assert.Equal(t, "noeviction", survey.Memory.Policy)

	var removed []string
	var progress [2]int64
	require.NoError(t, cache.Evict(t.Context(), rediscache.Eviction{
		Match: under("a/"),
		OnProgress: func(keys []string, passed, total int64) {
			removed, progress = append(removed, keys...), [2]int64{passed, total}
		},
	}))
	assert.Len(t, removed, len(doomed))
	assert.Equal(t, [2]int64{4001, 4001}, progress)
	values, err := cache.Get(t.Context(), append(doomed, spared...))
	require.NoError(t, err)
	for i, value := range values {
		require.Equal(t, i >= len(doomed), value != nil)
	}
	assert.Equal(t, "another program's", testenv.RedisDo(t, cluster[0], "GET", "a/{b}"))
}

func TestIdleTimesAreReadAndNotReset(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+forBulk)
	fill(t, cache, "a/", 1)
	dump := testenv.RedisDo(t, server, "DUMP", "cistern:a/0").(string)
	testenv.RedisDo(t, server, "RESTORE", "cistern:a/old", "0", dump, "IDLETIME", "7200")

	for range 2 {
		survey, err := cache.Survey(t.Context(), under("a/old"))
		require.NoError(t, err)
		require.NoError(t, survey.NoIdle)
		require.Len(t, survey.Entries, 1)
		assert.Greater(t, survey.Entries[0].Idle, time.Hour)
	}
	require.NoError(t, cache.Evict(t.Context(), rediscache.Eviction{Match: under("a/"), Idle: time.Hour}))
	assert.Equal(t, []any{"cistern:a/0"}, testenv.RedisDo(t, server, "KEYS", "*"))

	for _, step := range []struct {
		command []string
		why     string
	}{
		{[]string{"CONFIG", "SET", "maxmemory-policy", "allkeys-lfu"}, "allkeys-lfu"},
		{[]string{"ACL", "SETUSER", "default", "-info"}, "LFU"},
		{[]string{"ACL", "SETUSER", "default", "-object"}, "may not run"},
	} {
		testenv.RedisDo(t, server, step.command...)
		survey, err := cache.Survey(t.Context(), under("a/"))
		require.NoError(t, err)
		require.ErrorContains(t, survey.NoIdle, step.why)
		assert.Len(t, survey.Entries, 1)
		require.ErrorIs(t, cache.Evict(t.Context(), rediscache.Eviction{Match: under("a/"), Idle: time.Hour}), reader.ErrInvalid)
	}
}

func TestASurveyNeedsNoObjectCommand(t *testing.T) {
	cache := open(t, testenv.RedisServer(t, "", "--rename-command", "OBJECT", "").URL()+forBulk)
	fill(t, cache, "a/", 3)
	survey, err := cache.Survey(t.Context(), under("a/"))
	require.NoError(t, err)
	assert.Len(t, survey.Entries, 3)
	require.ErrorContains(t, survey.NoIdle, "OBJECT")
	require.ErrorIs(t, cache.Evict(t.Context(), rediscache.Eviction{Match: under("a/"), Idle: time.Hour}), reader.ErrInvalid)
	require.NoError(t, cache.Evict(t.Context(), rediscache.Eviction{Match: under("a/")}))
}

func TestSurveyOfALargeRedisIsASample(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+forBulk)
	testenv.RedisDo(t, server, "EVAL", `for i = 1, 20000 do redis.call("MSET", "cistern:a/" .. i, 1, "other" .. i, 1) end`, "0")
	survey, err := cache.Survey(t.Context(), under("a/"))
	require.NoError(t, err)
	assert.Less(t, len(survey.Entries), 6000)
	assert.InEpsilon(t, 20000, survey.Scale*float64(len(survey.Entries)), 0.1)

	ctx, cancel := context.WithCancel(t.Context())
	err = cache.Evict(ctx, rediscache.Eviction{Match: under("a/"), OnProgress: func([]string, int64, int64) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	assert.Greater(t, testenv.RedisDo(t, server, "DBSIZE"), int64(39000))
}

func TestWalkingFailsWithoutShowingThePassword(t *testing.T) {
	server := testenv.RedisServer(t, "hunter2")
	cache := open(t, server.URL())
	server.Stop()
	_, err := cache.Survey(t.Context(), under(""))
	require.ErrorContains(t, err, "refused")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestEntriesAreSizedByTheirKeysOrElseByRedis(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+forBulk)
	const block, row = "id/data/0-a/0-b.cst:64:300", "id/row"
	sizes := func() (surveyed, removed map[string]int64, noSizes bool) {
		require.NoError(t, cache.Set(t.Context(), []string{block, row}, [][]byte{make([]byte, 300), make([]byte, 1000)}))
		survey, err := cache.Survey(t.Context(), under(""))
		require.NoError(t, err)
		surveyed, removed = map[string]int64{}, map[string]int64{}
		for _, entry := range survey.Entries {
			surveyed[entry.Key] = entry.Bytes
		}
		require.NoError(t, cache.Evict(t.Context(), rediscache.Eviction{
			Match:    under(""),
			OnRemove: func(entry rediscache.Entry) { removed[entry.Key] = entry.Bytes },
		}))
		return surveyed, removed, survey.NoSizes
	}
	surveyed, removed, noSizes := sizes()
	assert.False(t, noSizes)
	assert.EqualValues(t, 300, surveyed[block])
	assert.InDelta(t, 1100, surveyed[row], 100)
	assert.Equal(t, surveyed, removed)

	testenv.RedisDo(t, server, "ACL", "SETUSER", "default", "-memory")
	surveyed, removed, noSizes = sizes()
	assert.True(t, noSizes)
	assert.Equal(t, map[string]int64{block: 300, row: 0}, surveyed)
	assert.Equal(t, surveyed, removed)
}
