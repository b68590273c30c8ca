//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHangupReloadsTablesTokensAndTheCertificate(t *testing.T) {
	setTokens(t, "", "")
	const first, second, admin = "the-first-secret-of-app", "the-second-secret-of-app", "the-secret-of-the-admin"
	t.Setenv("OPS_TOKEN", admin)
	table := buildTable(t, writeFile(t, "rows.csv", oldRows), "--key", "id")
	dir := t.TempDir()
	write := func(name string, lines ...string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	}
	const secure = "tls-cert: cert.pem\ntls-key: key.pem"
	const tokens = "tokens: {app: {file: app.token, tables: [b]}, ops: {env: OPS_TOKEN, admin: true}}"
	tables := "tables: {b: " + table + "}"
	write("app.token", first)
	write("cistern.yaml", secure, "poll: 1s", strings.Replace(tokens, "[b]", "[a]", 1))
	client := writeCertificate(t, dir)
	s := startServing(t, "serve", "--config", filepath.Join(dir, "cistern.yaml"), "a="+table)
	awaitReady(t, client, s.url)
	statusOf := func(table, secret string) int {
		status, _ := fetch(t, client, http.MethodGet, s.url+"/tables/"+table+"/get?key=1", secret)
		return status
	}

	write("app.token", second)
	for complaint, lines := range map[string][]string{
		"cistern.yaml is not YAML or JSON: line 4":                       {secure, "poll: 1s", "tables: a: b"},
		`cistern.yaml line 4: token \"app\" has the table \"b\", but no`: {secure, "poll: 1s", tokens},
		"cannot change poll (line 3), anonymous (line 4): undo":          {secure, "poll: 2s", "anonymous: true", tables},
		"cannot change listen (line 3), poll (removed)":                  {secure, "listen: ':0'", tables, tokens},
		"cannot change tls-cert (removed), tls-key (removed)":            {"poll: 1s", tables, tokens},
		"app.token: tls: failed to find any PEM data in key input":       {"tls-cert: cert.pem", "tls-key: app.token", "poll: 1s", tables, tokens},
		"anyone could read": {secure, "poll: 1s", tables},
	} {
		write("cistern.yaml", lines...)
		status, body := fetch(t, client, http.MethodPost, s.url+"/reload", admin)
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Contains(t, body, complaint)
		assert.Equal(t, []int{http.StatusOK, http.StatusUnauthorized}, []int{statusOf("a", first), statusOf("a", second)}, complaint)
	}

	write("cistern.yaml", tokens, tables, "poll: 1s", secure)
	renewed := writeCertificate(t, dir)
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	require.Eventually(t, func() bool {
		response, err := renewed.Get(s.url + "/healthz")
		return err == nil && response.Body.Close() == nil
	}, time.Minute, time.Millisecond)
	renewed.CloseIdleConnections()
	client = renewed
	assert.Equal(t, []int{http.StatusOK, http.StatusNotFound, http.StatusUnauthorized}, []int{statusOf("b", second), statusOf("a", second), statusOf("b", first)})
	_, body := fetch(t, client, http.MethodPost, s.url+"/reload", admin)
	assert.JSONEq(t, `{"added": [], "removed": [], "changed": [], "not_open": []}`, body)

	ended := s.stop()
	assert.Empty(t, ended.ok(t), "with a named token for the admin, none is made")
	assert.Subset(t, field(t, ended.stderr, "msg"), []string{"reload refused, and the old settings stay", "reloaded"})
	assert.NotContains(t, ended.stderr, "secret-of")
}
