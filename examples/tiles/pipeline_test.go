package main

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cistern/cistern/examples/internal/spark/sparktest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
)

func needKafkaAndSpark(t *testing.T) {
	t.Helper()
	sparktest.Need(t)
	if _, err := os.Stat(brokerJar); err != nil {
		testenv.Skip(t, brokerJar+", as `make test-examples` has it")
	}
}

func TestStreamedActivitiesGiveTheModelsAnswers(t *testing.T) {
	needKafkaAndSpark(t)
	t.Setenv("TZ", "Pacific/Kiritimati") // Python's and the JVM's, which must not matter
	random := rand.New(rand.NewPCG(1, 0))
	uploads := madeUp()
	fortnight := extent(uploads)
	for _, scene := range scenes {
		twice := slices.Repeat(crossing(random, scene), 2)
		shuffle(random, twice)
		uploads = append(uploads, twice...)
	}
	dir := t.TempDir()
	require.NoError(t, pipeline{topic: "uploads", table: dir}.ingest(t.Context(), uploads))

	all, table := sightingsOf(uploads), open(t, dir)
	assert.Equal(t, [][]string{
		{"club-1", "club-2", "club-3", "club-4", "club-leaves-early"},
		{"couple-1", "couple-2"},
		{"walker-saving-battery", "walker-with-a-watch"},
	}, idsOf(requireAnswer(t, all, table, fortnight, 0.5)))
	for _, scene := range scenes {
		for _, s := range searchesAt(random, scene) {
			requireAnswer(t, all, table, s, 0.5)
		}
	}

	snapshot, err := table.Snapshot()
	require.NoError(t, err)
	defer snapshot.Close()
	info := snapshot.Info()
	assert.GreaterOrEqual(t, info.Version, int64(3), "a version for each micro-batch")
	assert.Equal(t, []string{"tile", "week"}, info.PartitionKey)
	assert.Equal(t, schema.Hash, info.Layers[0].Partitioner)
}

func TestLiverpoolsBusesBunch(t *testing.T) {
	needKafkaAndSpark(t)
	testenv.Need(t, "cistern")
	path, dir := testenv.Data(t, "data/geo/liverpool_bus_gps.csv"), t.TempDir()
	var report strings.Builder
	require.NoError(t, run(t.Context(), []string{"--file", path, "--table", dir}, &report))

	all, table := sightingsOf(readBuses(t, path)), open(t, dir)
	day := time.Date(2026, time.January, 26, 0, 0, 0, 0, time.UTC)
	city := search{area{-3.1, 53.3, -2.8, 53.5}, day, day.AddDate(0, 0, 1)}
	groups := requireAnswer(t, all, table, city, 0.5)
	assert.Equal(t, [][]string{{"1097", "1099"}, {"1107", "1109"}}, idsOf(groups))
	requireAnswer(t, all, table, search{area{-2.99, 53.40, -2.94, 53.43}, day.Add(16 * time.Hour), day.Add(17 * time.Hour)}, 0.2)

	assert.Contains(t, report.String(), "rows of 16 activities")
	assert.Equal(t, len(groups), strings.Count(report.String(), "Together"))
	for _, m := range slices.Concat(groups[0].members, groups[1].members) {
		assert.Regexp(t, `"`+m.id+`", for \d+% of its `+strconv.Itoa(m.way)+" microtiles", report.String())
	}
}

func readBuses(t *testing.T, path string) []activity {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	trips := map[string][]point{}
	for _, record := range records[1:] {
		var p point
		p.time, err = time.Parse(time.DateTime, record[3])
		require.NoError(t, err)
		p.lat, err = strconv.ParseFloat(record[4], 64)
		require.NoError(t, err)
		p.lon, err = strconv.ParseFloat(record[5], 64)
		require.NoError(t, err)
		trips[record[2]] = append(trips[record[2]], p)
	}
	var activities []activity
	for id, points := range trips {
		activities = append(activities, activity{id, points})
	}
	return activities
}

func TestABadMessageInYourKafkaStopsTheStreamWithItsPlace(t *testing.T) {
	needKafkaAndSpark(t)
	address, stop, err := startBroker()
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop()) }()
	message := &kgo.Record{Value: []byte(`{"id": "a", "points": [[0, 1, 2], [1000, 1, 91]]}`)}
	require.NoError(t, publish(t.Context(), address, "theirs", []*kgo.Record{message}))

	err = run(t.Context(), strings.Fields("--topic theirs --area 0,0,0,0 --from 1970-01-01 --to 1970-01-02 --kafka "+address), t.Output())
	assert.ErrorContains(t, err, "topic theirs, partition "+strconv.Itoa(int(message.Partition))+", offset 0 is not an activity: [1000, 1, 91]")
}
