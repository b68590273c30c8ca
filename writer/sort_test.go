package writer_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

type note struct{ Name, Text string }

// notes returns about 3 MB of rows, some with the same key and a few larger than a sort buffer.
func notes(seed uint64) []note {
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make([]note, 8000)
	for i := range rows {
		name := strings.Repeat("\x00shared", random.IntN(4)) + fmt.Sprint(random.IntN(1500))
		padding := random.IntN(500)
		if i%2500 == 0 {
			padding = 300 << 10
		}
		rows[i] = note{name, fmt.Sprint(i) + strings.Repeat(".", padding)}
	}
	return rows
}

// spilling returns options whose budget is so small that notes take several merge passes.
func spilling(t *testing.T) writer.Options {
	tempDir := t.TempDir()
	t.Cleanup(func() {
		entries, err := os.ReadDir(tempDir)
		require.NoError(t, err)
		assert.Empty(t, entries)
		assert.Zero(t, openFilesIn(t, tempDir))
	})
	return writer.Options{Key: []string{"Name"}, Memory: 1 << 20, TempDir: tempDir, OnDuplicate: writer.KeepLast}
}

// openFilesIn also sees files that have no name any more, but only on Linux.
func openFilesIn(t *testing.T, dir string) (count int) {
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(descriptor); err == nil && strings.HasPrefix(target, dir+"/") {
			count++
		}
	}
	return count
}

func TestSpilledSortsAgreeWithAMap(t *testing.T) {
	seed := uint64(0)
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		for _, partitions := range []int{0, 1, 37} {
			for _, keep := range []writer.Duplicates{writer.KeepFirst, writer.KeepLast} {
				seed++
				rows := notes(seed)
				t.Run(fmt.Sprint(partitioner, partitions, keep), func(t *testing.T) {
					t.Parallel()
					options := spilling(t)
					options.Partitioner, options.Partitions, options.OnDuplicate = partitioner, partitions, keep
					checkSort(t, options, rows)
				})
			}
		}
	}
}

func TestSortedAndReversedInputSpill(t *testing.T) {
	rows := notes(0)
	slices.SortStableFunc(rows, func(a, b note) int { return strings.Compare(a.Name, b.Name) })
	options := spilling(t)
	options.Partitions = 5
	checkSort(t, options, rows)
	slices.Reverse(rows)
	checkSort(t, options, rows)
}

func checkSort(t *testing.T, options writer.Options, rows []note) {
	want := map[string]string{}
	for _, row := range rows {
		if _, seen := want[row.Name]; !seen || options.OnDuplicate == writer.KeepLast {
			want[row.Name] = row.Text
		}
	}
	var done int64
	options.OnProgress = func(now, total int64) {
		assert.GreaterOrEqual(t, now, done)
		assert.EqualValues(t, len(rows), total)
		done = now
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, rows...)
	assert.EqualValues(t, len(rows), done)
	got := tabletest.ReadAll[note](t, dir, "")
	require.Len(t, got, len(want))
	for i, name := range slices.Sorted(maps.Keys(want)) {
		if got[i] != (note{name, want[name]}) {
			t.Fatalf("row %d is %.40q; want %q with %.40q", i, got[i], name, want[name])
		}
	}
}

func TestRangePartitionsAreEven(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.ByID()
	options.Partitions = 8
	tabletest.Write(t, dir, options, tabletest.Items(4000, "")...)
	files := tabletest.Inspect(t, dir).Index.Files
	require.Len(t, files, 8)
	for _, file := range files {
		assert.EqualValues(t, 500, file.Rows)
	}
}

func TestADuplicateKeyNamesBothRows(t *testing.T) {
	rows := tabletest.Items(5000, strings.Repeat(".", 300))
	rows = append(rows, rows[4000])
	for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
		dir, options := oldTable(t), spilling(t)
		options.Key, options.OnDuplicate, options.Partitioner, options.Partitions = []string{"id"}, writer.Fail, partitioner, 4
		before := tabletest.Objects(t, dir, "")
		_, err := tabletest.TryWrite(t.Context(), dir, options, rows...)
		require.ErrorIs(t, err, writer.ErrDuplicateKey)
		require.EqualError(t, err, "duplicate key (id=8000) in rows 4001 and 5001")
		assert.Equal(t, before, tabletest.Objects(t, dir, ""))
	}
}

func TestCloseDropsSpilledRows(t *testing.T) {
	dir, options := tabletest.Dir(t), spilling(t)
	w := begin(t, dir, options, notes(0)...)
	if runtime.GOOS == "linux" {
		assert.Equal(t, 1, openFilesIn(t, options.TempDir))
	}
	require.NoError(t, w.Close())
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}

func TestAnUnusableTempDirFailsTheWrite(t *testing.T) {
	dir, options := tabletest.Dir(t), spilling(t)
	options.TempDir = filepath.Join(options.TempDir, "absent")
	_, err := tabletest.TryWrite(t.Context(), dir, options, notes(0)...)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "temporary directory")
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}

func TestCancellingWhileFilesAreWrittenLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir, options := tabletest.Dir(t), spilling(t)
	options.Partitions, options.OnProgress = 8, func(int64, int64) { cancel() }
	_, err := tabletest.TryWrite(ctx, dir, options, notes(0)...)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}
