package rediscache_test

import (
	"context"
	"fmt"
	"os"

	"github.com/alicebob/miniredis/v2"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// What one reader fetches from the store, the next finds in Redis.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	// This stands for S3. A bare store.Dir is read in place, and so through no cache.
	st := struct{ store.Store }{store.Dir(dir)}
	writeRoads(ctx, st)
	redis, err := miniredis.Run()
	check(err)
	defer redis.Close()

	shared, err := rediscache.Open("redis://" + redis.Addr() + "?ttl=1h&timeout=5s")
	check(err)
	defer shared.Close()
	for range 2 {
		table, err := reader.Open(ctx, st, &reader.Options{Shared: shared})
		check(err)
		roads, err := reader.Bind[int64, Road](table)
		check(err)
		road, _, err := roads.Get(ctx, 2)
		check(err)
		fmt.Printf("%s; the store was read: %t\n", road.Name, table.Stats().Store.Requests > 0)
		check(table.Close())
	}
	// Output:
	// Canal Road; the store was read: true
	// Canal Road; the store was read: false
}

type Road struct {
	ID   int64  `cistern:"id"`
	Name string `cistern:"name"`
}

func writeRoads(ctx context.Context, st store.Store) {
	w, err := writer.New[Road](ctx, st, writer.Options{Key: []string{"id"}})
	check(err)
	defer w.Close()
	check(w.Add(ctx, Road{1, "Weir Street"}, Road{2, "Canal Road"}))
	_, err = w.Commit(ctx)
	check(err)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
