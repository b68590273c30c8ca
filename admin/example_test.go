package admin_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// A new version is staged, compared with the one in service, published, and taken back.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	roads := store.Dir(dir)
	writeRoads(ctx, roads, writer.Options{Key: []string{"id"}}, Road{1, 2}, Road{2, 4})
	staged := writeRoads(ctx, roads, writer.Options{Key: []string{"id"}, NoPublish: true}, Road{1, 2}, Road{2, 6}, Road{3, 1})

	check(admin.Verify(ctx, roads, staged.WriteID))
	for change, err := range admin.DiffRows(ctx, roads, "", staged.WriteID) {
		check(err)
		fmt.Println(change.Key, change.Kind)
	}
	published, err := admin.Publish(ctx, roads, staged.WriteID, nil)
	check(err)
	fmt.Printf("version %d has %d rows\n", published.Version, published.Rows)

	back, err := admin.Rollback(ctx, roads, &admin.RollbackOptions{From: published.Version})
	check(err)
	fmt.Printf("version %d has the %d rows of version %d\n", back.Version, back.Rows, back.Restored)
	// Output:
	// [2] changed
	// [3] added
	// version 2 has 3 rows
	// version 3 has the 2 rows of version 1
}

// A delete hides rows at once. A full compaction and a collection then erase them from the files.
func ExampleDelete() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "roads")
	check(err)
	defer os.RemoveAll(dir)
	roads := store.Dir(dir)
	writeRoads(ctx, roads, writer.Options{Key: []string{"id"}}, Road{1, 2}, Road{2, 4}, Road{3, 1})

	deleted, err := admin.Delete(ctx, roads, reader.Query{Where: []reader.Cond{{Column: "lanes", Op: "<", Value: 3}}})
	check(err)
	fmt.Println("rows deleted:", deleted.Written)

	compacted, err := admin.Compact(ctx, roads, &admin.CompactOptions{Full: true})
	check(err)
	fmt.Println("rows left:", compacted.Rows)

	// Retaining nothing is safe only while no one is writing, or reading an earlier version.
	collected, err := admin.GC(ctx, roads, &admin.GCOptions{Retain: new(time.Duration(0))})
	check(err)
	fmt.Println("oldest version:", collected.OldestVersion)
	// Output:
	// rows deleted: 2
	// rows left: 1
	// oldest version: 3
}

type Road struct {
	ID    int64 `cistern:"id"`
	Lanes int32 `cistern:"lanes"`
}

func writeRoads(ctx context.Context, st store.Store, options writer.Options, roads ...Road) schema.Commit {
	w, err := writer.New[Road](ctx, st, options)
	check(err)
	defer w.Close()
	check(w.Add(ctx, roads...))
	commit, err := w.Commit(ctx)
	check(err)
	return commit
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
