package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cistern/cistern/examples/roads"
)

const townSize = 40

// inputs are what the pipeline starts from.
type inputs struct {
	oldMap, newMap     *roadMap
	source, successors string  // tables for Spark to read
	months             []month // those that have traversals
}

// prepare reads or makes up the inputs, and checks every row before Spark writes any.
func prepare(ctx context.Context, s settings, scratch string) (_ *inputs, err error) {
	var network roads.Network
	if !s.roads.Given() {
		network = roads.Grid(townSize, 1)
	} else if network, err = s.roads.Load(ctx); err != nil {
		return nil, err
	}
	in := &inputs{source: filepath.Join(scratch, "source"), successors: filepath.Join(scratch, "successors")}
	var successors []successor
	in.oldMap, in.newMap, successors = twoEditions(network)
	if err := writeSuccessors(ctx, in.successors, successors); err != nil {
		return nil, err
	}
	in.months, err = in.writeSource(ctx, s, network)
	return in, err
}

// complete gives a window the ends that it lacks. With neither, it runs from the last backfilled month to the data's end.
func (in *inputs) complete(q question) (question, error) {
	switch {
	case q.from.IsZero() && q.to.IsZero():
		q.from = in.months[max(0, len(in.months)-appendedMonths-1)].start
	case q.from.IsZero():
		q.from = in.months[0].start
	}
	if q.to.IsZero() {
		q.to = in.months[len(in.months)-1].end
	}
	if !q.from.Before(q.to) {
		return q, fmt.Errorf("the window from %s to %s is empty: its end is not included", q.from.Format(time.RFC3339), q.to.Format(time.RFC3339))
	}
	return q, nil
}
