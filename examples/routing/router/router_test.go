package router_test

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

// model answers from a network in memory, with no estimate, heap or index.
type model struct {
	roads.Network
	leaving map[int64][]roads.Edge
	byID    map[int64]roads.Edge
}

func newModel(network roads.Network) model {
	m := model{network, map[int64][]roads.Edge{}, map[int64]roads.Edge{}}
	for _, e := range network.Edges {
		m.leaving[e.From], m.byID[e.ID] = append(m.leaving[e.From], e), e
	}
	return m
}

func secs(e roads.Edge) float64 { return 3600 * e.Metres / (1000 * e.KPH) }

// times returns the least time to each node that can be reached, by Bellman and Ford's method.
func (m model) times(from int64) map[int64]float64 {
	times := map[int64]float64{from: 0}
	for queue := []int64{from}; len(queue) > 0; queue = queue[1:] {
		for _, e := range m.leaving[queue[0]] {
			if known, reached := times[e.To]; !reached || times[e.From]+secs(e) < known {
				times[e.To], queue = times[e.From]+secs(e), append(queue, e.To)
			}
		}
	}
	return times
}

func (m model) nearest(p orb.Point) (node int64, metres float64) {
	metres = math.Inf(1)
	for id := range m.leaving {
		if d := geo.DistanceHaversine(p, m.Nodes[id]); d < metres {
			node, metres = id, d
		}
	}
	return node, metres
}

// check requires the answer for two points to be a chain of the model's edges, and as quick as any.
func (m model) check(t *testing.T, from, to orb.Point, route router.Route, err error) {
	t.Helper()
	start, toStart := m.nearest(from)
	end, toEnd := m.nearest(to)
	if max(toStart, toEnd) >= 300 {
		require.ErrorContains(t, err, "no road starts within 300 m")
		return
	}
	want, reachable := m.times(start)[end]
	if !reachable {
		require.ErrorIs(t, err, router.ErrNoRoute)
		return
	}
	require.NoError(t, err)
	at, total := start, 0.0
	for _, road := range route.Roads {
		e := m.byID[road.Link]
		require.Equal(t, []any{at, e.Name, e.Metres}, []any{e.From, road.Name, road.Metres})
		at, total = e.To, total+secs(e)
	}
	require.Equal(t, end, at)
	require.InDelta(t, want, total, 1e-6)
	require.InDelta(t, want, route.Secs, 1e-6)
}

func publish(t *testing.T, tables router.Tables, edition string, network roads.Network) error {
	edges, err := router.Edges(network)
	if err == nil {
		_, err = router.Publish(t.Context(), tables, edition, edges)
	}
	return err
}

func open(t *testing.T, tables router.Tables, options reader.Options) *router.Router {
	t.Helper()
	r, err := router.Open(t.Context(), tables, &options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func inDirectories(t *testing.T) router.Tables {
	return router.Tables{Nodes: store.Dir(t.TempDir()), Edges: store.Dir(t.TempDir())}
}

func onS3(t *testing.T) router.Tables {
	bucket := testenv.S3(t)
	return router.Tables{Nodes: s3store.New(bucket.Client(), bucket.Name, "nodes"), Edges: s3store.New(bucket.Client(), bucket.Name, "edges")}
}

func TestRoutesAreTheQuickest(t *testing.T) {
	corners := []orb.Point{{0, 0}, {-0.006, -0.006}, {179.994, 65}, {-70, -55}}
	for seed := range uint64(12) {
		random, network, corner := rand.New(rand.NewPCG(seed, 1)), roads.Grid(12, seed), corners[seed%4]
		place := func(p orb.Point) orb.Point { return orb.Point{math.Remainder(corner[0]+p[0], 360), corner[1] + p[1]} }
		for id, p := range network.Nodes {
			network.Nodes[id] = place(p)
		}
		// One-way streets leave some places out of reach, and a length may be less than a straight line.
		network.Edges = slices.DeleteFunc(network.Edges, func(roads.Edge) bool { return random.IntN(4) == 0 })
		network.Edges[0].Metres *= float64(seed % 3)
		tables := inDirectories(t)
		require.NoError(t, publish(t, tables, "1", network))
		r, m := open(t, tables, reader.Options{}), newModel(network)
		point := func() orb.Point {
			return place(orb.Point{random.Float64()*0.018 - 0.003, random.Float64()*0.018 - 0.003})
		}
		for range 30 {
			from, to := point(), point()
			route, err := r.Route(t.Context(), from, to)
			m.check(t, from, to, route, err)
		}
	}
}

// In a grid every way is far from straight, which would hide an estimate that is a little too high.
func TestRoutesAreTheQuickestWhereManyAreNearlyStraight(t *testing.T) {
	const nodes = 150
	random, network := rand.New(rand.NewPCG(1, 3)), roads.Network{Nodes: map[int64]orb.Point{}}
	for id := range int64(nodes) {
		network.Nodes[id] = orb.Point{random.Float64() * 0.02, 60 + random.Float64()*0.01}
		for other := range id {
			path := orb.LineString{network.Nodes[id], network.Nodes[other]}
			if metres := geo.LengthHaversine(path); metres < 350 {
				n := int64(len(network.Edges))
				network.Edges = append(network.Edges,
					roads.Edge{ID: n, From: id, To: other, Metres: metres, KPH: 50, Path: path},
					roads.Edge{ID: n + 1, From: other, To: id, Metres: metres, KPH: 50, Path: path})
			}
		}
	}
	tables := inDirectories(t)
	require.NoError(t, publish(t, tables, "1", network))
	r, m := open(t, tables, reader.Options{}), newModel(network)
	for range 100 {
		from, to := m.Nodes[random.Int64N(nodes)], m.Nodes[random.Int64N(nodes)]
		route, err := r.Route(t.Context(), from, to)
		m.check(t, from, to, route, err)
	}
}

// hinted is a graph that notes the nodes whose edges were read with no Prefetch of any.
type hinted struct {
	edges      map[int64]router.Edge
	warned     map[int64]bool
	unforeseen map[int64]bool
}

func (h hinted) Get(_ context.Context, id int64) (router.Step, bool, error) {
	edge, found := h.edges[id]
	if !h.warned[edge.Node] {
		h.unforeseen[edge.Node] = true
	}
	return edge.Step, found, nil
}

func (h hinted) Prefetch(ids ...int64) {
	for _, id := range ids {
		h.warned[h.edges[id].Node] = true
	}
}

func TestASearchPrefetchesAllButItsStart(t *testing.T) {
	town := roads.Grid(10, 1)
	edges, err := router.Edges(town)
	require.NoError(t, err)
	graph, from := hinted{map[int64]router.Edge{}, map[int64]bool{}, map[int64]bool{}}, router.Crossing{Node: 0}
	for _, edge := range edges {
		graph.edges[edge.ID] = edge
		if edge.Node == from.Node {
			from.Edges = append(from.Edges, edge.ID)
		}
	}
	_, err = router.Search(t.Context(), graph, router.PaceOf(edges), from, router.Crossing{Node: 99, At: town.Nodes[99]})
	require.NoError(t, err)
	assert.Equal(t, map[int64]bool{from.Node: true}, graph.unforeseen)
}

func TestRoutesAcrossChicago(t *testing.T) {
	testenv.Need(t, "cistern")
	network, err := roads.Load(t.Context(), testenv.Data(t, "data/geo/chicago_osm_links.csv"), testenv.Data(t, "data/geo/chicago_osm_nodes.csv"))
	require.NoError(t, err)
	require.Len(t, network.Edges, 17_446)
	tables := onS3(t)
	require.NoError(t, publish(t, tables, "1", network))
	r, m, random := open(t, tables, reader.Options{}), newModel(network), rand.New(rand.NewPCG(1, 1))
	nodes, found := slices.Sorted(maps.Keys(m.leaving)), 0
	for range 15 {
		from, to := m.Nodes[nodes[random.IntN(len(nodes))]], m.Nodes[nodes[random.IntN(len(nodes))]]
		route, err := r.Route(t.Context(), from, to)
		m.check(t, from, to, route, err)
		if err == nil {
			found++
		}
	}
	assert.Equal(t, 10, found, "the network is in pieces, but most pairs have a route")
}

// Each map has the edges of the one before under each other's ids or, in turn, its nodes elsewhere and so other ids.
// A search that saw two maps would go astray.
func TestEachSearchSeesOneMap(t *testing.T) {
	const versions, searchers = 6, 3
	var models [versions + 1]model
	for version := range models {
		network := roads.Grid(25, uint64(version/2))
		random := rand.New(rand.NewPCG(uint64(version), 2))
		random.Shuffle(len(network.Edges), func(i, j int) { network.Edges[i], network.Edges[j] = network.Edges[j], network.Edges[i] })
		for i := range network.Edges {
			network.Edges[i].KPH = 10 + 90*random.Float64()
		}
		models[version] = newModel(network)
	}
	tables := onS3(t)
	require.NoError(t, publish(t, tables, "1", models[1].Network))
	redis, err := rediscache.Open(testenv.Redis(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, redis.Close()) })
	r := open(t, tables, reader.Options{Poll: time.Millisecond, Shared: redis})

	from, to := models[1].Nodes[0], models[1].Nodes[25*25-1]
	var routes [searchers][]router.Route
	var seen atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	for i := range routes {
		group.Go(func() error {
			for seen.Load() < versions {
				route, err := r.Route(ctx, from, to)
				if err != nil {
					return err
				}
				routes[i] = append(routes[i], route)
				if last := seen.Load(); route.Edition == strconv.FormatInt(last+1, 10) {
					seen.CompareAndSwap(last, last+1)
				}
			}
			return nil
		})
	}
	group.Go(func() (err error) {
		for version := int64(2); version <= versions && err == nil; version++ {
			for seen.Load() < version-1 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			err = publish(t, tables, strconv.FormatInt(version, 10), models[version].Network)
		}
		return err
	})
	require.NoError(t, group.Wait())

	first := map[string]router.Route{}
	for _, route := range slices.Concat(routes[:]...) {
		if _, checked := first[route.Edition]; !checked {
			first[route.Edition] = route
			version, err := strconv.Atoi(route.Edition)
			require.NoError(t, err)
			models[version].check(t, from, to, route, nil)
		}
		require.Equal(t, first[route.Edition], route)
	}
	assert.Len(t, first, versions)
}

func TestAMapWhoseEdgesAreNotPublishedIsNotServed(t *testing.T) {
	tables, town := inDirectories(t), roads.Grid(9, 1)
	require.NoError(t, publish(t, tables, "whole", town))
	edgesElsewhere := router.Tables{Nodes: tables.Nodes, Edges: store.Dir(t.TempDir())}
	require.NoError(t, publish(t, edgesElsewhere, "half", roads.Grid(9, 2)))

	from, to := town.Nodes[0], town.Nodes[9*9-1]
	route, err := open(t, tables, reader.Options{}).Route(t.Context(), from, to)
	newModel(town).check(t, from, to, route, err)
	assert.Equal(t, "whole", route.Edition)
}
