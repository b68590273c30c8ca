package writer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

var january = map[string]string{"map": "january"}

func setMap(t *testing.T, st store.Store, name string) {
	options := tabletest.Appending()
	options.Metadata = map[string]string{"map": name}
	tabletest.Write(t, st, options, tabletest.Item{})
}

func TestAnExpectationIsCheckedBeforeAnyRowIsWritten(t *testing.T) {
	dir := tabletest.Dir(t)
	refuses := func(expect map[string]string, words string) {
		_, err := writer.New[tabletest.Item](t.Context(), dir, writer.Options{Key: []string{"id"}, Expect: expect, Force: true})
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, words)
	}
	refuses(january, "there is no table")
	setMap(t, dir, "february")
	refuses(january, `the metadata "map" is expected to be "january", but version 1 has "february"`)
	refuses(map[string]string{"absent": ""}, "has no such key")
}

func TestAnExpectationIsCheckedOnEveryAttempt(t *testing.T) {
	for name, write := range map[string]func(store.Store) error{
		"append": func(st store.Store) error {
			_, err := tabletest.TryWrite(t.Context(), st, writer.Options{Append: true, Expect: january}, tabletest.Item{ID: 1})
			return err
		},
		"batch": func(st store.Store) error {
			_, err := tabletest.TryWrite(t.Context(), st, writer.Options{Append: true, Stream: "s", Expect: january}, tabletest.Item{ID: 1})
			return err
		},
		"delete": func(st store.Store) error {
			_, err := admin.DeleteExpecting(t.Context(), st, january, reader.Query{Prefix: reader.Key{0}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tabletest.Dir(t)
			setMap(t, dir, "january")
			require.ErrorIs(t, write(tabletest.BeforeSwaps(dir, func() { setMap(t, dir, "february") })), writer.ErrConflict)
			setMap(t, dir, "january")
			require.NoError(t, write(dir))
		})
	}
}

func TestAnExpectationHoldsForWhoeverPublishesTheWrite(t *testing.T) {
	for _, appends := range []bool{false, true} {
		dir := tabletest.Dir(t)
		setMap(t, dir, "january")
		staged := tabletest.Write(t, dir, writer.Options{Append: appends, Expect: january, NoPublish: true}, tabletest.Item{ID: 1})
		index := tabletest.ReadFile(t, tabletest.Path(t, dir, format.RangeIndexPath(staged.WriteID)))
		required := fb.GetRootAsRangeIndex(index[8:], 0).Requirements(nil)
		require.Equal(t, 1, required.WriterFeaturesLength())
		assert.Equal(t, "expect", string(required.WriterFeatures(0)), "a release that would ignore it must refuse")

		setMap(t, dir, "february")
		waivers := &admin.PublishOptions{Force: true, DiscardNewer: true}
		_, err := admin.Publish(t.Context(), dir, staged.WriteID, waivers)
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, `expected to be "january"`)

		setMap(t, dir, "january")
		published, err := admin.Publish(t.Context(), dir, staged.WriteID, waivers)
		require.NoError(t, err)
		setMap(t, dir, "february")
		again, err := admin.Publish(t.Context(), dir, staged.WriteID, nil)
		require.NoError(t, err)
		assert.Equal(t, published.Version, again.Version)
		_, err = admin.GC(t.Context(), dir, nil)
		require.NoError(t, err)
	}
}
