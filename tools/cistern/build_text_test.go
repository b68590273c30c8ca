package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// longRow is a row of text that is long enough to be guessed from its start, and to outgrow the least budget.
type longRow struct {
	id    int
	count string
}

const longRowCount = 2500

var longPadding = strings.Repeat("x", 500)

func sortedLongRows() (rows []longRow) {
	for id := range longRowCount {
		rows = append(rows, longRow{id, fmt.Sprint(id)})
	}
	return rows
}

// longText gives each row two lines.
func longText(rows []longRow, format string) (content string, firstLine int) {
	layout := "{\"id\":%d,\"count\":%s,\n\"note\":\"%s\"}\n"
	var out strings.Builder
	if format == "csv" {
		layout = "%d,%s,\"%s\r\n\"\r\n"
		out.WriteString("id,count,note\r\n")
	}
	firstLine = strings.Count(out.String(), "\n") + 1
	for _, row := range rows {
		fmt.Fprintf(&out, layout, row.id, row.count, longPadding)
	}
	return out.String(), firstLine
}

func shuffleFrom(r *rand.Rand, rows []longRow, from int) {
	rest := rows[from:]
	r.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
}

// keptRows returns what a scan of id and count prints as CSV, and the positions of the rows that have a repeated key.
func keptRows(rows []longRow, keepLast bool) (scanned string, repeats map[int][]int) {
	repeats = map[int][]int{}
	for at, row := range rows {
		repeats[row.id] = append(repeats[row.id], at)
	}
	lines := []string{"id,count"}
	for _, id := range slices.Sorted(maps.Keys(repeats)) {
		at := repeats[id][0]
		if keepLast {
			at = slices.Max(repeats[id])
		}
		lines = append(lines, fmt.Sprint(id, ",", rows[at].count))
	}
	maps.DeleteFunc(repeats, func(_ int, positions []int) bool { return len(positions) == 1 })
	return strings.Join(lines, "\n") + "\n", repeats
}

func TestLongTextBuildsAlikeWithAnyBudgetAndCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range 9 {
		r := rand.New(rand.NewPCG(uint64(seed), 6))
		rows := sortedLongRows()
		for range 3 {
			at := 1 + r.IntN(longRowCount-1)
			rows[at].id = rows[at-1].id
		}
		shuffleFrom(r, rows, []int{0, longRowCount - 100, longRowCount}[seed/3])
		countType := "int64"
		if seed%2 == 0 {
			rows[longRowCount-1-r.IntN(50)].count = "0.5"
			countType = "float64"
		}
		rule := duplicateChoices[seed%3]
		format := []string{"csv", "jsonl"}[r.IntN(2)]
		content, firstLine := longText(rows, format)
		path := writeFile(t, "rows."+format, content)
		want, repeats := keptRows(rows, rule == "last")

		for _, memory := range []string{"1MiB", "1GiB"} {
			runtime.GOMAXPROCS([]int{1, 2, 9}[r.IntN(3)])
			dir := filepath.Join(t.TempDir(), "t")
			built := cistern(t, "build", path, "--to", dir, "--key", "id", "--memory", memory, "--on-duplicate", rule)
			assert.Equal(t, 1, strings.Count(built.stderr, "The input has"), built.stderr)
			assert.Regexp(t, "count +"+countType, built.stderr)
			if rule == "error" {
				id := slices.Min(slices.Collect(maps.Keys(repeats)))
				built.fails(t, exitUsage, fmt.Sprintf("duplicate key (id=%d) at %s line %d and %[2]s line %[4]d:",
					id, path, firstLine+2*repeats[id][0], firstLine+2*repeats[id][1]))
				assert.NoDirExists(t, dir)
				continue
			}
			built.ok(t)
			scanned := succeed(t, "scan", dir, "--columns", "id,count", "--format", "csv")
			require.Equal(t, want, strings.ReplaceAll(scanned, ".0\n", "\n"), "seed %d in %s", seed, memory)
			writes, err := os.ReadDir(filepath.Join(dir, "data"))
			require.NoError(t, err)
			assert.Len(t, writes, 1, "a failed guess has left its files")
		}
	}
}

// Sorted rows are in the table's files by the time that the fault is met.
func TestALateFaultComesBeforeAnEarlyDuplicateAndLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,count,note\n-1,1,a\n").ok(t)
	before := tree(t, "t")
	for _, duplicate := range []int{0, 1} {
		rows := sortedLongRows()
		rows[1].id -= duplicate
		content, firstLine := longText(rows, "csv")
		place := fmt.Sprint("standard input line ", firstLine+2*longRowCount)
		appendRows(t, content+"9999,0.5,a\n", "--memory", "1MiB").fails(t, exitUsage, place+`, column "count"`)
		rebuild(t, content+",1,a\n", "--memory", "1MiB").fails(t, exitUsage, place+`, column "id"`)
		rebuild(t, content+",1,a\n1,\"\n", "--memory", "1MiB").fails(t, exitUsage, "a quote is never closed")
		require.Equal(t, before, tree(t, "t"))
	}
}

func TestAKeyThatOnlyLateTextHasIsFound(t *testing.T) {
	content, _ := longText(sortedLongRows(), "jsonl")
	path := writeFile(t, "rows.jsonl", content+`{"late":1}`)
	dir := filepath.Join(t.TempDir(), "t")
	cistern(t, "build", path, "--to", dir, "--key", "late").fails(t, exitUsage, `line 1, column "late"`)
	cistern(t, "build", path, "--to", dir, "--key", "never").fails(t, exitUsage, "the columns are id, count, note, late")
}

func TestSortedTextNeedsNoTemporaryFile(t *testing.T) {
	// A temporary file loses its name at once, but its directory's time shows that it was there.
	usesTempDir := func(rows []longRow) bool {
		content, _ := longText(rows, "csv")
		tempDir := t.TempDir()
		longAgo := time.Unix(1e9, 0)
		require.NoError(t, os.Chtimes(tempDir, longAgo, longAgo))
		buildTable(t, writeFile(t, "rows.csv", content), "--key", "id", "--memory", "1MiB", "--temp-dir", tempDir)
		info, err := os.Stat(tempDir)
		require.NoError(t, err)
		return info.ModTime().After(longAgo)
	}
	rows := sortedLongRows()
	rows[longRowCount-1].count = "0.5"
	assert.False(t, usesTempDir(rows))
	slices.Reverse(rows)
	assert.True(t, usesTempDir(rows))
}
