package admin_test

import (
	"os"
	"testing"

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

func rollback(t *testing.T, st store.Store, options admin.RollbackOptions) schema.Commit {
	t.Helper()
	commit, err := admin.Rollback(t.Context(), st, &options)
	require.NoError(t, err)
	return commit
}

func setHold(t *testing.T, st store.Store, held bool) schema.Commit {
	t.Helper()
	commit, err := admin.SetHold(t.Context(), st, held)
	require.NoError(t, err)
	return commit
}

func history(t *testing.T, st store.Store) []schema.Commit {
	t.Helper()
	commits, err := admin.History(t.Context(), st)
	require.NoError(t, err)
	return commits
}

// before returns a store that does something once, just before its first call of a method.
func before(st store.Store, method string, interlude func()) store.Store {
	return tabletest.OnFirst(st, method, "", func(apply func() error) error {
		interlude()
		return apply()
	})
}

func TestGoodBadRollbackBadRollbackEndsOnGood(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "older")
	commit(t, dir, "good")
	for range 2 {
		commit(t, dir, "bad")
		setHold(t, dir, true)
		setHold(t, dir, false)
		rollback(t, dir, admin.RollbackOptions{})
		assert.Equal(t, "good", textAt(t, dir, ""))
	}
	assert.EqualValues(t, 1, rollback(t, dir, admin.RollbackOptions{}).Restored, "going back again passes over both bad versions")
	assert.Equal(t, "older", textAt(t, dir, ""))
	_, err := admin.Rollback(t.Context(), dir, nil)
	require.ErrorIs(t, err, reader.ErrNoVersion)

	rollback(t, dir, admin.RollbackOptions{To: 3})
	assert.Equal(t, "bad", textAt(t, dir, ""), "unless one is asked for")
}

func TestARollbackRestoresColumnsKeyAndMetadata(t *testing.T) {
	dir := tabletest.Dir(t)
	first := commit(t, dir, "one")
	tabletest.Write(t, dir, writer.Options{Key: []string{"k"}, Columns: tabletest.Columns(t, "k", "string"), Force: true}, []any{"a"})
	files := tabletest.Objects(t, dir, "data/")

	restored := rollback(t, dir, admin.RollbackOptions{Hold: true})
	info := tabletest.Snapshot(t, tabletest.Open(t, dir, nil)).Info()
	assert.Equal(t, schema.Commit{
		Version: 3, WriteID: restored.WriteID, Operation: schema.Rollback, Time: restored.Time, Rows: 4, Bytes: first.Bytes,
		Metadata: first.Metadata, Restored: 1, Held: true, OldestVersion: 1,
	}, info.Commit)
	assert.Equal(t, info.Commit, restored)
	assert.NotEqual(t, first.WriteID, restored.WriteID)
	assert.Equal(t, []string{"id"}, info.Key)
	assert.Equal(t, files, tabletest.Objects(t, dir, "data/"))
}

func TestARollbackFromAVersionGoesBackOnce(t *testing.T) {
	dir := tabletest.Dir(t)
	for _, text := range []string{"one", "two", "three"} {
		commit(t, dir, text)
	}
	setHold(t, dir, true)
	assert.True(t, rollback(t, dir, admin.RollbackOptions{From: 3}).Held, "a hold neither stops it nor ends")
	for _, from := range []int64{3, 4, 6, -1} {
		_, err := admin.Rollback(t.Context(), dir, &admin.RollbackOptions{From: from})
		require.ErrorIs(t, err, writer.ErrConflict)
	}
	assert.Equal(t, "two", textAt(t, dir, ""))
}

func TestAnOvertakenRollbackKeepsItsTarget(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "good")
	commit(t, dir, "bad")
	assert.EqualValues(t, 4, rollback(t, before(dir, "Swap", func() { commit(t, dir, "worse") }), admin.RollbackOptions{}).Version)
	assert.Equal(t, "good", textAt(t, dir, ""))

	commit(t, dir, "new")
	_, err := admin.Rollback(t.Context(), before(dir, "Swap", func() { gc(t, dir, 0) }), nil)
	require.ErrorIs(t, err, writer.ErrConflict)
	require.ErrorContains(t, err, "version 4 has expired")
	assert.Equal(t, "new", textAt(t, dir, ""))
}

func TestARollbackDoesNotLandOnAReplacedTable(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	commit(t, dir, "two")
	_, err := admin.Rollback(t.Context(), before(dir, "Swap", func() {
		require.NoError(t, os.RemoveAll(string(dir)))
		for range 3 {
			commit(t, dir, "another table")
		}
	}), nil)
	require.ErrorIs(t, err, writer.ErrCommitUnknown)
	assert.Len(t, history(t, dir), 3)
}

func TestARollbackLeavesADamagedVersionButDoesNotEnterOne(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "good")
	require.NoError(t, dir.Delete(t.Context(), []string{format.RangeIndexPath(commit(t, dir, "damaged").WriteID)}))
	rollback(t, dir, admin.RollbackOptions{})
	_, err := admin.Rollback(t.Context(), dir, &admin.RollbackOptions{To: 2})
	require.ErrorIs(t, err, reader.ErrCorrupt)
	assert.Equal(t, "good", textAt(t, dir, ""))
}

func TestAHoldKeepsWritesStagedUntilItIsReleased(t *testing.T) {
	dir := tabletest.Dir(t)
	_, err := admin.SetHold(t.Context(), dir, true)
	require.ErrorIs(t, err, reader.ErrNoTable)
	commit(t, dir, "zero")
	commit(t, dir, "one")
	var hold schema.Commit
	write, err := tabletest.TryWrite(t.Context(), before(dir, "Create", func() { hold = setHold(t, dir, true) }),
		writer.Options{Key: []string{"id"}, Force: true}, tabletest.Items(4, "long build")...)
	var refused *writer.RefusedError
	require.ErrorAs(t, err, &refused)
	assert.Equal(t, []bool{true, false}, []bool{refused.NeedsRelease, refused.NeedsDiscardNewer})
	hold.Unchanged = true
	assert.Equal(t, hold, setHold(t, dir, true), "holding again commits nothing")
	assert.Equal(t, map[string]string{"text": "one"}, hold.Metadata)

	_, err = admin.Publish(t.Context(), dir, write.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
	require.ErrorContains(t, err, "the table is held")
	assert.Equal(t, admin.GCResult{Held: true, OldestVersion: 1, Deleted: []string{}}, gc(t, dir, 0))
	assert.Equal(t, []schema.Commit{write}, staged(t, dir))
	assert.Equal(t, "long build", textAt(t, dir, write.WriteID))

	assert.False(t, setHold(t, dir, false).Held)
	_, err = admin.Publish(t.Context(), dir, write.WriteID, nil)
	require.NoError(t, err, "a hold and a release are no conflict")
	assert.Equal(t, "long build", textAt(t, dir, ""))
}
