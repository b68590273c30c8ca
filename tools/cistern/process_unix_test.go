//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	asCommand     = "CISTERN_TEST_AS_COMMAND"
	fileSizeLimit = "CISTERN_TEST_FILE_SIZE_LIMIT"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	if text := os.Getenv(fileSizeLimit); text != "" {
		var limit syscall.Rlimit
		if _, err := fmt.Sscan(text+" "+text, &limit.Cur, &limit.Max); err != nil {
			panic(err)
		}
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			panic(err)
		}
	}
	main()
}

// process is the command in a process of its own.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func newProcess(t *testing.T, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self, args...)}
	p.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *process) start(t *testing.T) *process {
	require.NoError(t, p.Start())
	return p
}

func (p *process) wait() result {
	_ = p.Wait() // the exit code says it
	return result{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// startReading starts the process and writes more to it than a pipe holds, so that it has surely begun its work.
func (p *process) startReading(t *testing.T, input string) io.Closer {
	stdin, err := p.StdinPipe()
	require.NoError(t, err)
	require.Greater(t, len(input), 256<<10)
	p.start(t)
	_, err = io.WriteString(stdin, input)
	require.NoError(t, err)
	return stdin
}

// awaitFile returns once a file matches the pattern.
func awaitFile(t *testing.T, pattern string) {
	require.Eventually(t, func() bool {
		matches, _ := filepath.Glob(pattern)
		return len(matches) > 0
	}, time.Minute, 200*time.Microsecond)
}

const oldRows = "id,payload\n1,old\n2,older\n"

func TestSignalledBuildLeavesOneWholeVersion(t *testing.T) {
	t.Parallel()
	shuffled, newRows := numberedRows(4000, strings.Repeat("x", 300))
	old, input := writeFile(t, "old.csv", oldRows), writeFile(t, "new.csv", shuffled)
	startBuild := func(dir, temp string) *process {
		return newProcess(t, "build", input, "--to", dir, "--key", "id", "--memory", "1MiB", "--partitions", "6", "--temp-dir", temp).start(t)
	}
	// Half the signals are timed from the first data file, as the commit is a small part of the whole.
	dir, began := buildTable(t, old, "--key", "id"), time.Now()
	trial := startBuild(dir, t.TempDir())
	awaitFile(t, filepath.Join(dir, "data", "1-*"))
	reading := time.Since(began)
	trial.wait().ok(t)
	writing := time.Since(began) - reading

	random, cutShort := rand.New(rand.NewPCG(4, 4)), 0
	for round := range 42 {
		dir, temp := buildTable(t, old, "--key", "id"), t.TempDir()
		before, p, span := tree(t, dir), startBuild(dir, temp), reading
		if round%2 == 1 {
			awaitFile(t, filepath.Join(dir, "data", "1-*"))
			span = writing
		}
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL}[round%7]
		require.NoError(t, p.Process.Signal(signal))
		r := p.wait()

		succeed(t, "verify", dir)
		if infoOf(t, dir).Version == 2 {
			require.Equal(t, newRows, succeed(t, "scan", dir, "--format", "csv"))
			require.LessOrEqual(t, r.code, 0, "a build that committed reports no failure: %s", r.stderr)
			continue
		}
		cutShort++
		require.NotZero(t, r.code)
		require.Equal(t, oldRows, succeed(t, "scan", dir, "--format", "csv"))
		if signal != syscall.SIGKILL {
			require.Equal(t, before, tree(t, dir))
			requireEmptyDir(t, temp)
		}
		succeed(t, "build", old, "--to", dir, "--key", "id") // nothing that was left is in the way
	}
	assert.Positive(t, cutShort)
}

func TestInterruptWhileWaitingForInput(t *testing.T) {
	t.Parallel()
	rows, _ := numberedRows(5000, strings.Repeat("x", 100))
	scratch := t.TempDir()
	build := newProcess(t, "build", "-", "--to", filepath.Join(scratch, "t"), "--key", "id", "--temp-dir", scratch)
	build.startReading(t, rows)
	require.NoError(t, build.Process.Signal(syscall.SIGINT))
	build.wait().fails(t, 130, "interrupted")

	dir := buildTable(t, writeFile(t, "old.csv", oldRows), "--key", "id")
	get := newProcess(t, "get", dir, "--keys", "-", "--output", filepath.Join(scratch, "rows.csv"))
	get.startReading(t, strings.Repeat("[1]"+strings.Repeat(" ", 100)+"\n", 5000))
	require.NoError(t, get.Process.Signal(syscall.SIGTERM))
	get.wait().fails(t, 143, "interrupted")
	requireEmptyDir(t, scratch)
}

func TestOneOfRacingBuildsWins(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "t")
	for version := 1; version <= 3; version++ { // the first race is to make the table
		var racers []*process
		var inputs []io.Closer
		var sorted []string
		for racer := range 3 {
			shuffled, rows := numberedRows(1000, strings.Repeat(string(rune('a'+racer)), 300))
			p := newProcess(t, "build", "-", "--to", dir, "--key", "id", "--json")
			racers, inputs, sorted = append(racers, p), append(inputs, p.startReading(t, shuffled)), append(sorted, rows)
		}
		// The last is still reading its input when the others have finished.
		require.NoError(t, inputs[0].Close())
		require.NoError(t, inputs[1].Close())
		results := []result{racers[0].wait(), racers[1].wait()}
		require.NoError(t, inputs[2].Close())
		winners := 0
		for i, r := range append(results, racers[2].wait()) {
			name := strconv.Itoa(version)
			if r.code == exitOK {
				winners++
			} else {
				r.fails(t, exitRefused, "--discard-newer", "drops version "+name)
				name = field(t, r.stdout, "write_id")[0]
			}
			require.Equal(t, sorted[i], succeed(t, "scan", dir, "--format", "csv", "--version", name))
		}
		require.Equal(t, 1, winners)
		require.EqualValues(t, version, infoOf(t, dir).Version)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	rows, _ := numberedRows(5000, strings.Repeat("x", 300))
	input, scratch := writeFile(t, "rows.csv", rows), t.TempDir()
	dir, full := buildTable(t, writeFile(t, "old.csv", oldRows), "--key", "id"), buildTable(t, input, "--key", "id")
	before := tree(t, dir)
	build := func(input, to string, flags ...string) []string {
		return append([]string{"build", input, "--to", to, "--key", "id", "--temp-dir", scratch}, flags...)
	}
	for file, args := range map[string][]string{
		".cst":          build(input, dir),
		"new":           build(input, filepath.Join(scratch, "new", "t")),
		"cistern-sort":  build(input, dir, "--memory", "1MiB"),
		"cistern-input": build("-", dir),
		"range.index":   build(writeFile(t, "few.csv", oldRows), dir, "--meta", "big="+strings.Repeat("m", 10_000)),
		"rows.parquet":  {"scan", full, "--output", filepath.Join(scratch, "rows.parquet")},
	} {
		p := newProcess(t, args...)
		p.Env, p.Stdin = append(p.Env, fileSizeLimit+"=8192"), strings.NewReader(rows)
		p.start(t).wait().fails(t, exitStore, file, "file too large")
		assert.Equal(t, before, tree(t, dir))
		requireEmptyDir(t, scratch)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	rows, _ := numberedRows(5000, strings.Repeat("x", 300))
	dir := buildTable(t, writeFile(t, "rows.csv", rows), "--key", "id")
	for _, format := range []string{"jsonl", "table", "arrow"} {
		p := newProcess(t, "scan", dir, "--format", format)
		p.Stdout = nil
		stdout, err := p.StdoutPipe()
		require.NoError(t, err)
		p.start(t)
		_, err = bufio.NewReader(stdout).ReadByte()
		require.NoError(t, err)
		require.NoError(t, stdout.Close())
		assert.Equal(t, result{}, p.wait())
	}
}

func TestOutputFollowsLinksAndSparesPipes(t *testing.T) {
	dir, target := buildTable(t, writeFile(t, "old.csv", oldRows), "--key", "id"), writeFile(t, "target", "")
	link, pipe := filepath.Join(t.TempDir(), "link.csv"), filepath.Join(t.TempDir(), "pipe.csv")
	require.NoError(t, os.Symlink(target, link))
	succeed(t, "scan", dir, "--output", link)
	assert.Equal(t, oldRows, readFile(t, target))

	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	p := newProcess(t, "scan", dir, "--output", pipe).start(t)
	assert.Equal(t, oldRows, readFile(t, pipe))
	p.wait().ok(t)
}
