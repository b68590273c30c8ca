package main

import (
	"os"

	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/geojson"

	"github.com/cistern/cistern/examples/routing/router"
)

// writeRoute saves a feature for each road of a route, in order.
func writeRoute(path string, route router.Route) error {
	features := geojson.NewFeatureCollection()
	for _, road := range route.Roads {
		geometry, err := wkb.Unmarshal(road.Geometry)
		if err != nil {
			return err
		}
		feature := geojson.NewFeature(geometry)
		feature.Properties = geojson.Properties{"link_id": road.Link, "name": road.Name, "metres": road.Metres}
		features.Append(feature)
	}
	data, err := features.MarshalJSON()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
