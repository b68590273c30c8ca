package main

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"
)

// minShared is about a kilometre of microtiles, so that merely crossing or passing another does not count as
// travelling together.
const minShared = 20

// group is activities that travelled together, and the time from their first meeting to the end of their last.
type group struct {
	members  []member // by id
	from, to time.Time
}

type member struct {
	id          string
	way         int // the microtiles that it was in
	accompanied int // those of them in which another member was near
}

// crowd knows who was where. It numbers the activities in the order of their ids.
type crowd struct {
	ids     []string
	ways    []map[microtile][]int64       // the steps that each spent in each microtile
	present map[int64]map[microtile][]int // by step first, so that what is near is near in memory too
}

// groupsOf joins each activity to every other that was near it in at least a share of the microtiles of its way.
// The groups are in order of time, and leave out the activities that travelled alone.
func groupsOf(visits map[string][]visit, share float64) []group {
	c := newCrowd(visits)
	leaders := make(forest, len(c.ids))
	for a := range leaders {
		leaders[a] = a
	}
	for a, way := range c.ways {
		for b, shared := range c.companions(a) {
			if shared >= minShared && float64(shared)/float64(len(way)) >= share {
				leaders[leaders.root(a)] = leaders.root(b)
			}
		}
	}

	joined := map[int][]int{}
	for a := range c.ids {
		joined[leaders.root(a)] = append(joined[leaders.root(a)], a)
	}
	var groups []group
	for _, activities := range joined {
		if len(activities) > 1 {
			groups = append(groups, c.describe(activities, leaders))
		}
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(a.from.Compare(b.from), cmp.Compare(a.members[0].id, b.members[0].id))
	})
	return groups
}

func newCrowd(visits map[string][]visit) crowd {
	c := crowd{ids: slices.Sorted(maps.Keys(visits)), present: map[int64]map[microtile][]int{}}
	for a, id := range c.ids {
		way := map[microtile][]int64{}
		for _, v := range visits[id] {
			way[v.place] = append(way[v.place], v.step)
			if c.present[v.step] == nil {
				c.present[v.step] = map[microtile][]int{}
			}
			c.present[v.step][v.place] = append(c.present[v.step][v.place], a)
		}
		c.ways = append(c.ways, way)
	}
	return c
}

// near yields each of some steps with every other activity that was then in or beside a microtile, give or take a step.
// Without that slack, a grid line or the end of a step would part two who were a metre or a second from each other.
func (c crowd) near(a int, place microtile, steps []int64) iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		for _, now := range steps {
			for _, then := range [...]map[microtile][]int{c.present[now-1], c.present[now], c.present[now+1]} {
				for i := range int32(9) {
					for _, b := range then[place.moved(i%3-1, i/3-1)] {
						if b != a && !yield(now, b) {
							return
						}
					}
				}
			}
		}
	}
}

// companions counts, for each other activity, the microtiles of a's way in which it was near.
func (c crowd) companions(a int) map[int]int {
	shared := map[int]int{}
	countedIn := map[int]microtile{}
	for place, steps := range c.ways[a] {
		for _, b := range c.near(a, place, steps) {
			if last, counted := countedIn[b]; !counted || last != place {
				countedIn[b] = place
				shared[b]++
			}
		}
	}
	return shared
}

func (c crowd) describe(activities []int, leaders forest) group {
	var g group
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, a := range activities {
		accompanied := map[microtile]bool{}
		for place, steps := range c.ways[a] {
			for now, b := range c.near(a, place, steps) {
				if leaders.root(b) == leaders.root(a) {
					accompanied[place] = true
					first, last = min(first, now), max(last, now)
				}
			}
		}
		g.members = append(g.members, member{c.ids[a], len(c.ways[a]), len(accompanied)})
	}
	g.from = time.Unix(first*seconds(step), 0)
	g.to = time.Unix((last+1)*seconds(step), 0)
	return g
}

// forest holds disjoint sets: each number leads to another of its set, and the set's root to itself.
type forest []int

func (f forest) root(a int) int {
	for f[a] != a {
		f[a] = f[f[a]]
		a = f[a]
	}
	return a
}
