package main

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// incrementalBuild races `cistern build --incremental` against a plain build of the same Parquet file. The table is as it
// would be after five days, in six layers, and 2% of its rows differ from the file's.
type incrementalBuild[R any] struct {
	source *rowSource[R]
	sorted bool
	memory string // if not the default
}

func (c incrementalBuild[R]) time(b *bench) (result, error) {
	return c.race(b, func(t trial, _ map[string][]float64) (result, error) { return withoutAllocations(b.race(t)) })
}

// peak compares the processes' peak resident memory.
func (c incrementalBuild[R]) peak(b *bench) (result, error) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		return result{}, fmt.Errorf("%w: only Linux shows a process's peak memory", errUnavailable)
	}
	return c.race(b, func(t trial, peaks map[string][]float64) (result, error) {
		_, err := b.race(t)
		return result{unit: "MiB", series: []series{{name: "cistern", samples: peaks["cistern"]}, {name: "plain", samples: peaks["plain"]}}}, err
	})
}

func (c incrementalBuild[R]) race(b *bench, run func(t trial, peaks map[string][]float64) (result, error)) (_ result, err error) {
	f, err := loadUnsorted(b, *c.source)
	if err != nil {
		return result{}, err
	}
	program, err := b.commandLine()
	if err != nil {
		return result{}, err
	}
	dir := f.path("increments")
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	input, err := c.prepare(b, f, dir)
	if err != nil {
		return result{}, err
	}
	peaks := map[string][]float64{}
	builder := func(name string, flags ...string) contender {
		table := dir + "/" + name
		args := append([]string{"build", input, "--to", table, "--temp-dir", dir}, flags...)
		if c.memory != "" {
			args = append(args, "--memory", c.memory)
		}
		return contender{
			name:    name,
			prepare: func() error { return errors.Join(os.RemoveAll(table), linkTable(dir+"/yesterday", table)) },
			run: func() (uint64, error) {
				peak, err := runForPeak(exec.CommandContext(b.ctx, program, args...))
				peaks[name] = append(peaks[name], peak)
				return 0, err
			},
		}
	}
	t := trial{unit: "row", ops: f.rows, rounds: buildRounds, contenders: []contender{builder("cistern", "--incremental"), builder("plain")}}
	r, err := run(t, peaks)
	if err != nil {
		return result{}, err
	}
	return r, checkSameRows(b, dir+"/cistern", dir+"/plain")
}

// prepare makes yesterday's table in a directory, and returns the path of today's input.
func (c incrementalBuild[R]) prepare(b *bench, f *peerFiles, dir string) (input string, _ error) {
	input = f.path("rows.parquet")
	if err := b.cistern("", "build", input, "--to", dir+"/yesterday", "--key", c.source.key); err != nil {
		return "", err
	}
	r := seeded(9)
	const appends = 5
	for day := range appends {
		some := slices.DeleteFunc(c.source.firstRevisions(b), func(revision) bool { return r.Float64() >= rewrittenShare })
		for i := 0; day == appends-1 && i < len(some); i++ {
			some[i].number++
		}
		rows := c.source.dataset(some)
		rows.options.Append = true
		rows.options.NoCompact = true
		if _, err := rows.write(b.ctx, dir+"/yesterday"); err != nil {
			return "", err
		}
	}
	if !c.sorted {
		return input, nil
	}
	input = dir + "/sorted.parquet"
	_, err := f.peer.ask(jsonCommand("convert", []any{input, true, 0}))
	return input, err
}

// runForPeak runs a process, and returns its peak resident memory in MiB, or 0 if the system does not show that. It is
// read while the process runs, since the figure that wait gives starts from the parent's.
func runForPeak(process *exec.Cmd) (peak float64, _ error) {
	var stderr bytes.Buffer
	process.Stderr = &stderr
	if err := process.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- process.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				return 0, fmt.Errorf("%w: %s", err, &stderr)
			}
			return peak / 1024, nil
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
			if _, figure, alive := strings.Cut(string(status), "VmHWM:"); alive {
				_, _ = fmt.Sscan(figure, &peak)
			}
		}
	}
}

// checkSameRows fails unless the command line exports the same bytes from two tables.
func checkSameRows(b *bench, first, second string) error {
	program, err := b.commandLine()
	if err != nil {
		return err
	}
	var digests [2]uint32
	for i, table := range []string{first, second} {
		digest := crc32.NewIEEE()
		scan := exec.CommandContext(b.ctx, program, "scan", table, "--format=jsonl")
		scan.Stdout = digest
		if err := scan.Run(); err != nil {
			return fmt.Errorf("scan %s: %w", table, err)
		}
		digests[i] = digest.Sum32()
	}
	if digests[0] != digests[1] {
		return fmt.Errorf("%s and %s have different rows", first, second)
	}
	return nil
}
