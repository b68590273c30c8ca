package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server"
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

func TestRangesStayWithTheVersionThatWasOpened(t *testing.T) {
	dir := items(t, 1, "old")
	synctest.Test(t, func(t *testing.T) {
		config := serving(dir)
		config.Poll = time.Minute
		s, err := server.New(t.Context(), config)
		require.NoError(t, err)
		defer s.Close()
		require.NoError(t, s.WaitReady(t.Context()))
		call := func(method, path string, headers ...string) reply {
			request := (&running{url: "http://localhost"}).request(t, method+" /tables/items/"+path, "", headers...)
			recorded := httptest.NewRecorder()
			s.ServeHTTP(recorded, request)
			return reply{recorded.Code, recorded.Header(), recorded.Body.String()}
		}
		open := func() reply { return call("GET", "scan.csv", "Range", "bytes=-4") }
		goOn := func() reply { return call("GET", "scan.csv", "Range", "bytes=10-12") }

		goOn().refused(t, http.StatusConflict, "conflict", "cannot tell which version")
		opened := open()
		assert.Equal(t, "old\n", opened.body)
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(1, "new")...)
		require.Equal(t, http.StatusOK, call("POST", "refresh", "Authorization", "Bearer "+adminToken).status)

		assert.Equal(t, "old", goOn().body)
		open().refused(t, http.StatusConflict, "conflict", "add version=2")
		assert.Equal(t, "id,text\n0,new\n", call("GET", "scan.csv").body)
		assert.Equal(t, "new", call("GET", "scan.csv?version=2", "Range", "bytes=10-12").body)

		time.Sleep(30 * time.Minute) // the file is gone, and is made again
		assert.Equal(t, "old", goOn().body)
		time.Sleep(10 * time.Second)
		assert.Equal(t, "new\n", open().body)
		assert.Equal(t, "new", goOn().body)
		resumed := call("GET", "scan.csv", "Range", "bytes=10-", "If-Range", opened.header.Get("ETag"))
		assert.Equal(t, "id,text\n0,new\n", resumed.body)

		time.Sleep(61 * time.Minute)
		goOn().refused(t, http.StatusConflict, "conflict", "cannot tell which version")
	})
}

func TestTheFilesForRangesAreBounded(t *testing.T) {
	config := serving(items(t, 5000, strings.Repeat("x", 1000)))
	config.MaxReadBytes = 1 << 20
	s := start(t, config)
	end := func(query string) reply {
		return s.call(t, "GET /tables/items/scan.csv"+query, "", "Range", "bytes=-2")
	}

	end("").refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, "4 MiB for a HEAD or a Range")
	for _, query := range []string{"?limit=3000", "?limit=3001", "?limit=3000"} { // each takes the other's room
		assert.Equal(t, "x\n", end(query).body)
	}
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	t.Setenv("TMP", absent)
	assert.Equal(t, "x\n", end("?limit=3000").body, "it is kept")
	end("?limit=3001").refused(t, http.StatusServiceUnavailable, wire.Unavailable, "needs a temporary file")
}
