package main

import (
	"context"
	"io"
	"time"

	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/sdk/go/cistern"
)

// pipeline is Spark's writes to a table, and what a reader needs to follow them.
type pipeline struct {
	jobs  *spark.Process
	steps []step
	place string
	maps  []*roadMap
}

// follow has Spark take each step, and answers the question after it.
func (p pipeline) follow(ctx context.Context, q question, report io.Writer) (answers []answer, _ error) {
	printHeading(report, q)
	if err := p.steps[0].run(p.jobs); err != nil {
		return nil, err
	}
	// From the backfill on, this one handle serves every version.
	table, err := cistern.Open(ctx, p.place, nil)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	trips, err := newCounter(table, p.maps...)
	if err != nil {
		return nil, err
	}
	for i, step := range p.steps {
		if i > 0 {
			if err := step.run(p.jobs); err != nil {
				return nil, err
			}
			// Left alone, the table would move to the new version within a second.
			if err := table.Refresh(ctx); err != nil {
				return nil, err
			}
		}
		start := time.Now()
		a, err := trips.count(ctx, q)
		if err != nil {
			return nil, err
		}
		printStep(report, step, a, time.Since(start))
		answers = append(answers, a)
	}
	return answers, nil
}
