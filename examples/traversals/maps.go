package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/clip"

	"github.com/cistern/cistern/examples/roads"
)

// roadMap is one edition of the roads. An edge's id means nothing without it.
type roadMap struct {
	id    string // a digest of the edges' ids and paths: two editions cannot share one, as they could a name
	edges map[int64]*edge
}

type edge struct {
	id   int64
	name string
	path orb.LineString
}

// successor says that an edge of the new map covers all or part of one of the old.
type successor struct {
	Old int64 `cistern:"old_edge_id"`
	New int64 `cistern:"edge_id"`
}

func newRoadMap(edges map[int64]*edge) *roadMap {
	digest := sha256.New()
	for _, id := range slices.Sorted(maps.Keys(edges)) {
		fmt.Fprintln(digest, id, edges[id].path)
	}
	return &roadMap{fmt.Sprintf("%.8x", digest.Sum(nil)), edges}
}

// twoEditions returns a network's map, and makes up the next: long edges are cut in two, and all are numbered anew from 1.
func twoEditions(network roads.Network) (old, next *roadMap, successors []successor) {
	const longMetres = 120
	oldEdges, newEdges := map[int64]*edge{}, map[int64]*edge{}
	byID := func(a, b roads.Edge) int { return cmp.Compare(a.ID, b.ID) }
	for _, road := range slices.SortedFunc(slices.Values(network.Edges), byID) {
		oldEdges[road.ID] = &edge{road.ID, road.Name, road.Path}
		pieces := []orb.LineString{road.Path}
		if road.Metres > longMetres {
			pieces = cut(road.Path)
		}
		for _, piece := range pieces {
			id := int64(len(newEdges) + 1)
			newEdges[id] = &edge{id, road.Name, piece}
			successors = append(successors, successor{road.ID, id})
		}
	}
	return newRoadMap(oldEdges), newRoadMap(newEdges), successors
}

// cut divides a path halfway along its middle segment.
func cut(path orb.LineString) []orb.LineString {
	half := len(path) / 2
	middle := orb.LineString{path[half-1 : half+1].Bound().Center()}
	return []orb.LineString{slices.Concat(path[:half], middle), slices.Concat(middle, path[half:])}
}

// edgesIn returns the ids of the edges that are at least partly in an area. In order, they lead a scan forwards.
func (m *roadMap) edgesIn(area orb.Bound) (ids []int64) {
	parts := []orb.Bound{area, area}
	if area.Left() > area.Right() { // it crosses the 180th meridian
		parts[0].Max[0] = 180
		parts[1].Min[0] = -180
	}
	for id, e := range m.edges {
		if slices.ContainsFunc(parts, func(part orb.Bound) bool { return len(clip.LineString(part, e.path)) > 0 }) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
