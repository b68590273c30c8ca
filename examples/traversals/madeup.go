package main

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/cistern/cistern/examples/roads"
)

// wander makes up activities in the first half of 2026. Each takes random turns, so some pass an edge more than once.
func wander(network roads.Network, activities int, zone *time.Location) iter.Seq[traversal] {
	const longest = 80 // edges
	kinds := []struct {
		name string
		kph  float64
	}{{"ride", 20}, {"ride", 26}, {"run", 10}, {"walk", 5}}
	purposes := []string{"commute", "leisure", "leisure"}
	first := time.Date(2026, time.January, 1, 0, 0, 0, 0, zone)
	last := time.Date(2026, time.July, 1, 0, 0, 0, 0, zone)

	leaving := map[int64][]roads.Edge{}
	for _, road := range network.Edges {
		leaving[road.From] = append(leaving[road.From], road)
	}
	return func(yield func(traversal) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for activity := range int64(activities) {
			kind := kinds[random.IntN(len(kinds))]
			purpose := purposes[random.IntN(len(purposes))]
			at := first.Add(time.Duration(random.Int64N(last.Unix()-first.Unix())) * time.Second)
			choices := network.Edges
			for left := 1 + random.IntN(longest); left > 0 && len(choices) > 0 && at.Before(last); left-- {
				road := choices[random.IntN(len(choices))]
				if !yield(traversal{road.ID, at, activity, kind.name, purpose}) {
					return
				}
				at = at.Add(time.Duration(1+3.6*road.Metres/kind.kph) * time.Second)
				choices = leaving[road.To]
			}
		}
	}
}
