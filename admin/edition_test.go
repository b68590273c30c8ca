package admin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/writer"
)

func TestAnEditionIsAPlainNameAndOnlyARebuildSetsIt(t *testing.T) {
	dir := tabletest.Dir(t)
	longest := strings.Repeat("~", 256)
	assert.Equal(t, longest, publishEdition(t, longest, dir).Edition)
	objects := tabletest.Objects(t, dir, "")

	byMetadata := map[string]string{"cistern.edition": "b"}
	for name, options := range map[string]writer.Options{
		"a space":              {Edition: "run 2"},
		"a line break":         {Edition: "run\r\n2"},
		"not ASCII":            {Edition: "Müller"},
		"too long":             {Edition: longest + "~"},
		"an append":            {Edition: "b", Append: true},
		"an append's metadata": {Metadata: byMetadata, Append: true},
		"two names":            {Edition: "c", Metadata: byMetadata},
	} {
		options.Key = []string{"id"}
		_, err := tabletest.TryWrite(t.Context(), dir, options, tabletest.Items(4, "refused")...)
		require.ErrorIs(t, err, reader.ErrInvalid, name)
		require.ErrorContains(t, err, "edition", name)
	}
	assert.Equal(t, objects, tabletest.Objects(t, dir, ""))
}

func TestARetainedEditionIsReusedOnlyByForce(t *testing.T) {
	dir := tabletest.Dir(t)
	for _, edition := range []string{"a", "b", "rolled-back"} {
		publishEdition(t, edition, dir)
	}
	rollback(t, dir, admin.RollbackOptions{})
	var refused *writer.RefusedError
	for _, edition := range []string{"b", "rolled-back", "a"} {
		_, err := tabletest.TryWrite(t.Context(), dir, ofEdition(edition), tabletest.Items(4, "again")...)
		require.ErrorAs(t, err, &refused)
		require.ErrorContains(t, err, "its edition, "+edition+", is already that of version")
		assert.True(t, refused.NeedsForce)
	}
	assert.Equal(t, "a", textAt(t, dir, "edition=a"))
	_, err := admin.Publish(t.Context(), dir, refused.WriteID, &admin.PublishOptions{Force: true})
	require.NoError(t, err)
	assert.Equal(t, "again", textAt(t, dir, "edition=a"))

	_, err = admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0)), NoGroup: true})
	require.NoError(t, err)
	assert.Equal(t, "b", publishEdition(t, "b", dir).Edition, "it is no longer retained")
}

func TestOnlyARebuildOrARollbackChangesTheEdition(t *testing.T) {
	dir := tabletest.Dir(t)
	publishEdition(t, "a", dir)
	assert.Equal(t, "a", add(t, dir, item{ID: 1, Text: "appended"}).Edition)
	assert.Equal(t, "a", remove(t, dir, withText("appended")).Edition)
	assert.Equal(t, "a", compact(t, dir, true).Edition)
	assert.Equal(t, "a", setHold(t, dir, true).Edition)
	assert.Equal(t, "a", setHold(t, dir, false).Edition)
	assert.Empty(t, commit(t, dir, "no edition").Edition)
	assert.Equal(t, "a", rollback(t, dir, admin.RollbackOptions{}).Edition)
}

func TestARollbackToAnEditionRestoresItsLastVersion(t *testing.T) {
	dir := tabletest.Dir(t)
	publishEdition(t, "a", dir)
	last := add(t, dir, item{ID: 1})
	publishEdition(t, "b", dir)
	add(t, dir, item{ID: 1})
	for message, options := range map[string]admin.RollbackOptions{
		"none that the table retains has the edition c": {ToEdition: "c"},
		"give one":                    {To: 1, ToEdition: "a"},
		"with no space":               {FromEdition: "a b"},
		"whose edition is b":          {FromEdition: "a"},
		"name the edition to restore": {FromEdition: "b"},
	} {
		_, err := admin.Rollback(t.Context(), dir, &options)
		require.ErrorContains(t, err, message)
	}

	back := admin.RollbackOptions{FromEdition: "b", ToEdition: "a"}
	overtaken := tabletest.BeforeSwaps(dir, func() { add(t, dir, item{ID: 3}) })
	assert.Equal(t, last.Version, rollback(t, overtaken, back).Restored)
	_, err := admin.Rollback(t.Context(), dir, &back)
	require.ErrorIs(t, err, writer.ErrConflict)
	assert.Equal(t, "b", rollback(t, dir, admin.RollbackOptions{ToEdition: "b"}).Edition, "what was rolled back can be asked for")
}
