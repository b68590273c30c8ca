// Package tabletest holds the fixtures that the tests of several packages share.
package tabletest

import (
	"context"
	"errors"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// Dir returns an empty directory. When the test ends, any table in it must be whole and no longer mapped.
func Dir(t testing.TB) store.Dir {
	dir := DirToDamage(t)
	t.Cleanup(func() {
		if err := admin.Verify(context.Background(), dir, ""); !errors.Is(err, reader.ErrNoTable) {
			assert.NoError(t, err, "verifying the table that the test left")
		}
	})
	return dir
}

// DirToDamage is Dir for a table that need not end whole.
func DirToDamage(t testing.TB) store.Dir {
	dir := store.Dir(t.TempDir())
	t.Cleanup(func() { assert.Empty(t, Mappings(t, dir), "a pin or a mapping has leaked") })
	return dir
}

// Mappings lists the process's mappings of files under dir. Only Linux shows them.
func Mappings(t testing.TB, dir store.Dir) []string {
	if runtime.GOOS != "linux" {
		return nil
	}
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(maps), "\n"), func(line string) bool {
		return !strings.Contains(line, string(dir)+"/")
	})
}

// TryWrite commits rows as the table's next version.
func TryWrite[R any](ctx context.Context, st store.Store, options writer.Options, rows ...R) (schema.Commit, error) {
	w, err := writer.New[R](ctx, st, options)
	if err != nil {
		return schema.Commit{}, err
	}
	defer w.Close()
	if err := w.Add(ctx, rows...); err != nil {
		return schema.Commit{}, err
	}
	return w.Commit(ctx)
}

// Write is TryWrite for a write that must succeed.
func Write[R any](t testing.TB, st store.Store, options writer.Options, rows ...R) schema.Commit {
	t.Helper()
	commit, err := TryWrite(t.Context(), st, options, rows...)
	require.NoError(t, err)
	return commit
}

// Open opens a table until the test ends. With nil options it does not poll.
func Open(t testing.TB, st store.Store, options *reader.Options) *reader.Table {
	t.Helper()
	if options == nil {
		options = &reader.Options{Poll: -1}
	}
	table, err := reader.Open(t.Context(), st, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, table.Close()) })
	return table
}

// Snapshot holds a table's version until the test ends.
func Snapshot(t testing.TB, table *reader.Table) *reader.Snapshot {
	t.Helper()
	snapshot, err := table.Snapshot()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, snapshot.Close()) })
	return snapshot
}

// Bind is reader.Bind for types that must suit the table.
func Bind[K, R any](t testing.TB, table *reader.Table, columns ...string) *reader.Rows[K, R] {
	t.Helper()
	rows, err := reader.Bind[K, R](table, columns...)
	require.NoError(t, err)
	return rows
}

// Collect returns what a sequence yields before its first error.
func Collect[T any](sequence iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range sequence {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

// ReadAll returns every row of a version: a number, a write's id or "".
func ReadAll[R any](t testing.TB, st store.Store, version string) []R {
	t.Helper()
	table := Open(t, st, &reader.Options{Version: version, Poll: -1})
	defer table.Close()
	rows, err := Collect(Bind[reader.Key, R](t, table).Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	return rows
}

// Objects returns the sorted names in a store that start with prefix.
func Objects(t testing.TB, st store.Store, prefix string) []string {
	t.Helper()
	names, err := Collect(st.List(t.Context(), prefix))
	require.NoError(t, err)
	slices.Sort(names)
	return names
}

// Columns makes nullable columns from names and types in turn: "id", "int64", "tags", "list<string>".
func Columns(t testing.TB, namesAndTypes ...string) (columns []schema.Column) {
	t.Helper()
	for pair := range slices.Chunk(namesAndTypes, 2) {
		parsed, err := schema.ParseType(pair[1])
		require.NoError(t, err)
		columns = append(columns, schema.Column{Name: pair[0], Type: parsed, Nullable: true})
	}
	return columns
}

// Item is a row for tests that do not care about types.
type Item struct {
	ID   int64  `cistern:"id"`
	Text string `cistern:"text"`
}

// ByID returns the options that a table of Items needs.
func ByID() writer.Options { return writer.Options{Key: []string{"id"}} }

// Appending returns the options that append Items, and leave the layers as they are.
func Appending() writer.Options {
	return writer.Options{Key: []string{"id"}, Append: true, NoCompact: true, Memory: 1 << 20}
}

// Info describes a table's current version.
func Info(t testing.TB, st store.Store) schema.Info {
	t.Helper()
	table := Open(t, st, nil)
	defer table.Close()
	info, err := table.Info()
	require.NoError(t, err)
	return info
}

// Items returns n rows with one text, and the ids 0, 2, 4...
func Items(n int, text string) []Item {
	items := make([]Item, n)
	for i := range items {
		items[i] = Item{int64(2 * i), text}
	}
	return items
}

// BindError returns why some types cannot be bound to a table, or nil.
func BindError[K, R any](table *reader.Table, columns ...string) error {
	_, err := reader.Bind[K, R](table, columns...)
	return err
}
