package main

import "encoding/json"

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
	process, err := startPython(b, "duckdb_peer.py", source, dir, string(list))
	return duckDB{process, name}, err
}

func (q *edgesInMonth) command(verb string) string {
	return jsonCommand(verb, map[string]any{"start": startOf(q.month).Unix(), "end": startOf(q.month + 1).Unix(), "edges": q.edges})
}

// contender runs whatever q holds at the time.
func (d duckDB) contender(q *edgesInMonth) contender {
	return selfTimed(d.name, d.coprocess, func() string { return q.command("count") })
}
