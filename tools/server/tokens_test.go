package server_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

func secretOf(name string) string { return "the-secret-of-token-" + name }

func token(name string, tables ...string) server.TokenConfig {
	return server.TokenConfig{Name: name, Secret: secretOf(name), Tables: tables}
}

func (s *running) callAs(t testing.TB, name, target string) reply {
	t.Helper()
	return s.call(t, target, "", "Authorization", "Bearer "+secretOf(name), "X-Request-Id", "same")
}

func TestEveryRouteAnswersForAnotherTokensTableAsForNone(t *testing.T) {
	own := items(t, 3, "a")
	spy := &tabletest.Spy{Store: tabletest.Dir(t)}
	tabletest.WriteEdition(t, "mon", spy)
	tokens := []server.TokenConfig{token("app", "own"), {Name: "scraper", Secret: secretOf("scraper"), Metrics: true}}
	alone := start(t, server.Config{Tables: []server.TableConfig{{Name: "own", Store: own}}, Tokens: tokens, Poll: patience})
	shared := start(t, server.Config{
		Tables: []server.TableConfig{
			{Name: "items", Store: spy}, {Name: "own", Store: own}, {Name: "alias", Store: own}, {Name: "broken", Store: tabletest.Dir(t)},
		},
		Groups: []server.GroupConfig{{Name: "others", Tables: []string{"items"}}},
		Tokens: append(tokens, token("owner", "items")),
		Poll:   patience,
	})
	require.Equal(t, http.StatusOK, shared.callAs(t, "owner", "GET /tables/items/get?key=0").status)

	storeCalls := spy.Count(func() {
		for _, rt := range shared.Routes() {
			target := targetOf(rt)
			for _, name := range []string{"app", "scraper"} {
				if target == "GET /metrics" && name == "scraper" || target == "GET /tables" && name == "app" {
					continue // they are checked below, since they have times
				}
				want := alone.callAs(t, name, target)
				got := shared.callAs(t, name, target)
				want.header.Del("Date")
				got.header.Del("Date")
				assert.Equal(t, want, got, "%s, as %s", target, name)
				switch {
				case rt.Admin:
					got.refused(t, http.StatusForbidden, "unauthorized", "admin token")
				case strings.Contains(rt.Pattern, "{table}"):
					got.refused(t, http.StatusNotFound, "no_table", "no table named")
				}
			}
		}
	})
	assert.Zero(t, storeCalls)

	for _, rt := range shared.Routes() {
		target := strings.Replace(targetOf(rt), "items", "own", 1)
		r := shared.callAs(t, "app", target)
		if strings.Contains(target, "/tables") && !rt.Admin {
			assert.NotRegexp(t, `no_table|unauthorized|"(items|alias|broken|others)"|cache_\w*bytes`, r.body, target)
		}
	}
	assert.Contains(t, shared.callAs(t, "app", "GET /tables").body, `"name":"own"`)
	assert.Contains(t, shared.callAs(t, "owner", "GET /groups").body, `"name":"others"`)
	shared.callAs(t, "app", "GET /metrics").refused(t, http.StatusForbidden, "unauthorized", "metrics")
	assert.Contains(t, shared.callAs(t, "scraper", "GET /metrics").body, `cistern_table_open{table="broken"} 0`)
	shared.call(t, "GET /tables/own", "").refused(t, http.StatusUnauthorized, "unauthorized", "missing or wrong")
}

func TestTokensForEverythingWorkBesideTheReadAndAdminTokens(t *testing.T) {
	config := serving(items(t, 1, "a"))
	config.ReadToken = readToken
	config.Tokens = []server.TokenConfig{token("all", server.EveryTable), {Name: "ops", Secret: secretOf("ops"), Admin: true}}
	s := start(t, config)
	for secret, changes := range map[string]bool{readToken: false, secretOf("all"): false, adminToken: true, secretOf("ops"): true} {
		for target, isAllowed := range map[string]bool{"GET /metrics": true, "GET /tables/items/get?key=0": true, "POST /tables/items/refresh": changes} {
			assert.Equal(t, isAllowed, s.call(t, target, "", "Authorization", "Bearer "+secret).status == http.StatusOK, "%s, with %s", target, secret)
		}
	}
}

func TestATokenForSomeTablesSeesNoCountOfOthersInRedis(t *testing.T) {
	config := serving(&tabletest.Spy{Store: items(t, 3, "a")})
	config.Tokens = []server.TokenConfig{token("app", "items"), token("all", server.EveryTable)}
	s := startWithRedis(t, testenv.Redis(t), config)
	run := func(route, body string) string {
		job := "GET /tables/items/" + s.change(t, route, body).header.Get("Location")
		require.Equal(t, "done", decoded[jobReply](t, s.callAs(t, "all", job+"?wait=20")).State)
		return job
	}
	run("warm", "")
	job := run("evict", `{"scope": "retired"}`)

	assert.Positive(t, decoded[jobReply](t, s.callAs(t, "all", job)).Total)
	assert.Zero(t, decoded[jobReply](t, s.callAs(t, "app", job)).Total)
	assert.Zero(t, decoded[struct{ Jobs []jobReply }](t, s.callAs(t, "app", "GET /tables/items/jobs")).Jobs[0].Done)
	assert.NotContains(t, s.callAs(t, "all", "GET /tables/items/redis").body, `"used_bytes":0`)
	assert.Regexp(t, `"hidden":true.*"used_bytes":0`, s.callAs(t, "app", "GET /tables/items/redis").body)
}

func TestMistakesInTokensAreNamed(t *testing.T) {
	dir := tabletest.Dir(t)
	for complaint, bad := range map[string]server.TokenConfig{
		`"a b" cannot name a token`:        token("a b", "alone"),
		`two tokens are named "first"`:     {Name: "first", Secret: secretOf("second"), Metrics: true},
		"must be 16 or more":               {Name: "x", Metrics: true},
		"with no spaces":                   {Name: "x", Secret: secretOf("x\ny"), Metrics: true},
		`"first" and "x" have the same`:    {Name: "x", Secret: secretOf("first"), Admin: true},
		"the same secret as the read":      {Name: "x", Secret: adminToken, Metrics: true},
		"needs just one":                   token("x"),
		"just one of tables, metrics":      {Name: "x", Secret: secretOf("x"), Tables: []string{"alone"}, Admin: true},
		"one of tables, metrics and admin": {Name: "x", Secret: secretOf("x"), Metrics: true, Admin: true},
		`"other", but no table`:            token("x", "other"),
		"item 2 of the tables":             token("x", "alone", server.EveryTable),
		"give it edges too":                token("x", "nodes", "alone"),
	} {
		bad.Origin = "file line 7"
		_, err := server.New(t.Context(), server.Config{
			Tables:     []server.TableConfig{{Name: "nodes", Store: dir}, {Name: "edges", Store: dir}, {Name: "alone", Store: dir}},
			Groups:     []server.GroupConfig{{Name: "map", Tables: []string{"nodes", "edges"}}},
			Tokens:     []server.TokenConfig{token("first", "edges", "nodes"), bad},
			AdminToken: adminToken,
		})
		require.ErrorIs(t, err, reader.ErrInvalid, complaint)
		assert.Regexp(t, "^file line 7: .*"+complaint, err.Error())
		assert.NotContains(t, err.Error(), "the-secret")
	}
	_, err := server.New(t.Context(), server.Config{Anonymous: true, Tokens: []server.TokenConfig{token("x", server.EveryTable)}})
	require.ErrorContains(t, err, "an anonymous server")
	_, err = server.New(t.Context(), server.Config{Exposed: true, Tokens: []server.TokenConfig{{Name: "x", Secret: secretOf("x"), Admin: true}}})
	require.ErrorContains(t, err, "other machines could read")
}

func TestEachReplyAndLogLineHasARequestID(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	config := serving(items(t, 1, "a"))
	config.Tokens = []server.TokenConfig{token("app", "items"), {Name: "ops", Secret: secretOf("ops"), Admin: true}}
	config.Logger = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s := start(t, config)
	logged := func() string { return string(tabletest.ReadFile(t, file.Name())) }

	seen := map[string]bool{}
	for _, rt := range append(s.Routes(), server.Route{Pattern: "GET /nothing"}) {
		r := s.call(t, targetOf(rt), "")
		id := r.header.Get("X-Request-Id")
		require.Regexp(t, "^[0-9a-f]{16}$", id, rt.Pattern)
		require.False(t, seen[id])
		seen[id] = true
		assert.Equal(t, r.status != http.StatusOK, strings.Contains(logged(), "request_id="+id), rt.Pattern)
	}
	for given, isKept := range map[string]bool{
		"0b6c8f0e-7d0c-4a53": true, "Root=1-67891233:a/b+c": true, strings.Repeat("x", 128): true, strings.Repeat("x", 129): false,
		`a" level=ERROR`: false, "<b>": false, "a\tb": false, "é": false, "=$(id)": false, "": false,
	} {
		id := s.call(t, "GET /tables", "", "X-Request-Id", given).header.Get("X-Request-Id")
		assert.Equal(t, isKept, id == given, given)
		assert.NotEmpty(t, id)
	}
	assert.NotContains(t, logged(), "ERROR")

	s.callAs(t, "app", "GET /tables/other")
	s.callAs(t, "ops", "POST /tables/items/hold")
	s.callAs(t, "ops", "POST /tables/items/warm")
	for _, line := range []string{`"request failed" request_id=same token=app`, `"table changed" .*request_id=same .*token=ops`, `"job started" .*request_id=same`} {
		assert.Regexp(t, line, logged())
	}
	assert.NotContains(t, logged(), "the-secret")
}
