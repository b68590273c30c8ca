// Package roads gives the examples a road network, made up or from files.
package roads

import "github.com/paulmach/orb"

// Network is a directed graph. Points are longitude and latitude.
type Network struct {
	Nodes map[int64]orb.Point
	Edges []Edge
}

// Edge is one direction of a stretch of road.
type Edge struct {
	ID, From, To int64
	Name         string
	Metres, KPH  float64
	Path         orb.LineString
}
