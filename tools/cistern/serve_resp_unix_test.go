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

// The guide's commands run as they are printed, but on free ports.
func TestRedisGuide(t *testing.T) {
	const page = "guides/redis.md"
	testenv.Need(t, "bash", "redis-cli")
	setTokens(t, "", "")
	shell := newShell(t)
	shell(manualBlocks(t, page, "sh")[0])
	file := filepath.Join(strings.TrimSpace(shell("pwd")), "cistern.yaml")
	require.NoError(t, os.WriteFile(file, []byte(manualBlocks(t, page, "yaml")[0]), 0o600))

	s := startServing(t, "serve", "--config", file, anyRedisPort)
	port := s.await(t, printedRedisPort)[1]
	awaitReady(t, http.DefaultClient, s.url)
	checkConsole(t, manualBlocks(t, page, "console")[0], func(command string) string {
		return shell(strings.Replace(command, "6379", port, 1))
	})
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
