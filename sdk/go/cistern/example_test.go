package cistern_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

// The code is the same for a directory, and for a URL such as s3://maps/roads.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	st, err := cistern.Store(ctx, dir)
	check(err)
	writeRoads(ctx, st)

	table, err := cistern.Open(ctx, dir, nil)
	check(err)
	defer table.Close()
	roads, err := reader.Bind[int64, Road](table)
	check(err)
	road, found, err := roads.Get(ctx, 2)
	check(err)
	fmt.Println(road.Name, found)
	// Output: Canal Road true
}

// A table on a server is read as any other.
func ExampleOpen_server() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	writeRoads(ctx, store.Dir(dir))
	// This stands for "cistern serve roads=DIR".
	s, err := server.New(ctx, server.Config{Tables: []server.TableConfig{{Name: "roads", Store: store.Dir(dir)}}, ReadToken: "secret"})
	check(err)
	defer s.Close()
	check(s.WaitReady(ctx))
	web := httptest.NewServer(s)
	defer web.Close()

	table, err := cistern.Open(ctx, web.URL+"/tables/roads", &cistern.Options{Token: "secret"})
	check(err)
	defer table.Close()
	roads, err := reader.Bind[int64, Road](table)
	check(err)
	road, found, err := roads.Get(ctx, 2)
	check(err)
	fmt.Println(road.Name, found)
	// Output: Canal Road true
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
