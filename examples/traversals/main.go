// Command traversals counts trips on road edges, while Spark backfills their table, appends to it and rebuilds it on a new map.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/internal/command"
	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
)

func main() { command.Main("traversals", run) }

func run(ctx context.Context, args []string, report io.Writer) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	answers, err := countAfterEachStep(ctx, s, report)
	if err != nil {
		return err
	}
	return exportLast(answers, s.out, report)
}

// countAfterEachStep refuses all that it can before it starts Spark.
func countAfterEachStep(ctx context.Context, s settings, report io.Writer) ([]answer, error) {
	scratch, err := os.MkdirTemp("", "cistern-traversals-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	place := cmp.Or(s.table, filepath.Join(scratch, "table"))
	if err := checkVacant(ctx, place); err != nil {
		return nil, err
	}
	url, forSpark, err := spark.Place(ctx, place)
	if err != nil {
		return nil, err
	}
	in, err := prepare(ctx, s, scratch)
	if err != nil {
		return nil, err
	}
	q, err := in.complete(s.question)
	if err != nil {
		return nil, err
	}
	for _, e := range exportsIn(s.out) {
		if err := e.check(); err != nil {
			return nil, err
		}
	}

	jobs, err := spark.Start(ctx, spark.Job{Script: script, Jars: s.jars, Settings: forSpark})
	if err != nil {
		return nil, err
	}
	defer jobs.Close()
	answers, err := pipeline{jobs, in.plan(url), place, []*roadMap{in.oldMap, in.newMap}}.follow(ctx, q, report)
	if err != nil {
		return nil, err
	}
	return answers, jobs.Close()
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

// exportLast exports the answers from either side of the rebuild.
func exportLast(answers []answer, dir string, report io.Writer) error {
	last := answers[len(answers)-2:]
	printBusiest(report, last[0])
	for i, e := range exportsIn(dir) {
		if err := e.write(&last[i]); err != nil {
			return err
		}
		fmt.Fprintf(report, "Version %d's %d counts are in %s and %s.\n", last[i].version, len(last[i].counts), e.geoJSON.Path, e.csv.Path)
	}
	return nil
}
