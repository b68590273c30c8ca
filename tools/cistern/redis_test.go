package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

func TestReadsShareRedis(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), patient(testenv.Redis(t))
	url, _ := s.build(t, "t", 100, "x")
	explain := func(flags ...string) string {
		line := succeed(t, append([]string{"explain", url, "7", "--json"}, flags...)...)
		return field(t, line, "tier")[0] + " " + field(t, line, "requests")[0] + " " + field(t, line, "shared_hits")[0]
	}
	succeed(t, "get", url, "7", "--redis", redis)
	assert.Equal(t, "shared 0 1", explain("--redis", redis))
	assert.Equal(t, "store 2 0", explain())
	t.Setenv(redisVariable, redis)
	assert.Equal(t, "shared 0 1", explain())
	assert.Equal(t, "store 2 0", explain("--redis", ""))
	assert.Regexp(t, `unused +shared +0 +1 `, succeed(t, "explain", url, "7"))

	dir := tripsTable(t)
	assert.Empty(t, cistern(t, "scan", dir).stderr)
	assert.Contains(t, cistern(t, "scan", dir, "--redis", redis).stderr, "--redis is not used")
}

func TestTwoTablesInOneRedis(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	t.Setenv(redisVariable, patient(testenv.Redis(t)))
	want := map[string]string{}
	for _, name := range []string{"a", "b"} { // their blocks have the same offsets and lengths
		url, rows := s.build(t, name, 500, name)
		want[url] = rows
		succeed(t, "warm", url)
	}
	assert.Zero(t, s.dataRequests(func() {
		for url, rows := range want {
			assert.Equal(t, result{stdout: rows}, cistern(t, "scan", url, "--format", "csv"))
		}
	}))
}

func TestFailingRedisCostsReadsOnlyANote(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "hunter2")
	url, rows := s.build(t, "t", 500, "x")
	t.Setenv(redisVariable, patient(redis.URL()))
	read := func(note string) {
		t.Helper()
		r := cistern(t, "scan", url, "--format", "csv")
		assert.Equal(t, rows, r.ok(t))
		assert.Regexp(t, `^note: .*`+note+`.*\n$`, r.stderr)
		assert.NotContains(t, r.stderr, "hunter2")
	}
	spoil := func() {
		keys := testenv.RedisDo(t, redis, "KEYS", "*").([]any)
		require.NotEmpty(t, keys)
		for _, key := range keys {
			testenv.RedisDo(t, redis, "SETRANGE", key.(string), "9", "wrong")
		}
	}

	succeed(t, "warm", url)
	spoil()
	read("wrong bytes")
	assert.Equal(t, result{stdout: rows}, cistern(t, "scan", url, "--format", "csv"), "the read has mended them")
	spoil()
	mended := cistern(t, "warm", url)
	mended.ok(t)
	assert.Contains(t, mended.stderr, "replaced 2 wrong values")

	t.Setenv(redisVariable, patient(strings.Replace(redis.URL(), "hunter2", "hunter22", 1)))
	read("WRONGPASS")
	redis.Stop()
	read("refused")
}
