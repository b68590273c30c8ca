package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const demoPartitions = 12

// tolledRoad is a road in the staged write, which adds a column.
type tolledRoad struct {
	road
	Toll bool `cistern:"toll"`
}

// writeRoadHistory commits a map, a bad one, its rollback, roadworks and a closure. It returns a rebuild that it has staged.
func writeRoadHistory(ctx context.Context, st store.Store, city grid, keys []roadKey) (staged schema.Commit, err error) {
	rebuild := func(source string) writer.Options {
		return writer.Options{Key: roadKeyColumns, Partitions: demoPartitions, Metadata: map[string]string{"map": source}}
	}
	if _, err := writeEach(ctx, st, rebuild("spring survey"), keys, city.road); err != nil {
		return staged, err
	}
	if _, err := writeEach(ctx, st, rebuild("summer survey, incomplete"), keys[:len(keys)*2/3], city.road); err != nil {
		return staged, err
	}
	if _, err := admin.Rollback(ctx, st, nil); err != nil {
		return staged, err
	}
	roadworks := writer.Options{Append: true, NoCompact: true, Metadata: map[string]string{"reason": "roadworks"}}
	if _, err := writeEach(ctx, st, roadworks, keys[:len(keys)/200+1], city.slowedRoad); err != nil {
		return staged, err
	}
	if _, err := admin.Delete(ctx, st, reader.Query{Prefix: reader.Key{2 * (city.junctions() - 1)}}); err != nil {
		return staged, err
	}
	next := rebuild("autumn survey")
	next.NoPublish = true
	return writeEach(ctx, st, next, keys, func(key roadKey) tolledRoad {
		r := city.road(key)
		return tolledRoad{r, r.Lanes > 1}
	})
}

type trip struct {
	From    int64     `cistern:"from"`
	At      time.Time `cistern:"at"`
	ID      uint64    `cistern:"trip_id"`
	To      int64     `cistern:"to"`
	Seconds float32   `cistern:"seconds"`
}

// writeTripHistory appends a day's trips at a time, as a stream, to a hashed table.
func writeTripHistory(ctx context.Context, st store.Store, city grid, keys []roadKey) error {
	const days = 3
	random := rand.New(rand.NewPCG(2, 2))
	day := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days)
	options := writer.Options{
		Key: []string{"from", "at", "trip_id"}, Partitioner: schema.Hash, Partitions: demoPartitions / 2,
		Append: true, NoCompact: true, Stream: "days",
	}
	for travelled := range slices.Chunk(keys[:days*(len(keys)/8)], len(keys)/8) {
		options.Batch++
		_, err := writeEach(ctx, st, options, travelled, func(key roadKey) trip {
			r := city.road(key)
			at := day.Add(time.Duration(random.IntN(24*60*60)) * time.Second)
			return trip{key.From, at, random.Uint64(), key.To, 3.6 * r.Metres / float32(r.Speed)}
		})
		if err != nil {
			return err
		}
		day = day.AddDate(0, 0, 1)
	}
	return nil
}
