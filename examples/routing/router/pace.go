package router

import "math"

// Pace is the least time that any of a map's roads takes to cross a degree. It gives A* an estimate that is never too high.
type Pace struct {
	SecsPerLon float64 `json:"secs_per_lon"`
	SecsPerLat float64 `json:"secs_per_lat"`
}

// PaceOf measures the edges themselves, so it holds even where a file's lengths are shorter than a straight line.
func PaceOf(edges []Edge) Pace {
	var latitude float64
	for _, e := range edges {
		latitude += e.Lat / float64(len(edges))
	}
	unit := Pace{math.Cos(latitude * math.Pi / 180), 1}
	least := math.Inf(1)
	for _, e := range edges {
		if degrees := unit.secs(e.ToLon-e.Lon, e.ToLat-e.Lat); degrees > 0 {
			least = min(least, e.Secs/degrees)
		}
	}
	if math.IsInf(least, 1) {
		return Pace{}
	}
	return Pace{unit.SecsPerLon * least, least}
}

func (p Pace) secs(lon, lat float64) float64 {
	x, y := lon*p.SecsPerLon, lat*p.SecsPerLat
	return math.Sqrt(x*x + y*y)
}
