package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader/rediscache"
)

func TestWarmLoadsWhatIsAsked(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	t.Setenv(redisVariable, patient(testenv.Redis(t)))
	url, _ := s.build(t, "t", 1000, "old")
	_, rows := s.build(t, "t", 1000, strings.Repeat("x", 500), "--no-publish")
	write := field(t, succeed(t, "versions", url, "--staged", "--json"), "write_id")[0]
	warm := func(stdin string, args ...string) string {
		summary := cisternWith(t, stdin, append([]string{"warm", url, "--version", write, "--json"}, args...)...).ok(t)
		return field(t, summary, "stored")[0] + " stored, " + field(t, summary, "present")[0] + " present"
	}
	requestsFor := func(id int) string {
		return field(t, succeed(t, "explain", url, strconv.Itoa(id), "--version", write, "--json"), "requests")[0]
	}

	assert.Equal(t, "1 stored, 0 present", warm("", "--indexes"))
	assert.Equal(t, "1", requestsFor(0))
	assert.Equal(t, "1 stored, 1 present", warm("", "100"))
	assert.Equal(t, "2 stored, 1 present", warm("[200]\n[300]\n", "--prefixes", "-"))
	warm("", "--start", "500", "--end", "700")
	warm("", "--after", "760", "--through", "820")
	for id, want := range map[int]string{100: "0", 200: "0", 300: "0", 400: "1", 500: "0", 699: "0", 820: "0", 900: "1"} {
		assert.Equal(t, want, requestsFor(id), id)
	}
	assert.Regexp(t, `^Loaded staged write `+write+` of s3://.* into Redis`, succeed(t, "warm", url, "--version", write))
	succeed(t, "publish", url, write)
	assert.Zero(t, s.dataRequests(func() {
		assert.Regexp(t, `^0 stored`, warm(""))
		assert.Equal(t, rows, succeed(t, "scan", url, "--format", "csv"))
	}))
}

func TestWarmSaysThatAFirstWriteMustBePublished(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "")
	t.Setenv(redisVariable, patient(redis.URL()))
	url, _ := s.build(t, "t", 10, "first", "--no-publish")
	write := field(t, succeed(t, "versions", url, "--staged", "--json"), "write_id")[0]
	assert.Contains(t, succeed(t, "warm", url, "--version", write), "once it is published")
	assert.EqualValues(t, 0, testenv.RedisDo(t, redis, "DBSIZE"))
	succeed(t, "publish", url, write)
	succeed(t, "warm", url)
	assert.EqualValues(t, 2, testenv.RedisDo(t, redis, "DBSIZE"))
}

func TestWarmFailsEarlyAndNamesTheCause(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "hunter2")
	url, _ := s.build(t, "t", 3200, strings.Repeat("x", 10_000))
	whole := s.dataRequests(func() { succeed(t, "warm", url, "--redis", patient(redis.URL())) })
	failsEarly := func(redisURL string, cause ...string) {
		t.Helper()
		requests := s.dataRequests(func() {
			r := cistern(t, "warm", url, "--redis", redisURL)
			r.fails(t, exitStore, cause...)
			assert.Empty(t, r.stdout)
			assert.NotContains(t, r.stderr, "hunter2")
		})
		assert.Less(t, requests, whole, cause)
	}

	testenv.RedisDo(t, redis, "FLUSHALL")
	testenv.RedisDo(t, redis, "CONFIG", "SET", "maxmemory", "3mb")
	failsEarly(patient(redis.URL()), "cannot write to Redis", "OOM")

	testenv.RedisDo(t, redis, "FLUSHALL")
	testenv.RedisDo(t, redis, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "20mb")
	cistern(t, "warm", url, "--redis", patient(redis.URL())).fails(t, exitStore, "full", "has dropped", "maxmemory")

	testenv.RedisDo(t, redis, "FLUSHALL")
	testenv.RedisDo(t, redis, "ACL", "SETUSER", "default", "-set")
	failsEarly(patient(redis.URL()), "NOPERM")
	failsEarly(strings.Replace(redis.URL(), "hunter2", "hunter22", 1), "WRONGPASS")
	redis.Stop()
	failsEarly(redis.URL(), "cannot read from Redis", "refused")
}

func TestWarmSaysWhatIsTooLargeForRedis(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "")
	url, _ := s.build(t, "t", 2, strings.Repeat("x", rediscache.MaxValueBytes))
	r := cistern(t, "warm", url, "--redis", redis.URL(), "--json")
	assert.Equal(t, []string{"2"}, field(t, r.ok(t), "skipped"))
	assert.Contains(t, r.stderr, "left out 2 blocks")
	require.EqualValues(t, 1, testenv.RedisDo(t, redis, "DBSIZE"))
	assert.Equal(t, []string{"1"}, field(t, r.stdout, "stored"))
}

func TestWarmWithNoRedis(t *testing.T) {
	s := useBucket(t, testenv.FakeS3(t))
	assert.Zero(t, s.proxy.Count(func() { cistern(t, "warm", s.URL("t")).fails(t, exitUsage, "--redis URL", redisVariable) }))

	dir := tripsTable(t)
	assert.Regexp(t, `^Read part of version 1 of .* into the page cache`, succeed(t, "warm", dir, "7"))
	for path, content := range tree(t, dir) {
		if strings.HasSuffix(path, ".cst") {
			require.NoError(t, os.Chmod(path, 0o600))
			require.NoError(t, os.WriteFile(path, []byte(content[:9]+"wrong"+content[14:]), 0o600))
		}
	}
	succeed(t, "warm", dir, "--indexes")
	cistern(t, "warm", dir).fails(t, exitStore, ".cst")
}

func TestWarmCountsRowsApart(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "")
	t.Setenv(redisVariable, patient(redis.URL()))
	url, _ := s.build(t, "t", 1000, strings.Repeat("x", 500))
	// The first two share a block, which is stored too.
	summary := cisternWith(t, "[2]\n[3]\n[200]\n[300]\n", "warm", url, "--prefixes", "-", "--json").ok(t)
	rows := len(testenv.RedisDo(t, redis, "KEYS", "cistern:"+strings.Repeat("?", 52)).([]any))
	assert.GreaterOrEqual(t, rows, 2)
	assert.Equal(t, []string{strconv.Itoa(rows)}, field(t, summary, "stored_rows"))
	assert.Equal(t, []string{fmt.Sprint(testenv.RedisDo(t, redis, "DBSIZE"))}, field(t, summary, "stored"))

	assert.Contains(t, succeed(t, "warm", url, "400"), "Stored 1 row singly")
	assert.Regexp(t, `kept_row(?s:.*) shared +0 +1 +0 +\d+ +true `, succeed(t, "explain", url, "400"))
}
