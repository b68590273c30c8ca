package server_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// reloadable is a running server, whose next settings the test chooses.
type reloadable struct {
	*running
	next atomic.Pointer[server.Settings]
}

func startReloadable(t testing.TB, config server.Config, first server.Settings) *reloadable {
	s := new(reloadable)
	config.Use(first)
	config.Reload = func(context.Context) (server.Settings, error) { return *s.next.Load(), nil }
	s.running = start(t, config)
	return s
}

func (s *reloadable) tryReload(t testing.TB, next server.Settings) (server.Reloaded, error) {
	s.next.Store(&next)
	return s.Reload(t.Context())
}

func (s *reloadable) reload(t testing.TB, next server.Settings) server.Reloaded {
	t.Helper()
	result, err := s.tryReload(t, next)
	require.NoError(t, err)
	return result
}

func ofTables(tables ...server.TableConfig) server.Settings { return server.Settings{Tables: tables} }

func groupOf(tables ...string) []server.GroupConfig {
	return []server.GroupConfig{{Name: "map", Tables: tables}}
}

// countingData counts the reads of data files.
func countingData(st store.Store, reads *atomic.Int64) *tabletest.Spy {
	return &tabletest.Spy{Store: st, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			reads.Add(1)
		}
		return apply()
	}}
}

func TestAReloadAddsAndRemovesTablesAndRotatesTokens(t *testing.T) {
	kept := server.TableConfig{Name: "kept", Store: items(t, 1, "a")}
	gone := items(t, 1, "a")
	added := items(t, 1, "b")
	s := startReloadable(t, server.Config{}, server.Settings{
		Tables: []server.TableConfig{kept, {Name: "gone", Store: gone}}, Tokens: []server.TokenConfig{token("old", "kept", "gone")}, AdminToken: adminToken,
	})
	require.Equal(t, http.StatusOK, s.callAs(t, "old", "GET /tables/gone/get?key=0").status)

	next := ofTables(kept, server.TableConfig{Name: "new", Store: added}, server.TableConfig{Name: "unborn", Store: tabletest.Dir(t)})
	next.Tokens = []server.TokenConfig{token("old", "kept"), token("new", server.EveryTable)}
	s.next.Store(&next)
	s.call(t, "POST /reload", `{"force": true}`, "Authorization", "Bearer "+adminToken).refused(t, http.StatusBadRequest, "invalid", "force")
	r := s.call(t, "POST /reload", "", "Authorization", "Bearer "+adminToken)
	assert.JSONEq(t, `{"added": ["new", "unborn"], "removed": ["gone"], "changed": [], "not_open": ["unborn"]}`, r.body)
	assert.Contains(t, s.callAs(t, "new", "GET /tables/new/get?key=0").body, `"b"`)
	assert.Equal(t, http.StatusOK, s.callAs(t, "old", "GET /tables/kept/get?key=0").status)
	s.callAs(t, "new", "GET /tables/gone").refused(t, http.StatusNotFound, "no_table", "gone")
	metrics := s.callAs(t, "new", "GET /metrics").body
	assert.Contains(t, metrics, "cistern_reloads_total 1")
	assert.NotContains(t, metrics, `table="gone"`)
	require.Eventually(t, func() bool { return len(tabletest.Mappings(t, gone)) == 0 }, patience, time.Millisecond)

	next.Tokens = next.Tokens[1:]
	s.reload(t, next)
	s.callAs(t, "old", "GET /tables/kept").refused(t, http.StatusUnauthorized, "unauthorized", "missing or wrong")
	s.call(t, "POST /reload", "", "Authorization", "Bearer "+adminToken).refused(t, http.StatusUnauthorized, "unauthorized", "missing or wrong")
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	good := server.TableConfig{Name: "items", Store: items(t, 1, "a"), Origin: "file line 2"}
	extra := items(t, 1, "a")
	tokens := []server.TokenConfig{token("app", server.EveryTable)}
	for _, isExposed := range []bool{false, true} {
		s := startReloadable(t, server.Config{Exposed: isExposed}, server.Settings{Tables: []server.TableConfig{good}, Tokens: tokens})
		for complaint, spoil := range map[string]func(*server.Settings){
			"could read":                        func(s *server.Settings) { s.Tokens = nil },
			"cannot turn TLS on":                func(s *server.Settings) { s.Certificate = new(tls.Certificate) },
			"file line 2: two tables are named": func(s *server.Settings) { s.Tables = append(s.Tables, good) },
			"file line 2: .* would be lost":     func(s *server.Settings) { s.Tables[0].Store = tabletest.Dir(t) },
			"would be lost: .*no such version":  func(s *server.Settings) { s.Tables[0].Version = "7" },
			"would be lost: .*has no edition":   func(s *server.Settings) { s.Groups = groupOf("items") },
			`would be lost: table "next"`: func(s *server.Settings) {
				s.Tables[0] = server.TableConfig{Name: "next", Store: tabletest.Dir(t), Keys: server.RedisKeys{Prefix: new("items:")}}
			},
			"would no longer be ready": func(s *server.Settings) {
				s.Tables = append(s.Tables, server.TableConfig{Name: "unborn", Store: tabletest.Dir(t), Required: true})
			},
		} {
			next := ofTables(good, server.TableConfig{Name: "extra", Store: extra})
			next.Tokens = []server.TokenConfig{token("other", server.EveryTable)}
			spoil(&next)
			_, err := s.tryReload(t, next)
			require.Error(t, err, complaint)
			assert.Regexp(t, complaint, err.Error())
			assert.Equal(t, http.StatusOK, s.callAs(t, "app", "GET /tables/items/get?key=0").status)
			assert.Equal(t, http.StatusNotFound, s.callAs(t, "app", "GET /tables/extra").status)
			assert.Equal(t, http.StatusUnauthorized, s.callAs(t, "other", "GET /tables").status)
		}
		assert.Contains(t, s.callAs(t, "app", "GET /metrics").body, "cistern_reload_refused 1")
		s.reload(t, server.Settings{Tables: []server.TableConfig{good}, Tokens: tokens})
		assert.Contains(t, s.callAs(t, "app", "GET /metrics").body, "cistern_reload_refused 0")
	}
	_, err := start(t, server.Config{}).Reload(t.Context())
	require.ErrorContains(t, err, "no settings to read again")
}

func TestAStalledNewTableHoldsUpAReloadOnlyIfItIsRequired(t *testing.T) {
	dir := items(t, 1, "a")
	synctest.Test(t, func(t *testing.T) {
		const stall = 30 * time.Second
		stalled := func(name string) server.TableConfig {
			ends := time.Now().Add(stall)
			return server.TableConfig{Name: name, Store: &tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
				time.Sleep(time.Until(ends))
				return apply()
			}}}
		}
		next := ofTables(server.TableConfig{Name: "items", Store: dir})
		config := server.Config{Poll: time.Minute, Reload: func(context.Context) (server.Settings, error) { return next, nil }}
		config.Use(next)
		s, err := server.New(t.Context(), config)
		require.NoError(t, err)
		defer s.Close()
		require.NoError(t, s.WaitReady(t.Context()))
		status := func(path string) int { return getInProcess(t, s, path).Code }
		require.Equal(t, http.StatusOK, status("/readyz"))

		next.Tables = append(next.Tables, stalled("slow"))
		result, err := s.Reload(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"slow"}, result.NotOpen)
		assert.Equal(t, http.StatusServiceUnavailable, status("/tables/slow/get?key=0"))
		assert.Equal(t, http.StatusOK, status("/readyz"))

		next.Tables = append(next.Tables, stalled("needed"))
		next.Tables[2].Required = true
		result, err = s.Reload(t.Context())
		require.NoError(t, err)
		assert.Empty(t, result.NotOpen)
		assert.Equal(t, http.StatusOK, status("/tables/slow/get?key=0"))
	})
}

func TestATableStaysWarmAsItJoinsAndLeavesAGroupAndIsPinned(t *testing.T) {
	for name, mirror := range map[string]string{"in memory": "", "mirrored": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			dir := tabletest.Dir(t)
			edges := server.TableConfig{Name: "edges", Store: tabletest.Dir(t)}
			tabletest.WriteEdition(t, "sun", dir)
			tabletest.WriteEdition(t, "mon", dir, edges.Store)
			var reads atomic.Int64
			nodes := server.TableConfig{Name: "nodes", Store: countingData(dir, &reads), MirrorDir: mirror, WaitForMirror: mirror != ""}
			s := startReloadable(t, server.Config{}, ofTables(nodes, edges))
			s.awaitReady(t)
			require.Equal(t, "2 [mon] mon", s.firstRow(t, "nodes", ""))
			warm := reads.Load()

			pinned := nodes
			pinned.Version = "2"
			for _, next := range []server.Settings{
				ofTables(edges, nodes), {Tables: []server.TableConfig{nodes, edges}, Groups: groupOf("nodes", "edges")}, ofTables(nodes), ofTables(pinned),
			} {
				s.reload(t, next)
				assert.Equal(t, "2 [mon] mon", s.firstRow(t, "nodes", ""))
				assert.Equal(t, next.Groups != nil, strings.Contains(s.call(t, "GET /tables/nodes", "").body, `"group":"map"`))
			}
			assert.Equal(t, warm, reads.Load())

			pinned.Version = "9"
			_, err := s.tryReload(t, ofTables(pinned))
			require.Error(t, err)
			if mirror != "" {
				copies, err := filepath.Glob(filepath.Join(mirror, "*", "*"))
				require.NoError(t, err)
				assert.Len(t, copies, 1)
				return
			}
			pinned.Version = "1"
			assert.Equal(t, []string{"nodes"}, s.reload(t, ofTables(pinned)).Changed)
			warm = reads.Load()
			assert.Equal(t, "1 [sun] sun", s.firstRow(t, "nodes", ""))
			assert.Equal(t, warm, reads.Load(), "the rows that were being read are loaded before the switch")
		})
	}
}

// beginBatch sends all but a request's body, so that it is given its table, and reads it only at finish.
func (s *running) beginBatch(t *testing.T, table string) (finish func()) {
	const body = `{"keys": [0, 4]}`
	const head = "POST /tables/%s/get HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n"
	conn := s.dial(t, fmt.Sprintf(head, table, secretOf("app"), len(body)))
	return func() {
		_, err := io.WriteString(conn, body)
		require.NoError(t, err)
		assert.Contains(t, untilClosed(t, conn), `{"id":4,"text":"`)
	}
}

func TestARequestOutlivesItsTable(t *testing.T) {
	dir := items(t, 3, "a")
	s := startReloadable(t, server.Config{}, ofTables(server.TableConfig{Name: "items", Store: dir}))
	finish := s.beginBatch(t, "items")
	s.awaitBusy(t, 1)
	s.reload(t, ofTables())
	assert.Equal(t, http.StatusNotFound, s.call(t, "GET /tables/items", "").status)
	finish()
	require.Eventually(t, func() bool { return len(tabletest.Mappings(t, dir)) == 0 }, patience, time.Millisecond)
}

// checkRead fails unless a reply is whole, and has only rows of the edition that it names.
func (s *running) checkRead(t *testing.T, target, body string) error {
	response, err := s.client.Do(s.request(t, target, body, "Authorization", "Bearer "+secretOf("app")))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	right := strings.Count(string(text), `"text":"`+response.Header.Get("Cistern-Edition")+`"`)
	if response.StatusCode != http.StatusOK || right != strings.Count(string(text), `"text":"`) {
		return fmt.Errorf("%s: %s, %v: %s", target, response.Status, response.Header, text)
	}
	return err
}

func TestAHundredReloadsAndSwapsUnderLoadFailNoRead(t *testing.T) {
	nodes := &tabletest.Spy{Store: tabletest.Dir(t)}
	edges := tabletest.Dir(t)
	tabletest.WriteEdition(t, "0", nodes, edges)
	mirror := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	settingsAt := func(round int) server.Settings {
		next := ofTables(server.TableConfig{Name: "nodes", Store: nodes, MirrorDir: mirror, Required: true}, server.TableConfig{Name: "edges", Store: edges})
		next.Tokens = []server.TokenConfig{token("app", "nodes", "edges"), token(strconv.Itoa(round), server.EveryTable)}
		switch random.IntN(4) {
		case 0:
			next.Groups = groupOf("nodes", "edges")
		case 1:
			next.Tables[random.IntN(2)].Version = "edition=" + strconv.Itoa(round)
		case 2:
			next.Tables = append(next.Tables, server.TableConfig{Name: "extra", Store: edges})
		}
		return next
	}
	s := startReloadable(t, server.Config{Poll: 5 * time.Millisecond}, settingsAt(0))
	remote, err := cistern.Open(t.Context(), s.url+"/tables/nodes", &cistern.Options{Token: secretOf("app")})
	require.NoError(t, err)
	defer remote.Close()
	rows := tabletest.Bind[int64, tabletest.Item](t, remote)

	loads := []func() error{
		func() error { return s.checkRead(t, "GET /tables/nodes/get?key=2", "") },
		func() error { return s.checkRead(t, "POST /tables/edges/get", `{"keys": [0, 2, 4]}`) },
		func() error { return s.checkRead(t, "POST /tables/nodes/scan", "") },
		func() error { return s.checkRead(t, "GET /tables/edges/get?key=2&version=1", "") },
		func() error {
			return errors.Join(s.checkRead(t, "GET /readyz", ""), s.checkRead(t, "GET /groups", ""), s.checkRead(t, "GET /tables/nodes", ""))
		},
		func() error {
			_, found, err := rows.Get(t.Context(), 2)
			assert.True(t, found)
			return err
		},
	}
	// The readers race each reload, and the swap that the next poll brings. They rest while the tables are written.
	for round := 1; round <= 100 && !t.Failed(); round++ {
		tabletest.WriteEdition(t, strconv.Itoa(round), nodes, edges)
		finishBatch := s.beginBatch(t, "edges")
		var readers sync.WaitGroup
		var isReloaded atomic.Bool
		for _, load := range loads {
			readers.Go(func() {
				for isLast := false; !isLast; {
					isLast = isReloaded.Load()
					if err := load(); err != nil {
						t.Error(err)
						return
					}
					time.Sleep(time.Millisecond) // or the readers would starve the reload
				}
			})
		}
		_, err := s.tryReload(t, settingsAt(round))
		isReloaded.Store(true)
		readers.Wait()
		finishBatch()
		require.NoError(t, err)
	}
	s.reload(t, server.Settings{Tables: []server.TableConfig{{Name: "nodes", Store: nodes}}, Tokens: []server.TokenConfig{token("app", "nodes")}})
	assert.Contains(t, s.callAs(t, "app", "GET /tables/nodes/get?key=2").body, `"text":"100"`)
	require.Eventually(t, func() bool { return len(tabletest.Mappings(t, edges)) == 0 }, patience, time.Millisecond, "every replaced table is closed")
}
