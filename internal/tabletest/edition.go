package tabletest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/store"
)

// WriteEdition rebuilds each table with ten Items, whose text is the edition's name.
func WriteEdition(t testing.TB, edition string, tables ...store.Store) {
	t.Helper()
	options := ByID()
	options.Edition = edition
	options.Memory = 1 << 20
	for _, st := range tables {
		Write(t, st, options, Items(10, edition)...)
	}
}

// CollectAlone keeps only a table's current rows, whatever its group is serving.
func CollectAlone(t testing.TB, st store.Store) {
	t.Helper()
	_, err := admin.GC(t.Context(), st, &admin.GCOptions{Retain: new(time.Duration(0)), NoGroup: true})
	require.NoError(t, err)
}
