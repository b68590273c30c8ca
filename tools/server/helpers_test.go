package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

const (
	adminToken = "admin-token-of-the-tests"
	readToken  = "read-token-of-the-tests"
)

// running is a server on loopback, which has tried to open each of its tables.
type running struct {
	*server.Server
	url    string
	client *http.Client
}

func start(t testing.TB, config server.Config) *running {
	t.Helper()
	s, err := server.New(t.Context(), config)
	require.NoError(t, err)
	listening := httptest.NewServer(s)
	t.Cleanup(func() {
		listening.Close()
		require.NoError(t, s.Close())
	})
	require.NoError(t, s.WaitReady(t.Context()))
	return &running{s, listening.URL, listening.Client()}
}

// serving returns the configuration of a server with one table, named items.
func serving(st store.Store) server.Config {
	return server.Config{Tables: []server.TableConfig{{Name: "items", Store: st}}, AdminToken: adminToken}
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request makes one such as "GET /tables". headers are names and values in turn.
func (s *running) request(t testing.TB, target, body string, headers ...string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(target, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	return r
}

// call sends a request and reads the whole reply.
func (s *running) call(t testing.TB, target, body string, headers ...string) reply {
	t.Helper()
	response, err := s.client.Do(s.request(t, target, body, headers...))
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return reply{response.StatusCode, response.Header, string(read)}
}

func decoded[T any](t testing.TB, r reply) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.body), &value), r.body)
	return value
}

// refused requires a reply to be an error whose message has some words.
func (r reply) refused(t testing.TB, status int, code wire.Code, words string) {
	t.Helper()
	require.Equal(t, status, r.status, r.body)
	failure := decoded[wire.Error](t, r)
	require.Equal(t, code, failure.Code, r.body)
	require.Contains(t, failure.Message, words)
	require.NotRegexp(t, ` --\w`, failure.Message, "a caller has no flags")
}
