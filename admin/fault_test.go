package admin_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

var errInjected = errors.New("injected fault")

// failingStore fails one call, listings included, and if the fault lasts every later one.
type failingStore struct {
	tabletest.Spy
	step           int64
	applied, lasts bool
	calls          atomic.Int64
}

func (f *failingStore) call(_ tabletest.Call, apply func() error) error {
	number := f.calls.Add(1) - 1
	if number < f.step || number > f.step && !f.lasts {
		return apply()
	}
	if f.applied && number == f.step {
		_ = apply() // the reply is lost
	}
	return errInjected
}

func (f *failingStore) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	if err := f.call(tabletest.Call{}, func() error { return nil }); err != nil {
		return func(yield func(string, error) bool) { yield("", err) }
	}
	return f.Store.List(ctx, prefix)
}

// failEachStep runs an operation on a table of three versions, failing its call 0, then 1, and so on.
func failEachStep(t *testing.T, leastSteps int64, operate func(t *testing.T, dir store.Dir, faulty store.Store)) {
	for kind := range 4 {
		applied, lasts := kind&1 != 0, kind&2 != 0
		t.Run(fmt.Sprintf("applied=%t,lasts=%t", applied, lasts), func(t *testing.T) {
			t.Parallel()
			for step := int64(0); ; step++ {
				dir := tabletest.Dir(t)
				for _, text := range []string{"one", "two", "three"} {
					commit(t, dir, text)
				}
				faulty := &failingStore{step: step, applied: applied, lasts: lasts}
				faulty.Store, faulty.Intercept = dir, faulty.call
				operate(t, dir, faulty)
				for _, retained := range history(t, dir) {
					require.NoError(t, admin.Verify(t.Context(), dir, strconv.FormatInt(retained.Version, 10)), "step %d", step)
				}
				if faulty.calls.Load() <= step {
					assert.GreaterOrEqual(t, step, leastSteps)
					return
				}
			}
		})
	}
}

func TestAFaultAtAnyStepOfGCLeavesTheRestToTheNextRun(t *testing.T) {
	failEachStep(t, 13, func(t *testing.T, dir store.Dir, faulty store.Store) {
		objects := tabletest.Objects(t, dir, "")
		result, err := admin.GC(t.Context(), faulty, &admin.GCOptions{Retain: new(time.Duration(0))})
		committed := history(t, dir)[0].Version == 4
		if err != nil {
			require.ErrorIs(t, err, errInjected)
		}
		unknown := errors.Is(err, writer.ErrCommitUnknown)
		if unknown || !committed {
			require.Subset(t, tabletest.Objects(t, dir, ""), objects)
		}
		require.Equal(t, committed || unknown, result.Commit != nil)

		gc(t, dir, 0)
		require.Equal(t, "three", textAt(t, dir, ""))
		require.Len(t, tabletest.Objects(t, dir, "data/"), 2)
	})
}

func TestAFaultAtAnyStepOfARollbackLetsItBeRetried(t *testing.T) {
	failEachStep(t, 6, func(t *testing.T, dir store.Dir, faulty store.Store) {
		options := &admin.RollbackOptions{From: 3}
		commit, err := admin.Rollback(t.Context(), faulty, options)
		latest := history(t, dir)[0]
		switch {
		case err == nil:
			require.Equal(t, latest, commit)
		case errors.Is(err, writer.ErrCommitUnknown):
			require.Equal(t, latest.Version == 4, latest.WriteID == commit.WriteID)
		default:
			require.ErrorIs(t, err, errInjected)
			require.EqualValues(t, 3, latest.Version)
		}
		_, err = admin.Rollback(t.Context(), dir, options)
		require.Equal(t, latest.Version == 4, errors.Is(err, writer.ErrConflict), err)
		require.Equal(t, "two", textAt(t, dir, ""))
	})
}

// Every commit here loses its first swap, so that it is written twice.
func TestNoObjectButThePointerIsEverOverwritten(t *testing.T) {
	dir := tabletest.Dir(t)
	writes := map[string]int{}
	watched := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "Create" || call.Method == "Swap" {
			writes[call.Name]++
		}
		return apply()
	}}
	overtaken := func() store.Store {
		return before(watched, "Swap", func() {
			setHold(t, watched, true)
			setHold(t, watched, false)
		})
	}
	tabletest.Write(t, watched, tabletest.ByID(), tabletest.Items(4, "same rows")...)
	for range 2 {
		tabletest.Write(t, overtaken(), tabletest.ByID(), tabletest.Items(4, "same rows")...)
		rollback(t, overtaken(), admin.RollbackOptions{})
		gc(t, overtaken(), 0)
	}
	assert.Equal(t, 1+6*4, writes[format.PointerPath])
	delete(writes, format.PointerPath)
	delete(writes, format.MarkerPath) // created afresh each time, and never replaced
	for name, count := range writes {
		assert.Equal(t, 1, count, name)
	}
}
