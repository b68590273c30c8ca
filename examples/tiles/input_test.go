package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
)

const header = "trip_id,timestamp,latitude,longitude\n"

func fileFlag(t *testing.T, text string) string {
	t.Helper()
	testenv.Need(t, "cistern")
	path := filepath.Join(t.TempDir(), "points.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return "--file=" + path
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	for text, flags := range map[string]string{
		header + "007,1969-07-01 12:00:00.25,53.5,-2.25\n":                                     "",
		header + "007,1969-07-01T14:00:00.25+02:00,53.5,-2.25\n":                               "--zone Asia/Tokyo",
		header + "007,1969-07-01 08:00:00.25,53.5,-2.25\n":                                     "--zone America/New_York",
		header + "007,01/07/1969 12:00:00.25,53.5,-2.25\n":                                     "--date-order dmy",
		"\ufeffBuses\r\n\r\nX;Y;When;Bus\r\n-2,25;53,5;1969-07-01 12:00:00.25; 007\r\n;;;\r\n": "--id bus --time when --lon x --lat y",
	} {
		o, err := parseFlags(append(strings.Fields(flags), fileFlag(t, text)))
		require.NoError(t, err)
		activities, err := o.file.activities(t.Context(), o.zone)
		require.NoError(t, err, text)
		messages, err := messagesOf(activities)
		require.NoError(t, err)
		require.Len(t, messages, 1)
		assert.JSONEq(t, `{"id": "007", "points": [[-15854399750, -2.25, 53.5]]}`, string(messages[0].Value), text)
	}
}

// None of these gets as far as Kafka or Spark.
func TestBadInputNamesTheCauseAndThePlace(t *testing.T) {
	const good = header + "a,2026-01-26 12:00:00,53,-2\n"
	for _, c := range []struct{ text, flags, want string }{
		{good + "a,2026-01-26 12:00:01,89,-2\n", "", "points.csv, row 2: the latitude 89 is not between"},
		{good + "a,2026-01-26 12:00:01,53,335000\n", "", "row 2: the longitude 335000 is not between"},
		{good + "a,2026-01-26 12:00:01,NaN,-2\n", "", "row 2: the latitude NaN"},
		{good + "a,2026-01-26 12:00:01,0,0\n", "", "row 2: 0, 0 is what a receiver gives"},
		{good + "a,2026-01-26 12:00:01,,-2\n", "", "row 2: latitude is empty"},
		{good + " ,2026-01-26 12:00:01,53,-2\n", "", "row 2: trip_id is empty"},
		{good + "a,noon,53,-2\n", "", `"noon"`},
		{good + "a,2026-03-29 01:30:00,53,-2\n", "--zone Europe/London", "row 2: the clocks of Europe/London skip 2026-03-29 01:30:00"},
		{good + "a,2026-10-25 01:30:00,53,-2\n", "--zone Europe/London", "row 2: the clocks of Europe/London show 2026-10-25 01:30:00 twice"},
		{good, "--id bus", `no column "bus"`},
		{good, "--time when", `no column "when"`},
		{good + "a,2026-01-26T12:00:01Z,53,-2\n", "", "times that are all like"},
		{header + "a,1769428800,53,-2\n", "", "times that are all like"},
		{header, "", "points.csv has no rows"},
		{good, "--from 2026-01-27", "not after its start"},
		{good, "--to 27/01/2026", `--to: "27/01/2026" is not like`},
		{good, "--area -10,40,10,60", "narrow --area, --from or --to"},
		{good, "--share 50", "--share is 50"},
	} {
		require.ErrorContains(t, run(t.Context(), append(strings.Fields(c.flags), fileFlag(t, c.text)), io.Discard), c.want)
	}
	require.ErrorContains(t, run(t.Context(), []string{"--table", t.TempDir()}, io.Discard), "give --area, --from and --to")
	other := tabletest.Dir(t)
	tabletest.Write(t, other, tabletest.ByID(), tabletest.Items(3, "kept")...)
	require.ErrorContains(t, run(t.Context(), []string{"--table", string(other), fileFlag(t, good)}, io.Discard), "is not a table of tiles")

	_, err := messagesOf([]activity{{"long", slices.Repeat([]point{{time.Unix(1e9, 0), -2.123456, 53.123456}}, 30_000)}})
	assert.ErrorContains(t, err, `the 30000 points of activity "long" take`)
}
