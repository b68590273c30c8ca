package writer_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func forget(t *testing.T, st store.Store, ids ...string) schema.Commit {
	t.Helper()
	commit, err := admin.ForgetStreams(t.Context(), st, ids...)
	require.NoError(t, err)
	return commit
}

func TestAStreamPastTheLimitIsRefusedUntilAnotherIsForgotten(t *testing.T) {
	dir := tabletest.TableWithStreams(t, schema.MaxStreams-1)
	overtaken := tabletest.BeforeSwaps(dir, func() { mustSendBatch(t, dir, "last", 0) })
	_, err := sendBatch(t, overtaken, "new", 0, tabletest.Item{ID: 1})
	require.ErrorIs(t, err, writer.ErrInvalid, "the room was taken while it was written")

	options := tabletest.Appending()
	options.Stream = "new"
	_, err = writer.New[tabletest.Item](t.Context(), dir, options)
	require.ErrorIs(t, err, writer.ErrInvalid)
	require.ErrorContains(t, err, "the table has 256 streams, and the limit is 256")

	forgot := forget(t, dir, "last")
	assert.Equal(t, schema.Forget, forgot.Operation)
	mustSendBatch(t, dir, "new", 0)
	assert.Len(t, tabletest.Info(t, dir).Streams, schema.MaxStreams)
}

func TestATableThatIsPastTheLimitKeepsItsStreams(t *testing.T) {
	dir := tabletest.TableWithStreams(t, 2124)
	assert.True(t, mustSendBatch(t, dir, "s7", 0).Unchanged)
	assert.False(t, mustSendBatch(t, dir, "s7", 1).Unchanged)
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Item{})
	forget(t, dir, "s8", "s9")
	_, err := sendBatch(t, dir, "new", 0)
	require.ErrorIs(t, err, writer.ErrInvalid)
	assert.Len(t, tabletest.Info(t, dir).Streams, 2122)
}

func TestForgettingIsAllOrNothingAndChangesNoRows(t *testing.T) {
	dir := tabletest.TableWithStreams(t, 2)
	for _, ids := range [][]string{{}, {""}, {"s0", "misspelt"}} {
		_, err := admin.ForgetStreams(t.Context(), dir, ids...)
		require.ErrorIs(t, err, writer.ErrInvalid)
	}
	rebuild := tabletest.Write(t, dir, writer.Options{NoPublish: true}, tabletest.Item{})
	data := tabletest.Objects(t, dir, format.DataPrefix)
	forget(t, dir, "s0")
	assert.Equal(t, data, tabletest.Objects(t, dir, format.DataPrefix))
	_, err := admin.Publish(t.Context(), dir, rebuild.WriteID, nil)
	require.NoError(t, err)
	_, err = admin.Rollback(t.Context(), dir, nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"s1": 0}, tabletest.Info(t, dir).Streams)
}

func TestABatchIsJudgedOnlyByWhatItsStreamSentSinceItWasForgotten(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random, dir := rand.New(rand.NewPCG(seed, 0)), tabletest.Dir(t)
			for range 3 {
				committed, last := map[int64]bool{}, int64(0)
				for range 2 + random.IntN(10) {
					last += 1 + random.Int64N(3)
					committed[last] = true
					mustSendBatch(t, dir, "s", last)
					if random.IntN(4) == 0 {
						mustSendBatch(t, dir, "other", 0)
						forget(t, dir, "other")
					}
				}
				for batch := range last {
					commit, err := sendBatch(t, dir, "s", batch)
					if committed[batch] {
						require.NoError(t, err, "batch %d", batch)
						require.True(t, commit.Unchanged && !commit.Unconfirmed)
					} else {
						require.ErrorIs(t, err, writer.ErrBatchSkipped, "batch %d", batch)
					}
				}
				forget(t, dir, "s")
			}
		})
	}
}
