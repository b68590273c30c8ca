package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
)

// journey is a search to make in a map, and where to report on it.
type journey struct {
	tables   router.Tables
	from, to orb.Point
	report   io.Writer
}

// with opens the tables, with nothing cached, for the length of a call.
func (j journey) with(ctx context.Context, use func(*router.Router) error) error {
	r, err := router.Open(ctx, j.tables, &reader.Options{Poll: 100 * time.Millisecond})
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

func (j journey) coldAndWarm(ctx context.Context) (route router.Route, _ error) {
	search := func(label string, r *router.Router) (err error) {
		start := time.Now()
		waitsBefore, requestsBefore := r.Misses()
		if route, err = r.Route(ctx, j.from, j.to); err == nil {
			waits, requests := r.Misses()
			fmt.Fprintf(j.report, "%-24s %7.1f ms for %d gets, with %d waits and %d requests\n", label,
				time.Since(start).Seconds()*1000, route.Reads, waits-waitsBefore, requests-requestsBefore)
		}
		return err
	}
	err := j.with(ctx, func(r *router.Router) error {
		r.NoPrefetch = true
		return search("Cold, without Prefetch:", r)
	})
	if err != nil {
		return route, err
	}
	err = j.with(ctx, func(r *router.Router) error {
		if err := search("Cold:", r); err != nil {
			return err
		}
		return search("Warm:", r)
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
