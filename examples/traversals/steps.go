package main

import (
	"encoding/json"
	"time"

	"github.com/cistern/cistern/examples/internal/spark"
)

const (
	script         = "examples/traversals/jobs.py"
	appendedMonths = 2
)

// step is one write, as jobs.py takes it.
type step struct {
	Job      string    `json:"job"`
	Table    string    `json:"table"`
	Expected string    `json:"expected_map,omitempty"` // the map that the table must be on
	Map      string    `json:"map_id,omitempty"`       // the map that a build puts it on
	Source   string    `json:"source"`
	Start    time.Time `json:"start,omitzero"`
	End      time.Time `json:"end,omitzero"`
}

// plan backfills all but the last months, appends those one by one, and rebuilds on the new map.
func (in *inputs) plan(table string) []step {
	backfilled := max(1, len(in.months)-appendedMonths)
	steps := []step{{Job: "backfill", Table: table, Map: in.oldMap.id, Source: in.source, Start: in.months[0].start, End: in.months[backfilled-1].end}}
	for _, m := range in.months[backfilled:] {
		steps = append(steps, step{Job: "append", Table: table, Expected: in.oldMap.id, Source: in.source, Start: m.start, End: m.end})
	}
	return append(steps, step{Job: "rebuild", Table: table, Expected: in.oldMap.id, Map: in.newMap.id, Source: in.successors})
}

func (s step) run(jobs *spark.Process) error {
	line, err := json.Marshal(s)
	if err == nil {
		_, err = jobs.Ask(string(line))
	}
	return err
}

func (s step) String() string {
	if s.Start.IsZero() {
		return s.Job
	}
	return s.Job + " to " + s.End.Add(-1).Format("Jan 2006")
}
