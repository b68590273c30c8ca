package ui_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

func TestTheCacheDirectoryIsShownAndWarmed(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 10, "first", false)
	st := &tabletest.Spy{Store: dir}
	cacheDir := t.TempDir()
	earlier := tabletest.Open(t, st, &reader.Options{CacheDir: cacheDir})
	require.NoError(t, tabletest.Snapshot(t, earlier).Warm(t.Context(), reader.Query{}))
	require.NoError(t, earlier.Close())

	b := openTab(t, serve(t, server.Config{Tables: named(st), CacheDir: cacheDir}).url+"/#/items/lookup?key=2")
	b.sees("first", "Disk: ", "disk hits")
	b.press("2")
	b.sees("Hit rate", "Disk", "blocks/s")
	b.press("1")
	b.sees("Disk cache")
	b.press("6")
	b.signIn("Admin token", adminToken)
	b.click("Warm")
	b.confirm("Warm")
	b.sees("into the cache directory")
}
