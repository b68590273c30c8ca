package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// An export of every row takes seconds, and leaves the disk busy.
const exportRounds = 5

// exportAll races `cistern scan` to a file, of the format that the extension names.
func exportAll(load func(*bench) (*exportable, error), extension string) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		e, err := load(b)
		if err != nil {
			return result{}, err
		}
		return raceExport(b, e, extension, nil, exportRounds)
	}
}

// exportThousandth races a scan that reads every row, and writes few of them as CSV.
func exportThousandth(load func(*bench) (*exportable, error)) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		e, err := load(b)
		if err != nil {
			return result{}, err
		}
		return raceExport(b, e, "csv", e.thousandth, b.rounds)
	}
}

// raceExport times Cistern's whole process, but only the peer's work within a process that is already running.
func raceExport(b *bench, e *exportable, extension string, conditions []string, rounds int) (result, error) {
	ourFile := e.path("ours." + extension)
	args := []string{"scan", e.path("cistern"), "--output", ourFile}
	for _, condition := range conditions {
		args = append(args, "--where", condition)
	}
	ours := contender{name: "cistern", run: func() (uint64, error) {
		return 0, b.cistern("", args...)
	}}

	theirFile := e.path("theirs." + extension)
	peerName := "duckdb"
	if extension == "arrow" {
		peerName = "pyarrow"
	}
	theirs := selfTimed(peerName, e.peer, func() string {
		return jsonCommand("export", []string{theirFile, strings.Join(conditions, " AND ")})
	})

	// Reading the files back takes longer than writing them, so they are compared once, in a turn that also warms both sides.
	contenders := []contender{ours, theirs}
	for _, c := range contenders {
		if _, err := c.run(); err != nil {
			return result{}, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if err := e.compare(ourFile, theirFile); err != nil {
		return result{}, err
	}

	// Both files go before each turn, so that neither side waits for the other's to reach the disk.
	removeFiles := func() error { return errors.Join(os.RemoveAll(ourFile), os.RemoveAll(theirFile)) }
	for i := range contenders {
		contenders[i].prepare = removeFiles
	}
	r, err := b.race(trial{unit: "row", ops: len(e.ids), rounds: rounds, contenders: contenders})
	return withoutAllocations(r, errors.Join(err, removeFiles()))
}
