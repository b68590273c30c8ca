package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// This file computes answers plainly, from what the README says. It calls nothing of the example's.

type plainRoad struct {
	id, oldID int64
	name      string
	metres    float64
	points    [][2]float64
}

// line is one count with its road, in a form that the pipeline, the model and GDAL's output can all be put in.
type line struct {
	Edge                  int64
	Name                  string
	ActivityType, Purpose string
	Trips, Traversals     int
	Points                [][2]float64
}

// renumbered takes roads in the order of their ids.
func renumbered(old []plainRoad) (next []plainRoad) {
	add := func(road plainRoad, points [][2]float64) {
		next = append(next, plainRoad{id: int64(len(next) + 1), oldID: road.id, name: road.name, points: points})
	}
	for _, road := range old {
		if road.metres <= 120 {
			add(road, road.points)
			continue
		}
		before, after := road.points[:len(road.points)/2], road.points[len(road.points)/2:]
		a, b := before[len(before)-1], after[0]
		joint := [2]float64{(a[0] + b[0]) / 2, (a[1] + b[1]) / 2}
		add(road, append(slices.Clone(before), joint))
		add(road, append([][2]float64{joint}, after...))
	}
	return next
}

// plainQuestion is of a band of longitude, which a road meets unless it is wholly to one side.
type plainQuestion struct {
	west, east float64
	from, to   time.Time
}

// answer counts the rows from before loadedTo.
func (q plainQuestion) answer(roads []plainRoad, rows []traversal, loadedTo time.Time) (edges int, lines []line) {
	activities := map[int64]map[[2]string][]int64{}
	for _, row := range rows {
		if row.Time.Before(q.from) || !row.Time.Before(q.to) || !row.Time.Before(loadedTo) {
			continue
		}
		if activities[row.Edge] == nil {
			activities[row.Edge] = map[[2]string][]int64{}
		}
		labels := [2]string{row.ActivityType, row.Purpose}
		activities[row.Edge][labels] = append(activities[row.Edge][labels], row.Activity)
	}
	for _, road := range roads {
		reachesWest := slices.ContainsFunc(road.points, func(p [2]float64) bool { return p[0] <= q.east })
		reachesEast := slices.ContainsFunc(road.points, func(p [2]float64) bool { return p[0] >= q.west })
		if !reachesWest || !reachesEast {
			continue
		}
		edges++
		for labels, ids := range activities[road.oldID] {
			distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
			lines = append(lines, line{road.id, road.name, labels[0], labels[1], len(distinct), len(ids), road.points})
		}
	}
	return edges, lines
}

// requireLines takes lines in any order, and points to a millimetre, since GDAL rounds those that it prints.
func requireLines(t *testing.T, want, got []line) {
	t.Helper()
	require.NotEmpty(t, want)
	labelled := func(lines []line) map[string]line {
		byLabel := map[string]line{}
		for _, l := range lines {
			byLabel[fmt.Sprintf("%d %q %q", l.Edge, l.ActivityType, l.Purpose)] = l
		}
		return byLabel
	}
	found := labelled(got)
	for label, w := range labelled(want) {
		g := found[label]
		require.Len(t, g.Points, len(w.Points), label)
		for i := range w.Points {
			require.InDeltaSlice(t, w.Points[i][:], g.Points[i][:], 1e-8, label)
		}
		g.Points = w.Points
		require.Equal(t, w, g)
	}
	require.Len(t, got, len(want))
}
