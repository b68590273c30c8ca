package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// result is what a command did.
type result struct {
	code           int
	stdout, stderr string
}

// cistern runs a command line in this process.
func cistern(t testing.TB, args ...string) result { return cisternWith(t, "", args...) }

func cisternWith(t testing.TB, stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), append([]string{}, args...), newConsole(strings.NewReader(stdin), &stdout, &stderr))
	return result{code, stdout.String(), stderr.String()}
}

// succeed runs a command line that must succeed, and returns its standard output.
func succeed(t testing.TB, args ...string) string {
	t.Helper()
	return cistern(t, args...).ok(t)
}

func (r result) ok(t testing.TB) string {
	t.Helper()
	require.Equal(t, exitOK, r.code, r.stderr)
	return r.stdout
}

// fails checks the exit code, that there is one error, and that it or its advice has each fragment.
func (r result) fails(t testing.TB, code int, fragments ...string) {
	t.Helper()
	require.Equal(t, code, r.code, r.stderr)
	parts := strings.Split("\n"+r.stderr, "\ncistern: ")
	require.Len(t, parts, 2, r.stderr)
	for _, fragment := range fragments {
		require.Contains(t, parts[1], fragment)
	}
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// buildTable builds a new table, verifies it and returns its directory.
func buildTable(t testing.TB, input string, flags ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "table")
	succeed(t, append([]string{"build", input, "--to", dir}, flags...)...)
	succeed(t, "verify", dir)
	return dir
}

// tree returns everything under a directory, with the content of each file.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		entries[path] = ""
		if err == nil && !entry.IsDir() {
			entries[path] = readFile(t, path)
		}
		return err
	}))
	return entries
}

func requireEmptyDir(t testing.TB, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, entries)
}

// decodeLines reads JSON Lines, keeping each number as it was written.
func decodeLines(t testing.TB, lines string) (objects []map[string]any) {
	t.Helper()
	for line := range strings.Lines(lines) {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var object map[string]any
		require.NoError(t, decoder.Decode(&object), line)
		objects = append(objects, object)
	}
	return objects
}

// field returns one member of each line of JSON, as text.
func field(t testing.TB, lines, name string) (values []string) {
	t.Helper()
	for _, object := range decodeLines(t, lines) {
		values = append(values, fmt.Sprint(object[name]))
	}
	return values
}

func decodeCSV(t testing.TB, content string) [][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	require.NoError(t, err)
	return records
}

// numberedRows returns CSV with the ids from 0 shuffled, and what a scan of it prints as CSV.
func numberedRows(rows int, payload string) (shuffled, sorted string) {
	lines := make([]string, rows)
	for id := range lines {
		lines[id] = fmt.Sprintf("%d,%s%d\n", id, payload, id)
	}
	sorted = "id,payload\n" + strings.Join(lines, "")
	rand.New(rand.NewPCG(1, 2)).Shuffle(rows, func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return "id,payload\n" + strings.Join(lines, ""), sorted
}

// tripsCSV has the key (bus, at), and n numbers its rows in key order.
const tripsCSV = `bus,at,n,stop name,speed
7,2026-01-26 10:00:00,4,"Quay, north",31.5
-2,2026-01-26 09:00:00,1,Depot,
7,2026-01-26 08:00:00,2,Depot,0
9,2026-01-26 08:30:00,5,,12
7,2026-01-26 09:00:00,3,O'Neil Road,48
`

func tripsTable(t testing.TB) string {
	t.Helper()
	return buildTable(t, writeFile(t, "trips.csv", tripsCSV), "--key", "bus,at")
}
