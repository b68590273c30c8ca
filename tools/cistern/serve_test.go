package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const anyPort = "--listen=127.0.0.1:0"

var (
	printedURL   = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`)
	printedToken = regexp.MustCompile(`Admin token: (\w+)`)
)

// served is a command that is serving, in this process.
type served struct {
	url   string
	lines *bufio.Scanner
	// stop ends it, and gives the rest of what it printed.
	stop func() result
}

func startServing(t *testing.T, args ...string) *served {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	stdout, to, err := os.Pipe()
	require.NoError(t, err)
	var stderr bytes.Buffer
	code := make(chan int, 1)
	go func() {
		defer to.Close()
		code <- run(ctx, append(args, anyPort), newConsole(strings.NewReader(""), to, &stderr))
	}()
	s := &served{lines: bufio.NewScanner(stdout)}
	s.stop = sync.OnceValue(func() (r result) {
		defer stdout.Close()
		for cancel(); s.lines.Scan(); {
			r.stdout += s.lines.Text() + "\n"
		}
		r.code = <-code
		r.stderr = stderr.String()
		return r
	})
	t.Cleanup(func() { s.stop() })
	s.url = s.await(t, printedURL)[0]
	return s
}

func (s *served) await(t *testing.T, pattern *regexp.Regexp) []string {
	t.Helper()
	for s.lines.Scan() {
		if match := pattern.FindStringSubmatch(s.lines.Text()); match != nil {
			return match
		}
	}
	require.FailNow(t, "it did not print "+pattern.String(), s.stop().stderr)
	return nil
}

func fetch(t *testing.T, client *http.Client, method, url, token string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(read)
}

func awaitReady(t *testing.T, client *http.Client, url string) {
	t.Helper()
	require.Eventually(t, func() bool {
		status, _ := fetch(t, client, http.MethodGet, url+"/readyz", "")
		return status == http.StatusOK
	}, time.Minute, time.Millisecond)
}

func setTokens(t *testing.T, admin, read string) {
	t.Setenv(adminTokenVariable, admin)
	t.Setenv(readTokenVariable, read)
	t.Setenv(redisVariable, "")
}

func TestReadingVerbsPrintTheSameFromAServer(t *testing.T) {
	setTokens(t, "", "reading\n")
	dir := tripsTable(t)
	s := startServing(t, "serve", "trips="+dir, "--log-level=debug")
	awaitReady(t, http.DefaultClient, s.url)
	remote := s.url + "/tables/trips"
	for _, args := range [][]string{
		{"get", "7", "2026-01-26 09:00"}, {"scan", "7", "--where", "n>2", "--columns", "stop name"}, {"scan", "--format", "csv"}, {"info", "--version", "1"},
	} {
		at := func(table string) []string { return append([]string{args[0], table}, args[1:]...) }
		assert.Equal(t, succeed(t, at(dir)...), succeed(t, at(remote)...), args)
	}
	assert.Equal(t, []string{"true"}, field(t, succeed(t, "explain", remote, "7", "2026-01-26 09:00", "--json"), "found"))
	cistern(t, "get", remote, "8", "2026-01-26 09:00").fails(t, exitNegative, "key not found")
	cistern(t, "info", remote, "--version", "2").fails(t, exitUsage, "no such version")
	cistern(t, "info", s.url+"/tables/other").fails(t, exitUsage, `no table named "other"`)
	for _, line := range []string{
		"verify URL", "versions URL", "diff URL", "warm URL", "delete URL 7", "compact URL", "publish URL w", "rollback URL",
		"hold URL", "release URL", "gc URL", "build - --to URL --key id", "serve again=URL " + anyPort,
	} {
		cistern(t, strings.Fields(strings.Replace(line, "URL", remote, 1))...).fails(t, exitUsage, "a table on a server")
	}
	t.Setenv(readTokenVariable, "guessing")
	cistern(t, "info", remote).fails(t, exitStore, "missing or wrong", readTokenVariable)

	token := s.await(t, printedToken)[1]
	status, body := fetch(t, http.DefaultClient, http.MethodPost, remote+"/hold", token)
	assert.Equal(t, http.StatusOK, status, body)
	ended := s.stop()
	ended.ok(t)
	assert.Contains(t, field(t, ended.stderr, "msg"), "request failed")
	for _, secret := range []string{token, "reading", "guessing"} {
		assert.NotContains(t, ended.stderr, secret)
	}
}

// beforeLimits passes requests on to a server, but refuses a query's limit or direction as the first release does.
func beforeLimits(t *testing.T, server string, s *format.Schema) *httptest.Server {
	target, err := url.Parse(server)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/scan") {
			var body bytes.Buffer
			_, payload, err := wire.ReadFrame(io.TeeReader(r.Body, &body), new([]byte), wire.MaxBodyBytes)
			var request wire.Request
			assert.NoError(t, errors.Join(err, request.ReadHead(payload), request.ReadRest(wire.Scan, s)))
			if q := request.Queries[0]; q.Limit > 0 || q.Reverse {
				http.Error(w, `{"error":"the request is not what the protocol allows","code":"invalid"}`, http.StatusBadRequest)
				return
			}
			r.Body = io.NopCloser(&body)
		}
		proxy.ServeHTTP(w, r)
	}))
}

func TestALimitWorksThroughAnOlderServer(t *testing.T) {
	setTokens(t, "", "")
	dir := tripsTable(t)
	s := startServing(t, "serve", "trips="+dir, anyPort)
	awaitReady(t, http.DefaultClient, s.url)
	current, err := catalog.Current(t.Context(), store.Dir(dir))
	require.NoError(t, err)
	older := beforeLimits(t, s.url, current.Schema)
	defer older.Close()
	remote := older.URL + "/tables/trips"
	assert.Equal(t, []string{"1", "2"}, field(t, succeed(t, "scan", remote, "--limit", "2"), "n"))
	cistern(t, "scan", remote, "--limit-each", "2").fails(t, exitUsage, "too old for --reverse and --limit-each")
}

func TestServeRefusesToStartUnsafelyOrWithNonsense(t *testing.T) {
	setTokens(t, "", "")
	table := "t=" + t.TempDir()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for complaint, args := range map[string][]string{
		"no tables":             {},
		"NAME=TABLE":            {"roads"},
		"cannot name a table":   {"../up=" + t.TempDir()},
		`two tables are named`:  {table, table},
		readTokenVariable:       {table, "--listen=:0"},
		"HOST:PORT":             {table, "--listen=7070"},
		"choose another":        {table, "--listen=" + taken.Addr().String()},
		"at least 1MiB":         {table, "--read-memory=1KiB"},
		"needs --cache-dir":     {table, "--cache-dir-size=1GiB"},
		"from 64 KiB to 4 TiB":  {table, "--cache-dir=" + t.TempDir(), "--cache-dir-size=10"},
		"give only one":         {table, "--cache-dir=" + t.TempDir(), "--mirror=" + t.TempDir()},
		"above zero":            {table, "--max-scans=0"},
		"needs both":            {table, "--tls-key=key.pem"},
		"leave out any scheme,": {table, "--allow-host=maps.test:443"},
	} {
		cistern(t, append([]string{"serve", anyPort}, args...)...).fails(t, exitUsage, complaint)
	}
	setTokens(t, "same", "same")
	cistern(t, "serve", anyPort, table).fails(t, exitUsage, "the same as the admin token")
	cistern(t, "demo", "--serve", "--listen=:0").fails(t, exitUsage, "only on loopback")
}

// writeCertificate puts cert.pem and key.pem in a directory, and returns a client that trusts them.
func writeCertificate(t *testing.T, dir string) *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	trusted, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(trusted))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cert.pem"), trusted, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func TestServeFromAConfigFileWithTLSAndAMirror(t *testing.T) {
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	setTokens(t, "given-token", "")
	file := writeFile(t, "cistern.yaml", strings.Join([]string{
		"listen: overridden", "tls-cert: cert.pem", "tls-key: key.pem", "mirror: copies", "cache: 8MiB", "max-scans: 7",
		"allow-host: [a.test, b.test]", "redis: " + testenv.Redis(t), "tables:", "  far: " + bucket.URL("far"), "  later: later",
		"  pinned: {url: near, version: 1, required: true}",
	}, "\r\n"))
	dir := filepath.Dir(file)
	client := writeCertificate(t, dir)
	for _, to := range []string{bucket.URL("far"), filepath.Join(dir, "near")} {
		cisternWith(t, "id,name\n1,first\n", "build", "-", "--to", to, "--key", "id").ok(t)
		cisternWith(t, "id,name\n1,second\n", "build", "-", "--to", to, "--key", "id").ok(t)
	}
	s := startServing(t, "serve", "--config", file, "near="+filepath.Join(dir, "near"))
	awaitReady(t, client, s.url)
	for table, want := range map[string]string{"far": "second", "near": "second", "pinned": "first", "later": "no_table"} {
		_, body := fetch(t, client, http.MethodGet, s.url+"/tables/"+table+"/get?key=1", "")
		assert.Contains(t, body, want, table)
	}
	require.Eventually(t, func() bool {
		_, metrics := fetch(t, client, http.MethodGet, s.url+"/metrics", "")
		return strings.Contains(metrics, `cistern_table_mirrored_files{table="far"} 1`) && strings.Contains(metrics, `cistern_work_limit{limit="scans"} 7`)
	}, time.Minute, time.Millisecond)
	assert.DirExists(t, filepath.Join(dir, "copies", "far"))
	_, reloaded := fetch(t, client, http.MethodPost, s.url+"/reload", "given-token")
	assert.JSONEq(t, `{"added": [], "removed": [], "changed": [], "not_open": ["later"]}`, reloaded)
	assert.Empty(t, s.stop().ok(t), "a token that was given is not printed")
}

func TestConfigFileMistakesAreNamed(t *testing.T) {
	setTokens(t, "", "")
	for content, complaint := range map[string]string{
		"":                                               "is empty",
		"tables:\n\troads: x":                            "line 2",
		"cache: 1GiB\nmax_scans: 3":                      `line 2: unknown setting "max_scans": the settings are tables, groups, tokens, listen,`,
		"poll: 5":                                        "line 1: poll is not a period with its unit",
		"cache: lots":                                    "cache is not valid",
		"anonymous: perhaps":                             "not true or false",
		"poll:":                                          "takes one value",
		"poll:5s":                                        "a space after the colon",
		"poll: 1s\npoll: 2s":                             `line 2: "poll" is given twice`,
		"poll: 1s\n---\npoll: 2s":                        "more than one",
		"config: other.yaml":                             "unknown setting",
		"read-token: hunter2":                            readTokenVariable,
		"redis: ['redis://:hunter2@x']":                  "takes one value",
		"tables:\n- roads":                               "line 2: write NAME: VALUE",
		"tables:\n  roads: {ulr: x}":                     `line 2: unknown setting "ulr" of table "roads"`,
		"tables:\n  roads: {version: 1}":                 "has no url",
		"tables: {a: 'ftp://u:hunter2@x/'}":              `table "a"`,
		"tokens: {app: hunter2}":                         `line 1: token "app" needs either the file or the env`,
		"tokens: {app: {secret: hunter2}}":               `unknown setting "secret" of token "app"`,
		"tokens: {app: {env: A, tables: a}}":             `token "app" takes a list`,
		"tokens: {app: {env: A, admin: 1}}":              "admin is not true or false",
		"tables: {a: x}\ntokens: {app: {env: hunter2}}":  `line 2: the env of token "app" names no variable`,
		"tables: {a: x}\ntokens: {app: {file: hunter2}}": `line 2: the file of token "app" cannot be read`,
		"tables: {a: {url: 's3://bucket/a', wait-for-mirror: true}}": `line 1: table "a" is to wait for its mirror`,
		"groups: [a, b]":                                       "line 1: write NAME: VALUE",
		"groups:\n  map: a, b":                                 `line 2: group "map" takes a list`,
		"groups: {map: [a, [b]]}":                              `group "map" takes a list`,
		"groups: {map: [a, null]}":                             `group "map" takes a list`,
		"tables: {a: x}\ngroups: {map: [a, b]}":                `line 2: group "map" has the table "b", but no table has that name`,
		"tables: {a: x}\ngroups: {map: ['s3://u:hunter2@x/']}": `item 1 of group "map" is not a table's name`,
	} {
		r := cistern(t, "serve", anyPort, "--config", writeFile(t, "cistern.yaml", content))
		r.fails(t, exitUsage, complaint)
		assert.NotContains(t, r.stderr, "hunter2")
	}
}

func FuzzConfigFile(f *testing.F) {
	f.Add("allow-host: &a [x]\ntables: {t: {url: u, version: 1, required: true}, u: *a}")
	f.Add("groups: {map: [&n nodes, edges], other: [*n]}")
	f.Add("tokens: {a: {file: f, tables: ['*']}, b: {env: E, metrics: true}}")
	f.Add(`{"poll": "1s", "tables": {"t": "dir"}}`)
	f.Fuzz(func(t *testing.T, content string) {
		cmd := new(cobra.Command)
		s := addServeFlags(cmd)
		s.file = writeFile(t, "cistern.yaml", content)
		if err := s.readFile(cmd.Flags()); err != nil {
			require.ErrorIs(t, err, reader.ErrInvalid)
			require.ErrorContains(t, err, s.file)
		}
	})
}

func TestServedDemoHasHistoryAndTrafficAndCleansUp(t *testing.T) {
	temp := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, temp)
	}
	s := startServing(t, "demo", "--serve", "--grid", "20")
	token := s.await(t, printedToken)[1]
	awaitReady(t, http.DefaultClient, s.url)
	ask := func(method, path string) string {
		status, body := fetch(t, http.DefaultClient, method, s.url+path, token)
		require.Equal(t, http.StatusOK, status, body)
		return body
	}
	assert.Contains(t, ask(http.MethodGet, s.await(t, regexp.MustCompile(`/tables/[^']+`))[0]), "Aqueduct Way")
	assert.Contains(t, ask(http.MethodGet, "/tables/roads/history"), "rollback")
	assert.Contains(t, ask(http.MethodGet, "/tables/roads/staged"), "autumn survey")
	busy := regexp.MustCompile(`(?s)tier_hits_total\{table="trips",tier="mmap"\} [1-9].*tier_requests_total\{table="roads",tier="shared"\} [1-9]`)
	require.Eventually(t, func() bool { return busy.MatchString(ask(http.MethodGet, "/metrics")) }, time.Minute, 10*time.Millisecond)
	ask(http.MethodGet, "/tables/roads/redis")
	ended := s.stop()
	ended.ok(t)
	assert.Empty(t, ended.stderr)
	requireEmptyDir(t, temp)
}
