package cistern_test

import (
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/server"
)

func requireText(t *testing.T, rows *reader.Rows[int64, item], id int64, text string) {
	t.Helper()
	row, found, err := rows.Get(t.Context(), id)
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, text, row.Text)
}

func TestEachBlockIsLoadedByOneServer(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(6000, "")
	spread(t, dir, items)
	loads := func(f fleet) int64 {
		for _, servers := range []fleet{f, {f[len(f)-1], f[len(f)/2], f[0]}} { // the order in which they are named does not matter
			_, rows := servers.open(t, reader.Options{})
			for i := 0; i < len(items); i += 37 {
				requireText(t, rows, items[i].ID, items[i].Text)
				got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{Prefix: reader.Key{items[i].ID}}))
				require.NoError(t, err)
				require.Equal(t, items[i:i+1], got)
			}
		}
		return f.reads()
	}
	three := newFleet(t, dir, 3)
	require.Equal(t, loads(newFleet(t, dir, 1)), loads(three))
	for _, n := range three {
		assert.Positive(t, n.reads.Load())
	}
}

func TestExplainSaysWhatTheServerDid(t *testing.T) {
	dir := tabletest.Dir(t)
	commit := spread(t, dir, numbered(500, ""))
	table, _ := newFleet(t, dir, 3).open(t, reader.Options{})
	for _, tier := range []string{"store", "memory"} {
		got, err := tabletest.Snapshot(t, table).Explain(t.Context(), reader.Key{2})
		require.NoError(t, err)
		require.Equal(t, []any{true, commit.WriteID, tier}, []any{got.Found, got.Layer, got.Tier})
	}
}

func TestWorkPastAServersLimitsIsDivided(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(wire.MaxKeys+500, "")
	spread(t, dir, items)
	slices.Reverse(items)
	var queries []reader.Query
	for _, id := range idsOf(items) {
		queries = append(queries, reader.Query{Prefix: reader.Key{id}})
	}
	for _, servers := range []int{1, 3} {
		_, rows := newFleet(t, dir, servers).open(t, reader.Options{})
		got, found, err := rows.GetMany(t.Context(), append(idsOf(items), 1))
		require.NoError(t, err)
		require.Equal(t, items, got[:len(items)])
		require.Equal(t, len(items), slices.Index(found, false))
		got, err = tabletest.Collect(rows.Scan(t.Context(), queries...))
		require.NoError(t, err)
		require.Equal(t, items, got)

		_, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{Where: []reader.Cond{{Column: "id", Op: "in", Value: make([]int64, wire.MaxValues+1)}}}))
		require.ErrorIs(t, err, reader.ErrInvalid)
		require.ErrorContains(t, err, "values")
		_, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{Where: []reader.Cond{{Column: "text", Op: "=", Value: strings.Repeat("x", wire.MaxBodyBytes)}}}))
		require.ErrorIs(t, err, reader.ErrInvalid)
	}
}

func TestServersAtOtherVersionsGiveTheClientsOwn(t *testing.T) {
	dir := tabletest.Dir(t)
	first, second := numbered(500, "first"), numbered(500, "second")
	spread(t, dir, first)
	f := newFleet(t, dir, 3)
	table, rows := f.open(t, reader.Options{})
	old := rows.At(tabletest.Snapshot(t, table))

	spread(t, dir, second)
	require.NoError(t, table.Refresh(t.Context())) // which moves only the server that it asks
	late := newFleet(t, dir, 1)
	_, pinned := append(late, f...).open(t, reader.Options{Version: "1"})
	for reads, want := range map[*reader.Rows[int64, item]][]item{rows: second, old: first, pinned: first} {
		got, _, err := reads.GetMany(t.Context(), idsOf(want))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	for _, n := range f[:2] { // whichever is left, the client does not go back with it
		n.kill()
		require.NoError(t, table.Refresh(t.Context()))
		require.EqualValues(t, 2, table.Stats().Version)
	}
}

func TestALoadBalancerDoesNotTakeTheClientBack(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "first")...)
	behind := newNode(t, dir, server.Config{})
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "second")...)
	ahead := newNode(t, dir, server.Config{})
	var asked atomic.Int64
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		[]*node{ahead, behind}[asked.Add(1)%3/2].ServeHTTP(w, r)
	}))
	defer balancer.Close()
	table, err := cistern.Open(t.Context(), balancer.URL+"/tables/t", &cistern.Options{Reader: reader.Options{Poll: time.Millisecond}})
	require.NoError(t, err)
	defer table.Close()
	require.Eventually(t, func() bool { return asked.Load() > 20 }, time.Minute, time.Millisecond)
	require.Zero(t, table.Stats().Swaps)
}

func TestAVersionThatIsGone(t *testing.T) {
	t.Run("collected", func(t *testing.T) {
		dir := tabletest.Dir(t)
		spread(t, dir, numbered(500, "first"))
		table, rows := newFleet(t, dir, 1).open(t, reader.Options{})
		old := rows.At(tabletest.Snapshot(t, table))
		spread(t, dir, tabletest.Items(500, "second"))
		_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
		require.NoError(t, err)
		_, _, err = old.Get(t.Context(), 2)
		require.ErrorIs(t, err, reader.ErrCorrupt)
		requireText(t, rows, 2, "second")
	})
	t.Run("another has its number", func(t *testing.T) {
		dir := tabletest.Dir(t)
		spread(t, dir, tabletest.Items(500, "first"))
		f := newFleet(t, dir, 3)
		table, rows := f.open(t, reader.Options{})
		old := rows.At(tabletest.Snapshot(t, table))
		require.NoError(t, os.RemoveAll(string(dir)))
		second := tabletest.Items(500, "second")
		spread(t, dir, second)
		require.NoError(t, table.Refresh(t.Context()))
		got, _, err := rows.GetMany(t.Context(), idsOf(second))
		require.NoError(t, err)
		require.Equal(t, second, got)
		_, _, err = old.Get(t.Context(), 2)
		require.ErrorContains(t, err, "has been replaced")
	})
}

func TestTheClientKeepsAnswersOnlyInACacheThatItIsGiven(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(3000, "first")
	spread(t, dir, items)
	f := newFleet(t, dir, 1)
	postsOf := func(rows *reader.Rows[int64, item], keys ...int64) int64 {
		before := f[0].posts.Load()
		_, _, err := rows.GetMany(t.Context(), keys)
		require.NoError(t, err)
		return f[0].posts.Load() - before
	}
	_, plain := f.open(t, reader.Options{})
	require.EqualValues(t, 2, postsOf(plain, 2)+postsOf(plain, 2))

	_, unbounded := f.open(t, reader.Options{Cache: reader.NewCache(math.MaxInt64)})
	require.EqualValues(t, 1, postsOf(unbounded, 2)+postsOf(unbounded, 2))

	const budget = 20_000
	table, rows := f.open(t, reader.Options{Cache: reader.NewCache(budget)})
	require.EqualValues(t, 1, postsOf(rows, 2, 3, 4))
	require.Zero(t, postsOf(rows, 4, 3))
	require.EqualValues(t, 2, table.Stats().Memory.Hits)
	ids, _, err := tabletest.Bind[int64, []any](t, table, "id").Get(t.Context(), 2)
	require.NoError(t, err)
	require.Equal(t, []any{int64(2)}, ids, "other columns are another answer")

	hinted, hintedRows := f.open(t, reader.Options{Cache: reader.NewCache(budget)})
	hintedRows.Prefetch(6)
	require.Eventually(t, func() bool { return hinted.Stats().CacheBytes > 0 }, time.Minute, time.Millisecond)
	require.Zero(t, postsOf(hintedRows, 6))

	for keys := range slices.Chunk(idsOf(items), 20) {
		postsOf(rows, keys...)
		require.LessOrEqual(t, table.Stats().CacheBytes, int64(budget))
	}
	f[0].tamper.Store(new(func(w http.ResponseWriter, r *http.Request) { // two calls fetch one answer
		f[0].tamper.Store(nil)
		_, _, _ = rows.Get(r.Context(), 7)
		f[0].Server.ServeHTTP(w, r)
	}))
	require.EqualValues(t, 2, postsOf(rows, 7))
	spread(t, dir, tabletest.Items(3000, "second"))
	require.NoError(t, table.Refresh(t.Context()))
	require.Zero(t, table.Stats().CacheBytes)
	requireText(t, rows, items[len(items)-1].ID, "second")
}

func TestAServersErrorsAreThoseOfADirectTable(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	n := newNode(t, dir, server.Config{ReadToken: "secret"}).listen(t)
	open := func(url, token, version string) (*reader.Table, error) {
		return cistern.Open(t.Context(), url, &cistern.Options{Token: token, Reader: reader.Options{Poll: -1, Version: version}})
	}
	_, err := open(n.url(), "secret", "")
	require.ErrorIs(t, err, reader.ErrNoTable)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "x")...)
	_, err = open(n.url()+"s", "secret", "")
	require.ErrorIs(t, err, reader.ErrNoTable)
	_, err = open(n.url(), "wrong", "")
	require.ErrorIs(t, err, fs.ErrPermission)
	for _, version := range []string{"2", "0-" + strings.Repeat("a", 32)} {
		_, err = open(n.url(), "secret", version)
		require.ErrorIs(t, err, reader.ErrNoVersion)
	}

	table, err := open(n.url(), "secret\n", "")
	require.NoError(t, err)
	defer table.Close()
	for _, name := range tabletest.Objects(t, dir, "data/") {
		if strings.HasSuffix(name, ".cst") {
			require.NoError(t, os.WriteFile(tabletest.Path(t, dir, name), tabletest.Noise(1000), 0o666))
		}
	}
	rows := tabletest.Bind[int64, item](t, table)
	_, _, err = rows.Get(t.Context(), 2)
	require.ErrorIs(t, err, reader.ErrCorrupt)
	_, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	require.ErrorIs(t, err, reader.ErrCorrupt)

	require.NoError(t, os.WriteFile(tabletest.Path(t, dir, "current.json"), []byte("{"), 0o666))
	require.ErrorContains(t, table.Refresh(t.Context()), "stays on version 1")
}

func TestAFailedOpenLeavesNoConnection(t *testing.T) {
	closed := make(chan struct{})
	listening := httptest.NewUnstartedServer(newNode(t, tabletest.Dir(t), server.Config{}))
	listening.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(closed)
		}
	}
	listening.Start()
	defer listening.Close()
	_, err := cistern.Open(t.Context(), listening.URL+"/tables/t", nil)
	require.ErrorIs(t, err, reader.ErrNoTable)
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		t.Fatal("it is still open")
	}
}

func TestOnlyMetadataCanBeNamed(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "x")...)
	n := newFleet(t, dir, 1)[0]
	for _, name := range append(tabletest.Objects(t, dir, ""), "..%2f..%2fcurrent.json", "data/x/range.index") {
		reply := httptest.NewRecorder()
		n.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, n.url()+"/metadata/"+name, nil))
		allowed := name == "current.json" || strings.HasSuffix(name, ".manifest") || strings.HasPrefix(name, "data/0-") && strings.HasSuffix(name, ".index")
		assert.Equal(t, allowed, reply.Code == http.StatusOK, name)
	}
}

func TestAServersPointerNamesTheRangeIndexes(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "x")...)
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(1, "y")...)
	n := newFleet(t, dir, 1)[0]
	reply := httptest.NewRecorder()
	n.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, n.url()+"/metadata/current.json", nil))
	assert.Len(t, format.DecodeIndexHints(reply.Body.Bytes()), 2)
}

func TestTheTokenGoesOnlyToTheServersThatAreNamed(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	var opens sync.WaitGroup
	for _, own := range []*http.Client{nil, redirecting.Client()} {
		opens.Go(func() {
			_, err := cistern.Open(t.Context(), redirecting.URL+"/tables/t", &cistern.Options{Token: "hunter2", HTTP: own})
			assert.ErrorContains(t, err, "307")
		})
	}
	opens.Wait()
	require.False(t, reached.Load())

	for _, url := range []string{"http://me:hunter2@127.0.0.1/tables/t", "http://127.0.0.1/tables/t?token=hunter2", "http://127.0.0.1/t", "http://tables/t", "http:/tables/t"} {
		_, err := cistern.Open(t.Context(), url, nil)
		require.ErrorIs(t, err, reader.ErrInvalid, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
