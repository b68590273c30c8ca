// Package router keeps a road graph in a group of two tables, and finds the quickest routes in it.
package router

import (
	"fmt"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/maptile"

	"github.com/cistern/cistern/examples/roads"
)

// An edge's id is the quadkey of the map tile in which it starts, then its number in that tile. So near ids are near on
// the map, a search reads few blocks, and the nodes of an area are a range of keys.
const (
	idZoom     = 24
	numberBits = 14
)

// Node is a row of the table of nodes: a place that some edges leave. Its key is the id of the first of them.
type Node struct {
	Key   int64   `cistern:"first_edge"`
	ID    int64   `cistern:"node_id"`
	Lon   float64 `cistern:"lon"`
	Lat   float64 `cistern:"lat"`
	Edges []int64 `cistern:"edges"`
}

// Edge is a row of the table of edges. Each reader binds only the part that it needs.
type Edge struct {
	Start
	Step
	Road
}

// Start is where an edge begins.
type Start struct {
	ID   int64   `cistern:"edge_id"`
	Node int64   `cistern:"from_node"`
	Lon  float64 `cistern:"from_lon"`
	Lat  float64 `cistern:"from_lat"`
}

// Step is what a search reads of an edge.
type Step struct {
	To    int64   `cistern:"to_node"`
	ToLon float64 `cistern:"to_lon"`
	ToLat float64 `cistern:"to_lat"`
	Secs  float64 `cistern:"secs"`
	Next  []int64 `cistern:"next"` // the edges that leave To
}

// Road is what a finished route shows of an edge.
type Road struct {
	Link     int64   `cistern:"link_id"`
	Name     string  `cistern:"name"`
	Metres   float64 `cistern:"metres"`
	Geometry []byte  `cistern:"geometry"` // WKB
}

// Edges turns a network into rows.
func Edges(network roads.Network) ([]Edge, error) {
	edges := make([]Edge, len(network.Edges))
	inTile := map[maptile.Tile]int64{}
	leaving := map[int64][]int64{}
	for i, e := range network.Edges {
		from, to := network.Nodes[e.From], network.Nodes[e.To]
		tile := tileAt(from, idZoom)
		if inTile[tile] == 1<<numberBits {
			return nil, fmt.Errorf("over %d links start at %v", 1<<numberBits, from)
		}
		id := firstID(tile) + inTile[tile]
		inTile[tile]++
		leaving[e.From] = append(leaving[e.From], id)
		edges[i] = Edge{
			Start{ID: id, Node: e.From, Lon: from.Lon(), Lat: from.Lat()},
			Step{To: e.To, ToLon: to.Lon(), ToLat: to.Lat(), Secs: e.Metres / e.KPH * 3.6},
			Road{Link: e.ID, Name: e.Name, Metres: e.Metres, Geometry: wkb.MustMarshal(e.Path)},
		}
	}
	for i := range edges {
		edges[i].Next = leaving[edges[i].To]
	}
	return edges, nil
}

func nodesOf(edges []Edge) (nodes []Node) {
	places := map[int64]int{} // among the nodes
	for _, e := range edges {
		at, seen := places[e.Node]
		if !seen {
			at = len(nodes)
			places[e.Node] = at
			nodes = append(nodes, Node{Key: e.ID, ID: e.Node, Lon: e.Lon, Lat: e.Lat})
		}
		nodes[at].Edges = append(nodes[at].Edges, e.ID)
	}
	return nodes
}

func tileAt(p orb.Point, zoom maptile.Zoom) maptile.Tile {
	tile := maptile.At(p, zoom)
	tile.X %= 1 << zoom // 180° east is 180° west
	return tile
}

// firstID returns the least id that an edge in a tile can have.
func firstID(tile maptile.Tile) int64 { return int64(tile.Quadkey()) << idBitsWithin(tile.Z) }

func idBitsWithin(zoom maptile.Zoom) int { return 2*int(idZoom-zoom) + numberBits }
