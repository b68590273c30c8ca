package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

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
		"row 2: the map has no edge 6":              onOneRoad(t, good+"6,2026-05-01 07:00:00,1,ride,commute\n"),
		"row 2: edge_id, time and activity_id must": onOneRoad(t, good+"5,,1,ride,commute\n"),
		"row 2: the clocks of America/Chicago skip": onOneRoad(t, good+"5,2026-03-08 02:30:00,1,ride,commute\n"),
		"rows 1 and 2":                                onOneRoad(t, good+"5,2026-05-01 07:00:00,1,run,commute\n"),
		"there are no rows":                           onOneRoad(t, header),
		"noon":                                        onOneRoad(t, good+"5,noon,1,ride,commute\n"),
		"every time must be like":                     onOneRoad(t, good+"5,2026-05-01T07:00:00Z,1,ride,commute\n"),
		`there is no column "time"`:                   onOneRoad(t, "edge_id,activity_id,activity_type,purpose\n5,1,ride,commute\n"),
		"--date-order":                                onOneRoad(t, header+"5,01/05/2026 07:00,1,ride,commute\n"),
		"its end is not included":                     onOneRoad(t, good, "--from", "2026-05-01", "--to", "2026-05-01"),
		`"2026-05-01 07:00" is neither a date`:        {"--from", "2026-05-01 07:00"},
		"--traversals needs the --links and --nodes ": {"--traversals", "rides.csv"},
	} {
		assert.ErrorContains(t, run(t.Context(), args, io.Discard), want)
	}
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

func TestADayThatHasNoMidnight(t *testing.T) {
	for name, start := range map[string]string{"America/Asuncion": "2023-10-01T01:00:00-03:00", "Asia/Beirut": "2024-03-31T01:00:00+03:00"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		got, err := parseInstant(start[:10], zone)
		require.NoError(t, err)
		assert.Equal(t, start, got.Format(time.RFC3339))
	}
}
