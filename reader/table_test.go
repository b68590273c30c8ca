package reader_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

type itemRows = reader.Rows[int64, tabletest.Item]

func commitText(t *testing.T, dir store.Dir, text string) {
	options := tabletest.ByID()
	options.BlockSize, options.Partitions, options.Memory = 256, 2, 1<<20
	tabletest.Write(t, dir, options, tabletest.Items(100, text)...)
}

func servedText(t *testing.T, rows *itemRows) string {
	t.Helper()
	row, _, err := rows.Get(t.Context(), 0)
	require.NoError(t, err)
	return row.Text
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	dir := tabletest.Dir(t)
	_, err := reader.Open(t.Context(), dir+"/absent", nil)
	require.ErrorIs(t, err, reader.ErrNoTable)
	assert.NoDirExists(t, string(dir)+"/absent")

	commitText(t, dir, "one")
	for version, want := range map[string]error{
		"0": reader.ErrNoVersion, "2": reader.ErrNoVersion, "-1": reader.ErrNoVersion,
		fmt.Sprintf("1-%032d", 0): reader.ErrNoVersion, "latest": reader.ErrInvalid, "../1": reader.ErrInvalid,
	} {
		_, err = reader.Open(t.Context(), dir, &reader.Options{Version: version})
		require.ErrorIs(t, err, want, version)
	}
}

// served returns a table's version and how many swaps it has made.
func served(table *reader.Table) [2]int64 {
	stats := table.Stats()
	return [2]int64{stats.Version, stats.Swaps}
}

func TestAMappedBlockIsCheckedOnce(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	snapshot := tabletest.Snapshot(t, tabletest.Open(t, dir, nil))
	for _, want := range []int{3, 0} {
		e, err := snapshot.Explain(t.Context(), reader.Key{0})
		require.NoError(t, err)
		assert.Equal(t, want, e.Requests)
		assert.Equal(t, "mmap", e.Tier)
	}
}

func TestRefreshMovesTheTableButNotSnapshotsOrPins(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	table, pinned := tabletest.Open(t, dir, nil), tabletest.Open(t, dir, &reader.Options{Version: "1"})
	rows, snapshot := tabletest.Bind[int64, tabletest.Item](t, table), tabletest.Snapshot(t, table)
	commitText(t, dir, "two")
	assert.Equal(t, "one", servedText(t, rows))

	require.NoError(t, errors.Join(table.Refresh(t.Context()), table.Refresh(t.Context()), pinned.Refresh(t.Context())))
	assert.Equal(t, "two", servedText(t, rows))
	assert.Equal(t, [2]int64{2, 1}, served(table))
	assert.Equal(t, [2]int64{1, 0}, served(pinned))
	info, err := table.Info()
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 1}, []int64{info.Version, snapshot.Info().Version})

	require.NoError(t, table.Close())
	assert.Equal(t, "one", servedText(t, rows.At(snapshot)), "a snapshot outlives its table")
	if runtime.GOOS == "linux" {
		assert.Len(t, tabletest.Mappings(t, dir), 1, "only the snapshot's file")
	}
	require.NoError(t, snapshot.Close())
	_, _, getErr := rows.Get(t.Context(), 0)
	_, _, snapshotGetErr := rows.At(snapshot).Get(t.Context(), 0)
	_, scanErr := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	_, snapshotErr := table.Snapshot()
	_, infoErr := table.Info()
	for _, err := range []error{getErr, snapshotGetErr, scanErr, snapshotErr, infoErr, table.Refresh(t.Context()), tabletest.BindError[int, []any](table)} {
		require.ErrorIs(t, err, reader.ErrClosed)
	}
}

func TestAScanKeepsItsVersionThroughSwapAndClose(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	table := tabletest.Open(t, dir, nil)
	var got []tabletest.Item
	for row, err := range tabletest.Bind[int64, tabletest.Item](t, table).Scan(t.Context(), reader.Query{}) {
		require.NoError(t, err)
		got = append(got, row)
		if len(got) == 1 {
			commitText(t, dir, "two")
			require.NoError(t, errors.Join(table.Refresh(t.Context()), table.Close()))
		}
	}
	assert.Equal(t, tabletest.Items(100, "one"), got)
}

func TestPollingFindsNewVersions(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	swaps := make(chan string, 1)
	table := tabletest.Open(t, dir, &reader.Options{Poll: time.Millisecond, OnSwap: func(from, to schema.Commit, err error) {
		swaps <- fmt.Sprint(from.Version, to.Version, err)
	}})
	commitText(t, dir, "two")
	select {
	case swap := <-swaps:
		assert.Equal(t, "1 2 <nil>", swap)
	case <-time.After(time.Minute):
		t.Fatal("the table did not move")
	}
	assert.Equal(t, "two", servedText(t, tabletest.Bind[int64, tabletest.Item](t, table)))
}

func TestARefusedVersionIsReportedOnceAndTheOldOneServes(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	var swaps []string
	table := tabletest.Open(t, dir, &reader.Options{Poll: -1, OnSwap: func(from, to schema.Commit, err error) {
		swaps = append(swaps, fmt.Sprint(from.Version, to.Version, err != nil))
	}})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	checkRefused := func(kind error) {
		for range 2 {
			require.ErrorIs(t, table.Refresh(t.Context()), kind)
		}
		require.ErrorIs(t, table.Stats().SwapError, kind)
		assert.Equal(t, "one", servedText(t, rows))
	}

	options := tabletest.ByID()
	options.Force = true
	tabletest.Write(t, dir, options, struct {
		ID int64 `cistern:"id"`
	}{})
	checkRefused(reader.ErrInvalid)

	commitText(t, dir, "three")
	require.NoError(t, os.Remove(tabletest.Path(t, dir, tabletest.Inspect(t, dir).Manifest.Layers[0].Path)))
	checkRefused(reader.ErrCorrupt)

	options.Columns = tabletest.Columns(t, "added", "bool", "text", "string", "id", "int32")
	tabletest.Write(t, dir, options, []any{true, "four", 0})
	require.NoError(t, table.Refresh(t.Context()))
	assert.Equal(t, "four", servedText(t, rows), "columns bind by name")
	assert.Equal(t, [2]int64{4, 1}, served(table))
	require.NoError(t, table.Stats().SwapError)
	assert.Equal(t, []string{"1 2 true", "1 3 true", "1 4 false"}, swaps)
}

func TestReadsRaceSwapsAndClose(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "0")
	table := tabletest.Open(t, dir, &reader.Options{Poll: time.Millisecond})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	ctx := t.Context()
	var keys []int64
	for _, item := range tabletest.Items(100, "") {
		keys = append(keys, item.ID)
	}
	var group sync.WaitGroup
	var completed atomic.Int64
	for _, read := range []func() ([]tabletest.Item, error){
		func() ([]tabletest.Item, error) { return tabletest.Collect(rows.Scan(ctx, reader.Query{})) },
		func() ([]tabletest.Item, error) {
			got, _, err := rows.GetMany(ctx, keys)
			return got, err
		},
		func() (got []tabletest.Item, _ error) {
			snapshot, err := table.Snapshot()
			if err != nil {
				return nil, err
			}
			defer snapshot.Close()
			for i := 0; i < len(keys) && err == nil; i++ {
				_, err = rows.At(snapshot).View(ctx, keys[i], func(row *tabletest.Item) error {
					got = append(got, *row)
					return nil
				})
			}
			return got, err
		},
	} {
		for range 2 {
			group.Go(func() {
				got, err := read()
				for ; err == nil; got, err = read() {
					assert.True(t, len(got) > 0 && slices.Equal(tabletest.Items(100, got[0].Text), got), "one version, whole: %v", got)
					completed.Add(1)
					runtime.Gosched()
				}
				assert.ErrorIs(t, err, reader.ErrClosed)
			})
		}
	}
	for version := range 12 {
		commitText(t, dir, strconv.Itoa(version+1))
		require.NoError(t, table.Refresh(ctx))
	}
	require.NoError(t, table.Close())
	group.Wait()
	assert.Positive(t, completed.Load())
	assert.EqualValues(t, 12, table.Stats().Swaps)
}

func TestCallersStopReads(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	table := tabletest.Open(t, dir, nil)
	rows := tabletest.Bind[int64, tabletest.Item](t, table)

	errEnough, lent := errors.New("enough"), 0
	stop := func(*tabletest.Item) error {
		lent++
		return errEnough
	}
	require.ErrorIs(t, rows.ViewScan(t.Context(), stop, reader.Query{}), errEnough)
	_, err := rows.View(t.Context(), 0, stop)
	require.ErrorIs(t, err, errEnough)
	for row, err := range rows.Scan(t.Context(), reader.Query{}, reader.Query{}) {
		require.NoError(t, err)
		if stop(&row) != nil {
			break
		}
	}
	assert.Equal(t, 3, lent)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	scanErr := rows.ViewScan(ctx, func(*tabletest.Item) error {
		cancel()
		return nil
	}, reader.Query{})
	_, _, getErr := rows.Get(ctx, 0)
	_, _, manyErr := rows.GetMany(ctx, []int64{0})
	_, openErr := reader.Open(ctx, dir, nil)
	for _, err := range []error{scanErr, getErr, manyErr, openErr, table.Refresh(ctx)} {
		require.ErrorIs(t, err, context.Canceled)
	}
	require.NoError(t, table.Stats().SwapError)
	assert.Equal(t, "one", servedText(t, rows), "a context bounds a call, never the handle")
}

func TestATableSurvivesAChangeOfWorkingDirectory(t *testing.T) {
	dir := tabletest.Dir(t)
	commitText(t, dir, "one")
	t.Chdir(string(dir))
	rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, store.Dir("."), nil))
	t.Chdir(t.TempDir())
	assert.Equal(t, "one", servedText(t, rows))
}

func TestAWrapperThatEmbedsADirIsMapped(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "text")...)
	for want, st := range map[string]store.Store{"mmap": struct{ store.Dir }{dir}, "store": struct{ store.Store }{dir}} {
		explained, err := tabletest.Snapshot(t, tabletest.Open(t, st, nil)).Explain(t.Context(), reader.Key{2})
		require.NoError(t, err)
		assert.Equal(t, want, explained.Tier)
	}
}
