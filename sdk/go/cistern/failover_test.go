package cistern_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

// readSome checks a batch and a scan of several queries against the items, and returns the first difference.
func readSome(ctx context.Context, rows *reader.Rows[int64, item], items []item, most int) error {
	from := rand.IntN(len(items) - most)
	want := items[from : from+1+rand.IntN(most)]
	got, _, err := rows.GetMany(ctx, idsOf(want))
	if err != nil || !slices.Equal(want, got) {
		return fmt.Errorf("a batch of %d from %d is wrong: %w", len(want), from, err)
	}
	one := reader.Query{Prefix: reader.Key{want[0].ID}}
	got, err = tabletest.Collect(rows.Scan(ctx, one, reader.Query{From: reader.Key{want[0].ID}, To: reader.Key{want[len(want)-1].ID + 1}}, one))
	if err != nil || !slices.Equal(slices.Concat(want[:1], want, want[:1]), got) {
		return fmt.Errorf("a scan of %d from %d gave %d rows: %w", len(want), from, len(got), err)
	}
	return nil
}

func TestStoppingServersUnderLoadFailsNoRead(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(3000, "")
	spread(t, dir, items)
	f := newFleet(t, dir, 3)
	_, rows := f.open(t, reader.Options{})
	var reads atomic.Int64
	var readers errgroup.Group
	for range 8 {
		readers.Go(func() error {
			for n := reads.Add(1); n < 200; n = reads.Add(1) {
				if n == 60 || n == 130 {
					f[n/100].kill()
				}
				if err := readSome(t.Context(), rows, items, 300); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, readers.Wait())

	f[2].kill()
	_, _, err := rows.Get(t.Context(), 2)
	require.ErrorContains(t, err, "/tables/t: ", "with none left it is an error, and names a server")
}

// spoiler passes on a reply's first bytes, and then flips a bit or hangs up.
type spoiler struct {
	http.ResponseWriter
	left int
	flip bool
}

func (s *spoiler) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *spoiler) Write(p []byte) (int, error) {
	at := s.left
	s.left -= len(p)
	if at < 0 && s.flip || s.left >= 0 {
		return s.ResponseWriter.Write(p)
	}
	if s.flip {
		p = slices.Clone(p)
		p[at] ^= 1
		return s.ResponseWriter.Write(p)
	}
	_, _ = s.ResponseWriter.Write(p[:max(at, 0)])
	return 0, io.ErrClosedPipe
}

func TestAReplyThatIsCutOrChangedIsAskedForAgain(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(8000, strings.Repeat("x", 50))
	spread(t, dir, items)
	f := newFleet(t, dir, 1)
	table, rows := f.open(t, reader.Options{})
	var spoiled sync.Map // each request's first reply only, or no try might be left
	f[0].tamper.Store(new(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if _, again := spoiled.LoadOrStore(string(body), true); !again {
			w = &spoiler{w, 40_000 + rand.IntN(100_000), rand.IntN(2) == 0}
		}
		f[0].Server.ServeHTTP(w, r)
	}))
	for range 3 {
		require.NoError(t, readSome(t.Context(), rows, items, 4000))
	}
	got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	require.Equal(t, items, got)
	require.Greater(t, table.Stats().Store.Errors, int64(3))
}

func TestAScanOverHTTP2GoesOnFromAKeyOfSeveralColumns(t *testing.T) {
	dir := tabletest.Dir(t)
	var all [][]any
	for i := range 3000 {
		all = append(all, []any{fmt.Sprint("group ", i%3), fmt.Sprint("name ", i), int64(i % 7), fmt.Appendf(nil, "%100d", i)})
	}
	columns := tabletest.Columns(t, "group", "string", "name", "string", "n", "int64", "noise", "binary")
	tabletest.Write(t, dir, writer.Options{Columns: columns, Key: []string{"group", "name"}}, all...)
	n := newNode(t, dir, server.Config{})
	n.tamper.Store(new(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			n.Server.ServeHTTP(&spoiler{w, 40_000, false}, r)
		}
	}))
	secure := httptest.NewUnstartedServer(n)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()
	scan := func(url string) [][]any {
		table, err := cistern.Open(t.Context(), url, &cistern.Options{HTTP: secure.Client()})
		require.NoError(t, err)
		defer table.Close()
		got, err := tabletest.Collect(tabletest.Bind[reader.Key, []any](t, table, "noise", "n").Scan(t.Context(),
			reader.Query{Prefix: reader.Key{"group 2"}, From: reader.Key{"name 11"}, To: reader.Key{"name 9"}},
			reader.Query{Prefix: reader.Key{"no group"}},
			reader.Query{Prefix: reader.Key{"group 1"}, Through: reader.Key{"name 8"}, Reverse: true},
			reader.Query{After: reader.Key{"group 0"}, Limit: 1200},
			reader.Query{Reverse: true, Limit: 1500},
			reader.Query{Where: []reader.Cond{{Column: "n", Op: "!=", Value: 3}, {Column: "name", Op: ">", Value: "name 15"}}}))
		require.NoError(t, err)
		return got
	}
	require.Equal(t, scan(string(dir)), scan(secure.URL+"/tables/t"))
	require.Greater(t, n.posts.Load(), int64(2))
}

func TestAServerWhoseCopyIsMissingOrDamagedIsPassedOver(t *testing.T) {
	dir, damaged, items := tabletest.Dir(t), tabletest.DirToDamage(t), numbered(500, "")
	spread(t, dir, items)
	require.NoError(t, os.CopyFS(string(damaged), os.DirFS(string(dir))))
	for _, name := range tabletest.Objects(t, damaged, "data/") {
		if strings.HasSuffix(name, ".cst") {
			require.NoError(t, os.Truncate(tabletest.Path(t, damaged, name), 10))
		}
	}
	_, rows := slices.Concat(newFleet(t, tabletest.Dir(t), 1), newFleet(t, damaged, 1), newFleet(t, dir, 1)).open(t, reader.Options{})
	got, _, err := rows.GetMany(t.Context(), idsOf(items))
	require.NoError(t, err)
	require.Equal(t, items, got)
}

func TestShortDeadlinesFindASilentServerToo(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(500, "")
	spread(t, dir, items)
	synctest.Test(t, func(t *testing.T) {
		silent := newNode(t, dir, server.Config{})
		rows := openOver(t, network{"localhost:1": silent, "localhost:2": newNode(t, dir, server.Config{})})
		silent.tamper.Store(new(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		missed := 0
		for _, id := range idsOf(items) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if _, _, err := rows.Get(ctx, id); err != nil {
				missed++
			}
			cancel()
		}
		require.Equal(t, 7, missed)
	})
}

func TestASilentServerIsPassedOverUntilItIsBack(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(500, "")
	spread(t, dir, items)
	synctest.Test(t, func(t *testing.T) {
		silent := newNode(t, dir, server.Config{})
		rows := openOver(t, network{"localhost:1": silent, "localhost:2": newNode(t, dir, server.Config{})})
		timeAll := func() time.Duration {
			start := time.Now()
			got, _, err := rows.GetMany(t.Context(), idsOf(items))
			require.NoError(t, err)
			require.Equal(t, items, got)
			return time.Since(start)
		}
		silent.tamper.Store(new(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		require.Equal(t, 6*time.Second, timeAll())
		require.Zero(t, timeAll())

		silent.tamper.Store(nil)
		time.Sleep(time.Minute)
		timeAll()
		require.Positive(t, silent.reads.Load())
	})
}

func TestASlowStoreIsNotTakenForASilentServer(t *testing.T) {
	dir, items := tabletest.Dir(t), numbered(10, "")
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, slowly(dir, 20*time.Second), server.Config{})
		requireText(t, openOver(t, network{"localhost": n}), 2, items[1].Text)
		require.EqualValues(t, 1, n.posts.Load())
	})
}
