package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// stageIncrement stages 1,000 numbered rows, less the last and with one changed, and returns the write's id.
func stageIncrement(t *testing.T, table, sorted string) string {
	rows := strings.Replace(strings.TrimSuffix(sorted, "999,p999\n"), "\n7,p7\n", "\n7,changed\n", 1)
	return field(t, cisternWith(t, rows, "build", "-", "--to", table, "--incremental", "--no-publish", "--json").ok(t), "write_id")[0]
}

func TestAnIncrementalRebuildIsDescribedByItsRealRows(t *testing.T) {
	t.Chdir(t.TempDir())
	shuffled, sorted := numberedRows(1000, "p")
	rebuild(t, shuffled, "--incremental").ok(t)
	assert.Regexp(t, `operation +rebuild\nincremental +wrote every row, since `, succeed(t, "info", "t"))
	succeed(t, "hold", "t")
	succeed(t, "release", "t")
	write, stale := stageIncrement(t, "t", sorted), stageIncrement(t, "t", sorted)
	const found = `incremental +0 rows added, 1 changed and 1 removed since version 3; wrote \d+ B\n`
	assert.Regexp(t, `\nrows +1,000 -> 999 \(-1\)\n`+found, succeed(t, "diff", "t", write))
	assert.Regexp(t, `staged .* incremental rebuild of 999 rows +1001 `, succeed(t, "versions", "t", "--staged"))
	assert.Equal(t, []string{"changed", "removed"}, field(t, succeed(t, "diff", "t", write, "--rows"), "change"))
	assert.Contains(t, succeed(t, "publish", "t", write), "is version 4 of t: 999 rows, ")
	assert.Regexp(t, `(?s)operation +incremental rebuild\n`+found+`.*size +999 rows, .* store 1,001 rows`, succeed(t, "info", "t"))
	assert.Regexp(t, `\nrows +1,000 -> 999 `, succeed(t, "diff", "t"))

	for _, flags := range [][]string{nil, {"--discard-newer", "--force"}} {
		refused := cistern(t, append([]string{"publish", "t", stale}, flags...)...)
		refused.fails(t, exitRefused, "can never be published", "No flag overrides this")
		assert.NotContains(t, refused.stderr, "--discard-newer")
	}
}

func TestWarmingAStagedIncrementalRebuildCoversTheWholeTable(t *testing.T) {
	s := useBucket(t, testenv.MinIO(t))
	t.Setenv(redisVariable, patient(testenv.Redis(t)))
	table, sorted := s.build(t, "t", 1000, "p")
	write := stageIncrement(t, table, sorted)
	succeed(t, "warm", table, "--version", write)
	succeed(t, "publish", table, write)
	assert.Zero(t, s.dataRequests(func() {
		assert.Equal(t, []string{"p6", "changed"}, field(t, succeed(t, "scan", table, "--start", "6", "--end", "8"), "payload"))
	}))

	next := field(t, cisternWith(t, sorted, "build", "-", "--to", table, "--incremental", "--no-publish", "--json").ok(t), "write_id")[0]
	fetched, err := strconv.Atoi(field(t, succeed(t, "warm", table, "--version", next, "--json"), "fetched_bytes")[0])
	require.NoError(t, err)
	assert.Positive(t, fetched)
	assert.Less(t, fetched, len(sorted)/10, "only the difference is fetched")
}

func TestVerifyingAStagedIncrementalRebuildCoversTheWholeTable(t *testing.T) {
	t.Chdir(t.TempDir())
	shuffled, sorted := numberedRows(1000, "p")
	rebuild(t, shuffled).ok(t)
	unchanged, err := filepath.Glob("t/data/*/*.cst")
	require.NoError(t, err)
	require.Len(t, unchanged, 1)
	write := stageIncrement(t, "t", sorted)
	assert.Contains(t, succeed(t, "verify", "t", "--version", write), ": 999 rows, ")

	damaged := strings.Replace(readFile(t, unchanged[0]), "p500", "q500", 1)
	require.NoError(t, os.WriteFile(unchanged[0], []byte(damaged), 0o600))
	cistern(t, "verify", "t", "--version", write).fails(t, exitNegative, filepath.Base(filepath.Dir(unchanged[0])))
}
