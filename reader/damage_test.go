package reader_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// victim is a small table of two files, to damage.
type victim struct {
	dir     store.Dir
	rows    []tabletest.Item
	objects []string
}

func newVictim(t *testing.T, compression schema.Compression, text string) *victim {
	v := &victim{dir: tabletest.DirToDamage(t), rows: tabletest.Items(12, "")}
	for i := range v.rows {
		v.rows[i].Text = strings.Repeat(text, 50) + fmt.Sprint(i)
	}
	options := tabletest.ByID()
	options.Compression, options.Partitions, options.BlockSize = compression, 2, 256
	tabletest.Write(t, v.dir, options, v.rows...)
	v.objects = slices.DeleteFunc(tabletest.Objects(t, v.dir, ""), func(name string) bool { return name == "current.lock" })
	require.Len(t, v.objects, 5)

	file := tabletest.Inspect(t, v.dir).Files[0]
	require.Greater(t, len(file.Blocks), 1)
	require.Equal(t, compression == schema.Zstd, format.IsCompressed(file.Bytes(file.Blocks[0].Extent)))
	return v
}

// checkAnswers requires each read to be right or to report damage, and returns whether any did.
func (v *victim) checkAnswers(t *testing.T, st store.Store, damage string) (reported bool) {
	failed := func(err error) bool {
		if err != nil && !errors.Is(err, reader.ErrCorrupt) && !errors.Is(err, reader.ErrUnsupported) {
			t.Fatalf("%s: the error is of the wrong kind: %v", damage, err)
		}
		reported = reported || err != nil
		return err != nil
	}
	table, err := reader.Open(t.Context(), st, &reader.Options{Poll: -1})
	if failed(err) {
		return true
	}
	defer table.Close()
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	for i := 0; i < len(v.rows); i += 2 {
		if got, found, err := rows.Get(t.Context(), v.rows[i].ID); !failed(err) && (!found || got != v.rows[i]) {
			t.Fatalf("%s: got %v, %v; want %v", damage, got, found, v.rows[i])
		}
	}
	scanned, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	if !slices.Equal(scanned, v.rows[:len(scanned)]) || !failed(err) && len(scanned) < len(v.rows) {
		t.Fatalf("%s: a scan gave %v", damage, scanned)
	}
	return reported
}

// checkCaught requires Verify and both sorts of reader to notice damage.
func (v *victim) checkCaught(t *testing.T, damage string) {
	require.ErrorIs(t, admin.Verify(t.Context(), v.dir, ""), reader.ErrCorrupt, damage)
	require.True(t, v.checkAnswers(t, v.dir, damage), damage)
	require.True(t, v.checkAnswers(t, &tabletest.Spy{Store: v.dir}, damage), damage)
}

func TestEveryFlippedByteIsCaught(t *testing.T) {
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		t.Run(compression.String(), func(t *testing.T) {
			t.Parallel()
			v := newVictim(t, compression, "a")
			for _, name := range v.objects {
				v.flipEachByte(t, name)
			}
			assert.False(t, v.checkAnswers(t, v.dir, "none"))
		})
	}
}

func (v *victim) flipEachByte(t *testing.T, name string) {
	file, err := os.OpenFile(tabletest.Path(t, v.dir, name), os.O_WRONLY, 0)
	require.NoError(t, err)
	defer file.Close()
	for at, original := range tabletest.ReadFile(t, file.Name()) {
		damage := fmt.Sprintf("byte %d of %s", at, name)
		_, err = file.WriteAt([]byte{original ^ 1<<(at%8)}, int64(at))
		require.NoError(t, err)
		// JSON's letter case and white space can change and mean the same.
		if name != format.PointerPath {
			require.ErrorIs(t, admin.Verify(t.Context(), v.dir, ""), reader.ErrCorrupt, damage)
		}
		v.checkAnswers(t, []store.Store{v.dir, v.dir, &tabletest.Spy{Store: v.dir}}[at%3], damage)
		_, err = file.WriteAt([]byte{original}, int64(at))
		require.NoError(t, err)
	}
}

func TestCutMissingAndSwappedObjectsAreCaught(t *testing.T) {
	t.Parallel()
	v, twin := newVictim(t, schema.None, "a"), newVictim(t, schema.None, "b")
	for i, name := range v.objects {
		path := tabletest.Path(t, v.dir, name)
		original := tabletest.ReadFile(t, path)
		for length := len(original) - 2; length >= 0; length -= 1 + length/4 {
			require.NoError(t, os.Truncate(path, int64(length)))
			damage := fmt.Sprintf("%s cut to %d bytes", name, length)
			require.ErrorIs(t, admin.Verify(t.Context(), v.dir, ""), reader.ErrCorrupt, damage)
			require.True(t, v.checkAnswers(t, v.dir, damage), damage)
			v.checkAnswers(t, &tabletest.Spy{Store: v.dir}, damage) // ranged reads need no footer
		}
		require.NoError(t, os.WriteFile(path, tabletest.ReadFile(t, tabletest.Path(t, twin.dir, twin.objects[i])), 0o666))
		v.checkCaught(t, name+" from another table")
		if name != format.PointerPath {
			require.NoError(t, os.Remove(path))
			v.checkCaught(t, name+" missing")
			require.ErrorIs(t, admin.Verify(t.Context(), v.dir, ""), fs.ErrNotExist)
		}
		require.NoError(t, os.WriteFile(path, original, 0o666))
		require.NoError(t, admin.Verify(t.Context(), v.dir, ""))
	}
}

func TestAFailedReadIsAnErrorAndIsNotRemembered(t *testing.T) {
	v := newVictim(t, schema.None, "a")
	tabletest.DropHints(t, v.dir)
	spy := &tabletest.Spy{Store: v.dir}
	rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, spy, nil))
	errOffline, failed := errors.New("offline"), 0
	for served := range 3 {
		allowed := min(served, 1) // each try gets one piece further: root, leaf, block
		spy.Intercept = func(_ tabletest.Call, apply func() error) error {
			allowed--
			if allowed < 0 {
				failed++
				return errOffline
			}
			return apply()
		}
		_, _, err := rows.Get(t.Context(), 0)
		require.ErrorIs(t, err, errOffline)
		require.NotErrorIs(t, err, reader.ErrCorrupt)
	}
	spy.Intercept = nil
	got, _, err := rows.Get(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, v.rows[0], got)
	assert.Equal(t, 3, failed)
}

func TestNewerFormatsAreRefusedByName(t *testing.T) {
	for message, change := range map[string]func(*tabletest.Layout){
		"layers":   func(l *tabletest.Layout) { l.Manifest.ReaderFeatures = []string{"layers"} },
		"encoding": func(l *tabletest.Layout) { l.Index.ReaderFeatures = []string{"encoding"} },
	} {
		v := newVictim(t, schema.None, "a")
		layout := tabletest.Inspect(t, v.dir)
		change(&layout)
		layout.Reseal(t, v.dir)
		_, err := reader.Open(t.Context(), v.dir, nil)
		require.ErrorIs(t, err, reader.ErrUnsupported)
		require.ErrorContains(t, err, message)
	}

	v := newVictim(t, schema.None, "a")
	layout := tabletest.Inspect(t, v.dir)
	layout.Manifest.WriterFeatures = []string{"holds"}
	layout.Reseal(t, v.dir)
	assert.Equal(t, v.rows, tabletest.ReadAll[tabletest.Item](t, v.dir, ""))
	_, err := tabletest.TryWrite(t.Context(), v.dir, tabletest.ByID(), v.rows...)
	require.ErrorIs(t, err, reader.ErrUnsupported)

	require.NoError(t, os.WriteFile(tabletest.Path(t, v.dir, format.PointerPath), []byte(`{"version": "two", "format": 2}`), 0o666))
	_, err = reader.Open(t.Context(), v.dir, nil)
	require.ErrorIs(t, err, reader.ErrUnsupported)
}
