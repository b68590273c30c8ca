//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

// cachedTable is a table on S3 whose row 7 is a marker, and a cache directory for it.
type cachedTable struct {
	t        *testing.T
	url, dir string
}

const (
	cachedRows = 3000
	marker     = "value-to-be-erased"
)

func newCachedTable(t *testing.T) cachedTable {
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	setTokens(t, "admin", "")
	c := cachedTable{t, bucket.URL("t"), filepath.Join(t.TempDir(), "cache")}
	c.build(marker)
	return c
}

func (c cachedTable) build(seventh string, flags ...string) string {
	rows := []string{"id,text"}
	for id := range cachedRows {
		rows = append(rows, fmt.Sprintf("%d,%0200d", id, id))
	}
	rows[1+7] = "7," + seventh
	input := writeFile(c.t, "rows.csv", strings.Join(rows, "\n"))
	return succeed(c.t, append([]string{"build", input, "--to", c.url, "--key", "id", "--json"}, flags...)...)
}

func (c cachedTable) erase() {
	for _, step := range [][]string{{"delete", "7"}, {"compact", "--full"}, {"gc", "--retain", "0s"}} {
		succeed(c.t, append([]string{step[0], c.url}, step[1:]...)...)
	}
}

// serve takes each table's name, and its version or "".
func (c cachedTable) serve(versions map[string]string, flags ...string) *served {
	config := []string{fmt.Sprintf("cache-dir: %q", c.dir), "poll: 50ms", "tables:"}
	for name, version := range versions {
		config = append(config, fmt.Sprintf("  %s: {url: %q, version: %q}", name, c.url, version))
	}
	return startServing(c.t, append([]string{"serve", "--config", writeFile(c.t, "serve.yaml", strings.Join(config, "\n"))}, flags...)...)
}

func (c cachedTable) holds(text string) bool {
	names, _ := filepath.Glob(filepath.Join(c.dir, "*")) // the pattern is good
	return slices.ContainsFunc(names, func(name string) bool {
		content, _ := os.ReadFile(name) // it may have just been deleted
		return bytes.Contains(content, []byte(text))
	})
}

func (c cachedTable) await(text string, isHeld bool) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return c.holds(text) == isHeld }, 30*time.Second, 10*time.Millisecond)
}

// readSome returns how many requests for data files the table has made since it was opened.
func readSome(t *testing.T, server, table string) int64 {
	awaitReady(t, http.DefaultClient, server)
	for id := 7; id < cachedRows; id += 499 {
		status, reply := ask(t, server, fmt.Sprintf("GET /tables/%s/get?key=%d", table, id), "")
		require.Equal(t, http.StatusOK, status, reply)
		require.True(t, id == 7 || strings.Contains(reply, fmt.Sprintf("%0200d", id)), reply)
	}
	return metric(t, server, fmt.Sprintf(`tier_requests_total{table=%q,tier="store"}`, table))
}

func TestAServerIsWarmBesideItsPredecessorAndAfterThatIsKilled(t *testing.T) {
	c := newCachedTable(t)
	first := newProcess(t, "serve", anyPort, "t="+c.url, "--cache-dir", c.dir)
	url := startServer(t, first.Cmd)
	assert.Positive(t, readSome(t, url, "t"))
	ask(t, url, "GET /tables/t/get?key=1200", "")
	ask(t, url, "GET /tables/t/get?key=250", "")
	c.await(fmt.Sprintf("%0200d", 250), true) // so what came before has its records too

	second := c.serve(map[string]string{"t": ""})
	assert.Zero(t, readSome(t, second.url, "t"))
	_, lookup := ask(t, second.url, "GET /tables/t/lookup?key=1200", "")
	assert.Equal(t, []string{"disk", "1"}, append(field(t, lookup, "tier"), field(t, lookup, "disk_hits")...))
	assert.Positive(t, metric(t, second.url, `tier_hits_total{table="t",tier="disk"}`))
	assert.Positive(t, metric(t, second.url, "cache_dir_bytes"))
	assert.Contains(t, second.stop().stderr, "another process is writing to it")

	require.NoError(t, first.Process.Kill())
	first.wait()
	third := c.serve(map[string]string{"t": ""})
	assert.Zero(t, readSome(t, third.url, "t"))
	assert.NotContains(t, third.stop().stderr, "cache directory")
}

func TestAPinnedVersionStaysWarmBesideTheCurrentOne(t *testing.T) {
	c := newCachedTable(t)
	c.build("second")
	staged := field(t, c.build("staged", "--no-publish"), "write_id")[0]
	versions := map[string]string{"t": "", "pinned": "1", "staged": staged}
	for _, isWarm := range []bool{false, true, true} {
		s := c.serve(versions)
		for name := range versions {
			assert.Equal(t, isWarm, readSome(t, s.url, name) == 0, name)
		}
		s.stop()
	}
}

func TestErasedRowsLeaveTheCacheDirectory(t *testing.T) {
	for _, served := range []string{"current", "pinned", "write", "all"} {
		for _, isStopped := range []bool{false, true} {
			t.Run(fmt.Sprint(served, ", stopped: ", isStopped), func(t *testing.T) {
				c := newCachedTable(t)
				c.build(marker) // read by its id, a table's first write is not cached
				versions := map[string]string{"current": "", "pinned": "2", "write": infoOf(t, c.url).WriteID}
				if served != "all" {
					versions = map[string]string{served: versions[served]}
				}
				s := c.serve(versions)
				for name := range versions {
					readSome(t, s.url, name)
				}
				c.await(marker, true)
				if isStopped {
					s.stop()
					require.True(t, c.holds(marker))
				}
				c.erase()
				if isStopped {
					c.serve(versions)
				}
				c.await(marker, false)
			})
		}
	}
}

func warmThrough(t *testing.T, server, body string) string {
	awaitReady(t, http.DefaultClient, server)
	status, job := ask(t, server, "POST /tables/t/warm", body)
	require.Equal(t, http.StatusAccepted, status, job)
	_, job = ask(t, server, "GET /tables/t/jobs/"+field(t, job, "id")[0]+"?wait=20", "")
	return job
}

func TestAWarmedWriteIsKeptUntilItIsPublishedOrErased(t *testing.T) {
	c := newCachedTable(t)
	s := c.serve(map[string]string{"t": ""})
	staged := field(t, c.build("staged", "--no-publish"), "write_id")[0]
	assert.Regexp(t, `"done".*"into": ?"cache directory"`, warmThrough(t, s.url, `{"version": "`+staged+`"}`))
	// By the time that a later write has been deleted for want of a claim, this one would have been.
	unclaimed := field(t, c.build("unclaimed", "--no-publish"), "write_id")[0]
	table, err := sdk.Open(t.Context(), c.url, &sdk.Options{Reader: reader.Options{CacheDir: c.dir, Version: unclaimed}})
	require.NoError(t, err)
	require.NoError(t, tabletest.Snapshot(t, table).Warm(t.Context(), reader.Query{}))
	require.NoError(t, table.Close())
	require.True(t, c.holds("unclaimed"))
	c.await("unclaimed", false)

	status, reply := ask(t, s.url, "POST /tables/t/publish", `{"write_id": "`+staged+`"}`)
	require.Equal(t, http.StatusOK, status, reply)
	assert.Zero(t, readSome(t, s.url, "t"))

	warmThrough(t, s.url, `{"version": 1}`)
	require.True(t, c.holds(marker))
	c.erase()
	c.await(marker, false)
}

func TestARefusedWarmLeavesTheWarmedWriteAlone(t *testing.T) {
	c := newCachedTable(t)
	s := c.serve(map[string]string{"t": ""}, "--cache-dir-size", "256KiB")
	stage := func(input string) string {
		return field(t, succeed(t, "build", writeFile(t, "rows.csv", input), "--to", c.url, "--key", "id", "--json", "--no-publish", "--force"), "write_id")[0]
	}
	small := stage("id,text\n7,small\n")
	require.Contains(t, warmThrough(t, s.url, `{"version": "`+small+`"}`), `"done"`)

	large := field(t, c.build("large", "--no-publish"), "write_id")[0]
	status, reply := ask(t, s.url, "POST /tables/t/warm", `{"version": "`+large+`"}`)
	require.Equal(t, http.StatusBadRequest, status, reply)
	assert.Regexp(t, `"stored": ?0,`, warmThrough(t, s.url, `{"version": "`+small+`"}`))
}

func TestEachKindOfFailureOfTheDirectoryIsLogged(t *testing.T) {
	c := newCachedTable(t)
	c.dir = writeFile(t, "file", "")
	s := c.serve(map[string]string{"t": ""})
	awaitFailure := func(text string) {
		require.Eventually(t, func() bool {
			_, description := ask(t, s.url, "GET /tables/t", "")
			return strings.Contains(description, text)
		}, 30*time.Second, 10*time.Millisecond)
	}
	awaitFailure("not a directory")

	// In one step, so that the server cannot make its lock file first.
	broken := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(broken, "cistern-cache.lock"), 0o700))
	require.NoError(t, os.Symlink(broken, c.dir+"~"))
	require.NoError(t, os.Rename(c.dir+"~", c.dir))
	awaitFailure("is a directory")
	assert.Regexp(t, "(?s)not a directory.*is a directory", s.stop().stderr)
}

func TestAWarmFillsRedisTooAndSaysWhenItCannotFillTheDirectory(t *testing.T) {
	c := newCachedTable(t)
	current := map[string]string{"t": ""}
	small := c.serve(current, "--cache-dir-size", "256KiB")
	awaitReady(t, http.DefaultClient, small.url)
	status, reply := ask(t, small.url, "POST /tables/t/warm", "")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "raise --cache-dir-size")
	assert.Contains(t, warmThrough(t, small.url, `{"indexes": true}`), `"done"`)
	small.stop()
	assert.False(t, c.holds(marker))

	redis := testenv.Redis(t) + "?timeout=1m"
	both := c.serve(current, "--redis", redis)
	assert.Regexp(t, `"done".*"into": ?"redis"`, warmThrough(t, both.url, ""))
	assert.True(t, c.holds(marker))
	assert.Equal(t, []string{"0"}, field(t, succeed(t, "warm", c.url, "--redis", redis, "--json"), "stored"))

	c.dir = writeFile(t, "file", "")
	broken := c.serve(current)
	assert.Regexp(t, `"failed".*cannot fill the cache directory`, warmThrough(t, broken.url, ""))
	assert.Positive(t, readSome(t, broken.url, "t"))
	_, description := ask(t, broken.url, "GET /tables/t", "")
	assert.Contains(t, description, "not a directory")
}
