// Command traversals counts trips on road edges, while Spark backfills their table, appends to it and rebuilds it on a new map.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/sdk/go/cistern"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "traversals:", err)
		os.Exit(1)
	}
}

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

func countAfterEachStep(ctx context.Context, s settings, report io.Writer) (answers []answer, _ error) {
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
	jobs, err := spark.Start(ctx, spark.Job{Script: "examples/traversals/jobs.py", Jars: s.jars, Settings: forSpark})
	if err != nil {
		return nil, err
	}
	defer jobs.Close()

	printHeading(report, q)
	steps := in.plan(url)
	if err := steps[0].run(jobs); err != nil {
		return nil, err
	}
	// From the backfill on, this one handle serves every version.
	table, err := cistern.Open(ctx, place, nil)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	trips, err := newCounter(table, in.oldMap, in.newMap)
	if err != nil {
		return nil, err
	}
	for i, step := range steps {
		if i > 0 {
			if err := step.run(jobs); err != nil {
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
	return answers, jobs.Close()
}

// exportLast exports the answers from either side of the rebuild.
func exportLast(answers []answer, dir string, report io.Writer) error {
	old, next := answers[len(answers)-2], answers[len(answers)-1]
	printBusiest(report, old)
	for _, e := range []struct {
		answer
		base string
	}{{old, filepath.Join(dir, "old-map")}, {next, filepath.Join(dir, "new-map")}} {
		if err := e.export(e.base); err != nil {
			return err
		}
		fmt.Fprintf(report, "Version %d's %d counts are in %s.geojson and %[3]s.csv.\n", e.version, len(e.counts), e.base)
	}
	return nil
}
