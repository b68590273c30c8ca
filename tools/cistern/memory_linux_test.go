package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// peakMiB runs a command and returns its peak resident memory. That is read from /proc while it runs: the
// figure that wait gives starts from the parent's.
func peakMiB(t *testing.T, args ...string) (peak int) {
	p := newProcess(t, args...).start(t)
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
	peak := func(rows int) int {
		shuffled, _ := numberedRows(rows, strings.Repeat("x", 4000))
		dir := filepath.Join(t.TempDir(), "t")
		peak := peakMiB(t, "build", writeFile(t, "rows.csv", shuffled), "--to", dir, "--key", "id", "--memory", fmt.Sprint(budget, "MiB"))
		assert.EqualValues(t, rows, infoOf(t, dir).Rows)
		return peak
	}
	idle, busy := peak(10), peak(25_000) // six times the budget
	t.Logf("%d MiB for a few rows, %d MiB for 95 MiB", idle, busy)
	most := 3 * budget
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		most *= 2 // the race detector multiplies what the heap takes
	}
	assert.Less(t, busy-idle, most)
}
