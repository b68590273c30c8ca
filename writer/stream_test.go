package writer_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func sendBatch(t *testing.T, st store.Store, stream string, batch int64, rows ...tabletest.Item) (schema.Commit, error) {
	options := tabletest.Appending()
	options.Stream, options.Batch = stream, batch
	return tabletest.TryWrite(t.Context(), st, options, rows...)
}

func mustSendBatch(t *testing.T, st store.Store, stream string, batch int64) schema.Commit {
	t.Helper()
	commit, err := sendBatch(t, st, stream, batch)
	require.NoError(t, err)
	return commit
}

func TestABatchThatIsOvertakenWhileItIsWrittenIsAnError(t *testing.T) {
	dir := tabletest.Dir(t)
	mustSendBatch(t, dir, "s", 1)
	before := tabletest.Objects(t, dir, format.DataPrefix)
	overtaken := tabletest.BeforeSwaps(dir, func() {
		mustSendBatch(t, dir, "s", 3)
		before = tabletest.Objects(t, dir, format.DataPrefix)
	})
	_, err := sendBatch(t, overtaken, "s", 2, tabletest.Item{ID: 2})
	require.ErrorIs(t, err, writer.ErrBatchSkipped)
	require.ErrorIs(t, err, writer.ErrConflict)
	require.ErrorContains(t, err, `version 2 took stream "s" to batch 3 without batch 2`)
	assert.Len(t, tabletest.Objects(t, dir, format.DataPrefix), len(before)-2, "its file and its range index are deleted")
}

func TestEveryEarlierBatchIsAReplayOrSkippedOrTooOldToTell(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random, dir := rand.New(rand.NewPCG(seed, 0)), tabletest.Dir(t)
			committed := map[int64]bool{}
			var last, lastExpired int64 // the batch that the oldest retained version has, once some have expired
			for step := range int64(100) {
				if step == 30 && seed%2 == 0 {
					tabletest.Write(t, dir, tabletest.ByID(), tabletest.Item{}) // or collection would keep the versions with the same rows
					_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
					require.NoError(t, err)
					lastExpired = last
				}
				if random.IntN(3) == 0 {
					mustSendBatch(t, dir, "other", step)
					continue
				}
				last += 1 + random.Int64N(3)
				committed[last] = true
				mustSendBatch(t, dir, "s", last)
			}
			spy := &tabletest.Spy{Store: dir}
			for batch := range last + 1 {
				var commit schema.Commit
				var err error
				calls := spy.Count(func() { commit, err = sendBatch(t, spy, "s", batch) })
				require.Less(t, calls, 30, "a search, not a walk of the history")
				if !committed[batch] && batch >= lastExpired {
					require.ErrorIs(t, err, writer.ErrBatchSkipped, "batch %d", batch)
					continue
				}
				require.NoError(t, err, "batch %d", batch)
				require.True(t, commit.Unchanged)
				require.Equal(t, batch < lastExpired, commit.Unconfirmed, "batch %d", batch)
			}
		})
	}
}
