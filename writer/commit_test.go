package writer_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

var (
	errInjected      = errors.New("injected fault")
	oldRows, newRows = tabletest.Items(20, "old"), tabletest.Items(20, "new")
)

func oldTable(t *testing.T) store.Dir {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), oldRows...)
	return dir
}

func served(t *testing.T, st store.Store) []tabletest.Item {
	return tabletest.ReadAll[tabletest.Item](t, st, "")
}

// A fault stands in for the call that it strikes and, if it lasts, for every later one.
type fault struct {
	applied bool // the store acts, and only its reply is lost
	lasts   bool // as when the network goes, or the process is killed
	cancels bool // the caller gives up instead
}

func TestAFaultAtAnyStepLeavesTheTableOldOrNew(t *testing.T) {
	for _, f := range []fault{{}, {applied: true}, {lasts: true}, {applied: true, lasts: true}, {cancels: true}, {applied: true, cancels: true}} {
		t.Run(fmt.Sprintf("%+v", f), func(t *testing.T) {
			t.Parallel()
			step := 0
			for f.strike(t, step) {
				step++
			}
			assert.GreaterOrEqual(t, step, 9, "two loads of the base, two data files, a range index, a manifest and a swap")
		})
	}
}

// strike builds with the fault at one step, and reports whether the build got that far.
func (f fault) strike(t *testing.T, step int) bool {
	dir := oldTable(t)
	before := tabletest.Objects(t, dir, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var struck, deleted, staging atomic.Bool
	spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "Delete" {
			deleted.Store(true)
		}
		if call.Method == "Create" && strings.HasSuffix(call.Name, "range.index") {
			staging.Store(true)
		}
		if call.Number < step || call.Number > step && !f.lasts {
			return apply()
		}
		struck.Store(true)
		if f.cancels && staging.Load() {
			cancel()
			return apply() // the call's own context outlasts the caller's
		}
		if f.applied && call.Number == step {
			_ = apply()
		}
		if f.cancels {
			cancel()
			return ctx.Err()
		}
		return errInjected
	}}
	options := tabletest.ByID()
	options.Partitions, options.Memory = 2, 1<<20
	commit, err := tabletest.TryWrite(ctx, spy, options, newRows...)

	require.NoError(t, admin.Verify(t.Context(), dir, ""), "step %d", step)
	switch {
	case err == nil:
		require.Equal(t, newRows, served(t, dir), "step %d", step)
		require.EqualValues(t, 2, commit.Version)
		require.Len(t, tabletest.Objects(t, dir, ""), len(before)+4, "step %d", step)
	case errors.Is(err, writer.ErrCommitUnknown):
		require.True(t, f.lasts, "a passing fault must be seen through")
		require.False(t, deleted.Load(), "step %d", step)
		require.Equal(t, f.applied, slices.Equal(newRows, served(t, dir)))
		require.NoError(t, admin.Verify(t.Context(), dir, commit.WriteID))
		settled, err := admin.Publish(t.Context(), dir, commit.WriteID, nil)
		require.NoError(t, err)
		require.EqualValues(t, 2, settled.Version)
	default:
		require.True(t, errors.Is(err, errInjected) || f.cancels && errors.Is(err, context.Canceled), "step %d: %v", step, err)
		require.Equal(t, oldRows, served(t, dir), "step %d", step)
		if staging.Load() {
			require.False(t, f.cancels, "a cancelled write is either deleted or committed")
			require.ErrorContains(t, err, "staged")
			publishWhatIsStaged(t, dir)
		} else if !f.lasts {
			require.Equal(t, before, tabletest.Objects(t, dir, ""), "step %d", step)
		}
	}
	return struck.Load()
}

func publishWhatIsStaged(t *testing.T, dir store.Dir) {
	staged, err := admin.Staged(t.Context(), dir)
	require.NoError(t, err)
	for _, write := range staged {
		_, err := admin.Publish(t.Context(), dir, write.WriteID, nil)
		require.NoError(t, err)
		require.Equal(t, newRows, served(t, dir))
	}
}

func TestALostReplyIsSettledUnderLaterCommits(t *testing.T) {
	for _, reply := range []error{errInjected, store.ErrChanged} {
		dir := oldTable(t)
		st := tabletest.OnFirst(dir, "Swap", "", func(apply func() error) error {
			require.NoError(t, apply())
			for range 3 {
				tabletest.Write(t, dir, tabletest.ByID(), oldRows...)
			}
			return reply
		})
		assert.EqualValues(t, 2, tabletest.Write(t, st, tabletest.ByID(), newRows...).Version)
		assert.Equal(t, newRows, tabletest.ReadAll[tabletest.Item](t, dir, "2"))
	}
}

func TestASwapThatSurelyFailedLeavesTheWriteStaged(t *testing.T) {
	dir := oldTable(t)
	st := tabletest.OnFirst(dir, "Swap", "", func(func() error) error { return store.ErrNotApplied })
	staged, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), newRows...)
	require.ErrorIs(t, err, store.ErrNotApplied)
	require.ErrorContains(t, err, "stays staged as "+staged.WriteID)
	assert.Equal(t, oldRows, served(t, dir))
	assert.Len(t, tabletest.Objects(t, dir, "manifests/"), 1)
	assert.Equal(t, newRows, tabletest.ReadAll[tabletest.Item](t, dir, staged.WriteID))
}

func TestALoserAtTheSwapStaysStaged(t *testing.T) {
	dir := oldTable(t)
	rival := tabletest.Items(20, "rival")
	st := tabletest.OnFirst(dir, "Swap", "", func(apply func() error) error {
		tabletest.Write(t, dir, tabletest.ByID(), rival...)
		return apply()
	})
	staged, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), newRows...)
	require.ErrorIs(t, err, writer.ErrConflict)
	require.ErrorContains(t, err, "stays staged as "+staged.WriteID)
	assert.Equal(t, rival, served(t, dir))
	assert.Equal(t, newRows, tabletest.ReadAll[tabletest.Item](t, dir, staged.WriteID))
	assert.Len(t, tabletest.Objects(t, dir, "manifests/"), 2)
}

func TestOneOfRacingWritersWins(t *testing.T) {
	dir := tabletest.Dir(t)
	for version := range int64(4) {
		writers := make([]*writer.Writer[tabletest.Item], 4)
		for i := range writers {
			writers[i] = begin(t, dir, tabletest.ByID(), tabletest.Items(20, fmt.Sprint(i))...)
		}
		commits, failures := make([]schema.Commit, len(writers)), make([]error, len(writers))
		var group sync.WaitGroup
		for i, w := range writers {
			group.Go(func() { commits[i], failures[i] = w.Commit(t.Context()) })
		}
		group.Wait()
		winner := slices.Index(failures, nil)
		require.GreaterOrEqual(t, winner, 0, failures)
		assert.Equal(t, version+1, commits[winner].Version)
		assert.Equal(t, tabletest.Items(20, fmt.Sprint(winner)), served(t, dir))
		for _, err := range slices.Delete(failures, winner, winner+1) {
			require.ErrorIs(t, err, writer.ErrConflict)
		}
	}
}

func begin[R any](t *testing.T, st store.Store, options writer.Options, rows ...R) *writer.Writer[R] {
	w, err := writer.New[R](t.Context(), st, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	require.NoError(t, w.Add(t.Context(), rows...))
	return w
}

func TestGuardsRefuseLikelyMistakes(t *testing.T) {
	for message, write := range map[string]struct {
		key  []string
		rows int
	}{
		"it would leave 9 rows of 20":                                {[]string{"id"}, 9},
		"it would leave 0 rows of 20":                                {[]string{"id"}, 0},
		"changes the key from (id int64) to (id int64, text string)": {[]string{"id", "text"}, 20},
	} {
		dir := oldTable(t)
		staged, err := tabletest.TryWrite(t.Context(), dir, writer.Options{Key: write.key}, newRows[:write.rows]...)
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, message)
		assert.Zero(t, staged.Version)
		assert.Equal(t, oldRows, served(t, dir))
		assert.Len(t, tabletest.ReadAll[tabletest.Item](t, dir, staged.WriteID), write.rows)

		tabletest.Write(t, dir, writer.Options{Key: write.key, Force: true}, newRows[:write.rows]...)
		assert.Len(t, served(t, dir), write.rows)
	}
	assert.EqualValues(t, 2, tabletest.Write(t, oldTable(t), tabletest.ByID(), newRows[:10]...).Version, "exactly half")
}

func TestForceDoesNotPassAConflict(t *testing.T) {
	dir := oldTable(t)
	w := begin(t, dir, writer.Options{Key: []string{"id"}, Force: true}, newRows...)
	tabletest.Write(t, dir, tabletest.ByID(), oldRows...)
	_, err := w.Commit(t.Context())
	require.ErrorIs(t, err, writer.ErrConflict)
}

func TestAWriteDoesNotLandOnAReplacedTable(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		dir := oldTable(t)
		w := begin(t, dir, tabletest.ByID(), newRows...)
		require.NoError(t, os.RemoveAll(string(dir)))
		if replaced {
			tabletest.Write(t, dir, tabletest.ByID(), oldRows...)
		}
		_, err := w.Commit(t.Context())
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, "removed or replaced")
	}
}

func TestAFailedWriterNeverCommits(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	options := tabletest.ByID()
	options.Columns = tabletest.Columns(t, "id", "int64")
	for want, fail := range map[error]func(w *writer.Writer[[]any]) error{
		writer.ErrInvalid: func(w *writer.Writer[[]any]) error { return w.Add(t.Context(), []any{"text"}) },
		context.Canceled:  func(w *writer.Writer[[]any]) error { return w.Add(cancelled, []any{2}) },
		writer.ErrClosed:  func(w *writer.Writer[[]any]) error { return errors.Join(w.Close(), w.Add(t.Context())) },
	} {
		dir := tabletest.Dir(t)
		w := begin(t, dir, options, []any{1})
		require.ErrorIs(t, fail(w), want)
		require.ErrorIs(t, w.Add(t.Context(), []any{3}), want)
		_, err := w.Commit(t.Context())
		require.ErrorIs(t, err, want)
		assert.Empty(t, tabletest.Objects(t, dir, ""))
	}

	dir := tabletest.Dir(t)
	w := begin(t, dir, options, []any{1})
	_, err := w.Commit(cancelled)
	require.ErrorIs(t, err, context.Canceled)
	_, err = w.Commit(t.Context())
	require.ErrorIs(t, err, writer.ErrClosed)
	_, err = reader.Open(t.Context(), dir, nil)
	require.ErrorIs(t, err, reader.ErrNoTable)
}

func TestACommitAfterTheGivenBaseConflicts(t *testing.T) {
	dir, options := tabletest.Dir(t), tabletest.ByID()
	tabletest.Write(t, dir, options, tabletest.Items(10, "first")...)

	options.Base = new(int64(0))
	staged, err := tabletest.TryWrite(t.Context(), dir, options, tabletest.Items(2, "stale")...)
	require.ErrorIs(t, err, writer.ErrConflict)
	refused, ok := errors.AsType[*writer.RefusedError](err)
	require.True(t, ok)
	require.Equal(t, staged.WriteID, refused.WriteID)
	require.True(t, refused.NeedsDiscardNewer && refused.NeedsForce, "it also loses over half the rows")

	options.Base = new(int64(2))
	_, err = writer.New[tabletest.Item](t.Context(), dir, options)
	require.ErrorIs(t, err, writer.ErrInvalid)

	options.Base = new(int64(1))
	require.EqualValues(t, 2, tabletest.Write(t, dir, options, tabletest.Items(10, "second")...).Version)
}

func TestACommitThatCannotBeSyncedIsNotCalledDone(t *testing.T) {
	spy := &tabletest.Spy{Store: tabletest.Dir(t), Intercept: func(call tabletest.Call, apply func() error) error {
		if err := apply(); err != nil || call.Method != "Swap" {
			return err
		}
		return store.ErrNotDurable
	}}
	commit, err := tabletest.TryWrite(t.Context(), spy, tabletest.ByID(), tabletest.Items(3, "a")...)
	require.ErrorIs(t, err, writer.ErrCommitUnknown)
	require.EqualValues(t, 1, commit.Version)
	require.Equal(t, tabletest.Items(3, "a"), tabletest.ReadAll[tabletest.Item](t, spy, ""))
}
