package server_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
)

func TestRangesMakeUpTheFileOnAnyServer(t *testing.T) {
	dir := tabletest.Dir(t)
	noisyItems(t, dir)
	small := serving(&tabletest.Spy{Store: dir})
	small.MaxReadBytes = 32 << 20
	servers := []*running{start(t, serving(dir)), start(t, small)}
	for _, route := range []string{"scan.csv", "scan.parquet"} {
		target := " /tables/items/" + route + "?version=1"
		whole := servers[0].call(t, "GET"+target, "").body
		assert.Equal(t, strconv.Itoa(len(whole)), servers[0].call(t, "HEAD"+target, "").header.Get("Content-Length"))
		for i, from := range []int{0, len(whole) / 2, len(whole) - 100} {
			r := servers[i%2].call(t, "GET"+target, "", "Range", fmt.Sprintf("bytes=%d-%d", from, from+99))
			require.Equal(t, http.StatusPartialContent, r.status)
			assert.Equal(t, whole[from:from+100], r.body)
		}
	}
}

func TestRangesNeverMixVersions(t *testing.T) {
	dir := items(t, 1, "old")
	s := start(t, serving(dir))
	const scan = " /tables/items/scan.csv"
	text := func(query string) reply { return s.call(t, "GET"+scan+query, "", "Range", "bytes=10-12") }
	opened := s.call(t, "HEAD"+scan, "")
	resume := func() reply {
		return s.call(t, "GET"+scan, "", "Range", "bytes=10-", "If-Range", opened.header.Get("ETag"))
	}
	text("").refused(t, http.StatusBadRequest, "invalid", "put version=1 in the URL")
	assert.Equal(t, "old", text("?version=1").body)
	assert.Equal(t, "old\n", resume().body)

	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(1, "new")...)
	s.awaitVersion(t, "items", 2)
	assert.Equal(t, "old", text("?version=1").body)
	assert.Equal(t, "new", text("?version=2").body)
	assert.Equal(t, "id,text\n0,new\n", resume().body)
	assert.Equal(t, "id,text\n0,new\n", s.call(t, "GET"+scan, "", "Range", "bytes=0-").body)

	tabletest.WriteEdition(t, "mon", dir)
	text("?version=edition=mon").refused(t, http.StatusBadRequest, "invalid", "put version=3 in the URL")
}

func TestTheFilesForRangesAreBounded(t *testing.T) {
	config := serving(items(t, 5000, strings.Repeat("x", 1000)))
	config.MaxReadBytes = 1 << 20
	s := start(t, config)
	end := func(query string) reply {
		return s.call(t, "GET /tables/items/scan.csv?version=1"+query, "", "Range", "bytes=-2")
	}

	end("").refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, "4 MiB for a HEAD or a Range")
	for _, query := range []string{"&limit=3000", "&limit=3001", "&limit=3000"} { // each takes the other's room
		assert.Equal(t, "x\n", end(query).body)
	}
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	t.Setenv("TMP", absent)
	assert.Equal(t, "x\n", end("&limit=3000").body, "it is kept")
	end("&limit=3001").refused(t, http.StatusServiceUnavailable, wire.Unavailable, "needs a temporary file")
}
