package admin_test

import (
	"slices"
	"testing"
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

// act makes one commit, named by a word.
func act(t *testing.T, dir store.Dir, word string) {
	switch word {
	case "hold", "release":
		setHold(t, dir, word == "hold")
	case "rollback":
		rollback(t, dir, admin.RollbackOptions{To: 1})
	case "append":
		tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(1, "appended")...)
	case "compact":
		require.False(t, compact(t, dir, true).Unchanged)
	case "gc":
		_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration)})
		require.NoError(t, err)
	}
}

func TestAChangeIsRefusedOnlyIfWhatItUndoesHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		held      bool
		meanwhile []string
		change    string
		refusal   string
	}{
		"hold beside a stream":             {false, []string{"append", "append", "gc"}, "hold", ""},
		"hold after a newer release":       {false, []string{"hold", "release", "append"}, "hold", "version 5 has released"},
		"release after a compaction":       {true, []string{"compact"}, "release", ""},
		"release of a newer hold":          {true, []string{"release", "hold"}, "release", "version 6 has held"},
		"release of one that gc hid":       {true, []string{"release", "gc", "hold"}, "release", "has held"},
		"release after a rollback":         {true, []string{"rollback"}, "release", "version 5 has rolled"},
		"rollback after a newer hold":      {false, []string{"hold", "compact"}, "rollback", ""},
		"rollback after a newer release":   {true, []string{"release"}, "rollback", "version 5 has released"},
		"publish after a compaction":       {false, []string{"compact", "hold", "release"}, "publish", ""},
		"publish after rows it never knew": {false, []string{"append"}, "publish", "serves those of version 4"},
	} {
		// The other commits come before the change begins, or else just before its swap.
		for _, racing := range []bool{false, true} {
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(500, "first")...)
			write := stage(t, dir, 500, "staged")
			tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(500, "second")...)
			act(t, dir, "append")
			seen := setHold(t, dir, c.held).Version
			var st store.Store = dir
			var latest int64
			others := func() {
				for _, word := range c.meanwhile {
					act(t, dir, word)
				}
				latest = tabletest.Info(t, dir).Version
			}
			if racing && !slices.Contains(c.meanwhile, "gc") { // which would leave the outcome of the swap unknown
				st = before(dir, "Swap", others)
			} else {
				others()
			}

			var err error
			switch c.change {
			case "publish":
				_, err = admin.Publish(t.Context(), st, write.WriteID, &admin.PublishOptions{DiscardNewer: true, Force: true, From: seen})
			case "rollback":
				_, err = admin.Rollback(t.Context(), st, &admin.RollbackOptions{From: seen, HoldFrom: seen})
			default:
				_, err = admin.SetHoldFrom(t.Context(), st, c.change == "hold", seen)
			}
			if c.refusal == "" {
				require.NoError(t, err, name)
				latest++
			} else {
				require.ErrorIs(t, err, writer.ErrConflict, name)
				require.ErrorContains(t, err, c.refusal, name)
			}
			assert.Equal(t, latest, tabletest.Info(t, dir).Version, name)
		}
	}
}

func TestAChangeThatDoesNothingSaysSo(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "good")
	write := stage(t, dir, 4, "bad")
	for _, repeated := range []bool{false, true} {
		published, err := admin.Publish(t.Context(), dir, write.WriteID, nil)
		require.NoError(t, err)
		assert.Equal(t, repeated, published.Unchanged)
		assert.Equal(t, repeated, setHold(t, dir, true).Unchanged)
	}
}

func TestDroppedListsTheChangesOfRowsThatACommitUndid(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(500, "first")...)
	for _, word := range []string{"append", "compact", "hold", "release", "append"} {
		act(t, dir, word)
	}
	undoing := rollback(t, dir, admin.RollbackOptions{To: 1})
	dropped := func(commit schema.Commit) (versions []int64, complete bool) {
		commits, complete, err := admin.Dropped(t.Context(), dir, commit)
		require.NoError(t, err)
		for _, commit := range commits {
			versions = append(versions, commit.Version)
		}
		return versions, complete
	}
	versions, complete := dropped(undoing)
	assert.Equal(t, []int64{6, 2}, versions)
	assert.True(t, complete)
	versions, _ = dropped(setHold(t, dir, false))
	assert.Empty(t, versions, "it found the rollback, and did not make it")

	act(t, dir, "gc")
	_, complete = dropped(undoing)
	assert.False(t, complete)
}

func TestDiffTakesADeletesWriteIDForItsCommit(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(500, "a")...)
	deleted, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{int64(2)}})
	require.NoError(t, err)
	act(t, dir, "append")
	d, err := admin.Diff(t.Context(), dir, "", deleted.WriteID)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2}, []int64{d.From.Version, d.To.Version})
}
