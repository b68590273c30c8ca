package admin_test

import (
	"fmt"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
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

func commit(t *testing.T, dir store.Dir, text string) schema.Commit {
	options := writer.Options{Key: []string{"id"}, Memory: 1 << 20, Metadata: map[string]string{"text": text}}
	return tabletest.Write(t, dir, options, tabletest.Items(4, text)...)
}

func stage(t *testing.T, dir store.Dir, rows int, text string) schema.Commit {
	return tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, NoPublish: true}, tabletest.Items(rows, text)...)
}

func textAt(t *testing.T, st store.Store, version string) string {
	return tabletest.ReadAll[tabletest.Item](t, st, version)[0].Text
}

func staged(t *testing.T, st store.Store) []schema.Commit {
	writes, err := admin.Staged(t.Context(), st)
	require.NoError(t, err)
	return writes
}

func TestEveryVersionIsFewReadsAway(t *testing.T) {
	const versions = 70
	dir := tabletest.Dir(t)
	_, err := admin.History(t.Context(), dir)
	require.ErrorIs(t, err, reader.ErrNoTable)
	var commits []schema.Commit
	for version := 1; version <= versions; version++ {
		commits = append(commits, commit(t, dir, strconv.Itoa(version)))
	}
	spy := &tabletest.Spy{Store: dir}
	for i, c := range commits {
		version := strconv.Itoa(i + 1)
		var table *reader.Table
		reads := spy.Count(func() { table = tabletest.Open(t, spy, &reader.Options{Version: version}) })
		assert.LessOrEqual(t, reads, 3+bits.Len(versions), "version %s", version)
		assert.Equal(t, c, tabletest.Snapshot(t, table).Info().Commit)
		assert.Equal(t, version, textAt(t, dir, version))
		assert.Equal(t, map[string]string{"text": version}, c.Metadata)
		assert.WithinDuration(t, time.Now(), c.Time, time.Hour)
	}
	history, err := admin.History(t.Context(), dir)
	require.NoError(t, err)
	slices.Reverse(history)
	assert.Equal(t, commits, history)
}

func TestAStagedWriteIsReadableAndThenPublishedOnce(t *testing.T) {
	dir := tabletest.Dir(t)
	write := stage(t, dir, 4, "staged")
	assert.Zero(t, write.Version)
	assert.Equal(t, []schema.Commit{write}, staged(t, dir))
	assert.Equal(t, "staged", textAt(t, dir, write.WriteID))
	require.NoError(t, admin.Verify(t.Context(), dir, write.WriteID))
	require.ErrorIs(t, admin.Verify(t.Context(), dir, ""), reader.ErrNoTable)

	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			published, err := admin.Publish(t.Context(), dir, write.WriteID, nil)
			if assert.NoError(t, err) {
				assert.EqualValues(t, 1, published.Version)
			}
		})
	}
	group.Wait()
	assert.Empty(t, staged(t, dir))
	assert.Len(t, tabletest.Objects(t, dir, "manifests/"), 1)

	commit(t, dir, "later")
	again, err := admin.Publish(t.Context(), dir, write.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
	require.NoError(t, err)
	assert.EqualValues(t, 1, again.Version)
	assert.Equal(t, "later", textAt(t, dir, ""))
}

func TestEachWaiverPassesOnlyItsOwnCheck(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	write := stage(t, dir, 1, "small and stale")
	commit(t, dir, "two")
	for options, message := range map[admin.PublishOptions]string{
		{}: "would discard its rows", {Force: true}: "would discard its rows", {DiscardNewer: true}: "needs force",
	} {
		_, err := admin.Publish(t.Context(), dir, write.WriteID, &options)
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, message)
	}
	assert.Equal(t, "two", textAt(t, dir, ""))
	published, err := admin.Publish(t.Context(), dir, write.WriteID, &admin.PublishOptions{Force: true, DiscardNewer: true})
	require.NoError(t, err)
	assert.EqualValues(t, 3, published.Version)
	assert.Equal(t, "small and stale", textAt(t, dir, ""))
}

func TestOnlyFinishedWritesArePublished(t *testing.T) {
	dir := tabletest.Dir(t)
	write := stage(t, dir, 4, "cut")
	require.NoError(t, os.Truncate(tabletest.Path(t, dir, format.RangeIndexPath(write.WriteID)), 100))
	assert.Empty(t, staged(t, dir))
	for id, want := range map[string]error{
		write.WriteID: reader.ErrCorrupt, fmt.Sprintf("0-%032d", 0): reader.ErrNoVersion, "../x": reader.ErrInvalid,
	} {
		_, err := admin.Publish(t.Context(), dir, id, nil)
		require.ErrorIs(t, err, want)
	}
}

func TestACopiedTableWorks(t *testing.T) {
	dir, copied := tabletest.Dir(t), tabletest.Dir(t)
	commit(t, dir, "one")
	require.NoError(t, os.CopyFS(string(copied), os.DirFS(string(dir))))
	require.NoError(t, os.RemoveAll(string(dir)))
	commit(t, copied, "two")
	assert.Equal(t, "one", textAt(t, copied, "1"))
}

// slowed makes a store wait before each call of some methods or, with none named, before every call.
func slowed(st store.Store, delay time.Duration, methods ...string) store.Store {
	return &tabletest.Spy{Store: st, Intercept: func(call tabletest.Call, apply func() error) error {
		if len(methods) == 0 || slices.Contains(methods, call.Method) {
			time.Sleep(delay)
		}
		return apply()
	}}
}
