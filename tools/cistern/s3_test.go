package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

func TestEveryVerbOnS3(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	t.Chdir(t.TempDir())
	url, first := s.build(t, "maps/a@b", 100, "old")
	alias := "s3a" + strings.TrimPrefix(url, "s3") + "/"
	scan := func(args ...string) string {
		return succeed(t, append([]string{"scan", alias, "--format", "csv"}, args...)...)
	}
	assert.Equal(t, first, scan())
	assert.JSONEq(t, `{"id": 7, "payload": "old7"}`, succeed(t, "get", url, "7"))
	cistern(t, "get", url, "100").fails(t, exitNegative, "key not found")
	assert.Regexp(t, `tier +requests +shared_hits(?s:.*)id=7 +true +false +1 +0 +maybe +store +2 +0 `, succeed(t, "explain", url, "7"))
	assert.Contains(t, succeed(t, "verify", url), "Verified version 1 of "+url)

	shuffled, second := numberedRows(10, "new")
	refused := cistern(t, "build", writeFile(t, "few.csv", shuffled), "--to", url, "--key", "id", "--json")
	write := field(t, refused.stdout, "write_id")[0]
	refused.fails(t, exitRefused, "cistern publish "+url+" "+write+" --force")
	assert.Equal(t, []string{write}, field(t, succeed(t, "versions", url, "--staged", "--json"), "write_id"))
	assert.Contains(t, succeed(t, "__complete", "publish", url, ""), write)
	assert.Contains(t, succeed(t, "__complete", "scan", url, "--columns", ""), "payload")
	assert.Equal(t, second, scan("--version", write))
	assert.Contains(t, succeed(t, "diff", url, write), "100 -> 10")

	succeed(t, "hold", url)
	cistern(t, "publish", url, write, "--force").fails(t, exitRefused, "cistern release "+url)
	succeed(t, "release", url)
	succeed(t, "publish", url, write, "--force")
	assert.Equal(t, second, scan())
	succeed(t, "rollback", url)
	assert.Equal(t, []string{"5", "4", "3", "2", "1"}, field(t, succeed(t, "versions", url, "--json"), "version"))
	assert.EqualValues(t, 100, infoOf(t, url).Rows)

	require.Contains(t, fmt.Sprint(s.objects(t)), write)
	succeed(t, "gc", url, "--retain", "0s")
	assert.NotContains(t, fmt.Sprint(s.objects(t)), write)
	cistern(t, "info", url, "--version", "4").fails(t, exitUsage, "no such version")
	assert.Equal(t, first, scan())
	requireEmptyDir(t, ".")
}

// everyVerb returns a command line for each verb that takes a table.
func everyVerb(t *testing.T, table, redis string) [][]string {
	return [][]string{
		{"build", writeFile(t, "a.csv", "id\n1\n"), "--to", table, "--key", "id"},
		{"get", table, "1"},
		{"scan", table},
		{"explain", table, "1"},
		{"info", table},
		{"versions", table},
		{"verify", table},
		{"warm", table, "--redis", redis},
		{"diff", table},
		{"publish", table, "0-" + strings.Repeat("0", 32)},
		{"rollback", table},
		{"hold", table},
		{"release", table},
		{"gc", table},
	}
}

func TestMissingTableOrBucket(t *testing.T) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.Redis(t)
	for _, args := range everyVerb(t, "s3://no-such-bucket/t", redis) {
		cistern(t, args...).fails(t, exitStore, "s3://no-such-bucket/t", "the bucket does not exist")
	}
	for _, args := range everyVerb(t, s.URL("t"), redis)[1:] {
		cistern(t, args...).fails(t, exitUsage, s.URL("t"))
	}
	assert.Empty(t, s.objects(t))
}

func TestDeniedAccess(t *testing.T) {
	s, redis := useBucket(t, testenv.MinIO(t)), testenv.Redis(t)
	url, _ := s.build(t, "t", 1, "x")
	wrong := s.Bucket
	wrong.SecretKey = "not-the-secret-key"
	for cause, bucket := range map[string]testenv.Bucket{"access is denied": s.Restrict(t, "s3:ListBucket"), "credentials are wrong": wrong} {
		bucket.Setenv(t)
		for _, args := range everyVerb(t, url, redis) {
			r := cistern(t, args...)
			r.fails(t, exitStore, url, cause, "AWS_PROFILE", "s3:GetObject")
			for _, secret := range []string{bucket.KeyID, bucket.SecretKey, bucket.SessionToken} {
				assert.False(t, secret != "" && strings.Contains(r.stdout+r.stderr, secret), r.stderr)
			}
		}
	}
}

func TestFailedBuildLeavesNothingOnS3(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	t.Chdir(t.TempDir())
	url, _ := s.build(t, "t", 10, "old")
	before := s.objects(t)
	rows, _ := numberedRows(600, "new")
	build := func(input string) result {
		return cisternWith(t, input, "build", "-", "--to", url, "--key", "id", "--partitions", "6")
	}

	assert.Positive(t, s.dataRequests(func() { build(rows+"599,again\n").fails(t, exitUsage, "duplicate key") }))
	assert.Equal(t, before, s.objects(t))

	var files atomic.Int64
	s.proxy.Inject(servers.Refuse(http.StatusForbidden, "QuotaExceeded", "no room").When(func(r *http.Request) bool {
		return r.Method == http.MethodPut && isDataFile(r) && files.Add(1) == 6
	}))
	build(rows).fails(t, exitStore, "no room")
	assert.Equal(t, before, s.objects(t))
	requireEmptyDir(t, ".")
}

func TestKeyFilesShareTheirRequests(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	const asked = 600
	url, _ := s.build(t, "t", 5*asked, strings.Repeat("x", 100))
	var keys strings.Builder
	for id := range asked {
		fmt.Fprintf(&keys, "[%d]\n", 5*id)
	}
	for _, args := range [][]string{{"get", url, "--keys", "-"}, {"scan", url, "--prefixes", "-"}} {
		requests := s.dataRequests(func() { assert.Len(t, decodeLines(t, cisternWith(t, keys.String(), args...).ok(t)), asked) })
		assert.EqualValues(t, 2, requests, "%s: one for the leaf, and one for all the blocks", args[0])
	}
}

func TestCompletionGivesUpOnASilentStore(t *testing.T) {
	s := useBucket(t, testenv.FakeS3(t))
	s.proxy.Inject(servers.Stall())
	// Left to the store's own retries, each of the two lists would be asked for three times.
	assert.LessOrEqual(t, s.proxy.Count(func() {
		assert.Regexp(t, `^:\d+\n$`, succeed(t, "__complete", "info", s.URL("t"), "--version", ""))
	}), 2)
}
