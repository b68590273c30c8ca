package main

import (
	"encoding/json"
	"time"
)

// activity is one whole upload, and one message in Kafka.
type activity struct {
	ID     string  `json:"id"`
	Points []point `json:"points"` // in any order
}

type point struct {
	time     time.Time
	lon, lat float64
}

func (p point) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{p.time.UnixMilli(), p.lon, p.lat})
}

// extent is the least search that covers all of some activities, of which there must be one.
func extent(activities []activity) search {
	first := activities[0].Points[0]
	s := search{area{first.lon, first.lat, first.lon, first.lat}, first.time, first.time}
	for _, a := range activities {
		for _, p := range a.Points {
			s.area = area{min(s.area.west, p.lon), min(s.area.south, p.lat), max(s.area.east, p.lon), max(s.area.north, p.lat)}
			if p.time.Before(s.from) {
				s.from = p.time
			}
			if p.time.After(s.to) {
				s.to = p.time
			}
		}
	}
	s.from, s.to = s.from.Truncate(step), s.to.Truncate(step).Add(step)
	return s
}
