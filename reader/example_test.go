package reader_test

import (
	"context"
	"fmt"
	"os"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type TripKey struct {
	Edge     int64 `cistern:"edge_id"`
	Activity int64 `cistern:"activity_id"`
}

type Trip struct {
	TripKey
	Seconds float32 `cistern:"secs"`
	Path    []byte  `cistern:"path"`
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// buildTrips makes a small table in a temporary directory.
func buildTrips(ctx context.Context) string {
	dir, err := os.MkdirTemp("", "trips")
	check(err)
	w, err := writer.New[Trip](ctx, store.Dir(dir), writer.Options{Key: []string{"edge_id", "activity_id"}})
	check(err)
	defer w.Close()
	check(w.Add(ctx, Trip{TripKey{42, 3}, 48, []byte("north")}, Trip{TripKey{7, 1}, 12, nil},
		Trip{TripKey{42, 1}, 55, nil}, Trip{TripKey{42, 2}, 90, nil}))
	_, err = w.Commit(ctx)
	check(err)
	return dir
}

func Example() {
	ctx := context.Background()
	dir := buildTrips(ctx)
	defer os.RemoveAll(dir)

	table, err := reader.Open(ctx, store.Dir(dir), nil)
	check(err)
	defer table.Close()
	trips, err := reader.Bind[TripKey, Trip](table)
	check(err)

	trip, found, err := trips.Get(ctx, TripKey{Edge: 7, Activity: 1})
	check(err)
	fmt.Println("get:", found, trip.Seconds)

	quick := reader.Query{Prefix: reader.Key{42}, Where: []reader.Cond{{Column: "secs", Op: "<", Value: 60}}}
	for trip, err := range trips.Scan(ctx, quick) {
		check(err)
		fmt.Println("scan:", trip.Activity, trip.Seconds)
	}

	// Path points into the mapped file, and is valid only until the callback returns.
	_, err = trips.View(ctx, TripKey{Edge: 42, Activity: 3}, func(trip *Trip) error {
		_, err := fmt.Printf("view: %s\n", trip.Path)
		return err
	})
	check(err)
	// Output:
	// get: true 12
	// scan: 1 55
	// scan: 3 48
	// view: north
}

func ExampleTable_Snapshot() {
	ctx := context.Background()
	dir := buildTrips(ctx)
	defer os.RemoveAll(dir)

	table, err := reader.Open(ctx, store.Dir(dir), nil)
	check(err)
	defer table.Close()
	times, err := reader.Bind[reader.Key, map[string]any](table, "secs")
	check(err)

	snapshot, err := table.Snapshot()
	check(err)
	defer snapshot.Close()
	rows, found, err := times.At(snapshot).GetMany(ctx, []reader.Key{{42, 2}, {42, 9}})
	check(err)
	fmt.Println(snapshot.Info().Version, rows, found)
	// Output: 1 [map[secs:90] map[]] [true false]
}
