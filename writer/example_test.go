package writer_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	type Road struct {
		ID     int64     `cistern:"id"`
		Name   *string   `cistern:"name"`
		Opened time.Time `cistern:"opened,date"`
		Toll   string    `cistern:"toll,decimal(6,2)"`
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)

	w, err := writer.New[Road](ctx, store.Dir(dir), writer.Options{Key: []string{"id"}})
	check(err)
	defer w.Close()
	opened := time.Date(1958, time.April, 16, 0, 0, 0, 0, time.UTC)
	check(w.Add(ctx, Road{90, new("Skyway"), opened, "7.80"}, Road{12, nil, opened, "0"}))
	commit, err := w.Commit(ctx)
	check(err)
	fmt.Printf("version %d has %d rows\n", commit.Version, commit.Rows)
	// Output: version 1 has 2 rows
}
