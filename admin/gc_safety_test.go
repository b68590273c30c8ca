package admin_test

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

var oldID = "0-" + strings.Repeat("a", 32)

func requireGCRefused(t *testing.T, dir store.Dir, want error) {
	t.Helper()
	objects := tabletest.Objects(t, dir, "")
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.ErrorIs(t, err, want)
	assert.Equal(t, objects, tabletest.Objects(t, dir, ""))
}

func TestGCNeedsAPointer(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	commit(t, dir, "two")
	require.NoError(t, dir.Delete(t.Context(), []string{format.PointerPath}))
	requireGCRefused(t, dir, reader.ErrNoTable)
}

func TestGCLeavesForeignFiles(t *testing.T) {
	dir := tabletest.Dir(t)
	commit(t, dir, "one")
	foreign := []string{
		"notes.txt", "data/notes.txt", "manifests/notes.manifest", "manifests/" + oldID + ".manifest.bak",
		"data/" + oldID + "/notes.txt", "data/" + oldID + "/notes.cst", "data/" + oldID + "/more/0-a.cst", "data/0" + oldID + "/0-a.cst",
		"backup/data/" + oldID + "/0-a.cst", "data/nested/manifests/" + oldID + ".manifest",
	}
	ours := "data/" + oldID + "/0-a.cst"
	for _, name := range append(foreign, ours) {
		require.NoError(t, dir.Create(t.Context(), name, strings.NewReader("x")))
	}
	assert.Equal(t, []string{ours}, gc(t, dir, 0).Deleted)
	assert.Subset(t, tabletest.Objects(t, dir, ""), foreign)
}

func TestGCFollowsNoSymbolicLink(t *testing.T) {
	dir, elsewhere := tabletest.Dir(t), t.TempDir()
	commit(t, dir, "one")
	commit(t, dir, "two")
	target := filepath.Join(elsewhere, "0-a.cst")
	require.NoError(t, os.WriteFile(target, nil, 0o600))
	toFolder, toFile := tabletest.Path(t, dir, "data/"+oldID), tabletest.Path(t, dir, "manifests/"+oldID+".manifest")
	if err := os.Symlink(elsewhere, toFolder); err != nil {
		t.Skip("cannot make a symbolic link:", err)
	}
	require.NoError(t, os.Symlink(target, toFile))
	assert.Len(t, gc(t, dir, 0).Deleted, 3)
	for _, path := range []string{target, toFile, filepath.Join(toFolder, "0-a.cst")} {
		assert.FileExists(t, path)
	}
}

func TestGCDeletesNothingUnlessItUnderstandsEveryRetainedVersion(t *testing.T) {
	reseal := func(edit func(*tabletest.Layout)) func(store.Dir) {
		return func(dir store.Dir) {
			layout := tabletest.Inspect(t, dir)
			edit(&layout)
			layout.Reseal(t, dir)
		}
	}
	for name, test := range map[string]struct {
		spoil func(store.Dir)
		want  error
	}{
		"a missing manifest": {func(dir store.Dir) {
			require.NoError(t, dir.Delete(t.Context(), tabletest.Objects(t, dir, "manifests/1-")))
		}, reader.ErrCorrupt},
		"a cut manifest": {func(dir store.Dir) {
			require.NoError(t, os.Truncate(tabletest.Path(t, dir, tabletest.Objects(t, dir, "manifests/1-")[0]), 100))
		}, reader.ErrCorrupt},
		"a missing range index": {func(dir store.Dir) {
			require.NoError(t, dir.Delete(t.Context(), []string{tabletest.Inspect(t, dir).Manifest.Layers[0].Path}))
		}, reader.ErrCorrupt},
		"a reader feature":  {reseal(func(l *tabletest.Layout) { l.Manifest.ReaderFeatures = []string{"new"} }), reader.ErrUnsupported},
		"a writer feature":  {reseal(func(l *tabletest.Layout) { l.Manifest.WriterFeatures = []string{"new"} }), reader.ErrUnsupported},
		"a layer's feature": {reseal(func(l *tabletest.Layout) { l.Index.WriterFeatures = []string{"new"} }), reader.ErrUnsupported},
		"an old version's feature": {func(dir store.Dir) {
			commit(t, dir, "three")
			reseal(func(l *tabletest.Layout) {
				parent, err := l.Manifest.Ancestor(t.Context(), dir, 2)
				require.NoError(t, err)
				parent.WriterFeatures = []string{"new"}
				data, err := parent.Encode()
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(tabletest.Path(t, dir, parent.Ref.Path), data, 0o600))
				l.Manifest.Ancestors[0] = format.RefTo(parent.Ref.Path, data)
			})(dir)
		}, reader.ErrUnsupported},
	} {
		dir := tabletest.DirToDamage(t)
		commit(t, dir, "one")
		commit(t, dir, "two")
		test.spoil(dir)
		t.Run(name, func(t *testing.T) { requireGCRefused(t, dir, test.want) })
	}
}

// slowLister lets something happen before its first listing.
type slowLister struct {
	store.Store
	meanwhile func()
}

func (s slowLister) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	s.meanwhile()
	return s.Store.List(ctx, prefix)
}

func TestGCSparesATableThatIsMadeInPlaceOfItsOwn(t *testing.T) {
	for _, moment := range []string{"List", "Load", "Create", "Swap", "Delete"} {
		dir := tabletest.Dir(t)
		for range 4 {
			commit(t, dir, "old table")
		}
		replace := sync.OnceFunc(func() {
			require.NoError(t, os.RemoveAll(string(dir)))
			commit(t, dir, "new table")
		})
		st := before(dir, moment, replace)
		if moment == "List" {
			st = slowLister{dir, replace}
		}
		_, _ = admin.GC(t.Context(), st, &admin.GCOptions{Retain: new(time.Duration(0))}) // it may fail
		assert.Equal(t, "new table", textAt(t, dir, "1"), moment)
	}
}
