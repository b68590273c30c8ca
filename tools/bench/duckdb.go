package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"time"
)

const duckDBVersion = "2.0.0"

func needDuckDB(b *bench) error {
	if exec.CommandContext(b.ctx, "python3", "-c", "import duckdb").Run() != nil {
		return fmt.Errorf("DuckDB is %w: install it with `python3 -m pip install duckdb==%s`", errUnavailable, duckDBVersion)
	}
	return nil
}

// duckDB is duckdb_peer.py, over files of its own writing.
type duckDB struct {
	*coprocess
	name string
}

// startDuckDB has a sorted Parquet file divided into one from each of some months to the next. Ask "ready" to wait for that.
func startDuckDB(b *bench, name, source, dir string, cuts []int) (duckDB, error) {
	var times []int64
	for _, month := range cuts {
		times = append(times, startOf(month).Unix())
	}
	list, err := json.Marshal(times)
	if err != nil {
		return duckDB{}, err
	}
	process, err := startCoprocess(exec.CommandContext(b.ctx, "python3", "-u", "duckdb_peer.py", source, dir, string(list)))
	return duckDB{process, name}, err
}

func (q *edgesInMonth) command(verb string) string {
	text, _ := json.Marshal(map[string]any{"start": startOf(q.month).Unix(), "end": startOf(q.month + 1).Unix(), "edges": q.edges}) // numbers cannot fail
	return verb + " " + string(text)
}

// contender runs whatever q holds at the time. DuckDB times itself, so that the pipe costs it nothing.
func (d duckDB) contender(q *edgesInMonth) contender {
	return contender{
		name: d.name,
		run:  func() (uint64, error) { return d.call(q.command("count")) },
		took: func() (time.Duration, error) {
			nanoseconds, err := d.call("took")
			return time.Duration(nanoseconds), err
		},
	}
}
