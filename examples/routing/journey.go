package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// journey is a search to make in a table, and where to report on it.
type journey struct {
	table    store.Store
	from, to orb.Point
	report   io.Writer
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
		start := time.Now()
		before := table.Stats()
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

func describe(route router.Route) string {
	var metres float64
	for _, road := range route.Roads {
		metres += road.Metres
	}
	return fmt.Sprintf("%.1f minutes for %.1f km on %d edges", route.Secs/60, metres/1000, len(route.Roads))
}
