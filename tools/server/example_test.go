package server_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

// A Server is an http.Handler. Serve gives it a listener of its own, with timeouts and an orderly shutdown.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	writeRoads(ctx, store.Dir(dir))

	s, err := server.New(ctx, server.Config{Tables: []server.TableConfig{{Name: "roads", Store: store.Dir(dir)}}})
	check(err)
	defer s.Close()
	check(s.WaitReady(ctx))
	web := httptest.NewServer(s)
	defer web.Close()

	response, err := http.Get(web.URL + "/tables/roads/get?key=2")
	check(err)
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	check(err)
	// Output: {"id":2,"name":"Canal Road"}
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
