package router

import (
	"context"
	"fmt"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
	"github.com/paulmach/orb/maptile"

	"github.com/cistern/cistern/reader"
)

const (
	reachMetres = 300
	reachZoom   = 16
)

// nearest returns the closest crossing that a road leaves.
func nearest(ctx context.Context, nodes *reader.Rows[int64, Node], p orb.Point) (Crossing, error) {
	var closest Crossing
	least := float64(reachMetres)
	for node, err := range nodes.Scan(ctx, around(p)...) {
		if err != nil {
			return Crossing{}, err
		}
		at := orb.Point{node.Lon, node.Lat}
		if metres := geo.DistanceHaversine(p, at); metres < least {
			closest = Crossing{Node: node.ID, At: at, Edges: node.Edges}
			least = metres
		}
	}
	if closest.Edges == nil {
		return Crossing{}, fmt.Errorf("no road starts within %d m of longitude %v, latitude %v", reachMetres, p.Lon(), p.Lat())
	}
	return closest, nil
}

// around returns a range of keys for each tile that is within reach of a point.
func around(p orb.Point) (queries []reader.Query) {
	const tiles = 1 << reachZoom
	area := geo.NewBoundAroundPoint(p, reachMetres)
	southWest := tileAt(area.Min, reachZoom)
	northEast := tileAt(area.Max, reachZoom)
	for x := range (northEast.X-southWest.X)%tiles + 1 {
		for y := northEast.Y; y <= southWest.Y; y++ {
			first := firstID(maptile.New((southWest.X+x)%tiles, y, reachZoom))
			end := first + 1<<idBitsWithin(reachZoom)
			queries = append(queries, reader.Query{From: reader.Key{first}, To: reader.Key{end}})
		}
	}
	return queries
}
