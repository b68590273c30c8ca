package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

func TestErasedRowsAreNowhereInARunningServer(t *testing.T) {
	// The key is the table's first, so that range indexes have it too.
	const key, value, absentKey = "aaa-erased-key", "erased-value", "b-never-stored"
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	setTokens(t, "admin", "")
	input := writeFile(t, "rows.csv", "id,text\n"+key+","+value+"\nkept,row\nother,row\n")
	dir, mirror := filepath.Join(t.TempDir(), "t"), t.TempDir()
	writes, config := map[string]string{}, "tables:\n"
	for name, url := range map[string]string{"dir": dir, "s3": bucket.URL("t")} {
		succeed(t, "build", input, "--to", url, "--key", "id")
		write := infoOf(t, url).WriteID
		config += fmt.Sprintf("  %[1]s: %[2]s\n  %[1]s-pinned: {url: %[2]q, version: 1}\n  %[1]s-write: {url: %[2]q, version: %[3]s}\n", name, url, write)
		writes[name], writes[name+"-pinned"], writes[name+"-write"] = write, write, write
	}
	args := []string{"serve", "--config", writeFile(t, "serve.yaml", config), "--poll", "100ms", "--log-level", "debug"}
	cached, mirrored := startServing(t, args...), startServing(t, append(args, "--mirror", mirror)...)

	// leaks names all that shows a secret. Callers go on asking for the old versions meanwhile.
	leaks := func() (found []string) {
		check := func(where, text string) {
			if strings.Contains(text, key) || strings.Contains(text, value) || strings.Contains(text, absentKey) {
				found = append(found, where)
			}
		}
		for _, server := range []string{cached.url, mirrored.url} {
			for table, write := range writes {
				targets := []string{"GET /metadata/data/" + write + "/range.index", "GET /jobs", "GET /history", "GET /staged", "GET /diff/rows?from=1&to=2"}
				for _, version := range []string{"", "version=1", "version=2", "version=" + write} {
					targets = append(targets, "GET /get?key="+absentKey+"&"+version, "GET /get?key="+key+"&"+version, "GET /lookup?key="+key+"&"+version,
						"POST /scan?"+version, "GET /partitions?"+version, "GET ?"+version)
				}
				for _, target := range append(targets, "GET /heat", "GET /tiers") {
					target = strings.Replace(target, " ", " /tables/"+table, 1)
					_, reply := ask(t, server, target, "")
					check(target, reply)
				}
			}
			_, metrics := ask(t, server, "GET /metrics", "")
			check("metrics", metrics)
		}
		copies, err := filepath.Glob(filepath.Join(mirror, "*", "*", "*"))
		require.NoError(t, err)
		for _, path := range copies {
			content, _ := os.ReadFile(path) // it may have just been deleted
			check("mirror of "+filepath.Base(filepath.Dir(filepath.Dir(path))), string(content))
		}
		return found
	}
	for _, server := range []string{cached.url, mirrored.url} {
		awaitReady(t, http.DefaultClient, server)
		status, _ := ask(t, server, "POST /tables/s3/get", `{"keys": [["`+key+`", 1]]}`)
		assert.Equal(t, http.StatusBadRequest, status)
		status, _ = ask(t, server, "POST /tables/dir/warm", "")
		assert.Equal(t, http.StatusAccepted, status)
	}
	// awaitLeaks allows the servers some polls.
	awaitLeaks := func(check func(c *assert.CollectT, found []string)) {
		require.EventuallyWithT(t, func(c *assert.CollectT) { check(c, leaks()) }, 30*time.Second, 10*time.Millisecond)
	}
	awaitLeaks(func(c *assert.CollectT, found []string) {
		assert.Subset(c, found, []string{
			"mirror of s3", "mirror of s3-pinned", "mirror of s3-write", "GET /tables/s3/heat", "GET /tables/s3/partitions?",
			"POST /tables/dir-write/scan?", "GET /tables/s3/metadata/data/" + writes["s3"] + "/range.index",
		})
	})

	for _, step := range [][]string{{"delete", key}, {"compact", "--full"}, {"gc", "--retain", "0s"}} {
		for _, url := range []string{dir, bucket.URL("t")} {
			succeed(t, append([]string{step[0], url}, step[1:]...)...)
		}
		if step[0] == "compact" {
			leaks() // so that the version with the deleted key is open too
		}
	}
	awaitLeaks(func(c *assert.CollectT, found []string) { assert.Empty(c, found) })

	for _, server := range []*served{cached, mirrored} {
		status, reply := ask(t, server.url, "GET /tables/s3/get?key=kept", "")
		assert.Equal(t, http.StatusOK, status, reply)
		status, reply = ask(t, server.url, "GET /tables/s3-pinned/get?key=kept", "")
		assert.Equal(t, http.StatusNotFound, status)
		assert.Contains(t, reply, "version 1 has expired")
	}
	// The cache holds what a server that had never seen the old versions would.
	fresh := startServing(t, args...)
	awaitReady(t, http.DefaultClient, fresh.url)
	ask(t, fresh.url, "POST /tables/s3/scan", "")
	assert.Equal(t, metric(t, fresh.url, "cache_bytes"), metric(t, cached.url, "cache_bytes"))
	for _, server := range []*served{cached, mirrored} {
		assert.NotRegexp(t, key+"|"+value+"|"+absentKey, server.stop().stderr)
	}
}
