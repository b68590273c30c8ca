package resp_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// printed is what each program in testdata/clients prints.
const printed = `row 2
true
true row 4
1
row 2
2
row 4
row 1998
READONLY You can't write against a read only replica.
`

func startForClients(t *testing.T) (s *running, port string) {
	config := serving(numbered(t, 1000, 0))
	config.ReadToken = readToken
	s = start(t, config)
	_, port, err := net.SplitHostPort(s.address)
	require.NoError(t, err)
	return s, port
}

func run(t *testing.T, stdin string, command ...string) string {
	t.Helper()
	testenv.Need(t, command[0])
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(stdout)
}

// installed returns the path of something that `make redis-clients` has made.
func installed(t *testing.T, name string) string {
	dir := filepath.FromSlash("../../../../bin/redis-clients")
	if _, err := os.Stat(filepath.Join(dir, "made")); err != nil {
		testenv.Skip(t, "`make redis-clients`")
	}
	return filepath.Join(dir, name)
}

func TestLibrariesReadWithTheirDefaultSettings(t *testing.T) {
	_, port := startForClients(t)
	for name, command := range map[string]func(*testing.T) []string{
		"go-redis":   func(t *testing.T) []string { return []string{installed(t, "go-redis")} },
		"node-redis": func(t *testing.T) []string { return []string{"node", installed(t, "node-redis.mjs")} },
		"Lettuce": func(t *testing.T) []string {
			return []string{"java", "-XX:TieredStopAtLevel=1", "-cp", installed(t, "target/dependency/*"), installed(t, "Lettuce.java")}
		},
		"redis-py": func(t *testing.T) []string {
			testenv.NeedPython(t, "redis")
			return []string{"python3", "testdata/clients/redis_py.py"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, printed, run(t, "", append(command(t), port, readToken)...))
		})
	}
}

func TestRedisCLIReads(t *testing.T) {
	_, port := startForClients(t)
	cli := func(stdin string, args ...string) string {
		return run(t, stdin, append([]string{"redis-cli", "-p", port, "-a", readToken}, args...)...)
	}
	assert.Equal(t, "row 2\n", cli("", "GET", "items:2"))
	assert.Equal(t, "\nrow 4\nid\n2\ntext\nrow 2\n", cli("MGET items:1 items:4\nHGETALL items:2\n"))
	assert.JSONEq(t, `{"id": "2", "text": "row 2"}`, cli("", "--json", "HGETALL", "items:2"))
	assert.Contains(t, cli("GET items:2\r\nGET items:4\r\n", "--pipe"), "errors: 0, replies: 2")
}

func TestRedisBenchmarkReads(t *testing.T) {
	s, port := startForClients(t)
	report := run(t, "", "redis-benchmark", "-p", port, "-a", readToken, "-n", "2000", "-r", "2000", "GET", "items:__rand_int__")
	assert.Contains(t, report, "2000 requests completed")
	s.await(t, `request_duration_seconds_count{outcome="ok",route="RESP GET",table="items"}`, func(n float64) bool { return n >= 2000 })
}

func TestRueidisReadsButCannotCache(t *testing.T) {
	s, _ := startForClients(t)
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.address}, Password: readToken})
	require.NoError(t, err)
	defer client.Close()
	value, err := client.Do(t.Context(), client.B().Get().Key("items:2").Build()).ToString()
	require.NoError(t, err)
	assert.Equal(t, "row 2", value)
	assert.Error(t, client.DoCache(t.Context(), client.B().Get().Key("items:2").Cache(), time.Hour).Error())
}
