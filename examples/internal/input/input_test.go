package input_test

import (
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/examples/internal/input"
)

func TestTimes(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"Europe/London", "2026-07-01", "2026-06-30T23:00:00Z"},
		{"Europe/London", "2026-03-29 02:00", "2026-03-29T01:00:00Z"},
		{"Europe/London", "2026-10-25T01:30+01:00", "2026-10-25T00:30:00Z"},
		{"America/New_York", "1969-12-31T18:59:59.5", "1969-12-31T23:59:59.5Z"},
		{"America/Havana", "2024-03-10", "2024-03-10T05:00:00Z"}, // it has no midnight
		{"America/Havana", "2024-11-03", "2024-11-03T04:00:00Z"}, // it has two
		{"Asia/Beirut", "2024-03-31", "2024-03-30T22:00:00Z"},    // none, east of Greenwich
	} {
		zone, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		moment, err := input.Time(c.text, zone)
		require.NoError(t, err)
		assert.Equal(t, c.want, moment.UTC().Format(time.RFC3339Nano), c)
	}
}

func TestAreas(t *testing.T) {
	area, err := input.Area("179, -17.5, -179, -16")
	require.NoError(t, err)
	assert.Equal(t, orb.Bound{Min: orb.Point{179, -17.5}, Max: orb.Point{-179, -16}}, area)
	for _, text := range []string{"", "1,2,3", "1,2,3,4,5", "1,4,3,2", "1,NaN,3,4", "1,2,3,north", "NaN,2,3,4", "447000,4636000,448000,4637000", "-87.6,41.8,-87.7,41.9"} {
		_, err := input.Area(text)
		assert.Error(t, err, text)
	}
}

func TestAFileFlagIsForTheFileBeforeItOrElseForAll(t *testing.T) {
	var a, b input.File
	flags := input.NewFlags("test")
	flags.File(&a, "a", "")
	flags.File(&b, "b", "")
	require.NoError(t, flags.Parse(strings.Fields("--delimiter ; --b b.csv --drop-nanos --a a.csv --header-line 3")))
	assert.Equal(t, input.File{Path: "a.csv", Flags: []string{"--delimiter=;", "--header-line=3"}}, a)
	assert.Equal(t, input.File{Path: "b.csv", Flags: []string{"--delimiter=;", "--drop-nanos=true"}}, b)
}

func TestAFlagThatNamesNoFileIsRefused(t *testing.T) {
	var jars []string
	flags := input.NewFlags("test")
	flags.File(new(input.File), "file", "")
	flags.Jars(&jars)
	require.ErrorContains(t, flags.Set("file", ""), "names no file")
	require.ErrorContains(t, flags.Set("jar", "hadoop-aws.jar"), "no such file")
	require.NoError(t, flags.Set("jar", "fl*.go"))
	assert.Equal(t, []string{"flags.go"}, jars)
}
