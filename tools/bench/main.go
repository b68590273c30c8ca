// Command bench measures Cistern against its peers, and checks that they all give the same answers.
//
//	go -C tools/bench run . [flags] [CASE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	b := &bench{ctx: ctx, log: stderr}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	asJSON := flags.Bool("json", false, `print {"case", "peer", "ratio"} lines; above 1, Cistern is better`)
	chart := flags.String("chart", "", "also draw the ratios in this SVG `file`")
	flags.Float64Var(&b.scale, "scale", 1, "multiply the rows and the work by this")
	flags.IntVar(&b.rounds, "rounds", 21, "how many interleaved rounds")
	flags.StringVar(&b.profile, "cpuprofile", "", "write a profile of the last case's rounds to this `file`")
	flags.StringVar(&b.program, "cistern", "", "the command line's `file`, for the cases that run it or its server (default: build it)")
	flags.StringVar(&b.baseline, "baseline", "", "the `file` of another build of the command line, for compact and verify to race")
	parent := flags.String("dir", "", "where to keep the data (default: the temporary directory)")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen, err := choose(flags.Args())
	if err != nil {
		return err
	}
	if b.scale <= 0 || b.rounds < 1 {
		return errors.New("--scale and --rounds must be above 0")
	}
	if b.dir, err = os.MkdirTemp(*parent, "cistern-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.unload(), os.RemoveAll(b.dir)) }()

	// A case that lacks a program is skipped, unless it was asked for by name or this is CI.
	maySkip := flags.NArg() == 0 && os.Getenv("CI") == ""
	results, err := b.runCases(chosen, maySkip)
	if *chart != "" {
		err = errors.Join(err, os.WriteFile(*chart, drawChart(results), 0o666))
	}
	if *asJSON {
		return errors.Join(err, printJSON(stdout, results))
	}
	return errors.Join(err, printTable(stdout, results))
}

// runCases goes on past a case that fails, since a run takes many minutes.
func (b *bench) runCases(chosen []benchCase, maySkip bool) (results []result, failures error) {
	start := time.Now()
	for _, c := range chosen {
		if b.ctx.Err() != nil {
			return results, errors.Join(failures, b.ctx.Err())
		}
		fmt.Fprintf(b.log, "running %s (%.0f s in)\n", c.name, time.Since(start).Seconds())
		r, err := c.run(b)
		if errors.Is(err, errUnavailable) && maySkip {
			fmt.Fprintf(b.log, "skipped %s: %v\n", c.name, err)
			continue
		}
		if err != nil {
			fmt.Fprintf(b.log, "failed %s: %v\n", c.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err), b.unload())
			continue
		}
		r.name = c.name
		results = append(results, r)
	}
	return results, failures
}

func choose(names []string) ([]benchCase, error) {
	var known []string
	for _, c := range cases {
		known = append(known, c.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no case %q: the cases are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool {
		return len(names) > 0 && !slices.Contains(names, c.name)
	}), nil
}
