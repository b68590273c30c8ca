package main

import (
	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/geojson"

	"github.com/cistern/cistern/examples/internal/output"
	"github.com/cistern/cistern/examples/routing/router"
)

// writeRoute saves a feature for each road of a route, in order.
func writeRoute(export output.File, route router.Route) error {
	var features []*geojson.Feature
	for _, road := range route.Roads {
		geometry, err := wkb.Unmarshal(road.Geometry)
		if err != nil {
			return err
		}
		feature := geojson.NewFeature(geometry)
		feature.Properties = geojson.Properties{"link_id": road.Link, "name": road.Name, "metres": road.Metres}
		features = append(features, feature)
	}
	return export.WriteFeatures(features)
}
