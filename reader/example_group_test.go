package reader_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type Named struct {
	ID   int64  `cistern:"id"`
	Name string `cistern:"name"`
}

// A group serves an edition once all its tables have published it.
func ExampleOpenGroup() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "map")
	check(err)
	defer os.RemoveAll(dir)
	nodeStore, edgeStore := store.Dir(filepath.Join(dir, "nodes")), store.Dir(filepath.Join(dir, "edges"))
	publish(ctx, nodeStore, "run-1", Named{1, "Weir"})
	publish(ctx, edgeStore, "run-1", Named{1, "Weir Street"})

	group, err := reader.OpenGroup(ctx, []reader.Member{{Name: "nodes", Store: nodeStore}, {Name: "edges", Store: edgeStore}}, nil)
	check(err)
	defer group.Close()
	nodes, err := reader.Bind[int64, Named](group.Table("nodes"))
	check(err)
	edges, err := reader.Bind[int64, Named](group.Table("edges"))
	check(err)

	show := func() {
		check(group.Refresh(ctx)) // rather than wait a second for the poll
		snapshot, err := group.Snapshot()
		check(err)
		defer snapshot.Close()
		node, _, err := nodes.At(snapshot.Table("nodes")).Get(ctx, 1)
		check(err)
		edge, _, err := edges.At(snapshot.Table("edges")).Get(ctx, 1)
		check(err)
		fmt.Printf("%s: %s, %s\n", snapshot.Edition(), node.Name, edge.Name)
		for _, table := range group.Status().Tables {
			if table.Lacks != "" {
				fmt.Println(table.Name, "lacks", table.Lacks)
			}
		}
	}
	publish(ctx, nodeStore, "run-2", Named{1, "Mill"})
	show()
	publish(ctx, edgeStore, "run-2", Named{1, "Mill Race"})
	show()
	// Output:
	// run-1: Weir, Weir Street
	// edges lacks run-2
	// run-2: Mill, Mill Race
}

func publish(ctx context.Context, st store.Store, edition string, rows ...Named) {
	w, err := writer.New[Named](ctx, st, writer.Options{Key: []string{"id"}, Edition: edition})
	check(err)
	defer w.Close()
	check(w.Add(ctx, rows...))
	_, err = w.Commit(ctx)
	check(err)
}
