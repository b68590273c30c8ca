package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/examples/internal/spark/sparktest"
	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/store"
)

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}

func plainPoints(path orb.LineString) (points [][2]float64) {
	for _, point := range path {
		points = append(points, point)
	}
	return points
}

func linesOf(a answer) (lines []line) {
	for _, c := range a.counts {
		lines = append(lines, line{c.edge.id, c.edge.name, c.activityType, c.purpose, c.trips, c.traversals, plainPoints(c.edge.path)})
	}
	return lines
}

func versionsOf(answers []answer) (versions []int64) {
	for _, a := range answers {
		versions = append(versions, a.version)
	}
	return versions
}

// checkPipeline runs the example, and compares each step's answer and both exports with the model's.
// loadedTo has the end of what the backfill and each append should load.
func checkPipeline(t *testing.T, args []string, old []plainRoad, rows []traversal, q plainQuestion, loadedTo ...time.Time) []answer {
	s, err := parseFlags(append(args, "--area", fmt.Sprintf("%v,-90,%v,90", q.west, q.east), "--out", t.TempDir()))
	require.NoError(t, err)
	answers, err := countAfterEachStep(t.Context(), s, io.Discard)
	require.NoError(t, err)
	for range 2 { // the second replaces the first
		require.NoError(t, exportLast(answers, s.out, io.Discard))
	}

	require.Len(t, answers, len(loadedTo)+1)
	rebuilt := len(loadedTo)
	for i, a := range answers {
		network := old
		if i == rebuilt {
			network = renumbered(old)
		}
		edges, want := q.answer(network, rows, loadedTo[min(i, rebuilt-1)])
		require.Greater(t, edges, 1000)
		require.Less(t, edges, len(network))
		require.True(t, slices.ContainsFunc(want, func(l line) bool { return l.Traversals > l.Trips }), "nobody passed twice")
		assert.Equal(t, edges, a.edges)
		requireLines(t, want, linesOf(a))
		if name, exported := map[int]string{rebuilt - 1: "old-map", rebuilt: "new-map"}[i]; exported {
			requireLines(t, want, readWithGDAL(t, filepath.Join(s.out, name+".geojson"), a))
			requireLines(t, want, readWithGDAL(t, filepath.Join(s.out, name+".csv"), a))
		}
	}
	return answers
}

// checkLateStepsAreRefused runs the last append and the rebuild again, on a table that is already on the new map.
func checkLateStepsAreRefused(t *testing.T, args []string) {
	s, err := parseFlags(args)
	require.NoError(t, err)
	in, err := prepare(t.Context(), s, t.TempDir())
	require.NoError(t, err)
	for _, late := range in.plan(s.table)[appendedMonths:] {
		jobs, err := spark.Start(t.Context(), spark.Job{Script: script})
		require.NoError(t, err)
		require.ErrorContains(t, late.run(jobs), fmt.Sprintf("expected to be %q", in.oldMap.id), late.Job)
		require.Error(t, jobs.Close())
	}
}

func TestMadeUpTown(t *testing.T) {
	sparktest.Need(t)
	testenv.Need(t, "ogrinfo")
	town := roads.Grid(townSize, 1)
	var old []plainRoad
	for _, e := range town.Edges {
		old = append(old, plainRoad{e.ID, e.ID, e.Name, e.Metres, plainPoints(e.Path)})
	}
	rows := slices.Collect(wander(town, 400, time.UTC))
	table := filepath.Join(t.TempDir(), "100% of [it]")
	args := []string{"--activities", "400", "--table", table}
	may, june, july := instant(t, "2026-05-01T00:00:00Z"), instant(t, "2026-06-01T00:00:00Z"), instant(t, "2026-07-01T00:00:00Z")
	answers := checkPipeline(t, args, old, rows, plainQuestion{0.0105, 0.0305, instant(t, "2026-04-01T00:00:00Z"), july}, may, june, july)

	require.ErrorContains(t, run(t.Context(), args, io.Discard), "already has a table")
	checkLateStepsAreRefused(t, args)
	history, err := admin.History(t.Context(), store.Dir(table))
	require.NoError(t, err)
	require.Len(t, history, 4)
	assert.Equal(t, []int64{1, 2, 3, 4}, versionsOf(answers))
	assert.EqualValues(t, len(rows), history[1].Rows, "each row is loaded once")
	assert.Equal(t, answers[3].roadMap.id, history[0].Metadata["map"])
	assert.NotEqual(t, history[1].Metadata["map"], history[0].Metadata["map"])
}

// The file has Chicago's local times, and the clocks go forward within the window. The backfill is so small that the first
// append merges with it.
func TestChicagoWithAFileOfTraversals(t *testing.T) {
	sparktest.Need(t)
	testenv.Need(t, "ogrinfo", "cistern")
	links, nodes := testenv.Data(t, "data/geo/chicago_osm_links.csv"), testenv.Data(t, "data/geo/chicago_osm_nodes.csv")
	old := readChicago(t, links)
	chicago, err := time.LoadLocation("America/Chicago")
	require.NoError(t, err)
	q := plainQuestion{-87.72, -87.65, instant(t, "2026-02-10T06:00:00Z"), instant(t, "2026-04-20T12:30:00Z")}
	march, april, may := instant(t, "2026-03-01T06:00:00Z"), instant(t, "2026-04-01T05:00:00Z"), instant(t, "2026-05-01T05:00:00Z")

	random := rand.New(rand.NewPCG(3, 4))
	var rows []traversal
	for activity := range int64(4000) {
		// Half start on an end of the window or of a month, or a microsecond before one.
		at := instant(t, "2026-01-05T00:00:00Z").Add(time.Duration(random.IntN(110*86400)) * time.Second)
		if activity%2 == 0 {
			at = []time.Time{q.from, q.to, march, april}[random.IntN(4)].Add(-time.Duration(random.IntN(2)) * time.Microsecond)
		}
		if at.Before(march) && random.IntN(10) > 0 {
			continue
		}
		row := traversal{
			old[random.IntN(len(old)/4)*4].id, at, 1<<60 + activity,
			[]string{"ride", "Vélo, électrique"}[random.IntN(2)], []string{"commute", ""}[random.IntN(2)],
		}
		for range 1 + random.IntN(2) {
			rows = append(rows, row)
			row.Time = row.Time.Add(time.Minute)
		}
	}
	var text strings.Builder
	text.WriteString("Activity_ID;Time;edge_id;activity_type;purpose;note\r\n")
	for _, row := range rows {
		local := row.Time.In(chicago).Format("2006-01-02 15:04:05.999999")
		fmt.Fprintf(&text, "%d;%s;%d;%s;%s;unused\r\n", row.Activity, local, row.Edge, row.ActivityType, row.Purpose)
	}

	answers := checkPipeline(t, []string{
		"--links", links, "--nodes", nodes, "--traversals", tempFile(t, text.String()),
		"--zone", "America/Chicago", "--from", "2026-02-10", "--to", "2026-04-20T07:30:00-05:00",
	}, old, rows, q, march, april, may)
	assert.Equal(t, []int64{1, 3, 4, 5}, versionsOf(answers))
}

func readChicago(t *testing.T, path string) (all []plainRoad) {
	links, err := os.Open(path)
	require.NoError(t, err)
	defer links.Close()
	records, err := csv.NewReader(links).ReadAll()
	require.NoError(t, err)
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		return value
	}
	for _, record := range records[1:] {
		cell := func(name string) string { return record[slices.Index(records[0], name)] }
		id := int64(number(cell("link_id")))
		road := plainRoad{id: id, oldID: id, name: cell("name"), metres: number(cell("length"))}
		for point := range strings.SplitSeq(strings.Trim(cell("geometry"), "LINESTRG ()"), ", ") {
			lon, lat, _ := strings.Cut(point, " ")
			road.points = append(road.points, [2]float64{number(lon), number(lat)})
		}
		all = append(all, road)
	}
	return all
}
