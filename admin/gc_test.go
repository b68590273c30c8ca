package admin_test

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

func gc(t *testing.T, st store.Store, retain time.Duration) admin.GCResult {
	t.Helper()
	result, err := admin.GC(t.Context(), st, &admin.GCOptions{Retain: &retain})
	require.NoError(t, err)
	return result
}

// at runs fn under a clock that starts at some time after an epoch, which every call shares.
func at(t *testing.T, sinceEpoch time.Duration, fn func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(sinceEpoch)
		fn(t)
	})
}

func commitAt(t *testing.T, dir store.Dir, times ...time.Duration) {
	for _, when := range times {
		at(t, when, func(t *testing.T) { commit(t, dir, when.String()) })
	}
}

// gcAt collects with the default retention.
func gcAt(t *testing.T, dir store.Dir, when time.Duration) (result admin.GCResult) {
	at(t, when, func(t *testing.T) {
		var err error
		result, err = admin.GC(t.Context(), dir, nil)
		require.NoError(t, err)
	})
	return result
}

func TestAVersionIsKeptForAWeekAfterItIsReplaced(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 0, 100*day, 101*day)
	assert.Equal(t, admin.GCResult{OldestVersion: 1, Deleted: []string{}}, gcAt(t, dir, 107*day-time.Second))
	assert.EqualValues(t, 1, gcAt(t, dir, 107*day).Expired)
	require.NoError(t, admin.Verify(t.Context(), dir, "2"))

	_, err := reader.Open(t.Context(), dir, &reader.Options{Version: "1"})
	require.ErrorIs(t, err, reader.ErrNoVersion)
	require.ErrorContains(t, err, "version 1 has expired: the oldest that the table retains is 2")
	assert.EqualValues(t, 2, commit(t, dir, "later").OldestVersion)
	assert.Len(t, history(t, dir), 4)
}

func TestADryRunReportsWhatARunThenDeletes(t *testing.T) {
	dir := tabletest.Dir(t)
	kept, replaced := commit(t, dir, "kept"), commit(t, dir, "replaced")
	abandoned := stage(t, dir, 4, "abandoned")
	rollback(t, dir, admin.RollbackOptions{})
	leftovers := []string{"data/" + kept.WriteID + "/0-retried.cst", "manifests/2-" + strings.Repeat("0", 32) + ".manifest"}
	for _, name := range leftovers {
		require.NoError(t, dir.Create(t.Context(), name, strings.NewReader("left over")))
	}
	objects := tabletest.Objects(t, dir, "")

	dry, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0)), DryRun: true})
	require.NoError(t, err)
	assert.Equal(t, objects, tabletest.Objects(t, dir, ""))

	result := gc(t, dir, 0)
	assert.Equal(t, schema.Collect, result.Commit.Operation)
	dry.Commit = result.Commit
	assert.Equal(t, dry, result)
	assert.Equal(t, replaced.Bytes+abandoned.Bytes, result.Bytes)
	assert.Subset(t, result.Deleted, leftovers)
	assert.Len(t, result.Deleted, 8, "those, two manifests, and two writes of two objects each")
	left := tabletest.Objects(t, dir, "")
	assert.Equal(t, result.Deleted, slices.DeleteFunc(objects, func(name string) bool { return slices.Contains(left, name) }))
	assert.Equal(t, "kept", textAt(t, dir, ""))

	_, err = admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(-time.Second)})
	require.ErrorIs(t, err, reader.ErrInvalid)
}

func TestCollectingAnIdleTableComesToRest(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 0, day)
	require.NotNil(t, gcAt(t, dir, 2*week).Commit)
	objects := tabletest.Objects(t, dir, "")
	for weeks := range time.Duration(3) {
		assert.Nil(t, gcAt(t, dir, (4+2*weeks)*week).Commit)
		assert.Nil(t, gc(t, dir, 0).Commit)
	}
	assert.Equal(t, objects, tabletest.Objects(t, dir, ""))
	assert.Equal(t, schema.Rebuild, history(t, dir)[1].Operation, "the commit that made the rows stays")
}

func TestAWriteOnAnIdleTableExpiresAWeekAfterItIsFirstSeen(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 0)
	write := stage(t, dir, 4, "abandoned")
	assert.NotNil(t, gcAt(t, dir, 100*day).Commit)
	assert.Nil(t, gcAt(t, dir, 106*day).Commit)
	assert.Equal(t, []schema.Commit{write}, staged(t, dir))
	assert.Len(t, gcAt(t, dir, 107*day).Deleted, 2)
	assert.Nil(t, gcAt(t, dir, 200*day).Commit)
}

func TestAWriteThatAHoldKeptWaitingLastsAWeekFromTheRelease(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 0)
	write := stage(t, dir, 4, "waiting")
	at(t, day, func(t *testing.T) { setHold(t, dir, true) })
	at(t, 30*day, func(t *testing.T) { setHold(t, dir, false) })
	gcAt(t, dir, 36*day)
	assert.Equal(t, []schema.Commit{write}, staged(t, dir))
	gcAt(t, dir, 37*day)
	assert.Empty(t, staged(t, dir))
}

func TestAHoldProtectsAWriteThatACollectorHadAlreadyDated(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 0)
	write := stage(t, dir, 4, "waiting")
	require.NotNil(t, gcAt(t, dir, day).Commit)
	at(t, 2*day, func(t *testing.T) { setHold(t, dir, true) })
	at(t, 30*day, func(t *testing.T) { setHold(t, dir, false) })
	gcAt(t, dir, 36*day)
	assert.Equal(t, []schema.Commit{write}, staged(t, dir))
	gcAt(t, dir, 37*day)
	assert.Empty(t, staged(t, dir))
}

func TestHoldsDoNotStopCollectionForGood(t *testing.T) {
	frequent := tabletest.Dir(t)
	for when := time.Duration(0); when < 30*day; when += 3 * day {
		commitAt(t, frequent, when)
		at(t, when+day, func(t *testing.T) { setHold(t, frequent, true) })
		at(t, when+2*day, func(t *testing.T) { setHold(t, frequent, false) })
	}
	assert.EqualValues(t, 19, gcAt(t, frequent, 30*day).OldestVersion, "the commit of day 18, a week before the hold of day 25")

	misdated := tabletest.Dir(t)
	commitAt(t, misdated, 0)
	at(t, day, func(t *testing.T) { setHold(t, misdated, true) })
	at(t, 9000*day, func(t *testing.T) { setHold(t, misdated, false) })
	commitAt(t, misdated, 3*day)
	assert.EqualValues(t, 4, gcAt(t, misdated, 30*day).OldestVersion)
}

func TestACommitFromASlowClockDoesNotExpireWhatItReplaced(t *testing.T) {
	dir := tabletest.Dir(t)
	commitAt(t, dir, 50*day, 0)
	assert.EqualValues(t, 1, gcAt(t, dir, 100*day).OldestVersion)
	commitAt(t, dir, 101*day, 101*day-time.Minute)
	assert.EqualValues(t, 4, gcAt(t, dir, 108*day).OldestVersion, "a little skew is no reason to wait")
}

func TestManyVersionsTakeFewRoundTrips(t *testing.T) {
	const versions, roundTrip = 64, 20 * time.Millisecond
	dir := tabletest.Dir(t)
	for range versions {
		commit(t, dir, "published")
		stage(t, dir, 4, "staged")
	}
	synctest.Test(t, func(t *testing.T) { // its clock moves only by these sleeps
		remote := slowed(dir, roundTrip)
		roundTrips := func(fn func()) int {
			began := time.Now()
			fn()
			return int(time.Since(began) / roundTrip)
		}
		assert.LessOrEqual(t, roundTrips(func() { assert.Len(t, history(t, remote), versions) }), 8)
		assert.LessOrEqual(t, roundTrips(func() { assert.Len(t, staged(t, remote), versions) }), 10)
		assert.LessOrEqual(t, roundTrips(func() { assert.EqualValues(t, versions-1, gc(t, remote, 0).Expired) }), 17)
	})
}

func TestOneWrongClockNeitherEmptiesNorStopsCollection(t *testing.T) {
	slow := tabletest.Dir(t)
	commitAt(t, slow, 50*day, 99*day, 0)
	assert.EqualValues(t, 1, gcAt(t, slow, 100*day).OldestVersion)

	fast := tabletest.Dir(t)
	commitAt(t, fast, 0, 9000*day, 50*day, 99*day)
	assert.EqualValues(t, 1, gcAt(t, fast, day).OldestVersion, "a collector that is behind collects less")
	assert.EqualValues(t, 3, gcAt(t, fast, 100*day).OldestVersion)
	assert.EqualValues(t, 4, gcAt(t, fast, 9999*day).OldestVersion, "and one that is ahead still keeps the current rows")
}

// Before each store call of a build in turn, time passes and another commit is made, and then a collector runs.
func TestCollectionAgainstAWriteInFlight(t *testing.T) {
	for _, retain := range []time.Duration{0, time.Nanosecond, time.Hour, week} {
		refusals := 0
		for step, struck := 0, true; struck; step++ {
			dir := tabletest.Dir(t)
			synctest.Test(t, func(t *testing.T) {
				commit(t, dir, "older")
				commit(t, dir, "old")
				struck = false
				spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
					if call.Number == step {
						struck = true
						synctest.Wait() // a call that runs beside this one must not see the hold
						setHold(t, dir, true)
						setHold(t, dir, false)
						time.Sleep(day)
						gc(t, dir, retain)
					}
					return apply()
				}}
				_, err := tabletest.TryWrite(t.Context(), spy, writer.Options{Key: []string{"id"}, Memory: 1 << 20}, tabletest.Items(4, "new")...)
				want := "new"
				if err != nil {
					require.ErrorIs(t, err, writer.ErrConflict)
					require.ErrorContains(t, err, "has expired")
					want, refusals = "old", refusals+1
				}
				require.Equal(t, want, textAt(t, dir, ""))
				require.Empty(t, staged(t, dir))
			})
		}
		assert.Equal(t, retain < day, refusals > 0, "only a write that outlasts the retention of %v is refused", retain)
	}
}

func TestExpiredWritesAreNeitherListedNorPublished(t *testing.T) {
	dir := tabletest.Dir(t)
	restored := commit(t, dir, "restored")
	replaced, doomed := commit(t, dir, "replaced"), stage(t, dir, 4, "doomed")
	rollback(t, dir, admin.RollbackOptions{})
	stalled := before(dir, "Delete", func() {
		assert.Empty(t, staged(t, dir))
		for _, write := range []schema.Commit{restored, replaced, doomed} {
			_, err := admin.Publish(t.Context(), dir, write.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
			require.ErrorIs(t, err, writer.ErrConflict)
			require.ErrorContains(t, err, "has expired")
		}
		commit(t, dir, "begun after the listing")
	})
	gc(t, stalled, 0)
	assert.Empty(t, staged(t, dir))
	assert.Equal(t, "begun after the listing", textAt(t, dir, ""))
}

func TestAnOvertakenCollectorKeepsWhatTheWinnerNames(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	commit(t, dir, "two")
	gc(t, before(dir, "Swap", func() { rollback(t, dir, admin.RollbackOptions{}) }), 0)
	assert.Equal(t, "one", textAt(t, dir, ""))
	assert.Len(t, tabletest.Objects(t, dir, "data/"), 2)
}

func TestReadsOfTheHistoryOutrunACollector(t *testing.T) {
	for name, read := range map[string]func(store.Store) error{
		"history": func(st store.Store) error { _, err := admin.History(t.Context(), st); return err },
		"staged":  func(st store.Store) error { _, err := admin.Staged(t.Context(), st); return err },
		"gc":      func(st store.Store) error { _, err := admin.GC(t.Context(), st, nil); return err },
		"verify":  func(st store.Store) error { return admin.Verify(t.Context(), st, "2") },
	} {
		for step := range 5 {
			dir := tabletest.Dir(t)
			for range 3 {
				commit(t, dir, "old")
			}
			spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
				if call.Number == step {
					commit(t, dir, "new")
					gc(t, dir, 0)
				}
				return apply()
			}}
			err := read(spy)
			if name == "verify" {
				require.ErrorIs(t, err, reader.ErrNoVersion, "step %d", step)
				require.NotErrorIs(t, err, reader.ErrCorrupt, "step %d", step)
			} else {
				require.NoError(t, err, "%s, step %d", name, step)
			}
		}
	}
}

func TestADiffOfRowsThatAreCollectedMeanwhileReportsNoDamage(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	commit(t, dir, "two")
	collect := sync.OnceFunc(func() { gc(t, dir, 0) })
	_, err := tabletest.Collect(admin.DiffRows(t.Context(), &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasPrefix(call.Name, "data/") {
			collect()
		}
		return apply()
	}}, "1", "2"))
	require.ErrorIs(t, err, reader.ErrNoVersion)
	assert.NotErrorIs(t, err, reader.ErrCorrupt)
}

// A redo that took as long as the first attempt would lose to every batch of a stream. Allocations stand for time.
func TestAnOvertakenCollectorStudiesOnlyTheNewVersions(t *testing.T) {
	dir := tabletest.Dir(t)
	for range 3 {
		at(t, 0, func(t *testing.T) { add(t, dir, item{ID: 0}) })
	}
	options := tabletest.Appending()
	options.NoCompact = false
	for i := range int64(200) {
		tabletest.Write(t, dir, options, item{ID: i})
	}
	allocations := func() uint64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.Mallocs
	}
	var attempts []uint64
	start := allocations()
	overtake := func() {
		attempts = append(attempts, allocations()-start)
		add(t, dir, item{ID: -1})
		start = allocations()
	}
	result := gc(t, tabletest.BeforeSwaps(dir, overtake, overtake), admin.DefaultRetention)
	require.Positive(t, result.Expired)
	assert.Less(t, attempts[1], attempts[0]/10)
}

func TestRebuildsThatChangeNothingExpireToo(t *testing.T) {
	dir := tabletest.Dir(t)
	options := ofEdition("")
	options.Incremental = true
	for range 3 {
		tabletest.Write(t, dir, options, tabletest.Items(4, "same")...)
	}
	assert.EqualValues(t, 3, gc(t, dir, 0).OldestVersion)
}

func TestAnExpiredIncrementalWriteFreesOnlyItsDifference(t *testing.T) {
	dir := tabletest.Dir(t)
	rows := tabletest.Items(1000, "same")
	options := ofEdition("")
	tabletest.Write(t, dir, options, rows...)
	options.Incremental, options.NoPublish = true, true
	rows[0].Text = "changed"
	abandoned := tabletest.Write(t, dir, options, rows...)
	require.Empty(t, abandoned.Increment.FullReason)
	assert.Equal(t, abandoned.Increment.Bytes, gc(t, dir, 0).Bytes)
}
