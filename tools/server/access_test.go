package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// targetOf returns a request that a route's pattern matches.
func targetOf(rt server.Route) string {
	return wildcard.ReplaceAllString(strings.NewReplacer("{table}", "items", "{$}", "").Replace(rt.Pattern), "1")
}

func TestEveryRouteRefusesTheWrongCallerAndChangesNothing(t *testing.T) {
	dir := items(t, 3, "a")
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "b")...)
	spy := &tabletest.Spy{Store: dir}
	config := serving(spy)
	config.ReadToken, config.Poll = readToken, patience
	s := start(t, config)
	wrongTokens := []string{"", "Bearer", "Bearer wrong", "Bearer " + adminToken[1:], "Bearer " + adminToken + "x", "Basic " + adminToken, adminToken}
	var changing []string
	storeCalls := spy.Count(func() {
		for _, rt := range s.Routes() {
			target := targetOf(rt)
			onlyReads := strings.HasPrefix(target, "GET ") || strings.HasSuffix(target, "/get") || strings.HasSuffix(target, "/scan")
			require.Equal(t, !onlyReads, rt.Admin, target)
			s.call(t, target, "", "Host", "rebound.test", "Authorization", "Bearer "+adminToken).refused(t, http.StatusForbidden, "forbidden", "rebound.test")
			if rt.Open {
				require.NotContains(t, rt.Pattern, "table")
				continue
			}
			for _, token := range wrongTokens {
				r := s.call(t, target, "", "Authorization", token)
				r.refused(t, http.StatusUnauthorized, "unauthorized", "missing or wrong")
				assert.Contains(t, r.header.Get("WWW-Authenticate"), "Bearer")
			}
			for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}} {
				s.call(t, target, "", from[0], from[1], "Authorization", "Bearer "+adminToken).refused(t, http.StatusForbidden, "forbidden", "another origin")
			}
			if rt.Admin {
				s.call(t, target, "", "Authorization", "Bearer "+readToken).refused(t, http.StatusForbidden, "unauthorized", "only reads")
				changing = append(changing, strings.TrimPrefix(target, "POST /tables/items/"))
			}
		}
	})
	assert.Zero(t, storeCalls)
	assert.Subset(t, changing, []string{"publish", "rollback", "refresh", "warm", "evict"})

	// Even which tables exist is for those with a token.
	assert.Equal(t, http.StatusUnauthorized, s.call(t, "GET /tables/other", "").status)
	for _, token := range []string{"Bearer " + readToken, "bearer " + adminToken} {
		assert.Equal(t, http.StatusOK, s.call(t, "GET /tables/items/get?key=0", "", "Authorization", token, "Origin", s.url).status)
	}
	assert.Equal(t, http.StatusOK, s.call(t, "POST /tables/items/rollback", `{"from": 2}`, "Authorization", "Bearer "+adminToken).status)
	assert.EqualValues(t, 3, tabletest.Info(t, dir).Version)
}

func TestWithNoAdminTokenNothingChanges(t *testing.T) {
	config := serving(items(t, 1, "a"))
	config.AdminToken = ""
	s := start(t, config)
	for _, token := range []string{"", "Bearer "} {
		s.call(t, "POST /tables/items/refresh", "", "Authorization", token).refused(t, http.StatusUnauthorized, "unauthorized", "admin token")
	}
}

func TestHosts(t *testing.T) {
	loopback := []string{"localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:7070"}
	all := append([]string{"maps.test:443", "other.test", "localhost.other.test", "192.0.2.1"}, loopback...)
	for name, c := range map[string]struct {
		config  server.Config
		allowed []string
	}{
		"loopback":                {server.Config{}, loopback},
		"loopback with a name":    {server.Config{Hosts: []string{"Maps.test"}}, append([]string{"maps.test:443"}, loopback...)},
		"exposed":                 {server.Config{Exposed: true, ReadToken: readToken}, all},
		"exposed with a name":     {server.Config{Exposed: true, ReadToken: readToken, Hosts: []string{"maps.test"}}, append([]string{"maps.test:443", "192.0.2.1"}, loopback...)},
		"anonymous over loopback": {server.Config{Exposed: true, Anonymous: true}, append([]string{"192.0.2.1"}, loopback...)},
	} {
		s := start(t, c.config)
		for _, host := range all {
			r := s.call(t, "GET /tables", "", "Host", host, "Authorization", "Bearer "+readToken)
			assert.Equal(t, slices.Contains(c.allowed, host), r.status == http.StatusOK, "%s: %s", name, host)
		}
	}
	_, err := server.New(t.Context(), server.Config{Exposed: true})
	require.ErrorIs(t, err, reader.ErrInvalid)
}

func TestOpenAPIAgreesWithTheRoutes(t *testing.T) {
	s := start(t, serving(items(t, 1, "a")))
	file := s.call(t, "GET /openapi.yaml", "").body
	var spec struct {
		Paths      map[string]map[string]yaml.Node
		Components map[string]map[string]any
	}
	require.NoError(t, yaml.Unmarshal([]byte(file), &spec))
	var described, served []server.Route
	for path, operations := range spec.Paths {
		delete(operations, "parameters")
		for method, node := range operations {
			var operation struct{ Security []map[string]any }
			require.NoError(t, node.Decode(&operation))
			needs := operation.Security
			described = append(described, server.Route{
				Pattern: strings.ToUpper(method) + " " + path,
				Open:    needs != nil && len(needs) == 0, Admin: len(needs) == 1 && needs[0]["adminToken"] != nil,
			})
		}
	}
	for _, rt := range s.Routes() {
		rt.Pattern = strings.NewReplacer("{$}", "", "...", "").Replace(rt.Pattern)
		served = append(served, rt)
	}
	assert.ElementsMatch(t, served, described)
	for _, reference := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(file, -1) {
		assert.NotNil(t, spec.Components[reference[1]][reference[2]], reference[0])
	}

	s.call(t, "GET /tables/items/nothing", "").refused(t, http.StatusNotFound, "no_route", "openapi")
	r := s.call(t, "GET /tables/items/refresh", "")
	r.refused(t, http.StatusMethodNotAllowed, "no_route", "POST")
	assert.Equal(t, "POST", r.header.Get("Allow"))
}
