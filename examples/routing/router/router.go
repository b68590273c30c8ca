package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/reader"
)

// Router finds routes in whichever map its table has now. It is safe for concurrent use.
type Router struct {
	// NoPrefetch is for seeing what Prefetch gains.
	NoPrefetch bool

	table  *reader.Table
	starts *reader.Rows[int64, Start]
	steps  *reader.Rows[int64, Step]
	roads  *reader.Rows[int64, Road]
}

// Route is a path in one version of the map.
type Route struct {
	Path
	Roads   []Road
	Version int64
}

// New binds the row types, so that the table will not move to a version that lacks their columns.
func New(table *reader.Table) (*Router, error) {
	starts, startsErr := reader.Bind[int64, Start](table)
	steps, stepsErr := reader.Bind[int64, Step](table)
	roads, roadsErr := reader.Bind[int64, Road](table)
	if err := errors.Join(startsErr, stepsErr, roadsErr); err != nil {
		return nil, err
	}
	return &Router{table: table, starts: starts, steps: steps, roads: roads}, nil
}

// Route returns the quickest way between the crossings that are nearest to two points.
func (r *Router) Route(ctx context.Context, from, to orb.Point) (Route, error) {
	// One snapshot serves every read, so a new map cannot change edges under the search.
	snapshot, err := r.table.Snapshot()
	if err != nil {
		return Route{}, err
	}
	defer snapshot.Close()
	info := snapshot.Info()
	var pace Pace
	if err := json.Unmarshal([]byte(info.Metadata[PaceKey]), &pace); err != nil {
		return Route{}, fmt.Errorf("version %d has no %s in its metadata: %w", info.Version, PaceKey, err)
	}
	var ends [2]Crossing
	for i, point := range []orb.Point{from, to} {
		if ends[i], err = nearest(ctx, r.starts.At(snapshot), point); err != nil {
			return Route{}, err
		}
	}

	var graph Graph = r.steps.At(snapshot)
	if r.NoPrefetch {
		graph = WithoutPrefetch{graph}
	}
	path, err := Search(ctx, graph, pace, ends[0], ends[1])
	if err != nil {
		return Route{}, fmt.Errorf("from node %d to node %d: %w", ends[0].Node, ends[1].Node, err)
	}
	roads, _, err := r.roads.At(snapshot).GetMany(ctx, path.Edges)
	return Route{path, roads, info.Version}, err
}

// WithoutPrefetch is a Graph that ignores hints.
type WithoutPrefetch struct{ Graph }

// Prefetch does nothing.
func (WithoutPrefetch) Prefetch(...int64) {}
