//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABrokerThatIsStoppedAsItStartsLeavesNothing(t *testing.T) {
	needKafkaAndSpark(t)
	temporary := t.TempDir()
	left := func() []os.DirEntry {
		entries, err := os.ReadDir(temporary)
		assert.NoError(t, err)
		return entries
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir="+temporary, "-jar", brokerJar)
	_, err := java.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, java.Start())
	require.Eventually(t, func() bool { return len(left()) > 0 }, 2*time.Minute, time.Millisecond)
	require.NoError(t, java.Process.Signal(syscall.SIGTERM))
	require.Error(t, java.Wait())
	assert.Empty(t, left())
}
