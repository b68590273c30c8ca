package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// outing is a way of going along a route.
type outing struct {
	start    time.Time
	speed    float64       // in metres a second
	interval time.Duration // between points
}

// madeUp returns a fortnight's uploads round Greenwich, in no order and some of them twice. Three groups travel together:
// the club, the couple and the walkers. Others take the club's route, but later or the other way.
func madeUp() []activity {
	random := rand.New(rand.NewPCG(1, 2))
	monday := time.Date(2026, time.May, 4, 0, 0, 0, 0, time.UTC)
	var uploads []activity
	add := func(id string, route orb.LineString, o outing) {
		uploads = append(uploads, activity{id, record(random, route, o)})
	}

	route := wander(random, 8000)
	morning := monday.Add(33 * time.Hour)
	for i := range 4 {
		add(fmt.Sprint("club-", i+1), route, outing{morning.Add(time.Duration(3*i) * time.Second), 7, 5 * time.Second})
	}
	add("club-leaves-early", route[:len(route)/3], outing{morning, 7, 5 * time.Second})
	add("ten-minutes-behind", route, outing{morning.Add(10 * time.Minute), 7, 5 * time.Second})
	add("a-week-later", route, outing{morning.Add(week), 7, 5 * time.Second})
	route.Reverse()
	add("oncoming", route, outing{morning, 7, 5 * time.Second})

	route = wander(random, 5000)
	sundayNight := monday.Add(week - 15*time.Minute)
	add("couple-1", route, outing{sundayNight, 3, 2 * time.Second})
	add("couple-2", route, outing{sundayNight, 3, 7 * time.Second})

	route = wander(random, 3000)
	saturday := monday.Add(12*24*time.Hour + 14*time.Hour)
	add("walker-with-a-watch", route, outing{saturday, 1.4, 3 * time.Second})
	add("walker-saving-battery", route, outing{saturday, 1.4, 110 * time.Second})

	for i := range 12 {
		start := monday.Add(time.Duration(random.Int64N(int64(13 * 24 * time.Hour))))
		add(fmt.Sprintf("solo-%02d", i+1), wander(random, 4000), outing{start, 3 + 4*random.Float64(), 5 * time.Second})
	}

	for i := 0; i < 24; i += 4 {
		uploads = append(uploads, uploads[i])
	}
	shuffle(random, uploads)
	return uploads
}

// wander returns a winding route of some length.
func wander(random *rand.Rand, metres int) orb.LineString {
	const stretch = 200
	route := orb.LineString{geo.PointAtBearingAndDistance(orb.Point{0, 51.48}, 360*random.Float64(), 1000)}
	bearing := 360 * random.Float64()
	for i := range metres / stretch {
		bearing += 25 * random.NormFloat64()
		route = append(route, geo.PointAtBearingAndDistance(route[i], bearing, stretch))
	}
	return route
}

// record returns what a receiver might: points that are some metres off, and out of order.
func record(random *rand.Rand, route orb.LineString, o outing) []point {
	var points []point
	length := geo.Length(route)
	for elapsed := time.Duration(0); o.speed*elapsed.Seconds() <= length; elapsed += o.interval {
		exact, _ := geo.PointAtDistanceAlongLine(route, o.speed*elapsed.Seconds())
		seen := geo.PointAtBearingAndDistance(exact, 360*random.Float64(), 8*random.Float64())
		points = append(points, point{o.start.Add(elapsed), math.Round(seen.Lon()*1e6) / 1e6, math.Round(seen.Lat()*1e6) / 1e6})
	}
	shuffle(random, points)
	return points
}

func shuffle[T any](random *rand.Rand, s []T) {
	random.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}
