package main

import (
	"fmt"
	"math"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/maptile"
)

// How space and time are divided. ingest.py writes by the same numbers.
const (
	zoom = 16 // a tile is 611 m wide at the equator, and 364 m in Liverpool
	side = 8  // a tile is this many microtiles wide and high
	step = 30 * time.Second
	week = 7 * 24 * time.Hour

	tilesRoundWorld = 1 << zoom
	maxLatitude     = 85.05 // where the web's maps end
)

// microtile counts from the north-west corner of the Web Mercator map.
type microtile struct{ x, y int32 }

// moved goes round the world if need be.
func (m microtile) moved(east, south int32) microtile {
	const round = tilesRoundWorld * side
	return microtile{(m.x + east + round) % round, m.y + south}
}

// weekOf returns the start of the Monday, in UTC, of a time's week.
func weekOf(t time.Time) time.Time {
	return t.UTC().Truncate(week) // Truncate counts from the zero time, which is a Monday
}

// area is a box in degrees. As in GeoJSON, one whose west is above its east crosses the 180th meridian.
type area struct{ west, south, east, north float64 }

// tiles returns the north-west tile of those that the area touches, and how many columns and rows they make.
func (a area) tiles() (corner maptile.Tile, columns, rows int) {
	corner = maptile.At(orb.Point{a.west, a.north}, zoom)
	far := maptile.At(orb.Point{a.east, a.south}, zoom)
	if a.west > a.east {
		far.X += tilesRoundWorld
	}
	return corner, min(int(far.X-corner.X)+1, tilesRoundWorld), int(far.Y-corner.Y) + 1
}

func (a area) String() string {
	return fmt.Sprintf("%.4f,%.4f,%.4f,%.4f", a.west, a.south, a.east, a.north)
}

func checkOnMap(lon, lat float64) error {
	switch {
	case !(math.Abs(lon) <= 180):
		return fmt.Errorf("the longitude %v is not between -180 and 180 degrees", lon)
	case !(math.Abs(lat) <= maxLatitude):
		return fmt.Errorf("the latitude %v is not between -%v and %[2]v degrees, where the map ends", lat, maxLatitude)
	}
	return nil
}
