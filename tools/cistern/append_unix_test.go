//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

func TestFourProcessesAppendAtOnce(t *testing.T) {
	t.Run("directory", func(t *testing.T) { appendFromFourProcesses(t, filepath.Join(t.TempDir(), "t")) })
	t.Run("MinIO", func(t *testing.T) { appendFromFourProcesses(t, useBucket(t, testenv.MinIO(t)).URL("t")) })
}

func appendFromFourProcesses(t *testing.T, table string) {
	const writers, batches, rows, header = 4, 6, 20, "writer,n,payload\n"
	want := header
	var processes [writers][batches]*process
	for w := range writers {
		for batch := range batches {
			var lines strings.Builder
			for i := range rows {
				fmt.Fprintf(&lines, "%d,%d,row %[1]d.%[2]d\n", w, batch*rows+i)
			}
			args := []string{"build", "-", "--to", table, "--append", "--key", "writer,n"}
			if w%2 == 1 {
				args = append(args, "--stream", fmt.Sprint(w), "--batch", fmt.Sprint(batch))
			}
			processes[w][batch] = newProcess(t, args...)
			processes[w][batch].Stdin, want = strings.NewReader(header+lines.String()), want+lines.String()
		}
	}
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for _, p := range processes[w] {
				if err := p.Run(); err != nil || strings.Contains(p.stderr.String(), "note") {
					t.Errorf("%v: %v: %s", p.Args[1:], err, &p.stderr)
				}
			}
		})
	}
	group.Wait()

	require.Equal(t, want, succeed(t, "scan", table, "--format", "csv"))
	succeed(t, "verify", table)
	history := succeed(t, "versions", table, "--json")
	assert.Equal(t, writers*batches, strings.Count(history, `"operation":"append"`))
	assert.Contains(t, history, `"operation":"compact"`)
}
