package admin_test

import (
	"context"
	"strings"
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

func TestDiffFindsEachChangeOfShape(t *testing.T) {
	dir := tabletest.Dir(t)
	old := tabletest.Columns(t, "a", "int64", "b", "int64", "gone", "bool", "wider", "int8")
	next := tabletest.Columns(t, "b", "int64", "a", "int64", "wider", "int16", "new", "string")
	from := tabletest.Write(t, dir, writer.Options{Key: []string{"a", "b"}, Columns: old}, []any{1, 2, true, 3})
	to := tabletest.Write[[]any](t, dir, writer.Options{Key: []string{"b", "a"}, Columns: next, NoPublish: true})

	d, err := admin.Diff(t.Context(), dir, "", to.WriteID)
	require.NoError(t, err)
	assert.Equal(t, admin.Difference{
		From: from, To: to, Added: next[3:], Removed: old[2:3],
		Changed:      []admin.Change[schema.Column]{{From: old[3], To: next[2]}},
		Order:        &admin.Change[[]string]{From: []string{"a", "b", "wider"}, To: []string{"b", "a", "wider"}},
		Key:          &admin.Change[[]string]{From: []string{"a", "b"}, To: []string{"b", "a"}},
		PartitionKey: &admin.Change[[]string]{From: []string{"a"}, To: []string{"b"}},
		NeedsForce: []string{
			"it changes the key from (a int64, b int64) to (b int64, a int64)", `it drops column "gone"`,
			`it changes column "wider" from int8 to int16`, "it would leave 0 rows of 1",
		},
	}, d)
}

func TestDiffIsByDefaultOfTheLastChangeOfRows(t *testing.T) {
	dir := tabletest.Dir(t)
	first := commit(t, dir, "one")
	_, err := admin.Diff(t.Context(), dir, "", "")
	require.ErrorIs(t, err, reader.ErrNoVersion)

	setHold(t, dir, true)
	setHold(t, dir, false)
	second := commit(t, dir, "two")
	hold := setHold(t, dir, true)
	d, err := admin.Diff(t.Context(), dir, "", "")
	require.NoError(t, err)
	assert.Equal(t, admin.Difference{From: first, To: second}, d)

	d, err = admin.Diff(t.Context(), dir, "4", "5")
	require.NoError(t, err)
	assert.Equal(t, admin.Difference{From: second, To: hold, SameFiles: true}, d)
}

func TestDiffSaysWhichGuardsHadNoTime(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(100, "a")...)
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(10, "b")...)
	write := stage(t, dir, 52, "only a count of the keys can tell that this is over half")

	d, err := admin.DiffWithin(t.Context(), stallingData{dir}, "", write.WriteID, 10*time.Millisecond)
	require.NoError(t, err)
	assert.EqualValues(t, 110, d.From.Rows)
	assert.Contains(t, d.Unchecked, "whether it has under half the rows: it takes over 10ms of reading")

	d, err = admin.Diff(t.Context(), dir, "", write.WriteID)
	require.NoError(t, err)
	assert.Empty(t, d.Unchecked)
}

// stallingData never answers a read of a data file.
type stallingData struct{ store.Store }

func (s stallingData) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if strings.HasSuffix(name, ".cst") {
		<-ctx.Done()
	}
	return s.Store.ReadAt(ctx, name, p, offset)
}

func TestAFirstWriteIsComparedWithNothing(t *testing.T) {
	for _, options := range []writer.Options{tabletest.ByID(), tabletest.Appending()} {
		dir := tabletest.Dir(t)
		options.NoPublish = true
		write := tabletest.Write(t, dir, options, tabletest.Items(1, "a")...)
		d, err := admin.Diff(t.Context(), dir, "", write.WriteID)
		require.NoError(t, err)
		assert.Zero(t, d.From)
		assert.Len(t, d.Added, 2)
		changes, err := tabletest.Collect(admin.DiffRows(t.Context(), dir, "", write.WriteID))
		require.NoError(t, err)
		assert.Equal(t, []admin.RowChange{{Key: reader.Key{int64(0)}, Kind: admin.Added}}, changes)
	}
}
