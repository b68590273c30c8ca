package roads

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/cistern/cistern/examples/internal/input"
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

// Files hold a network in the columns of GMNS, as osm2gmns writes it: metres, km/h, degrees, and a link for each direction.
type Files struct{ Links, Nodes input.File }

// Define adds --links and --nodes to a program's flags.
func (f *Files) Define(flags *input.Flags) {
	flags.File(&f.Links, "links", "a `file` of links (default: a made-up town)")
	flags.File(&f.Nodes, "nodes", "the `file` of their nodes")
}

// Given reports whether there are files to load.
func (f *Files) Given() bool { return f.Links.Path != "" }

// Check refuses one file without the other.
func (f *Files) Check() error {
	if f.Given() != (f.Nodes.Path != "") {
		return errors.New("--links and --nodes go together")
	}
	return nil
}

// Load reads Files that need no flags.
func Load(ctx context.Context, links, nodes string) (Network, error) {
	return (&Files{input.File{Path: links}, input.File{Path: nodes}}).Load(ctx)
}

// Load reads and checks the network.
func (f *Files) Load(ctx context.Context) (Network, error) {
	nodes, err := f.Nodes.Open(ctx, "node_id=int64", "x_coord=float64", "y_coord=float64")
	if err != nil {
		return Network{}, err
	}
	defer nodes.Close()
	network := Network{Nodes: map[int64]orb.Point{}}
	if err := input.Each(ctx, nodes, network.addNode); err != nil {
		return Network{}, err
	}

	links, err := f.Links.Open(ctx, "link_id=int64", "from_node_id=int64", "to_node_id=int64", "length=float64", "free_speed=float64")
	if err != nil {
		return Network{}, err
	}
	defer links.Close()
	seen := map[int64]bool{}
	err = input.Each(ctx, links, func(row linkRow) error {
		edge, err := network.edgeOf(row)
		if err != nil {
			return err
		}
		if seen[edge.ID] {
			return fmt.Errorf("link_id %d is repeated", edge.ID)
		}
		seen[edge.ID] = true
		network.Edges = append(network.Edges, edge)
		return nil
	})
	return network, err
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
	return input.CheckDegrees(point)
}

func (n *Network) edgeOf(row linkRow) (Edge, error) {
	if row.ID == nil || row.From == nil || row.To == nil || row.Metres == nil || row.KPH == nil {
		return Edge{}, errors.New("link_id, from_node_id, to_node_id, length and free_speed must all have values")
	}
	edge := Edge{ID: *row.ID, From: *row.From, To: *row.To, Metres: *row.Metres, KPH: *row.KPH}
	if !(edge.Metres >= 0 && edge.KPH > 0) || math.IsInf(edge.Metres+edge.KPH, 0) {
		return Edge{}, fmt.Errorf("a length of %v at a free_speed of %v gives no travel time", edge.Metres, edge.KPH)
	}
	if row.Directed != nil && !slices.Contains([]string{"1", "true"}, strings.ToLower(fmt.Sprint(row.Directed))) {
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
	return edge, input.CheckDegrees(edge.Path...)
}
