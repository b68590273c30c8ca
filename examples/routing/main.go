// Command routing finds routes by A* in a road graph on S3, while new maps are published.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "routing:", err)
		os.Exit(1)
	}
}

// journey is a search to make in a table, and where to report on it.
type journey struct {
	table    store.Store
	from, to orb.Point
	report   io.Writer
}

func run(ctx context.Context, args []string, report io.Writer) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	j := journey{report: report}
	var network roads.Network
	if s.links == "" {
		network = roads.Grid(s.size, 1)
		j.from, j.to = network.Nodes[int64(s.size/3*(s.size+1))], network.Nodes[int64(s.size*2/3*s.size+s.size/2)]
	} else if network, err = roads.Load(ctx, s.links, s.nodes, s.fileFlags...); err != nil {
		return err
	}
	if s.from != nil {
		j.from, j.to = *s.from, *s.to
	}
	edges, err := router.Edges(network)
	if err != nil {
		return err
	}

	if s.table == "" {
		var stop func()
		j.table, stop = simulateS3()
		defer stop()
		fmt.Fprintf(report, "S3 is simulated, at %v a request.\n", simulatedDelay)
	} else if j.table, err = openOwn(ctx, s.table); err != nil {
		return err
	}
	commit, err := router.Publish(ctx, j.table, edges)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "Published %d edges, %.1f MB, as version %d.\n\n", commit.Rows, float64(commit.Bytes)/1e6, commit.Version)

	route, err := j.coldAndWarm(ctx)
	if err == nil {
		err = writeRoute(s.out, route)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "\nThe route takes %s, and is in %s.\n\n", describe(route), s.out)
	return j.underNewMaps(ctx, edges)
}

// openOwn refuses a table that has something other than a map, which Publish would replace.
func openOwn(ctx context.Context, url string) (store.Store, error) {
	table, err := cistern.Store(ctx, url)
	if err != nil {
		return nil, err
	}
	history, err := admin.History(ctx, table)
	if errors.Is(err, reader.ErrNoTable) {
		return table, nil
	} else if err == nil && history[0].Metadata[router.PaceKey] == "" {
		err = fmt.Errorf("%s has a table that this example did not make: choose another place", url)
	}
	return table, err
}

// with opens the table, with nothing cached, for the length of a call.
func (j journey) with(ctx context.Context, use func(*reader.Table, *router.Router) error) error {
	table, err := reader.Open(ctx, j.table, &reader.Options{Poll: 100 * time.Millisecond})
	if err != nil {
		return err
	}
	defer table.Close()
	r, err := router.New(table)
	if err != nil {
		return err
	}
	return use(table, r)
}

func (j journey) coldAndWarm(ctx context.Context) (route router.Route, _ error) {
	search := func(label string, table *reader.Table, r *router.Router) (err error) {
		start, before := time.Now(), table.Stats()
		if route, err = r.Route(ctx, j.from, j.to); err == nil {
			after := table.Stats()
			fmt.Fprintf(j.report, "%-24s %7.1f ms for %d gets, with %d waits and %d requests\n", label,
				time.Since(start).Seconds()*1000, route.Reads, after.Memory.Misses-before.Memory.Misses, after.Store.Requests-before.Store.Requests)
		}
		return err
	}
	err := j.with(ctx, func(table *reader.Table, r *router.Router) error {
		r.NoPrefetch = true
		return search("Cold, without Prefetch:", table, r)
	})
	if err != nil {
		return route, err
	}
	err = j.with(ctx, func(table *reader.Table, r *router.Router) error {
		if err := search("Cold:", table, r); err != nil {
			return err
		}
		return search("Warm:", table, r)
	})
	return route, err
}

func (j journey) underNewMaps(ctx context.Context, edges []router.Edge) error {
	fmt.Fprintf(j.report, "Searching while %d maps with traffic jams are published, and then the clear one:\n", jams)
	return j.with(ctx, func(_ *reader.Table, r *router.Router) error {
		search := func(ctx context.Context) (router.Route, error) { return r.Route(ctx, j.from, j.to) }
		for jam := range uint64(jams + 1) {
			next := edges
			if jam < jams {
				next = jammed(edges, jam)
			}
			route, searches, err := searchUntilPublished(ctx, j.table, next, search)
			if err != nil {
				return err
			}
			fmt.Fprintf(j.report, "  version %d: %s, after %d searches in the map before\n", route.Version, describe(route), searches)
		}
		return nil
	})
}

func describe(route router.Route) string {
	var metres float64
	for _, road := range route.Roads {
		metres += road.Metres
	}
	return fmt.Sprintf("%.1f minutes for %.1f km on %d edges", route.Secs/60, metres/1000, len(route.Roads))
}
