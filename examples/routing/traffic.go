package main

import (
	"context"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/store"
)

const (
	jams        = 3
	jammedShare = 0.2
)

// jammed returns a map in which some roads are up to five times slower.
func jammed(edges []router.Edge, seed uint64) []router.Edge {
	random, slowed := rand.New(rand.NewPCG(seed, 0)), slices.Clone(edges)
	for i := range slowed {
		if random.Float64() < jammedShare {
			slowed[i].Secs *= 1 + 4*random.Float64()
		}
	}
	return slowed
}

// searchUntilPublished publishes a map, and searches again and again meanwhile. It returns the first route in that map, and
// how many came before it.
func searchUntilPublished(ctx context.Context, table store.Store, edges []router.Edge, search searcher) (route router.Route, earlier int, _ error) {
	first, err := search(ctx)
	if err != nil {
		return route, 0, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := router.Publish(ctx, table, edges)
		return err
	})
	group.Go(func() (err error) {
		for route = first; err == nil && route.Version == first.Version; earlier++ {
			route, err = search(ctx)
		}
		return err
	})
	err = group.Wait()
	return route, earlier, err
}

type searcher func(context.Context) (router.Route, error)
