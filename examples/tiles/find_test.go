package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/paulmach/orb/maptile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// scenes are places and times at which something wraps or changes sign. Each but 1970's first moment begins a week.
var scenes = []point{
	{time.Date(2026, time.May, 4, 0, 0, 0, 0, time.UTC), 0, 0},
	{time.Date(1970, time.January, 1, 0, 0, 0, 0, time.UTC), 180, -16.8},
	{time.Date(1969, time.December, 29, 0, 0, 0, 0, time.UTC), -90, 70},
	{time.Date(1899, time.January, 2, 13, 0, 0, 0, time.FixedZone("", 13*3600)), 174.8, -41.3},
}

func east(lon, degrees float64) float64 { return math.Remainder(lon+degrees, 360) }

// crossing returns activities that pass a scene by two roads, some close to each other, with points sparse and unordered.
func crossing(random *rand.Rand, scene point) []activity {
	roads := []float64{2 * math.Pi * random.Float64(), 2 * math.Pi * random.Float64()}
	var activities []activity
	for i := range 7 {
		a := activity{ID: fmt.Sprint(scene.time.Year(), " é ", i)}
		northward, eastward := math.Sincos(roads[random.IntN(2)])
		late, aside := 40*random.NormFloat64(), 3e-4*random.NormFloat64()
		for s, end := -400*random.Float64(), 100+300*random.Float64(); s < end; s += 25 * random.ExpFloat64() {
			at := scene.time.Add(time.Duration((s + late) * 1e9))
			a.Points = append(a.Points, point{at, east(scene.lon, 6e-5*s*eastward+aside), scene.lat + 6e-5*s*northward})
		}
		shuffle(random, a.Points)
		activities = append(activities, a)
	}
	return activities
}

// searchesAt returns a search for all of a crossing, and some that cut through it.
func searchesAt(random *rand.Rand, scene point) []search {
	around := func(reach func() float64) search {
		return search{
			area{east(scene.lon, -0.03*reach()), scene.lat - 0.03*reach(), east(scene.lon, 0.03*reach()), scene.lat + 0.03*reach()},
			scene.time.Add(-time.Duration(600e9 * reach())), scene.time.Add(time.Duration(600e9 * reach())),
		}
	}
	whole := around(func() float64 { return 1 })
	return []search{
		whole, around(random.Float64), around(random.Float64),
		{whole.area, scene.time, scene.time.Add(8 * 24 * time.Hour)},
		{whole.area, scene.time.Add(-8 * 24 * time.Hour), scene.time},
	}
}

// appendRows writes what the stream would, but a batch for each activity.
func appendRows(t *testing.T, dir string, all sightings) {
	t.Helper()
	for id, seen := range all {
		masks := map[tileRow]int64{}
		for at := range seen {
			now := time.Unix(at.halfMinute*30, 0).UTC()
			monday := time.Date(now.Year(), now.Month(), now.Day()-(int(now.Weekday())+6)%7, 0, 0, 0, 0, time.UTC)
			tile := maptile.New(uint32(at.x/8), uint32(at.y/8), 16).Quadkey()
			masks[tileRow{int64(tile), monday, int32(now.Sub(monday).Seconds()), id, 0}] |= 1 << (at.y%8*8 + at.x%8)
		}
		w, err := writer.New[tileRow](t.Context(), store.Dir(dir), writer.Options{
			Key: []string{"tile", "week", "offset", "activity_id"}, PartitionKey: []string{"tile", "week"},
			Partitioner: schema.Hash, Partitions: 2, Append: true,
		})
		require.NoError(t, err)
		for row, mask := range masks {
			row.Microtiles = mask
			require.NoError(t, w.Add(t.Context(), row))
		}
		_, err = w.Commit(t.Context())
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
}

func open(t *testing.T, url string) *reader.Table {
	t.Helper()
	table, err := cistern.Open(t.Context(), url, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, table.Close()) })
	return table
}

func TestSearchesEqualTheModel(t *testing.T) {
	groups := 0
	for seed := range 12 {
		random, scene, dir := rand.New(rand.NewPCG(uint64(seed), 0)), scenes[seed%len(scenes)], t.TempDir()
		all := sightingsOf(crossing(random, scene))
		appendRows(t, dir, all)
		table := open(t, dir)
		for _, s := range searchesAt(random, scene) {
			groups += len(requireAnswer(t, all, table, s, random.Float64()))
		}
	}
	assert.Greater(t, groups, 20, "the crossings must make groups")
}

func TestNeitherAGridLineNorAStepPartsCompanions(t *testing.T) {
	// Each goes north along the 180th meridian, a microtile a step.
	north := func(x int32, start, length int64) (visits []visit) {
		for i := range length {
			visits = append(visits, visit{microtile{x, int32(1000 - i)}, start + i})
		}
		return visits
	}
	for name, c := range map[string]struct {
		other    []visit
		together bool
	}{
		"over the line":        {north(modelWorld-1, -5, 50), true},
		"two microtiles aside": {north(2, -5, 50), false},
		"a step later":         {north(0, -4, 50), true},
		"three steps later":    {north(0, -2, 50), false},
		"only at the start":    {north(0, -5, 20), true},
		"too briefly":          {north(0, -5, 18), false},
	} {
		groups := groupsOf(map[string][]visit{"a": north(0, -5, 50), "b": c.other}, 0.5)
		assert.Equal(t, c.together, len(groups) == 1, name)
	}
}
