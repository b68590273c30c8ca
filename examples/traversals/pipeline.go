package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
)

const appendedMonths = 2

// step is one write, as jobs.py takes it.
type step struct {
	Job    string    `json:"job"`
	Table  string    `json:"table"`
	Map    string    `json:"map_id"`
	Source string    `json:"source"`
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
}

// plan backfills all but the last months, appends those one by one, and rebuilds on the new map.
func (in *inputs) plan(table string) []step {
	load := func(job string, first, last month) step {
		return step{job, table, in.oldMap.id, in.source, first.start, last.end}
	}
	backfilled := max(1, len(in.months)-appendedMonths)
	steps := []step{load("backfill", in.months[0], in.months[backfilled-1])}
	for _, m := range in.months[backfilled:] {
		steps = append(steps, load("append", m, m))
	}
	return append(steps, step{Job: "rebuild", Table: table, Map: in.newMap.id, Source: in.successors})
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

// checkVacant refuses a place that has a table.
func checkVacant(ctx context.Context, place string) error {
	st, err := cistern.Store(ctx, place)
	if err != nil {
		return err
	}
	if _, err = admin.History(ctx, st); errors.Is(err, reader.ErrNoTable) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s already has a table, and a backfill replaces none: choose another place", place))
}
