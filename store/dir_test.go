package store_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

const (
	childDirVariable = "CISTERN_TEST_INCREMENT_DIR"
	increments       = 100
)

// TestMain lets the test binary act as another process that swaps the same object.
func TestMain(m *testing.M) {
	dir := os.Getenv(childDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := tabletest.Increment(context.Background(), store.Dir(dir), increments); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestDirKeepsTheContract(t *testing.T) {
	tabletest.StoreContract(t, func(t *testing.T) store.Store { return store.Dir(filepath.Join(t.TempDir(), "not", "yet")) })
}

func TestSpyKeepsTheContract(t *testing.T) {
	tabletest.StoreContract(t, func(t *testing.T) store.Store { return &tabletest.Spy{Store: store.Dir(t.TempDir())} })
}

func TestSwapsExcludeOtherProcesses(t *testing.T) {
	dir := t.TempDir()
	binary, err := os.Executable()
	require.NoError(t, err)
	children := make([]*exec.Cmd, 3)
	for i := range children {
		children[i] = exec.CommandContext(t.Context(), binary)
		children[i].Env, children[i].Stderr = append(os.Environ(), childDirVariable+"="+dir), os.Stderr
		require.NoError(t, children[i].Start())
	}
	for _, child := range children {
		require.NoError(t, child.Wait())
	}
	assert.Equal(t, fmt.Sprint(len(children)*increments), string(tabletest.ReadFile(t, filepath.Join(dir, "current.json"))))
	assert.Equal(t, []string{"current.json", "current.lock"}, tabletest.Objects(t, store.Dir(dir), ""))
}

func TestSwapReusesWhatAKilledOneLeft(t *testing.T) {
	dir := store.Dir(t.TempDir())
	require.NoError(t, dir.Create(t.Context(), "current.tmp", strings.NewReader("a longer leftover")))
	require.NoError(t, dir.Swap(t.Context(), "current.json", []byte("new"), ""))
	assert.Equal(t, "new", string(tabletest.ReadFile(t, tabletest.Path(t, dir, "current.json"))))
	assert.Empty(t, tabletest.Objects(t, dir, "current.tmp"))
}

func TestASwapThatCannotStartSaysSo(t *testing.T) {
	dir := store.Dir(t.TempDir())
	require.NoError(t, os.Mkdir(tabletest.Path(t, dir, "current.lock"), 0o777))
	require.ErrorIs(t, dir.Swap(t.Context(), "current.json", nil, ""), store.ErrNotApplied)
}

func TestNamesCannotLeaveTheDirectory(t *testing.T) {
	parent := store.Dir(t.TempDir())
	require.NoError(t, parent.Create(t.Context(), "outside", strings.NewReader("kept")))
	dir := parent + "/table"
	for _, name := range []string{"../outside", "../new", "a/../../outside", string(parent) + "/outside", "", "."} {
		_, _, err := dir.Load(t.Context(), name)
		require.Error(t, err, name)
		require.Error(t, dir.Create(t.Context(), name, strings.NewReader("x")), name)
		require.Error(t, dir.Swap(t.Context(), name, nil, ""), name)
		require.Error(t, dir.Delete(t.Context(), []string{name}), name)
	}
	assert.Equal(t, []string{"outside"}, tabletest.Objects(t, parent, ""))
}

func TestDeleteRemovesEmptiedFoldersButNotTheDirectory(t *testing.T) {
	dir := store.Dir(t.TempDir())
	require.NoError(t, dir.Create(t.Context(), "data/1/a", strings.NewReader("a")))
	require.NoError(t, dir.Delete(t.Context(), []string{"data/1/a"}))
	entries, err := os.ReadDir(string(dir))
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestLoadRefusesAnObjectPastItsLimit(t *testing.T) {
	dir := store.Dir(t.TempDir())
	require.NoError(t, dir.Create(t.Context(), "vast", strings.NewReader("")))
	require.NoError(t, os.Truncate(tabletest.Path(t, dir, "vast"), store.MaxLoadBytes+1))
	_, _, err := dir.Load(t.Context(), "vast")
	require.ErrorContains(t, err, "past the limit")
}
