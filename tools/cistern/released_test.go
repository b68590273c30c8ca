package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

const releasedCommit = "f9bfba91a8f4a80cd81a2c2f09e67905f7f644a3"

// buildReleased builds the released command line from the repository's history, and returns its path.
func buildReleased(t *testing.T) string {
	testenv.Need(t, "git")
	var complaint strings.Builder
	archive := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "--format=zip", "-0", releasedCommit)
	archive.Stderr = &complaint
	zipped, err := archive.Output()
	if err != nil {
		testenv.Skip(t, fmt.Sprintf("commit %.7s, which a shallow clone gets with `git fetch --unshallow` and a copy with no .git cannot (git says %q)",
			releasedCommit, strings.TrimSpace(complaint.String())))
	}
	files, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	require.NoError(t, err)
	source := keepReleasedSource(t, files)
	path := filepath.Join(t.TempDir(), "released.exe")
	output, err := exec.CommandContext(t.Context(), "go", "-C", source, "build", "-buildvcs=false", "-ldflags=-s", "-o", path, "./tools/cistern").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// keepReleasedSource returns the same folder on every run, since Go reuses only what it has compiled at the same path.
func keepReleasedSource(t *testing.T, files fs.FS) string {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	source := filepath.Join(cache, "cistern", "source-"+releasedCommit)
	partial := source + "." + rand.Text()
	defer os.RemoveAll(partial)
	require.NoError(t, os.CopyFS(partial, files))
	if err := os.Rename(partial, source); err != nil {
		require.DirExists(t, source, "%v", err) // an earlier run has left it
	}
	return source
}

// release is a command line of some age.
type release struct {
	name        string
	writesHints bool
	// run returns the output of a command that must succeed, and serve the URL of a server that lasts as long as the test.
	run   func(t *testing.T, stdin string, args ...string) string
	serve func(t *testing.T, args ...string) string
}

var thisRelease = release{
	name: "this", writesHints: true,
	run: func(t *testing.T, stdin string, args ...string) string { return cisternWith(t, stdin, args...).ok(t) },
	serve: func(t *testing.T, args ...string) string {
		return startServing(t, append([]string{"serve"}, args...)...).url
	},
}

func releaseAt(path string) release {
	run := func(t *testing.T, stdin string, args ...string) string {
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), path, args...)
		command.Stdin = strings.NewReader(stdin)
		command.Stderr = &stderr
		output, err := command.Output()
		require.NoError(t, err, "%v: %s", args, &stderr)
		return string(output)
	}
	serve := func(t *testing.T, args ...string) string {
		command := exec.CommandContext(t.Context(), path, append([]string{"serve", anyPort}, args...)...)
		stdout, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		t.Cleanup(func() { _ = command.Wait() }) // the test's context has killed it
		printed := served{lines: bufio.NewScanner(stdout), stop: func() result { return result{} }}
		return printed.await(t, printedURL)[0]
	}
	return release{name: "released", run: run, serve: serve}
}

// payloads is the model of a table.
type payloads map[int]string

// somePayloads has every step-th id below 3,000.
func somePayloads(step int, tag string) payloads {
	rows := payloads{}
	for id := 0; id < 3000; id += step {
		rows[id] = tag + strings.Repeat("x", 50) + strconv.Itoa(id)
	}
	return rows
}

func (p payloads) csv() string {
	var text strings.Builder
	text.WriteString("id,payload\n")
	for _, id := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "%d,%s\n", id, p[id])
	}
	return text.String()
}

// get returns some scattered keys as `--keys` takes them, and the rows that they have.
func (p payloads) get() (keys string, rows payloads) {
	rows = payloads{}
	for id := 0; id < 3000; id += 97 {
		if payload, found := p[id]; found {
			keys += fmt.Sprintf("[%d]\n", id)
			rows[id] = payload
		}
	}
	return keys, rows
}

// checkReads gets some rows, and scans them all.
func (r release) checkReads(t *testing.T, table string, want payloads, flags ...string) {
	t.Helper()
	keys, rows := want.get()
	require.Equal(t, rows.csv(), r.run(t, keys, append([]string{"get", table, "--keys", "-", "--format", "csv"}, flags...)...), r.name)
	require.Equal(t, want.csv(), r.run(t, "", append([]string{"scan", table, "--format", "csv"}, flags...)...), r.name)
}

func TestTheReleasedCommandLine(t *testing.T) {
	path := buildReleased(t)
	released := releaseAt(path)
	t.Run("beside incremental rebuilds", func(t *testing.T) { followIncrements(t, released, path) })
	for _, pair := range [][2]release{{thisRelease, released}, {released, thisRelease}} {
		first, second := pair[0], pair[1]
		t.Run(first.name+" goes first", func(t *testing.T) {
			t.Run("in a directory", func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "table")
				takeTurns(t, dir, store.Dir(dir), first, second)
			})
			t.Run("on S3", func(t *testing.T) {
				url := useBucket(t, testenv.S3(t)).URL("table")
				takeTurns(t, url, openS3(t, url), first, second)
			})
			t.Run("in one Redis", func(t *testing.T) { shareRedis(t, first, second) })
		})
	}
}

// takeTurns has two releases change one table in turn. After each change both read and verify it.
func takeTurns(t *testing.T, table string, st store.Store, first, second release) {
	want := somePayloads(1, "built")
	step := func(writer release, stdin string, args ...string) {
		t.Helper()
		writer.run(t, stdin, args...)
		pointer, _, err := st.Load(t.Context(), format.PointerPath)
		require.NoError(t, err)
		require.Equal(t, writer.writesHints, len(format.DecodeIndexHints(pointer)) > 0, "%s %v left %s", writer.name, args, pointer)
		for _, reader := range []release{first, second} {
			reader.checkReads(t, table, want)
			reader.run(t, "", "verify", table)
		}
	}
	appendRows := func(writer release, rows payloads) {
		maps.Copy(want, rows)
		step(writer, rows.csv(), "build", "-", "--to", table, "--append", "--no-compact")
	}
	step(first, want.csv(), "build", "-", "--to", table, "--key", "id", "--partitions", "3", "--block-size", "1KiB")
	appendRows(second, somePayloads(2, "second"))
	assert.Equal(t, []bool{first.writesHints, second.writesHints}, layersWithRootCopies(t, st))
	appendRows(first, somePayloads(3, "first"))
	beforeDelete := maps.Clone(want)
	delete(want, 97)
	step(second, "", "delete", table, "97")
	step(first, "", "compact", table, "--full")
	want = beforeDelete
	step(second, "", "rollback", table)
	step(first, "", "gc", table, "--retain", "0")
	assert.Len(t, tabletest.Objects(t, st, format.DataPrefix), 3+5, "three layers' range indexes and files")
	step(second, "", "compact", table, "--full")
	assert.Equal(t, []bool{second.writesHints}, layersWithRootCopies(t, st))

	beforePublish := want
	want = somePayloads(1, "staged")
	staged := second.run(t, want.csv(), "build", "-", "--to", table, "--key", "id", "--no-publish", "--json")
	step(first, "", "publish", table, field(t, staged, "write_id")[0])
	want = beforePublish
	step(first, "", "rollback", table)
	step(second, "", "gc", table, "--retain", "0")
	assert.Len(t, tabletest.Objects(t, st, format.DataPrefix), 3+5, "the same three layers")
}

// followIncrements has the release read each version of an incrementally built table, change it in between, and keep
// off the writes that are staged.
func followIncrements(t *testing.T, released release, program string) {
	table := filepath.Join(t.TempDir(), "table")
	want := somePayloads(1, "built")
	versions := map[string]payloads{}
	for day := range 11 {
		if day != 2 {
			maps.Copy(want, somePayloads(97+day, fmt.Sprint("day", day)))
			delete(want, 97*day)
		}
		built := thisRelease.run(t, want.csv(), "build", "-", "--to", table, "--key", "id", "--incremental", "--edition", fmt.Sprint("run", day),
			"--no-publish", "--json")
		writeID := field(t, built, "write_id")[0]
		require.Equal(t, day == 0, strings.Contains(built, "full_reason"), built)
		if day == 1 || day == 2 || day == 9 { // a difference, none, and one that is merged
			for _, args := range [][]string{
				{"get", table, "97", "--version", writeID},
				{"scan", table, "--version", writeID},
				{"publish", table, writeID, "--force", "--discard-newer"},
			} {
				output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
				require.Error(t, err)
				require.Contains(t, string(output), `a reader must know the features ["incremental"]`)
			}
			released.run(t, "", "gc", table)
		}
		if day == 10 {
			released.run(t, "", "compact", table, "--full")
		}
		published := thisRelease.run(t, "", "publish", table, writeID, "--json")
		versions[field(t, published, "version")[0]] = maps.Clone(want)
	}
	for version, rows := range versions {
		released.checkReads(t, table, rows, "--version", version)
		released.run(t, "", "verify", table, "--version", version)
	}
	released.run(t, "", "versions", table, "--staged")
	released.run(t, "", "gc", table, "--retain", "0")
	assert.Len(t, tabletest.Objects(t, store.Dir(table), format.DataPrefix), 4, "two layers' range indexes and files")
	thisRelease.checkReads(t, table, want)
}

func layersWithRootCopies(t *testing.T, st store.Store) (with []bool) {
	current, err := catalog.Current(t.Context(), st)
	require.NoError(t, err)
	indexes, err := current.LoadLayers(t.Context(), st)
	require.NoError(t, err)
	for _, index := range indexes {
		with = append(with, index.Files[0].CheckedRootCopy() != nil)
	}
	return with
}

// shareRedis has both releases fill one Redis by reading, warming and serving. Their keys differ, so neither gains from
// the other's entries, but neither may be misled by them or spoil them.
func shareRedis(t *testing.T, first, second release) {
	s, redis := useBucket(t, testenv.S3(t)), testenv.RedisServer(t, "")
	t.Setenv(redisVariable, patient(redis.URL()))
	table, want := s.URL("table"), somePayloads(1, "built")
	first.run(t, want.csv(), "build", "-", "--to", table, "--key", "id", "--partitions", "3", "--block-size", "1KiB")
	first.checkReads(t, table, want)
	require.Positive(t, testenv.RedisDo(t, redis, "DBSIZE"))
	second.checkReads(t, table, want)

	testenv.RedisDo(t, redis, "FLUSHALL")
	first.run(t, "", "warm", table)
	second.run(t, "", "warm", table)
	keys, rows := want.get()
	for _, reader := range []release{first, second} {
		assert.Zero(t, s.dataRequests(func() {
			assert.Equal(t, rows.csv(), reader.run(t, keys, "get", table, "--keys", "-", "--format", "csv"))
		}), "%s reads what it has warmed", reader.name)
	}

	newer := somePayloads(2, "appended")
	maps.Copy(want, newer)
	second.run(t, newer.csv(), "build", "-", "--to", table, "--append")
	for _, server := range []release{first, second} {
		url := server.serve(t, "t="+table)
		awaitReady(t, http.DefaultClient, url)
		for _, client := range []release{first, second} {
			client.checkReads(t, url+"/tables/t", want, "--redis", "")
		}
	}
}

func openS3(t *testing.T, url string) store.Store {
	st, err := s3store.Open(t.Context(), url)
	require.NoError(t, err)
	return st
}
