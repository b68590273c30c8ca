//go:build unix

package main

import (
	"bufio"
	"net/http"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startServer runs a command that serves until the test ends, and returns its URL once it is ready.
func startServer(t *testing.T, server *exec.Cmd) string {
	server.Stdout = nil
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context kills it
	url := (&served{lines: bufio.NewScanner(stdout), stop: func() result { return result{} }}).await(t, printedURL)[0]
	awaitReady(t, http.DefaultClient, url)
	return url
}

func TestServeOutlivesAHangup(t *testing.T) {
	setTokens(t, "", "")
	server := newProcess(t, "serve", anyPort, "t="+buildTable(t, writeFile(t, "rows.csv", oldRows), "--key", "id"))
	url := startServer(t, server.Cmd)
	require.NoError(t, server.Process.Signal(syscall.SIGHUP))
	status, _ := fetch(t, http.DefaultClient, "GET", url+"/tables/t/get?key=1", "")
	assert.Equal(t, http.StatusOK, status)
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, server.wait().code)
}
