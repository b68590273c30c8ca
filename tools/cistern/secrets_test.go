package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/testenv"
)

func TestNoMessageShowsACredential(t *testing.T) {
	s := useBucket(t, testenv.FakeS3(t))
	table, _ := s.build(t, "t", 1, "x")
	t.Chdir(t.TempDir())
	for _, url := range []string{
		"redis://:Hunter2@127.0.0.1:0",
		"redis://Hunter2/x@127.0.0.1:0",
		`rediss://me:a "b" @Hunter2@127.0.0.1:0`,
		"redis://:Hunter2" + strings.Repeat("x", 100) + "@127.0.0.1:0",
		"redis://127.0.0.1:0?password=Hunter2",
		"s3://key:Hunter2/x@bucket/t",
		"s3a://bucket/t?X-Amz-Signature=Hunter2",
		"https://me:Hunter2@127.0.0.1:0/t",
	} {
		t.Setenv(redisVariable, url)
		commands := append(everyVerb(t, url, url), [][]string{
			{url},
			{"help", url},
			{"completion", url},
			{"get", "--help"},
			{"info", table, url},
			{"get", table, "0"},
			{"warm", table},
			{"get", table, "0", "--redis", url},
			{"get", table, "-redis=" + url},
			{"info", table, "--redis=" + url},
			{"get", table, url, "--redis="},
			{"scan", table, "--limit", url},
			{"scan", table, "--format", url, "--redis="},
			{"get", table, "--keys", url, "--redis="},
			{"scan", table, "--where", "id=" + url, "--redis="},
			{"info", table, "--version", url},
			{"publish", table, url},
			{"build", url, "--to", table, "--key", "id"},
		}...)
		for _, args := range commands {
			r := cistern(t, args...)
			assert.NotContains(t, strings.ToLower(r.stdout+r.stderr), "hunter2", "%q", args)
			if args[0] != "help" && args[len(args)-1] != "--help" {
				assert.Equal(t, exitUsage, r.code, "%q: %s", args, r.stderr)
			}
		}
	}
	cistern(t, "info", table, "redis://me:Hunter2@cache:6379/1").fails(t, exitUsage, `"redis://[hidden]@cache:6379/1"`)
	requireEmptyDir(t, ".")
}

func TestRowsAreNeverCensored(t *testing.T) {
	const url = "https://me:pw@host/?q=1"
	dir := buildTable(t, writeFile(t, "urls.csv", "url,n\n"+url+",1\n"), "--key", "url")
	assert.Equal(t, []string{url}, field(t, succeed(t, "get", dir, url), "url"))
}
