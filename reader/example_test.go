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

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "trips")
	check(err)
	defer os.RemoveAll(dir)
	writeTrips(ctx, store.Dir(dir), Trip{TripKey{42, 3}, 48, []byte("north")}, Trip{TripKey{7, 1}, 12, nil},
		Trip{TripKey{42, 1}, 55, nil}, Trip{TripKey{42, 2}, 90, nil})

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

// A table moves to each new version by itself. A snapshot stays on one, so that several reads agree.
func ExampleTable_Snapshot() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "trips")
	check(err)
	defer os.RemoveAll(dir)
	writeTrips(ctx, store.Dir(dir), Trip{TripKey{42, 1}, 55, nil})

	table, err := reader.Open(ctx, store.Dir(dir), nil)
	check(err)
	defer table.Close()
	latest, err := reader.Bind[reader.Key, map[string]any](table, "secs") // rows need no struct
	check(err)
	snapshot, err := table.Snapshot()
	check(err)
	defer snapshot.Close()

	writeTrips(ctx, store.Dir(dir), Trip{TripKey{42, 1}, 50, nil}, Trip{TripKey{42, 2}, 90, nil})
	check(table.Refresh(ctx)) // rather than wait a second for the poll

	keys := []reader.Key{{42, 1}, {42, 2}}
	rows, found, err := latest.GetMany(ctx, keys)
	check(err)
	fmt.Println("latest:", rows, found)
	rows, found, err = latest.At(snapshot).GetMany(ctx, keys)
	check(err)
	fmt.Println("snapshot:", rows, found)
	// Output:
	// latest: [map[secs:50] map[secs:90]] [true true]
	// snapshot: [map[secs:55] map[]] [true false]
}

// writeTrips makes the trips the table's next version.
func writeTrips(ctx context.Context, st store.Store, trips ...Trip) {
	w, err := writer.New[Trip](ctx, st, writer.Options{Key: []string{"edge_id", "activity_id"}})
	check(err)
	defer w.Close()
	check(w.Add(ctx, trips...))
	_, err = w.Commit(ctx)
	check(err)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
