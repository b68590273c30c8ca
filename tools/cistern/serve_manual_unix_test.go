//go:build unix

package main

import (
	"bufio"
	"bytes"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// manualBlock returns the first block of a language in the server's manual.
func manualBlock(t *testing.T, language string) string {
	return manualBlocks(t, "server.md", language)[0]
}

// The manual's commands run as they are printed, but on a free port.
func TestServerManual(t *testing.T) {
	testenv.Need(t, "sh", "curl")
	setTokens(t, "", "")
	command := newScripts(t)
	var log bytes.Buffer
	server := command("sh", strings.Replace(manualBlock(t, "sh"), "cistern serve", "exec cistern serve "+anyPort, 1))
	server.Stderr = &log
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	wait := func() result { return result{stderr: log.String()} }
	url := (&served{lines: bufio.NewScanner(stdout), stop: wait}).await(t, printedURL)[0]
	awaitReady(t, http.DefaultClient, url)
	output := func(t *testing.T, program, script string) string {
		printed, err := command(program, strings.ReplaceAll(script, ":7070", url[strings.LastIndex(url, ":"):])).CombinedOutput()
		require.NoError(t, err, "%s", printed)
		return string(printed)
	}

	for _, block := range manualBlocks(t, "server.md", "console") {
		if !strings.Contains(block, "/reload") { // which needs a configuration file
			checkConsole(t, block, func(command string) string { return output(t, "sh", command) })
		}
	}
	t.Run("pyarrow", func(t *testing.T) {
		testenv.NeedPython(t, "pyarrow")
		assert.Equal(t, manualBlock(t, "text"), output(t, "python3", manualBlock(t, "python")))
	})

	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
	assert.Contains(t, log.String(), "shutting down")
}

func TestServerManualsConfigFile(t *testing.T) {
	cmd := new(cobra.Command)
	s := addServeFlags(cmd)
	s.file = writeFile(t, "cistern.yaml", manualBlock(t, "yaml"))
	require.NoError(t, s.readFile(cmd.Flags()))
	assert.EqualValues(t, 4<<30, s.cacheBytes)
	require.Len(t, s.first.tables, 3)
	assert.Equal(t, "s3://maps/roads", s.first.tables[0].url)
	assert.True(t, s.first.tables[1].Required)
	assert.Equal(t, "12", s.first.tables[2].Version)
}
