package writer_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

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

// An append adds rows, in place of any with the same keys. With a stream and a batch number, it is safe to repeat.
func Example_append() {
	type Speed struct {
		Road int64 `cistern:"road"`
		KPH  int32 `cistern:"kph"`
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "speeds")
	check(err)
	defer os.RemoveAll(dir)

	send := func(batch int64, speeds ...Speed) {
		w, err := writer.New[Speed](ctx, store.Dir(dir), writer.Options{Key: []string{"road"}, Append: true, Stream: "sensors", Batch: batch})
		check(err)
		defer w.Close()
		check(w.Add(ctx, speeds...))
		commit, err := w.Commit(ctx)
		check(err)
		fmt.Printf("batch %d wrote %d rows\n", batch, commit.Written)
	}
	send(0, Speed{1, 50}, Speed{2, 80})
	send(1, Speed{2, 35}, Speed{3, 60})
	send(1, Speed{2, 35}, Speed{3, 60}) // again, as after a crash
	// Output:
	// batch 0 wrote 2 rows
	// batch 1 wrote 2 rows
	// batch 1 wrote 0 rows
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
