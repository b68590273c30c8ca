package cistern_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

// onASlowStore runs a test in virtual time, against one server whose cache is cold.
func onASlowStore(t *testing.T, config server.Config, items []item, test func(*testing.T, *node, *reader.Rows[int64, item])) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, slowly(dir, time.Second), config)
		test(t, n, openOver(t, network{"localhost": n}))
	})
}

func scanAtOnce(t *testing.T, rows *reader.Rows[int64, item], items []item, where ...reader.Cond) {
	var callers sync.WaitGroup
	for _, want := range items {
		callers.Go(func() {
			got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{Prefix: reader.Key{want.ID}, Where: where}))
			assert.Equal(t, []any{[]item{want}, nil}, []any{got, err})
		})
	}
	callers.Wait()
}

func TestHundredsOfShortScansAreAdmittedAtOnce(t *testing.T) {
	items := numbered(300, "")
	onASlowStore(t, server.Config{}, items, func(t *testing.T, n *node, rows *reader.Rows[int64, item]) {
		scanAtOnce(t, rows, items)
		require.EqualValues(t, len(items), n.posts.Load())
	})
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	items := numbered(server.DefaultMaxScans+10, "")
	onASlowStore(t, server.Config{}, items, func(t *testing.T, n *node, rows *reader.Rows[int64, item]) {
		scanAtOnce(t, rows, items, reader.Cond{Column: "text", Op: "notnull"})
		require.Greater(t, n.posts.Load(), int64(len(items)))
	})
}

func TestAScanCountsAsOneOnceItIsLong(t *testing.T) {
	items := numbered(12_000, "")
	onASlowStore(t, server.Config{MaxScans: 1, MaxRequests: 1}, items, func(t *testing.T, n *node, rows *reader.Rows[int64, item]) {
		postsOfAScan := func() int64 {
			before := n.posts.Load()
			got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
			require.NoError(t, err)
			require.Equal(t, items, got)
			return n.posts.Load() - before
		}
		require.EqualValues(t, 1, postsOfAScan())
		for row, err := range rows.Scan(t.Context(), reader.Query{}) {
			require.NoError(t, err)
			if row == items[len(items)/2] {
				requireText(t, rows, 2, items[1].Text)
			}
		}

		unread, err := network{"localhost": n}.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/tables/t/scan", nil))
		require.NoError(t, err)
		defer unread.Body.Close()
		require.Greater(t, postsOfAScan(), int64(1), "while another has the only place, it comes a little at a time")

		start := time.Now()
		_, err = tabletest.Collect(rows.Scan(t.Context(), reader.Query{Where: []reader.Cond{{Column: "text", Op: "null"}}}))
		require.ErrorContains(t, err, "limit of 1 scans")
		require.InDelta(t, 30, time.Since(start).Seconds(), 10)
	})
}

func TestPrefetchesLeaveRoomForReads(t *testing.T) {
	items := numbered(2*server.DefaultMaxRequests, "")
	onASlowStore(t, server.Config{}, items, func(t *testing.T, n *node, rows *reader.Rows[int64, item]) {
		for _, id := range idsOf(items) {
			rows.Prefetch(id)
		}
		synctest.Wait()
		require.Less(t, n.posts.Load(), int64(server.DefaultMaxRequests/10))
		time.Sleep(time.Minute)
		require.EqualValues(t, len(items), n.posts.Load())
	})
}
