package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// endless asks a table of one large row for 5 GiB, which no socket's buffers hold.
var endless = map[string]string{
	"POST /tables/items/scan": `{"prefixes": [` + strings.Repeat("0,", 9999) + `0]}`,
	"POST /tables/items/get":  `{"keys": [` + strings.Repeat("0,", 9999) + `0]}`,
}

func oneLargeRow(t *testing.T) store.Dir { return items(t, 1, strings.Repeat("x", 512<<10)) }

func (s *running) awaitBusy(t *testing.T, requests int) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Busy() == requests }, patience, time.Millisecond)
}

// listen is start with the server's own listener. stop shuts it down, and returns once it has.
func listen(t *testing.T, config server.Config, options server.Listening) (_ *running, stop func() error) {
	s := start(t, config)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listener, options) }()
	stop = sync.OnceValue(func() error { cancel(); return <-ended })
	t.Cleanup(func() { require.NoError(t, stop()) })
	return &running{s.Server, "http://" + listener.Addr().String(), s.client}, stop
}

// dial connects to the server, and sends it the text.
func (s *running) dial(t *testing.T, text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// untilClosed returns what the server sends before it closes the connection.
func untilClosed(t *testing.T, conn net.Conn) string {
	t.Helper()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	sent, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(sent)
}

// stalling returns a store whose reads of data files wait until release.
func stalling(st store.Store) (_ store.Store, release func()) {
	released := make(chan struct{})
	return &tabletest.Spy{Store: st, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			<-released
		}
		return apply()
	}}, sync.OnceFunc(func() { close(released) })
}

func TestTenTimesOverloadIsRefusedInBoundedMemory(t *testing.T) {
	const limit = 4
	config := serving(oneLargeRow(t))
	config.MaxRequests, config.MaxScans, config.ClientTimeout = limit, limit, time.Hour
	s := start(t, config)
	before := tabletest.LiveHeap()
	ctx, vanish := context.WithCancel(t.Context())
	defer vanish()
	var admitted, refused atomic.Int32
	var callers sync.WaitGroup
	for target, body := range endless {
		for i := range 10 * limit {
			request := s.request(t, target, body, "Accept", []string{linesType, arrowType}[i%2]).WithContext(ctx)
			callers.Go(func() {
				response, err := s.client.Do(request) //nolint:bodyclose // it stalls, until vanish
				switch {
				case err != nil:
					t.Error(err)
				case response.StatusCode == http.StatusOK:
					admitted.Add(1)
				case response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "":
					refused.Add(1)
				}
			})
		}
	}
	callers.Wait()
	assert.EqualValues(t, 2*limit, admitted.Load())
	assert.EqualValues(t, 2*9*limit, refused.Load())
	assert.Less(t, tabletest.LiveHeap()-before, int64(2*limit*10<<20))

	s.call(t, "GET /tables/items/get?key=0", "").refused(t, http.StatusTooManyRequests, "busy", "limit of 4")
	for _, target := range []string{"GET /healthz", "GET /readyz", "POST /tables/items/refresh"} {
		assert.Equal(t, http.StatusOK, s.call(t, target, "", "Authorization", "Bearer "+adminToken).status, target)
	}
	metrics := s.call(t, "GET /metrics", "").body
	assert.Contains(t, metrics, `cistern_request_duration_seconds_count{outcome="busy",route="POST /tables/{table}/scan",table="items"} 36`)
	assert.Contains(t, metrics, `cistern_work_under_way{limit="scans"} 4`)

	vanish()
	s.awaitBusy(t, 0)
	assert.Equal(t, http.StatusOK, s.call(t, "GET /tables/items/get?key=0", "").status)
}

func TestSlowClientsAreDropped(t *testing.T) {
	config := serving(oneLargeRow(t))
	config.ClientTimeout = time.Second
	s, _ := listen(t, config, server.Listening{})
	const head = "POST /tables/items/scan HTTP/1.1\r\nHost: localhost\r\n"
	scan := endless["POST /tables/items/scan"]
	var stalled []net.Conn
	for _, sent := range []string{head, head + "Content-Length: 9\r\n\r\n{", fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, len(scan), scan)} {
		stalled = append(stalled, s.dial(t, sent))
	}
	require.Eventually(t, func() bool {
		metrics := s.call(t, "GET /metrics", "").body
		return strings.Contains(metrics, `outcome="client_gone"`) && s.Busy() == 0
	}, patience, 10*time.Millisecond)
	for _, conn := range stalled {
		untilClosed(t, conn)
	}
}

func TestTheLongestIdleConnectionMakesRoom(t *testing.T) {
	st, release := stalling(items(t, 1, "a"))
	defer release()
	config := serving(st)
	config.MaxConnections = 3
	s, _ := listen(t, config, server.Listening{})
	const rest = " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
	const get = "GET /tables/items/get?key=0" + rest

	first := s.dial(t, get)
	s.awaitBusy(t, 1)
	older, newer := s.dial(t, ""), s.dial(t, "")
	third := s.dial(t, get)
	assert.Empty(t, untilClosed(t, older))
	_, err := io.WriteString(newer, get)
	require.NoError(t, err)
	s.awaitBusy(t, 3)
	assert.Empty(t, untilClosed(t, s.dial(t, "")), "every other has a request")

	release()
	for _, conn := range []net.Conn{first, newer, third} {
		assert.Contains(t, untilClosed(t, conn), `{"id":0,"text":"a"}`)
	}
	require.Eventually(t, func() bool { return s.Connections() == 0 }, patience, time.Millisecond)
	metrics := untilClosed(t, s.dial(t, "GET /metrics"+rest))
	assert.Contains(t, metrics, "\ncistern_connections 1\n")
	assert.Contains(t, metrics, "\ncistern_connections_dropped_total 2\n")
}

func TestAVanishedClientEndsAScanThatHasSentNothing(t *testing.T) {
	st, release := stalling(items(t, 1, "a"))
	defer release()
	s := start(t, serving(st))
	ctx, vanish := context.WithCancel(t.Context())
	go func() {
		assert.Eventually(t, func() bool { return s.Busy() == 1 }, patience, time.Millisecond)
		vanish()
	}()
	_, err := s.client.Do(s.request(t, "POST /tables/items/scan", "{}").WithContext(ctx)) //nolint:bodyclose // there is none
	require.ErrorIs(t, err, context.Canceled)
	s.awaitBusy(t, 0)
}

func TestShutdownFailsReadinessAndThenDrains(t *testing.T) {
	st, release := stalling(items(t, 1, "a"))
	defer release()
	s, stop := listen(t, serving(st), server.Listening{Notice: 2 * time.Second, Drain: time.Hour})
	var work sync.WaitGroup
	work.Go(func() { assert.JSONEq(t, `{"id":0,"text":"a"}`, s.call(t, "GET /tables/items/get?key=0", "").body) })
	s.awaitBusy(t, 1)
	work.Go(func() { assert.NoError(t, stop()) })
	require.Eventually(t, func() bool { return s.call(t, "GET /readyz", "").status == http.StatusServiceUnavailable }, patience, time.Millisecond)
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		return err != nil || conn.Close() != nil
	}, patience, 10*time.Millisecond)
	release()
	work.Wait()
}

func TestShutdownCutsWhatOutlastsItsDeadline(t *testing.T) {
	s, stop := listen(t, serving(oneLargeRow(t)), server.Listening{Drain: time.Millisecond})
	response, err := s.client.Do(s.request(t, "POST /tables/items/scan", endless["POST /tables/items/scan"]))
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, stop())
	_, err = io.Copy(io.Discard, response.Body)
	require.Error(t, err)
	s.awaitBusy(t, 0)
}

func TestAPanicEndsOnlyItsRequest(t *testing.T) {
	var broken atomic.Bool
	config := serving(&tabletest.Spy{Store: items(t, 1, "a"), Intercept: func(_ tabletest.Call, apply func() error) error {
		if broken.Load() {
			panic("a bug")
		}
		return apply()
	}})
	config.Poll = time.Hour
	s := start(t, config)
	broken.Store(true)
	for _, target := range []string{"GET /tables/items/history", "GET /tables/items/get?key=0&version=7"} {
		if response, err := s.client.Do(s.request(t, target, "")); err == nil {
			assert.GreaterOrEqual(t, response.StatusCode, http.StatusInternalServerError, target)
			require.NoError(t, response.Body.Close())
		}
	}
	broken.Store(false)
	s.awaitBusy(t, 0)
	assert.Equal(t, http.StatusOK, s.call(t, "GET /tables/items/get?key=0", "").status)
}

func TestReadinessNeedsOneTableAndEachRequiredOne(t *testing.T) {
	good, absent := server.TableConfig{Name: "good", Store: items(t, 1, "a")}, server.TableConfig{Name: "absent", Store: tabletest.Dir(t)}
	s := start(t, server.Config{Tables: []server.TableConfig{absent}})
	s.call(t, "GET /readyz", "").refused(t, http.StatusServiceUnavailable, "unavailable", "no table is open")
	s.call(t, "GET /tables/absent/get?key=0", "").refused(t, http.StatusNotFound, "no_table", "not open")
	assert.Equal(t, http.StatusOK, s.call(t, "GET /healthz", "").status)
	absent.Required = true
	s = start(t, server.Config{Tables: []server.TableConfig{good, absent}})
	s.call(t, "GET /readyz", "").refused(t, http.StatusServiceUnavailable, "unavailable", "required")
}

func TestMetricsTakeNoLabelFromARequest(t *testing.T) {
	s := start(t, serving(items(t, 1, "a")))
	for _, target := range []string{"GET /stranger", "GET /tables/stranger/get", "STRANGER /tables", "GET /tables/items/get?key=stranger", "GET /tables/items/get?key=0"} {
		s.call(t, target, "")
	}
	metrics := s.call(t, "GET /metrics", "").body
	assert.NotContains(t, strings.ToLower(metrics), "stranger")
	assert.Contains(t, metrics, `_count{outcome="ok",route="GET /tables/{table}/get",table="items"} 1`)
	assert.Contains(t, metrics, `cistern_tier_hits_total{table="items",tier="mmap"} 1`)
}
