package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildProgram builds the command line. In this binary, the race detector would multiply the memory.
func buildProgram(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "cistern")
	built, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", built)
	return program
}

// peakMiB runs a command and returns its peak resident memory. That is read from /proc while it runs: the
// figure that wait gives starts from the parent's.
func peakMiB(t *testing.T, program string, args ...string) (peak int) {
	p := newProcess(t, args...)
	p.Path = program
	p.start(t)
	for {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		require.NoError(t, err)
		_, figure, alive := strings.Cut(string(status), "VmHWM:")
		if !alive {
			p.wait().ok(t)
			return peak >> 10
		}
		_, err = fmt.Sscan(figure, &peak)
		require.NoError(t, err)
		time.Sleep(time.Millisecond)
	}
}

func TestSpillingBuildKeepsNearItsBudget(t *testing.T) {
	t.Parallel()
	const budget = 16
	program := buildProgram(t)
	peak := func(rows int) int {
		shuffled, _ := numberedRows(rows, strings.Repeat("x", 4000))
		dir := filepath.Join(t.TempDir(), "t")
		peak := peakMiB(t, program, "build", writeFile(t, "rows.csv", shuffled), "--to", dir, "--key", "id", "--memory", fmt.Sprint(budget, "MiB"))
		assert.EqualValues(t, rows, infoOf(t, dir).Rows)
		return peak
	}
	idle, busy := peak(10), peak(25_000) // six times the budget
	t.Logf("%d MiB for a few rows, %d MiB for 95 MiB", idle, busy)
	assert.Less(t, busy-idle, 3*budget)
}
