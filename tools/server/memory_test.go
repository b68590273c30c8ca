package server_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// stall starts a scan that has no end in sight, and reads only the reply's header.
func (s *running) stall(t *testing.T) *http.Response {
	t.Cleanup(func() { s.awaitBusy(t, 0) }) // once the connection is closed
	body := endless["POST /tables/items/scan"]
	conn := s.dial(t, fmt.Sprintf("POST /tables/items/scan HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return response
}

func TestALargeRowIsRefusedBeforeItIsFetched(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), append(tabletest.Items(3, strings.Repeat("x", 512<<10)), tabletest.Item{ID: 9})...)
	spy := &tabletest.Spy{Store: dir}
	config := serving(spy)
	config.MaxReadBytes, config.Poll = 1<<20, patience // under what even one row needs
	s, _ := listen(t, config, server.Listening{})
	s.stall(t) //nolint:bodyclose // its connection is

	for target, body := range map[string]string{
		"GET /tables/items/get?key=2": "", "GET /tables/items/lookup?key=2": "", "GET /tables/items/explain?key=2": "",
		"POST /tables/items/get": `{"keys": [2, 4]}`, "POST /tables/items/scan": `{"start": 2}`,
	} {
		assert.Zero(t, spy.Count(func() {
			refusal := s.call(t, target, body)
			refusal.refused(t, http.StatusTooManyRequests, wire.Busy, "1 MiB for the reads under way")
			assert.Equal(t, "1", refusal.header.Get("Retry-After"))
		}), target)
	}
	assert.Equal(t, http.StatusOK, s.call(t, "GET /tables/items/get?key=9", "").status)
}

func TestARowIsChargedForItsEscapes(t *testing.T) {
	const rowBytes = 512 << 10
	s, _ := listen(t, serving(items(t, 1, strings.Repeat("\x01", rowBytes))), server.Listening{})
	s.stall(t) //nolint:bodyclose // its connection is
	assert.Greater(t, s.claimed(t), float64(7*rowBytes), "the row, and six bytes for each of its own")
}

func (s *running) claimed(t *testing.T) (bytes float64) {
	_, metric, _ := strings.Cut(s.call(t, "GET /metrics", "").body, "\ncistern_read_memory_bytes ")
	_, err := fmt.Sscan(metric, &bytes)
	require.NoError(t, err)
	return bytes
}

func TestANestedValueIsChargedForWhatItBecomes(t *testing.T) {
	name := strings.Repeat("n", 200)
	claimFor := func(text string, items int) float64 {
		dir, options := tabletest.Dir(t), tabletest.ByID()
		options.Columns = tabletest.Columns(t, "id", "int64", "text", "string", "flags", "list<struct<"+name+":bool>>")
		tabletest.Write(t, dir, options, []any{0, text, slices.Repeat([]any{map[string]any{name: true}}, items)})
		s, _ := listen(t, serving(dir), server.Listening{})
		s.stall(t) //nolint:bodyclose // its connection is
		return s.claimed(t)
	}
	assert.Greater(t, claimFor("", 10_000), float64(10_000*2*len(name)), "a row of 40 KB, whose JSON repeats a name")
	assert.Less(t, claimFor(strings.Repeat("x", 1<<20), 1), float64(5<<20), "a long string beside a short list")
}

func TestAScanIsNotChargedForALargeRowPastItsEnd(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{ID: -1}, tabletest.Item{Text: strings.Repeat("x", 512<<10)}, tabletest.Item{ID: 1})
	config := serving(dir)
	config.MaxReadBytes = 1 << 20
	s, _ := listen(t, config, server.Listening{})
	s.stall(t) //nolint:bodyclose // its connection is
	assert.JSONEq(t, `{"id": -1, "text": ""}`, s.call(t, "POST /tables/items/scan", `{"end": 0}`).body)
}

func TestAPublishedWriteIsServedWhileARetainedVersionHasIt(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{Text: "first"})
	collect := func() {
		_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
		require.NoError(t, err)
	}
	write := tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{Text: "second"})
	collect()
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{Text: "third"})
	pinned := serving(dir)
	pinned.Tables[0].Version = write.WriteID
	s := start(t, serving(dir))
	byID := "GET /tables/items/get?key=0&version=" + write.WriteID
	assert.Contains(t, s.call(t, byID, "").body, "second")
	assert.Contains(t, start(t, pinned).call(t, "GET /tables/items/get?key=0", "").body, "second")

	collect()
	require.Equal(t, http.StatusOK, s.change(t, "refresh", "").status)
	assert.Equal(t, http.StatusNotFound, s.call(t, byID, "").status)
}

func TestAReplyEndsWhenItsVersionExpires(t *testing.T) {
	dir := oneLargeRow(t)
	s, _ := listen(t, serving(dir), server.Listening{})
	response := s.stall(t) //nolint:bodyclose // its connection is
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(1, "new")...)
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, s.change(t, "refresh", "").status)

	rest, err := io.ReadAll(io.LimitReader(response.Body, 64<<20))
	require.Error(t, err)
	assert.Contains(t, string(rest[max(len(rest)-200, 0):]), "version 1 has expired")
}

func TestLargeRowsInHashedLayersAreReadRightUnderTheLeastBudget(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.Appending()
	options.Compression, options.Partitioner, options.Partitions, options.Memory = schema.Zstd, schema.Hash, 5, 0
	want, keys := tabletest.Items(40, ""), make([]int64, 40)
	for layer := 1; layer <= 3; layer++ {
		var rows []tabletest.Item
		for i := 0; i < len(want); i += layer {
			want[i].Text, keys[i] = strings.Repeat(fmt.Sprint(layer), (i+layer)%3*200_000), want[i].ID
			rows = append(rows, want[i])
		}
		tabletest.Write(t, dir, options, rows...)
	}
	for place, st := range map[string]store.Store{"mapped": dir, "fetched": &tabletest.Spy{Store: dir}} {
		config := serving(st)
		config.MaxReadBytes, config.Cache = 1<<20, reader.NewCache(2<<20)
		s := start(t, config)
		table, err := cistern.Open(t.Context(), s.url+"/tables/items", nil)
		require.NoError(t, err)
		rows := tabletest.Bind[int64, tabletest.Item](t, table)
		got, _, err := rows.GetMany(t.Context(), keys)
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, got), "a batch, %s", place)
		got, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, got), "a scan, %s", place)
		require.NoError(t, table.Close())
		s.awaitBusy(t, 0)
		assert.Contains(t, s.call(t, "GET /metrics", "").body, "\ncistern_read_memory_bytes 0\n")
	}
}

// counter is a ResponseWriter that keeps nothing.
type counter struct {
	httptest.ResponseRecorder
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return len(p), nil
}

func TestALargeNestedRowStaysWithinTheBudget(t *testing.T) {
	dir := tabletest.Dir(t)
	type point struct {
		X, Y int64
		On   bool
	}
	type track struct {
		ID     int64 `cistern:"id"`
		Points []point
	}
	points := int(tabletest.Work(15 << 20 / 4)) // each is stored in 4 bytes
	tabletest.Write(t, dir, tabletest.ByID(), track{Points: make([]point, points)})
	s := start(t, serving(dir))
	for target, body := range map[string]string{"GET /tables/items/get?key=0": "", "POST /tables/items/get": `{"keys": [0]}`, "POST /tables/items/scan": ""} {
		for _, accept := range []string{"application/json", arrowType} {
			var before, after runtime.MemStats
			reply := new(counter)
			runtime.ReadMemStats(&before)
			s.ServeHTTP(reply, s.request(t, target, body, "Accept", accept))
			runtime.ReadMemStats(&after)
			require.Equal(t, http.StatusOK, reply.Code)
			assert.Greater(t, reply.bytes, 16*points)
			allocated := after.TotalAlloc - before.TotalAlloc
			t.Logf("%s as %s: %d MiB sent, %d MiB allocated", target, accept, reply.bytes>>20, allocated>>20)
			assert.Less(t, allocated, tabletest.Work(server.DefaultMaxReadBytes), "%s as %s, with all its garbage", target, accept)
		}
	}
}

func TestANestedValueIsChargedForItsSizeInArrow(t *testing.T) {
	const items = 500_000
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Columns = tabletest.Columns(t, "id", "int64", "prices", "list<struct<low:decimal(30,2),high:decimal(30,2)>>")
	tabletest.Write(t, dir, options, []any{0, make([]any, items)})
	s := start(t, serving(dir))
	response, err := s.client.Do(s.request(t, "POST /tables/items/scan", endless["POST /tables/items/scan"], "Accept", arrowType))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Greater(t, s.claimed(t), float64(32*items), "a null is stored in a byte, and takes the room of two decimals")
}

func TestAGetAllocatesAlmostNothing(t *testing.T) {
	s := start(t, serving(items(t, 10, "a")))
	request := s.request(t, "GET /tables/items/get?key=2", "")
	reply := new(counter)
	// The race detector has pools drop some of what they are given, so the best of many is what counts.
	least := math.Inf(1)
	for range 100 {
		least = min(least, testing.AllocsPerRun(1, func() { s.ServeHTTP(reply, request) }))
	}
	assert.LessOrEqual(t, least, 3.0, "the path's values, the claim and a callback")
}
