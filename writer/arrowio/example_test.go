package arrowio_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
	"github.com/cistern/cistern/writer/arrowio"
)

// Any of Arrow's record readers will do: of Parquet, IPC, Flight or, as here, JSON.
func ExampleWrite() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)

	columns := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	batches := array.NewJSONReader(strings.NewReader(`{"id": 2, "name": "Canal Road"} {"id": 1}`), columns)
	defer batches.Release()

	commit, err := arrowio.Write(ctx, store.Dir(dir), batches, writer.Options{Key: []string{"id"}})
	check(err)
	fmt.Printf("version %d has %d rows\n", commit.Version, commit.Rows)
	// Output: version 1 has 2 rows
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
