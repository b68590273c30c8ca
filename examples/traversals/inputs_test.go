package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

const header = "edge_id,time,activity_id,activity_type,purpose\n"

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// onOneRoad gives the arguments for traversals of a map whose only edge is 5.
func onOneRoad(t *testing.T, traversals string, more ...string) []string {
	testenv.Need(t, "cistern")
	return append([]string{
		"--links", tempFile(t, "link_id,from_node_id,to_node_id,length,free_speed\n5,1,2,80,30\n"),
		"--nodes", tempFile(t, "node_id,x_coord,y_coord\n1,0,0\n2,1,1\n"),
		"--traversals", tempFile(t, traversals), "--zone", "America/Chicago",
	}, more...)
}

func TestBadInputIsRefusedBeforeSparkStarts(t *testing.T) {
	t.Setenv("CISTERN_PYSPARK", t.TempDir())
	const good = header + "5,2026-05-01 07:00:00,1,ride,commute\n"
	for want, args := range map[string][]string{
		"row 2: the map has no edge 6":                onOneRoad(t, good+"6,2026-05-01 07:00:00,1,ride,commute\n"),
		"row 2: edge_id, time and activity_id must":   onOneRoad(t, good+"5,,1,ride,commute\n"),
		"row 2: the clocks of America/Chicago skip":   onOneRoad(t, good+"5,2026-03-08 02:30:00,1,ride,commute\n"),
		"show 2026-11-01 01:30:00 twice":              onOneRoad(t, good+"5,2026-11-01 01:30:00,1,ride,commute\n"),
		"rows 1 and 2":                                onOneRoad(t, good+"5,2026-05-01 07:00:00,1,run,commute\n"),
		"input.csv has no rows":                       onOneRoad(t, header),
		"noon":                                        onOneRoad(t, good+"5,noon,1,ride,commute\n"),
		"must have times that are all like":           onOneRoad(t, good+"5,2026-05-01T07:00:00Z,1,ride,commute\n"),
		`no column "time"`:                            onOneRoad(t, "edge_id,activity_id,activity_type,purpose\n5,1,ride,commute\n"),
		"--date-order":                                onOneRoad(t, header+"5,01/05/2026 07:00,1,ride,commute\n"),
		"its end is not included":                     onOneRoad(t, good, "--from", "2026-05-01", "--to", "2026-05-01"),
		`"1 May" is not like`:                         {"--from", "1 May"},
		"--traversals needs the --links and --nodes ": {"--traversals", "rides.csv"},
	} {
		assert.ErrorContains(t, run(t.Context(), args, io.Discard), want)
	}
}

func TestAnExportThatCannotBeSavedIsRefusedBeforeSparkStarts(t *testing.T) {
	t.Setenv("CISTERN_PYSPARK", t.TempDir())
	for _, name := range []string{"old-map.csv", "old-map.csvt", "new-map.geojson", "new-map.prj"} {
		dir := t.TempDir()
		theirs := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(theirs, []byte(header), 0o600))
		require.ErrorContains(t, run(t.Context(), []string{"--activities", "1", "--out", dir}, io.Discard), name+" is not an earlier export")
		require.ErrorContains(t, run(t.Context(), []string{"--activities", "1", "--out", theirs}, io.Discard), "cannot write")
	}
}

func TestEachFileHasItsOwnFlags(t *testing.T) {
	testenv.Need(t, "cistern")
	s, err := parseFlags([]string{
		"--links", tempFile(t, "link_id,from_node_id,to_node_id,length,free_speed,name\n5,1,2,80,30,Caf\xe9\n"), "--encoding", "windows-1252",
		"--nodes", tempFile(t, "1,0,0\n2,1,1\n"), "--names", "node_id,x_coord,y_coord",
		"--traversals", tempFile(t, header+"5,2026-05-01 07:00:00,1,ride,\n"),
	})
	require.NoError(t, err)
	in, err := prepare(t.Context(), s, t.TempDir())
	require.NoError(t, err)
	assert.Equal(t, "Café", in.oldMap.edges[5].name)
}

func TestMonthsAreThoseOfTheZone(t *testing.T) {
	for want, args := range map[string][]string{
		"backfill to Apr 2026": onOneRoad(t, header+"5,2026-05-01T04:59:59Z,1,ride,\n"),
		"backfill to May 2026": onOneRoad(t, header+"5,2026-05-01 00:00:00,1,ride,\n"),
		"backfill to Feb 2026": onOneRoad(t, header+"5,01/02/2026 07:00,1,ride,\n", "--date-order", "dmy"),
	} {
		s, err := parseFlags(args)
		require.NoError(t, err)
		in, err := prepare(t.Context(), s, t.TempDir())
		require.NoError(t, err)
		steps := in.plan("")
		require.Len(t, steps, 2)
		assert.Equal(t, want, steps[0].String())
	}
}

func TestAnAreaMayCrossThe180thMeridian(t *testing.T) {
	edges := map[int64]*edge{}
	for id, lon := range []float64{178, 179.5, -179.5, 0} {
		edges[int64(id)] = &edge{path: orb.LineString{{lon, -17}, {lon, -16}}}
	}
	s, err := parseFlags([]string{"--area", "179,-20,-179,-10"})
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2}, newRoadMap(edges).edgesIn(s.question.area))
}
