package writer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The other publisher has read the write and made its manifest when the writer fails, and swaps after it has gone.
func TestAFailingWriterSparesAWriteThatAnotherIsPublishing(t *testing.T) {
	for _, failing := range []string{"range.index", ".manifest"} {
		dir := oldTable(t)
		aboutToSwap, writerGone, published := make(chan struct{}), make(chan struct{}), make(chan error)
		publisher := tabletest.OnFirst(dir, "Swap", "", func(apply func() error) error {
			close(aboutToSwap)
			<-writerGone
			return apply()
		})
		st := tabletest.OnFirst(dir, "Create", failing, func(apply func() error) error {
			require.NoError(t, apply())
			staged, err := admin.Staged(t.Context(), dir)
			require.NoError(t, err)
			go func() {
				_, err := admin.Publish(t.Context(), publisher, staged[0].WriteID, nil)
				published <- err
			}()
			<-aboutToSwap
			return errInjected
		})
		_, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), newRows...)
		require.ErrorIs(t, err, errInjected)
		close(writerGone)
		require.NoError(t, <-published)
		assert.Equal(t, newRows, served(t, dir))
	}
}

func TestARangeIndexThatSurelyFailedLeavesNothing(t *testing.T) {
	dir := oldTable(t)
	before := tabletest.Objects(t, dir, "")
	st := tabletest.OnFirst(dir, "Create", "range.index", func(func() error) error { return store.ErrNotApplied })
	_, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), newRows...)
	require.ErrorIs(t, err, store.ErrNotApplied)
	assert.Equal(t, before, tabletest.Objects(t, dir, ""))
}

func collectAll(t *testing.T, dir store.Dir) {
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
}

func TestALostReplyWhoseCommitHasExpiredIsUnknown(t *testing.T) {
	for _, reply := range []error{errInjected, store.ErrChanged} {
		dir := oldTable(t)
		var after []string
		st := tabletest.OnFirst(dir, "Swap", "", func(apply func() error) error {
			require.NoError(t, apply())
			tabletest.Write(t, dir, tabletest.ByID(), oldRows...)
			_, err := admin.Rollback(t.Context(), dir, nil)
			require.NoError(t, err)
			collectAll(t, dir)
			after = tabletest.Objects(t, dir, "")
			return reply
		})
		commit, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), newRows...)
		require.ErrorIs(t, err, writer.ErrCommitUnknown)
		require.ErrorContains(t, err, "version 2 has expired")
		assert.EqualValues(t, 2, commit.Version)
		assert.Equal(t, after, tabletest.Objects(t, dir, ""), "nothing is tried again, and nothing is deleted")
		assert.Equal(t, newRows, served(t, dir))
	}
}

func TestAGivenBaseOutlivesCollectionUnlessTheRowsChange(t *testing.T) {
	dir, options := oldTable(t), tabletest.ByID()
	tabletest.Write(t, dir, options, oldRows...)
	collectAll(t, dir)

	options.Base = new(int64(1))
	_, err := writer.New[tabletest.Item](t.Context(), dir, options)
	require.ErrorIs(t, err, writer.ErrConflict, "it could never be published, so no work is done")
	options.Base = new(int64(2))
	assert.EqualValues(t, 4, tabletest.Write(t, dir, options, newRows...).Version)
}
