package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
)

// The model answers a search from GPS points, by brute force. It shares no code or constant with the example, and knows
// nothing of weeks, quadkeys or bitmasks.

const modelWorld = 1 << 19

// sighting is a square of the zoom 19 map, and a half minute since 1970.
type sighting struct{ x, y, halfMinute int64 }

type sightings map[string]map[sighting]bool

func mercator(lon, lat float64) (x, y float64) {
	sine := math.Sin(lat * math.Pi / 180)
	return (lon + 180) / 360 * modelWorld, (0.5 - math.Log((1+sine)/(1-sine))/(4*math.Pi)) * modelWorld
}

func sightingsOf(activities []activity) sightings {
	all := sightings{}
	for _, a := range activities {
		seen := map[sighting]bool{}
		see := func(x, y float64, ms int64) {
			seen[sighting{int64(math.Floor(x)) & (modelWorld - 1), int64(y), int64(math.Floor(float64(ms) / 30_000))}] = true
		}
		points := slices.SortedFunc(slices.Values(a.Points), func(p, q point) int {
			return cmp.Or(p.time.Compare(q.time), cmp.Compare(p.lon, q.lon), cmp.Compare(q.lat, p.lat))
		})
		for i, p := range points {
			x, y := mercator(p.lon, p.lat)
			start := p.time.UnixMilli()
			see(x, y, start)
			if i+1 == len(points) || points[i+1].time.UnixMilli()-start > 120_000 {
				continue
			}
			next := points[i+1]
			if math.Abs(next.lon-p.lon) > 180 {
				next.lon += math.Copysign(360, p.lon)
			}
			nextX, nextY := mercator(next.lon, next.lat)
			end := next.time.UnixMilli()
			for second := p.time.Unix() + 1; second*1000 < end; second++ {
				part := float64(second*1000-start) / float64(end-start)
				see(x+part*(nextX-x), y+part*(nextY-y), second*1000)
			}
		}
		all[a.ID] = seen
	}
	return all
}

func (all sightings) within(s search) sightings {
	west, north := mercator(s.area.west, s.area.north)
	east, south := mercator(s.area.east, s.area.south)
	if west > east {
		east += modelWorld
	}
	between := func(low float64, square int64, high float64) bool {
		return int64(low)/8 <= square/8 && square/8 <= int64(high)/8
	}
	kept := sightings{}
	for id, seen := range all {
		for at := range seen {
			begins := time.Unix(at.halfMinute*30, 0)
			if (between(west, at.x, east) || between(west, at.x+modelWorld, east)) && between(north, at.y, south) &&
				begins.Before(s.to) && begins.Add(30*time.Second).After(s.from) {
				kept.add(id, at)
			}
		}
	}
	return kept
}

func (all sightings) add(id string, at sighting) {
	if all[id] == nil {
		all[id] = map[sighting]bool{}
	}
	all[id][at] = true
}

// met returns the sightings of one activity that are close to any of some others'.
func (all sightings) met(id string, others ...string) []sighting {
	var theirs, met []sighting
	for _, other := range others {
		if other != id {
			theirs = slices.AppendSeq(theirs, maps.Keys(all[other]))
		}
	}
	for a := range all[id] {
		if slices.ContainsFunc(theirs, func(b sighting) bool {
			return max(a.halfMinute-b.halfMinute, b.halfMinute-a.halfMinute, a.y-b.y, b.y-a.y) <= 1 &&
				(a.x-b.x+1)&(modelWorld-1) <= 2
		}) {
			met = append(met, a)
		}
	}
	return met
}

func squares(seen []sighting) int {
	distinct := map[[2]int64]bool{}
	for _, at := range seen {
		distinct[[2]int64{at.x, at.y}] = true
	}
	return len(distinct)
}

func (all sightings) groups(share float64) (groups []group) {
	ids := slices.Sorted(maps.Keys(all))
	way, label := map[string]int{}, map[string]string{}
	for _, id := range ids {
		way[id], label[id] = squares(slices.Collect(maps.Keys(all[id]))), id
	}
	for _, a := range ids {
		for _, b := range ids {
			if n := squares(all.met(a, b)); n >= 20 && float64(n)/float64(way[a]) >= share {
				old, joined := label[a], label[b]
				for _, id := range ids {
					if label[id] == old {
						label[id] = joined
					}
				}
			}
		}
	}
	for _, name := range ids {
		party := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return label[id] != name })
		if len(party) < 2 {
			continue
		}
		var g group
		var times []int64
		for _, id := range party {
			met := all.met(id, party...)
			g.members = append(g.members, member{id, way[id], squares(met)})
			for _, at := range met {
				times = append(times, at.halfMinute*30)
			}
		}
		g.from, g.to = time.Unix(slices.Min(times), 0), time.Unix(slices.Max(times)+30, 0)
		groups = append(groups, g)
	}
	return groups
}

// requireAnswer searches a table, requires the model's answer, and returns the groups.
func requireAnswer(t *testing.T, all sightings, table *reader.Table, s search, share float64) []group {
	t.Helper()
	queries, err := s.queries()
	require.NoError(t, err)
	found, err := find(t.Context(), table, queries)
	require.NoError(t, err)

	want, got := all.within(s), sightings{}
	for id, visits := range found.visits {
		for _, v := range visits {
			got.add(id, sighting{int64(v.place.x), int64(v.place.y), v.step})
		}
		require.Len(t, visits, len(want[id]), "%s in %v", id, s)
	}
	require.Equal(t, want, got, "in %v", s)

	groups := groupsOf(found.visits, share)
	require.ElementsMatch(t, want.groups(share), groups, "in %v", s)
	return groups
}

func idsOf(groups []group) (ids [][]string) {
	for _, g := range groups {
		var party []string
		for _, m := range g.members {
			party = append(party, m.id)
		}
		ids = append(ids, party)
	}
	return ids
}
