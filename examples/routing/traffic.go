package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/examples/routing/router"
)

const (
	jams        = 3
	jammedShare = 0.2
)

// jammed returns a map in which some roads are up to five times slower.
func jammed(edges []router.Edge, seed uint64) []router.Edge {
	random := rand.New(rand.NewPCG(seed, 0))
	slowed := slices.Clone(edges)
	for i := range slowed {
		if random.Float64() < jammedShare {
			slowed[i].Secs *= 1 + 4*random.Float64()
		}
	}
	return slowed
}

func (j journey) underNewMaps(ctx context.Context, edges []router.Edge) error {
	fmt.Fprintf(j.report, "Searching while %d maps with traffic jams are published, and then the clear one:\n", jams)
	return j.with(ctx, func(r *router.Router) error {
		for jam := range uint64(jams) {
			if err := j.searchWhilePublishing(ctx, r, jammed(edges, jam)); err != nil {
				return err
			}
		}
		return j.searchWhilePublishing(ctx, r, edges)
	})
}

// searchWhilePublishing publishes a map, and searches again and again until a route is in it.
func (j journey) searchWhilePublishing(ctx context.Context, r *router.Router, edges []router.Edge) error {
	route, err := r.Route(ctx, j.from, j.to)
	if err != nil {
		return err
	}
	before := route.Edition
	searches := 0
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := router.Publish(ctx, j.tables, newEdition(), edges)
		return err
	})
	group.Go(func() (err error) {
		for ; err == nil && route.Edition == before; searches++ {
			route, err = r.Route(ctx, j.from, j.to)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(j.report, "  %s: %s, after %d searches in the map before\n", route.Edition, describe(route), searches)
	return nil
}
