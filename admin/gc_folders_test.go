package admin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

func TestGCRemovesTheEmptyFoldersOfKilledWrites(t *testing.T) {
	dir := store.Dir(t.TempDir())
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "text")...)
	killed := filepath.Join(string(dir), "data", format.NewWriteID(1))
	users := filepath.Join(string(dir), "data", "notes")
	require.NoError(t, os.Mkdir(killed, 0o777))
	require.NoError(t, os.Mkdir(users, 0o777))

	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{DryRun: true})
	require.NoError(t, err)
	assert.DirExists(t, killed)
	_, err = admin.GC(t.Context(), dir, nil)
	require.NoError(t, err)
	assert.NoDirExists(t, killed)
	assert.DirExists(t, users)
	require.NoError(t, admin.Verify(t.Context(), dir, ""))
}
