//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

const anyRedisPort = "--resp=127.0.0.1:0"

var printedRedisPort = regexp.MustCompile(`redis://127\.0\.0\.1:(\d+)`)

// The guide's commands run as they are printed, but on free ports, and with directories for its buckets.
func TestRedisGuide(t *testing.T) {
	testenv.Need(t, "sh", "redis-cli")
	setTokens(t, "", "")
	command := newScripts(t)
	output := func(script string) string {
		printed, err := command("sh", script).CombinedOutput()
		require.NoError(t, err, "%s", printed)
		return string(printed)
	}
	build, _, found := strings.Cut(manualBlocks(t, "redis.md", "sh")[0], "cistern serve users=users --resp 127.0.0.1:6379")
	require.True(t, found)
	output(build + `printf 'country,id,price\nde,42,cheap\n' > prices.csv; cistern build prices.csv --to prices --key country,id`)
	file := filepath.Join(strings.TrimSpace(output("pwd")), "cistern.yaml")
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(manualBlocks(t, "redis.md", "yaml")[0], "s3://data/", "")), 0o600))

	s := startServing(t, "serve", "--config", file, anyRedisPort)
	port := s.await(t, printedRedisPort)[1]
	awaitReady(t, http.DefaultClient, s.url)
	examples := strings.Split(manualBlocks(t, "redis.md", "console")[0], "$ ")[1:]
	require.NotEmpty(t, examples)
	for _, example := range append(examples, "redis-cli -p 6379 GET price/de/42\ncheap\n") {
		line, want, _ := strings.Cut(example, "\n")
		assert.Equal(t, want, output(strings.Replace(line, "6379", port, 1)), line)
	}
	assert.Zero(t, s.stop().code)
}

func TestBadSettingsForRedisClientsAreRefused(t *testing.T) {
	setTokens(t, "", "")
	table := "t=" + t.TempDir()
	cistern(t, "serve", table, anyPort, "--resp", ":0").fails(t, exitUsage, "other machines could read every table")
	cistern(t, "serve", table, anyPort, "--resp", "6379").fails(t, exitUsage, `--resp is "6379"`)

	s := startServing(t, "serve", table, anyRedisPort)
	cistern(t, "serve", table, anyPort, "--resp", "127.0.0.1:"+s.await(t, printedRedisPort)[1]).fails(t, exitUsage, "choose another with --resp")

	for setting, words := range map[string]string{`key-prefix: "t:x"`: "line 3: a Redis key could fit both", `key-separator: ""`: "line 3: key-separator may not be empty"} {
		file := writeFile(t, "cistern.yaml", "tables:\n  t: a\n  u: {url: b, "+setting+"}\n")
		cistern(t, "serve", "--config", file, anyPort).fails(t, exitUsage, words)
	}
}
