package resp_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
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

func secretOf(name string) string { return "the-secret-of-the-token-" + name }

func token(name string, tables ...string) server.TokenConfig {
	return server.TokenConfig{Name: name, Secret: secretOf(name), Tables: tables}
}

func (s *running) logIn(t *testing.T, name string) *client {
	c := dial(t, s.address)
	require.Equal(t, ok, c.do("AUTH", secretOf(name)))
	return c
}

// reads has each command that reads, for a key.
func reads(key string) []string {
	return []string{
		"GET " + key, "MGET " + key, "MGET items:0 " + key, "EXISTS " + key, "EXISTS items:0 " + key,
		"HGET " + key + " text", "HMGET " + key + " id text", "HGETALL " + key,
	}
}

func TestATokenLearnsNothingOfAnotherTable(t *testing.T) {
	items := numbered(t, 2, 0)
	without := serving(items)
	without.Tokens = []server.TokenConfig{token("app", "items")}
	with := serving(items)
	with.Tables = append(with.Tables,
		server.TableConfig{Name: "hidden", Store: items},
		server.TableConfig{Name: "broken", Store: store.Dir(t.TempDir())})
	with.Tokens = []server.TokenConfig{token("app", "items"), token("other", "hidden"), {Name: "metrics", Secret: secretOf("metrics"), Metrics: true}}
	s := start(t, with)
	ours, blind := s.logIn(t, "app"), start(t, without).logIn(t, "app")

	for _, key := range []string{"hidden:0", "hidden:1", "hidden:x", "broken:0"} {
		replies := ours.pipeline(reads(key)...)
		assert.Equal(t, blind.pipeline(reads(key)...), replies)
		for _, reply := range replies {
			assert.Regexp(t, "^-ERR .*fits no table", reply)
		}
		queued := append(append([]string{"MULTI"}, reads(key)...), "EXEC")
		assert.Equal(t, array(replies...), ours.pipeline(queued...)[len(queued)-1])
	}
	assert.NotRegexp(t, "hidden|broken", ours.pipeline("INFO", "INFO keyspace", "COMMAND", "COMMAND DOCS", "CLIENT INFO", "HELLO"))
	assert.Equal(t, bulk("row 0"), s.logIn(t, "other").do("GET", "hidden:0"))
	for _, reply := range s.logIn(t, "metrics").pipeline(reads("items:0")...) {
		assert.Regexp(t, "^-ERR .*fits no table", reply)
	}
	for _, reply := range dial(t, s.address).pipeline(reads("items:0")...) {
		assert.Regexp(t, "^-NOAUTH ", reply)
	}
	replies := ours.pipeline("GET items:0", "AUTH "+secretOf("other"), "GET items:0", "GET hidden:2")
	assert.Regexp(t, `^\$5\s+row 0\s+\+OK\s+-ERR .*fits no table.*\s+\$5\s+row 2`, strings.Join(replies, ""))
}

func TestRedisClientsGetTheSameTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(http.NotFoundHandler())
	issuer.Close()
	config := serving(numbered(t, 2, 1000))
	config.Certificate = &issuer.TLS.Certificates[0]
	s := start(t, config)
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	beneath := withSmallBuffers(t, dial(t, s.address))
	c := clientOn(t, tls.Client(beneath.Conn, &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}))
	// It is long enough for the server's writes to stall.
	const rounds = 100
	word := strings.Repeat("e", 100_000)
	c.send(strings.Repeat(bulks("ECHO", word)+bulks("GET", "items:2"), rounds))
	for range rounds {
		require.Equal(t, bulk(word)+bulk(rowText(2, 1000)), c.reply()+c.reply())
	}

	plain := dial(t, s.address)
	plain.send(bulks("GET", "items:2"))
	assert.NotContains(t, plain.rest(), "row")
}

// reloadable starts a server, and returns a function that gives it other settings.
func reloadable(t *testing.T, first server.Settings) (s *running, reload func(server.Settings)) {
	var next server.Settings
	config := server.Config{Poll: time.Hour, Reload: func(context.Context) (server.Settings, error) { return next, nil }}
	config.Use(first)
	s = start(t, config)
	return s, func(settings server.Settings) {
		next = settings
		next.AdminToken = adminToken
		_, err := s.Reload(t.Context())
		require.NoError(t, err)
	}
}

func TestAReloadReachesOpenConnections(t *testing.T) {
	dir := numbered(t, 2, 0)
	settings := server.Settings{Tables: []server.TableConfig{{Name: "items", Store: dir}, {Name: "other", Store: dir}}}
	s, reload := reloadable(t, settings)
	anonymous := dial(t, s.address)
	c := s.logIn(t, "app") // while no token is needed, any will do
	require.Equal(t, bulk("row 0"), anonymous.do("GET", "items:0"))

	settings.Tokens = []server.TokenConfig{token("app", "items", "other")}
	reload(settings)
	assert.Regexp(t, "^-NOAUTH ", anonymous.do("GET", "items:0"))
	assert.Equal(t, []string{bulk("row 0"), ok, "+QUEUED\r\n"}, c.pipeline("GET other:0", "MULTI", "GET other:0"))

	settings.Tokens = []server.TokenConfig{token("app", "items")}
	settings.Tables = []server.TableConfig{{Name: "items", Store: dir, Keys: server.RedisKeys{Prefix: new("i/")}}, settings.Tables[1]}
	reload(settings)
	assert.Regexp(t, `^\*1\s+-ERR .*fits no table`, c.do("EXEC"))
	assert.Equal(t, []string{bulk("row 0"), ok, "+QUEUED\r\n"}, c.pipeline("GET i/0", "MULTI", "GET i/0"))

	settings.Tokens = []server.TokenConfig{token("next", "items")}
	reload(settings)
	assert.Regexp(t, "^-EXECABORT .*Authentication required", c.do("EXEC"))
	for _, reply := range c.pipeline(reads("i/0")...) {
		assert.Regexp(t, "^-NOAUTH ", reply)
	}
	assert.Equal(t, []string{ok, bulk("row 0")}, c.pipeline("AUTH "+secretOf("next"), "GET i/0"))
}

// Each swap moves a group to a new edition, and each reload opens that group again under another name.
func TestReloadsAndSwapsUnderLoadFailNoRead(t *testing.T) {
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "e000", nodes, edges)
	settingsOf := func(round int) server.Settings {
		return server.Settings{
			Tables: []server.TableConfig{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}},
			Groups: []server.GroupConfig{{Name: fmt.Sprint("map", round/2), Tables: []string{"nodes", "edges"}}},
			Tokens: []server.TokenConfig{token("app", "nodes", "edges"), token(fmt.Sprint("other", round), "nodes", "edges")},
		}
	}
	s, reload := reloadable(t, settingsOf(0))

	var load sync.WaitGroup
	var done atomic.Bool
	var writing sync.RWMutex // the load rests while nothing can change, to save time
	defer load.Wait()
	defer done.Store(true)
	keepOn := func(read func() bool) {
		load.Go(func() {
			for succeeded := true; succeeded && !done.Load(); {
				writing.RLock()
				writing.RUnlock() //nolint:staticcheck // it only waits
				succeeded = read()
			}
		})
	}
	mget, pipelined := s.logIn(t, "app"), s.logIn(t, "app")
	const edition = `\$4\r\ne\d{3}\r\n`
	keepOn(func() bool {
		reply := mget.do("MGET", "nodes:0", "edges:2", "nodes:4", "edges:6")
		return assert.Regexp(t, `^\*4\r\n`+edition, reply) && assert.Equal(t, "*4\r\n"+strings.Repeat(reply[4:14], 4), reply)
	})
	keepOn(func() bool {
		replies := pipelined.pipeline("GET nodes:0", "HGET edges:2 text", "MULTI", "GET nodes:0", "GET edges:0", "EXEC")
		return assert.Regexp(t, "^"+edition+edition+`\+OK.*\s.*\s.*\s\*2\r\n`+edition+edition, strings.Join(replies, "")) &&
			assert.Equal(t, replies[5][4:14], replies[5][14:])
	})
	keepOn(func() bool {
		status, body := s.fetch(t, "GET /tables/edges/get?key=2")
		return assert.Equal(t, http.StatusOK, status, body)
	})

	c := s.logIn(t, "app")
	for round := 1; round <= 100; round++ {
		name := fmt.Sprintf("e%03d", round)
		func() {
			writing.Lock()
			defer writing.Unlock()
			tabletest.WriteEdition(t, name, nodes, edges)
		}()
		status, body := s.fetch(t, "POST /tables/nodes/refresh")
		require.Equal(t, http.StatusOK, status, body)
		reload(settingsOf(round))
		require.Equal(t, bulks(name, name), c.do("MGET", "nodes:0", "edges:0"))
	}
}
