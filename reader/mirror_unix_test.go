//go:build unix

package reader_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

func copiesIn(t *testing.T, mirror string) []string {
	synctest.Wait()
	names, err := filepath.Glob(filepath.Join(mirror, "*", "*"))
	require.NoError(t, err)
	return names
}

func requireMirrored(t *testing.T, table *reader.Table, files int) {
	t.Helper()
	time.Sleep(time.Second / 2)
	require.Equal(t, files, table.Stats().MirroredFiles)
}

func TestAMirrorTakesOverAndFollowsThePinnedVersions(t *testing.T) {
	withRebuilt(t, smallBlocks(6), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		mirror := string(tabletest.DirToDamage(t))
		var table *reader.Table
		var rows *itemRows
		assert.Equal(t, 2, r.cost(func() { table, rows = r.open(reader.Options{MirrorDir: mirror}) }).trips)
		require.Zero(t, table.Stats().MirroredFiles)
		got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{})) // while the files arrive
		require.NoError(t, err)
		require.Equal(t, r.first, got)

		requireMirrored(t, table, 6)
		assert.Zero(t, table.Stats().CacheBytes)
		assert.Zero(t, r.cost(func() { getMany(t, rows, r.first) }))
		for _, name := range copiesIn(t, mirror) {
			info, err := os.Stat(name)
			require.NoError(t, err)
			assert.Equal(t, fs.FileMode(0o600), info.Mode())
		}

		snapshot := tabletest.Snapshot(t, table)
		r.publish()
		require.NoError(t, table.Refresh(t.Context()))
		requireMirrored(t, table, 2)
		assert.Len(t, copiesIn(t, mirror), 8)
		assert.Zero(t, r.cost(func() { getMany(t, rows.At(snapshot), r.first) }))
		require.NoError(t, snapshot.Close())
		assert.Len(t, copiesIn(t, mirror), 2)

		require.NoError(t, table.Close())
		assert.Equal(t, cost{2, 3}, r.cost(func() { table, rows = r.open(reader.Options{MirrorDir: mirror}) }))
		assert.Zero(t, r.cost(func() { getMany(t, rows, r.second) }), "a restart downloads nothing")
	})
}

func TestAMirrorDeletesOnlyItsOwnStaleFiles(t *testing.T) {
	withRebuilt(t, smallBlocks(3), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		mirror := string(tabletest.DirToDamage(t))
		table, _ := r.open(reader.Options{MirrorDir: mirror})
		requireMirrored(t, table, 3)
		require.NoError(t, table.Close())
		folder := filepath.Dir(copiesIn(t, mirror)[0])
		for _, name := range []string{"notes.txt", "partial-KILLED.1.cistern-mirror"} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o666))
		}
		r.publish()
		table, _ = r.open(reader.Options{MirrorDir: mirror})
		require.NoError(t, table.Close())
		assert.Equal(t, []string{filepath.Join(folder, "notes.txt")}, copiesIn(t, mirror), "nor does Close leave half a download")
	})
}

func TestADamagedMirrorCostsNoAnswer(t *testing.T) {
	flip := func(at func(size int) int) func(string) error {
		return func(name string) error {
			data, err := os.ReadFile(name)
			data[at(len(data))] ^= 1
			return errors.Join(err, os.WriteFile(name, data, 0o600))
		}
	}
	for name, damage := range map[string]func(string) error{
		"in a block":  flip(func(size int) int { return size / 2 }),
		"in the root": flip(func(size int) int { return size - 30 }),
		"cut short":   func(name string) error { return os.Truncate(name, 10_000) },
	} {
		t.Run(name, func(t *testing.T) {
			withRemote(t, smallBlocks(2), manyItems[:5000], func(t *testing.T, st *remote) {
				mirror := string(tabletest.DirToDamage(t))
				table, rows := st.open(reader.Options{MirrorDir: mirror})
				requireMirrored(t, table, 2)
				for _, name := range copiesIn(t, mirror) {
					require.NoError(t, damage(name))
				}
				getMany(t, rows, manyItems[:5000])
				requireMirrored(t, table, 0)
				require.ErrorIs(t, table.Stats().Mapped.LastError, reader.ErrCorrupt)
				require.NoError(t, table.Close())

				table, rows = st.open(reader.Options{MirrorDir: mirror})
				requireMirrored(t, table, 2)
				assert.Zero(t, st.cost(func() { getMany(t, rows, manyItems[:5000]) }))
			})
		})
	}
}

func TestAMirrorThatCannotBeWrittenIsTriedAgain(t *testing.T) {
	withRemote(t, smallBlocks(2), manyItems[:1000], func(t *testing.T, st *remote) {
		mirror := filepath.Join(string(tabletest.DirToDamage(t)), "mirror")
		require.NoError(t, os.WriteFile(mirror, nil, 0o666))
		table, rows := st.open(reader.Options{MirrorDir: mirror})
		getMany(t, rows, manyItems[:1000])
		require.ErrorContains(t, table.Stats().Mapped.LastError, "not a directory")
		require.NoError(t, os.Remove(mirror))
		time.Sleep(time.Second)
		requireMirrored(t, table, 2)
	})
}

func TestABadFileInTheStoreDoesNotKeepTheRestOutOfTheMirror(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	tabletest.Write(t, dir, smallBlocks(12), manyItems[:1200]...)
	require.NoError(t, os.Truncate(tabletest.Inspect(t, dir).Files[0].Path, 100))
	synctest.Test(t, func(t *testing.T) {
		table, _ := newRemote(t, dir).open(reader.Options{MirrorDir: string(tabletest.DirToDamage(t))})
		requireMirrored(t, table, 11)
		require.ErrorIs(t, table.Stats().Mapped.LastError, reader.ErrCorrupt)
	})
}

func TestTablesThatAreOnlyStagedCanShareAMirror(t *testing.T) {
	options := smallBlocks(2)
	options.NoPublish = true
	writes := map[string]store.Dir{}
	for range 2 {
		dir := tabletest.Dir(t)
		writes[tabletest.Write(t, dir, options, manyItems[:100]...).WriteID] = dir
	}
	synctest.Test(t, func(t *testing.T) {
		mirror := string(tabletest.DirToDamage(t))
		for write, dir := range writes {
			table, _ := newRemote(t, dir).open(reader.Options{MirrorDir: mirror, Version: write})
			requireMirrored(t, table, 2)
		}
		assert.Len(t, copiesIn(t, mirror), 4)
	})
}

func TestEveryKindOfCallGetsPastACopyThatIsCut(t *testing.T) {
	items := manyItems[:2000]
	withRemote(t, smallBlocks(1), items, func(t *testing.T, st *remote) {
		for name, read := range map[string]func(*reader.Snapshot, *itemRows) error{
			"Get": func(_ *reader.Snapshot, rows *itemRows) error {
				row, _, err := rows.Get(t.Context(), items[1999].ID)
				assert.Equal(t, items[1999], row)
				return err
			},
			"Explain": func(s *reader.Snapshot, _ *itemRows) error {
				_, err := s.Explain(t.Context(), reader.Key{0})
				return err
			},
			"Warm": func(s *reader.Snapshot, _ *itemRows) error { return s.Warm(t.Context(), reader.Query{}) },
		} {
			for cut := int64(30); cut < 800; cut += 70 { // in the root, which then reads as zeros
				mirror := string(tabletest.DirToDamage(t))
				table, rows := st.open(reader.Options{MirrorDir: mirror})
				requireMirrored(t, table, 1)
				snapshot := tabletest.Snapshot(t, table)
				require.NoError(t, read(snapshot, rows))
				require.NoError(t, os.Truncate(copiesIn(t, mirror)[0], snapshot.Info().Bytes-cut))
				assert.NoError(t, read(snapshot, rows), "%s, with %d bytes cut", name, cut)
			}
		}
	})
}
