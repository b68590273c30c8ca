package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/reader"
)

// The tables' names within the group.
const (
	nodesTable = "nodes"
	edgesTable = "edges"
)

// Router finds routes in the newest map that both its tables have. It is safe for concurrent use.
type Router struct {
	// NoPrefetch is for seeing what Prefetch gains.
	NoPrefetch bool

	group *reader.Group
	nodes *reader.Rows[int64, Node]
	steps *reader.Rows[int64, Step]
	roads *reader.Rows[int64, Road]
}

// Route is a path in one edition of the map.
type Route struct {
	Path
	Roads   []Road
	Edition string
}

// Open opens the tables as a group. It binds the row types, so that the group will not move to a map that lacks their columns.
func Open(ctx context.Context, tables Tables, options *reader.Options) (*Router, error) {
	members := []reader.Member{{Name: nodesTable, Store: tables.Nodes}, {Name: edgesTable, Store: tables.Edges}}
	group, err := reader.OpenGroup(ctx, members, options)
	if err != nil {
		return nil, err
	}
	nodes, nodesErr := reader.Bind[int64, Node](group.Table(nodesTable))
	steps, stepsErr := reader.Bind[int64, Step](group.Table(edgesTable))
	roads, roadsErr := reader.Bind[int64, Road](group.Table(edgesTable))
	if err := errors.Join(nodesErr, stepsErr, roadsErr); err != nil {
		return nil, errors.Join(err, group.Close())
	}
	return &Router{group: group, nodes: nodes, steps: steps, roads: roads}, nil
}

// Close closes the tables.
func (r *Router) Close() error { return r.group.Close() }

// Misses returns how many reads have had to wait for the store, and how many requests it has been sent.
func (r *Router) Misses() (waits, requests int64) {
	for _, name := range []string{nodesTable, edgesTable} {
		stats := r.group.Table(name).Stats()
		waits += stats.Memory.Misses
		requests += stats.Store.Requests
	}
	return waits, requests
}

// Route returns the quickest way between the crossings that are nearest to two points.
func (r *Router) Route(ctx context.Context, from, to orb.Point) (Route, error) {
	// One snapshot serves every read of both tables, so the nodes and the edges are of one map throughout.
	snapshot, err := r.group.Snapshot()
	if err != nil {
		return Route{}, err
	}
	defer snapshot.Close()
	nodes, edges := snapshot.Table(nodesTable), snapshot.Table(edgesTable)
	var pace Pace
	if err := json.Unmarshal([]byte(edges.Info().Metadata[PaceKey]), &pace); err != nil {
		return Route{}, fmt.Errorf("the edges of edition %s have no %s in their metadata: %w", snapshot.Edition(), PaceKey, err)
	}
	var ends [2]Crossing
	for i, point := range []orb.Point{from, to} {
		if ends[i], err = nearest(ctx, r.nodes.At(nodes), point); err != nil {
			return Route{}, err
		}
	}

	var graph Graph = r.steps.At(edges)
	if r.NoPrefetch {
		graph = WithoutPrefetch{graph}
	}
	path, err := Search(ctx, graph, pace, ends[0], ends[1])
	if err != nil {
		return Route{}, fmt.Errorf("from node %d to node %d: %w", ends[0].Node, ends[1].Node, err)
	}
	roads, _, err := r.roads.At(edges).GetMany(ctx, path.Edges)
	return Route{path, roads, snapshot.Edition()}, err
}

// WithoutPrefetch is a Graph that ignores hints.
type WithoutPrefetch struct{ Graph }

// Prefetch does nothing.
func (WithoutPrefetch) Prefetch(...int64) {}
