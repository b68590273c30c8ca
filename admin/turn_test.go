package admin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// keepAppending has some writers append without a pause, until the test ends.
func keepAppending(t *testing.T, st store.Store, writers int, noCompact bool) {
	var group sync.WaitGroup
	var id atomic.Int64
	t.Cleanup(group.Wait)
	for range writers {
		group.Go(func() {
			for t.Context().Err() == nil {
				options := writer.Options{Append: true, NoCompact: noCompact, Memory: 1 << 20}
				_, err := tabletest.TryWrite(t.Context(), st, options, tabletest.Item{ID: -id.Add(1)})
				if t.Context().Err() == nil && !errors.Is(err, writer.ErrConflict) {
					assert.NoError(t, err)
				}
			}
		})
	}
}

func TestAFarCommitLandsSoonBesideBusyWritersAndSaysThatItWaits(t *testing.T) {
	deleteOne := func(ctx context.Context, st store.Store) (schema.Commit, error) {
		return admin.Delete(ctx, st, reader.Query{Prefix: reader.Key{2}})
	}
	hold := func(ctx context.Context, st store.Store) (schema.Commit, error) { return admin.SetHold(ctx, st, true) }
	for _, c := range []struct {
		name      string
		operation schema.Operation
		writers   int
		isFull    bool
		run       func(context.Context, store.Store) (schema.Commit, error)
	}{
		{"one writer", schema.Hold, 1, false, hold},
		{"eight writers", schema.Hold, 8, false, hold},
		{"one writer", schema.Rollback, 1, false, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.Rollback(ctx, st, &admin.RollbackOptions{To: 1})
		}},
		{"one writer", schema.Delete, 1, false, deleteOne},
		{"a writer that takes all the room", schema.Delete, 1, true, deleteOne},
		{"one writer", schema.Collect, 1, false, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			result, err := admin.GC(ctx, st, &admin.GCOptions{Retain: new(time.Duration(0))})
			if err != nil {
				return schema.Commit{}, err
			}
			return *result.Commit, nil
		}},
		{"one writer", schema.Compact, 1, false, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return admin.Compact(ctx, st, &admin.CompactOptions{Full: true})
		}},
		{"one writer", schema.Append, 1, false, func(ctx context.Context, st store.Store) (schema.Commit, error) {
			return tabletest.TryWrite(ctx, st, tabletest.Appending(), tabletest.Item{ID: 1})
		}},
	} {
		t.Run(fmt.Sprint(c.operation, " beside ", c.name), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				dir := tabletest.Dir(t)
				tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(50_000, "too many for an append to merge")...)
				tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{ID: 3})
				for layers := 2; c.isFull && layers < schema.MaxLayers; layers++ {
					tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{ID: 3})
				}
				keepAppending(t, slowed(dir, 15*time.Millisecond), c.writers, c.isFull)
				time.Sleep(time.Second)

				var waits []writer.Wait
				ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
				defer cancel()
				commit, err := c.run(writer.OnWait(ctx, func(w writer.Wait) { waits = append(waits, w) }), slowed(dir, 100*time.Millisecond))
				require.NoError(t, errors.Join(err, ctx.Err()))
				assert.Equal(t, c.operation, commit.Operation)
				require.NotEmpty(t, waits)
				assert.Positive(t, waits[0].Elapsed)
				assert.Equal(t, 1, waits[0].Attempts)
			})
		})
	}
}

func timeToAppend(t *testing.T, st store.Store) time.Duration {
	began := time.Now()
	tabletest.Write(t, st, tabletest.Appending(), tabletest.Item{})
	return time.Since(began)
}

func TestAMarkerThatIsLeftBehindCostsOneBoundedWait(t *testing.T) {
	for marker, lease := range map[string]time.Duration{
		`{"id": "a", "lease_ms": 8000}`:                8 * time.Second,
		`{"id": "a", "lease_ms": 9223372036854775807}`: 30 * time.Second,
		`{"id": "a", "lease_ms": -1}`:                  3 * time.Second,
		`{"id": "a", "lea`:                             3 * time.Second,
		``:                                             3 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := tabletest.Dir(t)
			commit(t, dir, "first")
			require.NoError(t, dir.Create(t.Context(), format.MarkerPath, strings.NewReader(marker)))
			took := timeToAppend(t, dir)
			assert.GreaterOrEqual(t, took, lease, marker)
			assert.Less(t, took, lease+5*time.Second, marker)
			assert.Zero(t, timeToAppend(t, dir), marker)
		})
	}
}

func TestACommitLandsWhateverBecomesOfItsRequestsForTheMarker(t *testing.T) {
	for _, failing := range []string{"Load", "Create", "Delete"} {
		synctest.Test(t, func(t *testing.T) {
			dir := tabletest.Dir(t)
			commit(t, dir, "first")
			require.NoError(t, dir.Create(t.Context(), format.MarkerPath, strings.NewReader("{}")))
			faulty := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
				if call.Method == failing && (call.Name == format.MarkerPath || call.Method == "Delete") {
					return errInjected
				}
				return apply()
			}}
			overtaken := before(faulty, "Swap", func() { setHold(t, tabletest.IgnoringMarkers(dir), true) })
			began := time.Now()
			rollback(t, overtaken, admin.RollbackOptions{To: 1})
			assert.Less(t, time.Since(began), 5*time.Second, failing)
		})
	}
}

func TestACommitThatIsAlwaysOvertakenGivesUpAndLeavesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := tabletest.Dir(t)
		commit(t, dir, "first")
		swaps := 0
		overtaken := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if call.Method == "Swap" {
				swaps++
				require.LessOrEqual(t, swaps, 100)
				tabletest.Write(t, tabletest.IgnoringMarkers(dir), tabletest.Appending(), tabletest.Items(0, "")...)
			}
			return apply()
		}}
		_, err := admin.SetHold(t.Context(), overtaken, true)
		require.ErrorIs(t, err, writer.ErrBusy)
		assert.Len(t, tabletest.Objects(t, dir, format.ManifestPrefix), 1+swaps)
		assert.Empty(t, tabletest.Objects(t, dir, format.MarkerPath))
	})
}

func TestACommitThatIsCancelledGivesUpItsTurn(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "first")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelled := tabletest.OnFirst(dir, "Create", format.MarkerPath, func(create func() error) error {
		defer cancel()
		return create()
	})
	overtaken := before(cancelled, "Swap", func() { commit(t, dir, "second") })
	_, err := admin.SetHold(ctx, overtaken, true)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, tabletest.Objects(t, dir, format.MarkerPath))
}

func TestACommitThatHasWaitedIsNotMadeToAnotherTable(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "first")
	require.NoError(t, dir.Create(t.Context(), format.MarkerPath, strings.NewReader("{}")))
	replace := sync.OnceFunc(func() {
		require.NoError(t, dir.Delete(t.Context(), tabletest.Objects(t, dir, "")))
		commit(t, dir, "another table")
	})
	_, err := admin.SetHold(writer.OnWait(t.Context(), func(writer.Wait) { replace() }), dir, true)
	require.ErrorIs(t, err, writer.ErrConflict)
	assert.False(t, tabletest.Info(t, dir).Held)
}

func TestACommitWithNoRivalTakesFourRoundTrips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := tabletest.Dir(t)
		commit(t, dir, "first")
		began := time.Now()
		setHold(t, slowed(dir, time.Second), true)
		assert.Equal(t, 4*time.Second, time.Since(began), "the pointer, the manifest, the new manifest and the swap")
	})
}
