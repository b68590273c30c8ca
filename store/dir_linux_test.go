package store_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

// Like some network mounts, procfs cannot sync a folder. Here one of its folders leads to a temporary one.
func TestAFolderThatCannotBeSyncedTakesWrites(t *testing.T) {
	const unsyncable = "/proc/self/fd"
	folder, err := os.Open(unsyncable)
	require.NoError(t, err)
	defer folder.Close()
	require.ErrorIs(t, folder.Sync(), syscall.EINVAL)
	target, err := os.Open(t.TempDir())
	require.NoError(t, err)
	defer target.Close()

	dir := store.Dir(unsyncable)
	require.NoError(t, dir.Create(t.Context(), fmt.Sprint(target.Fd(), "/a"), strings.NewReader("x")))
	require.NoError(t, dir.Swap(t.Context(), fmt.Sprint(target.Fd(), "/b.json"), []byte("x"), ""))
	assert.Equal(t, []string{"a", "b.json", "b.lock"}, tabletest.Objects(t, store.Dir(target.Name()), ""))
}
