package main

import (
	"errors"
	"os"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const upkeepRounds = 5

// rivalCommands are the command line, itself on one core, and the build of it that --baseline names, if any.
func rivalCommands(b *bench) ([]command, error) {
	program, err := b.commandLine()
	rivals := []command{{name: "cistern", program: program}, {name: "one-core", program: program, env: []string{"GOMAXPROCS=1"}}}
	if b.baseline != "" {
		rivals = append(rivals, command{name: "baseline", program: b.baseline})
	}
	return rivals, err
}

// compactMonths races `cistern compact --full`. After the clock has stopped, each result's rows are checked.
func compactMonths(b *bench) (result, error) {
	m, err := loadMonthly(b)
	if err != nil {
		return result{}, err
	}
	rivals, err := rivalCommands(b)
	if err != nil {
		return result{}, err
	}
	want, err := digestOneLayer(b, m.path("one-layer"))
	if err != nil {
		return result{}, err
	}
	dir := m.path("compacted")
	var took time.Duration
	t := trial{unit: "row", ops: m.rows, rounds: upkeepRounds}
	for _, rival := range rivals {
		t.contenders = append(t.contenders, contender{
			name:    rival.name,
			prepare: func() error { return errors.Join(os.RemoveAll(dir), linkTable(m.path("cistern"), dir)) },
			took:    func() (time.Duration, error) { return took, nil },
			run: func() (uint64, error) {
				began := time.Now()
				err := rival.run(b.ctx, "", "compact", dir, "--full")
				took = time.Since(began)
				if err != nil {
					return 0, err
				}
				digest, err := digestOneLayer(b, dir)
				if err == nil && digest != want {
					err = errors.New("the compaction has changed the rows")
				}
				return digest, err
			},
		})
	}
	return withoutAllocations(b.race(t))
}

func digestOneLayer(b *bench, dir string) (uint64, error) {
	table, err := reader.Open(b.ctx, store.Dir(dir), nil)
	if err != nil {
		return 0, err
	}
	defer table.Close()
	info, err := table.Info()
	if err != nil {
		return 0, err
	}
	if len(info.Layers) != 1 {
		return 0, errors.New("the table is not in one layer")
	}
	return digestTrips(b.ctx, table, reader.Query{})
}

// verifyMonths races `cistern verify` on the same rows in one layer.
func verifyMonths(b *bench) (result, error) {
	m, err := loadMonthly(b)
	if err != nil {
		return result{}, err
	}
	rivals, err := rivalCommands(b)
	if err != nil {
		return result{}, err
	}
	t := trial{unit: "row", ops: m.rows, rounds: upkeepRounds}
	for _, rival := range rivals {
		t.contenders = append(t.contenders, contender{name: rival.name, run: func() (uint64, error) {
			return 0, rival.run(b.ctx, "", "verify", m.path("one-layer"))
		}})
	}
	return withoutAllocations(b.race(t))
}
