package roads

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/cistern/cistern/examples/internal/load"
)

type nodeRow struct {
	ID  *int64   `cistern:"node_id"`
	Lon *float64 `cistern:"x_coord"`
	Lat *float64 `cistern:"y_coord"`
}

type linkRow struct {
	ID       *int64   `cistern:"link_id"`
	From     *int64   `cistern:"from_node_id"`
	To       *int64   `cistern:"to_node_id"`
	Metres   *float64 `cistern:"length"`
	KPH      *float64 `cistern:"free_speed"`
	Name     any      `cistern:"name,optional"`
	Geometry *string  `cistern:"geometry,optional"`
	Directed any      `cistern:"directed,optional"`
}

// Load reads a network in the columns of GMNS, as osm2gmns writes it: metres, km/h, degrees, and a link for each direction.
func Load(ctx context.Context, linksPath, nodesPath string, buildFlags ...string) (Network, error) {
	nodes, err := load.Rows[nodeRow](ctx, nodesPath, load.Options{
		Types: []string{"node_id=int64", "x_coord=float64", "y_coord=float64"},
		Flags: buildFlags,
	})
	if err != nil {
		return Network{}, err
	}
	network := Network{Nodes: make(map[int64]orb.Point, len(nodes))}
	for i, row := range nodes {
		if err := network.addNode(row); err != nil {
			return Network{}, fmt.Errorf("%s, row %d: %w", nodesPath, i+1, err)
		}
	}

	links, err := load.Rows[linkRow](ctx, linksPath, load.Options{
		Types: []string{"link_id=int64", "from_node_id=int64", "to_node_id=int64", "length=float64", "free_speed=float64"},
		Flags: buildFlags,
	})
	if err != nil {
		return Network{}, err
	}
	if len(links) == 0 {
		return Network{}, fmt.Errorf("%s has no links", linksPath)
	}
	seen := make(map[int64]bool, len(links))
	for i, row := range links {
		edge, err := network.edgeOf(row)
		if err == nil && seen[edge.ID] {
			err = fmt.Errorf("link_id %d is repeated", edge.ID)
		}
		if err != nil {
			return Network{}, fmt.Errorf("%s, row %d: %w", linksPath, i+1, err)
		}
		seen[edge.ID] = true
		network.Edges = append(network.Edges, edge)
	}
	return network, nil
}

func (n *Network) addNode(row nodeRow) error {
	if row.ID == nil || row.Lon == nil || row.Lat == nil {
		return errors.New("node_id, x_coord and y_coord must all have values")
	}
	if _, repeated := n.Nodes[*row.ID]; repeated {
		return fmt.Errorf("node_id %d is repeated", *row.ID)
	}
	point := orb.Point{*row.Lon, *row.Lat}
	n.Nodes[*row.ID] = point
	return checkDegrees(point)
}

func (n *Network) edgeOf(row linkRow) (Edge, error) {
	if row.ID == nil || row.From == nil || row.To == nil || row.Metres == nil || row.KPH == nil {
		return Edge{}, errors.New("link_id, from_node_id, to_node_id, length and free_speed must all have values")
	}
	edge := Edge{ID: *row.ID, From: *row.From, To: *row.To, Metres: *row.Metres, KPH: *row.KPH}
	if !(edge.Metres >= 0 && edge.KPH > 0) || math.IsInf(edge.Metres+edge.KPH, 0) {
		return Edge{}, fmt.Errorf("a length of %v at a free_speed of %v gives no travel time", edge.Metres, edge.KPH)
	}
	switch row.Directed {
	case nil, true, int64(1):
	default:
		return Edge{}, fmt.Errorf("directed is %v, not 1 or true: each direction of a road needs a link of its own", row.Directed)
	}
	if row.Name != nil {
		edge.Name = fmt.Sprint(row.Name) // a column of route numbers is read as integers
	}
	for _, node := range []int64{edge.From, edge.To} {
		point, known := n.Nodes[node]
		if !known {
			return Edge{}, fmt.Errorf("there is no node %d", node)
		}
		edge.Path = append(edge.Path, point)
	}
	if row.Geometry == nil || *row.Geometry == "" {
		return edge, nil
	}
	var err error
	if edge.Path, err = wkt.UnmarshalLineString(*row.Geometry); err != nil || len(edge.Path) < 2 {
		return Edge{}, fmt.Errorf("geometry %.40q is not a WKT LINESTRING of two or more points", *row.Geometry)
	}
	return edge, checkDegrees(edge.Path...)
}

func checkDegrees(points ...orb.Point) error {
	for _, point := range points {
		if !(math.Abs(point.Lon()) <= 180 && math.Abs(point.Lat()) <= 90) {
			return fmt.Errorf("%v, %v is not a longitude and a latitude in degrees", point.Lon(), point.Lat())
		}
	}
	return nil
}
