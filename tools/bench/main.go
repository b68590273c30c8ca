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
)

// benchCase is one line of work. Cases that share data are neighbours, so that it is built once.
type benchCase struct {
	name    string
	targets map[string]float64 // the ratio to reach, by peer
	run     func(*bench) (result, error)
}

type targets = map[string]float64

var (
	getTargets   = targets{"pebble": 3, "bbolt": 2}
	sparkTargets = targets{"parquet": 1 / 1.2}
)

var cases = []benchCase{
	{"get-int", getTargets, getInt},
	{"get-zipf", nil, getZipf},
	{"miss", targets{"pebble": 3}, miss},
	{"batch", targets{"bbolt": 3}, batch},
	{"scan", targets{"pebble": 3, "bbolt": 1.5}, scan},
	{"threads", targets{"single": 1.8}, threads},
	{"java-get", targets{"go": 1.0 / 2}, javaGet},
	{"server-get", targets{"empty": 0.7}, serverGet},
	{"server-batch", targets{"redis": 1}, serverBatch},
	{"layered-get", targets{"pebble": 1}, layeredGet},
	{"first-row", targets{"download": 30}, firstRow},
	{"cold-batch", targets{"single": 1.0 / 2}, coldBatch},
	{"cold-scan", targets{"download": 0.8}, coldScan},
	{"cached-get", targets{"pebble": 2, "redis": 15}, cachedGet},
	{"server-share", targets{"one": 1 / 1.1}, serverShare},
	{"get-cold", nil, getCold},
	{"swap", targets{"steady": 1.0 / 2}, swap},
	{"cache-heap", targets{"budget": 1 / 1.25}, cacheHeap},
	{"get-hashed", nil, getHashed},
	{"get-string", getTargets, getString},
	{"get-url", nil, getURL},
	{"get-wide", getTargets, getWide},
	{"get-typed", targets{"bbolt": 1.5}, getTyped},
	{"get-composite", nil, getComposite},
	{"window", targets{"pebble": 2}, window},
	{"full-scan", targets{"parquet": 3}, fullScan},
	{"size", targets{"parquet": 1 / 1.05}, size},
	{"get-roads", nil, getRoads},
	{"get-zstd", nil, getZstd},
	{"get-zstd-miss", nil, getZstdMiss},
	{"route", targets{"map": 1.0 / 3}, warmRoute(loadTown)},
	{"route-cold", targets{"no-prefetch": 2}, coldRoute(loadTown)},
	{"route-chicago", nil, warmRoute(loadChicago)},
	{"route-chicago-cold", nil, coldRoute(loadChicago)},
	{"build", targets{"pebble": 1.3}, buildSorted},
	{"build-csv", nil, buildCSV},
	{"build-parquet", nil, buildParquet},
	{"spark-write", sparkTargets, sparkWrite},
	{"spark-read", nil, sparkRead},
	{"spark-write-hash", sparkTargets, sparkWriteHash},
	{"traversal-query", targets{"duckdb": 10}, traversalQuery},
	{"traversal-area", nil, traversalArea},
	{"layered-window", targets{"month": 1}, layeredWindow},
	{"layered-scan", nil, layeredScan},
	{"compact", nil, compactMonths},
	{"append-time", nil, appendTime},
	{"append-manifest", nil, appendManifest},
	{"append-layers", targets{"limit": 40.0 / 39}, appendLayers},
	{"append-bytes", targets{"appended": 1.0 / 12}, appendBytes},
	{"append-open", nil, appendOpen},
	{"append-gc", nil, appendGC},
	{"growth-build", nil, growthBuild},
	{"growth-open", nil, growthOpen},
	{"growth-heap", nil, growthHeap},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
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

	// A run takes many minutes, so what came before a failure is still reported.
	results, err := b.runCases(chosen, len(flags.Args()) == 0 && os.Getenv("CI") == "")
	if *chart != "" {
		err = errors.Join(err, os.WriteFile(*chart, drawChart(results), 0o666))
	}
	if *asJSON {
		return errors.Join(err, printJSON(stdout, results))
	}
	return errors.Join(err, printTable(stdout, results))
}

func (b *bench) runCases(chosen []benchCase, maySkip bool) (results []result, _ error) {
	for _, c := range chosen {
		fmt.Fprintln(b.log, "running", c.name)
		r, err := c.run(b)
		if errors.Is(err, errUnavailable) && maySkip {
			fmt.Fprintf(b.log, "skipped %s: %v\n", c.name, err)
			continue
		} else if err != nil {
			return results, fmt.Errorf("%s: %w", c.name, err)
		}
		r.benchCase = c
		results = append(results, r)
	}
	return results, nil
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
