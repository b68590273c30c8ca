package arrowio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/arrowio"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func Example() {
	ctx := context.Background()
	dir := buildRoads(ctx)
	defer os.RemoveAll(dir)

	table, err := reader.Open(ctx, store.Dir(dir), nil)
	check(err)
	defer table.Close()
	roads, err := arrowio.Bind[int64](table, "name", "lanes")
	check(err)

	record, err := roads.GetMany(ctx, []int64{2, 7, 1})
	check(err)
	for i, column := range record.Columns() {
		fmt.Println(record.ColumnName(i), column)
	}

	records, err := roads.Scan(ctx, reader.Query{After: reader.Key{1}})
	check(err)
	defer records.Release()
	for records.Next() {
		fmt.Println(records.RecordBatch().Column(0))
	}
	check(records.Err())
	// Output:
	// name ["Canal Road" (null) "Weir Street"]
	// lanes [4 (null) 1]
	// _found [true false true]
	// ["Canal Road" "Mill Race"]
}

func buildRoads(ctx context.Context) (dir string) {
	type road struct {
		ID    int64  `cistern:"id"`
		Name  string `cistern:"name"`
		Lanes int32  `cistern:"lanes"`
	}
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	w, err := writer.New[road](ctx, store.Dir(dir), writer.Options{Key: []string{"id"}})
	check(err)
	defer w.Close()
	check(w.Add(ctx, road{1, "Weir Street", 1}, road{2, "Canal Road", 4}, road{3, "Mill Race", 2}))
	_, err = w.Commit(ctx)
	check(err)
	return dir
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
