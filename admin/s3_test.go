package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func TestRollbackAndGCOnS3TouchOnlyTheirOwnTable(t *testing.T) {
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	var tables []store.Store
	for _, prefix := range []string{"roads", "roads2", "roads/data/inner"} {
		st, err := cistern.Store(t.Context(), bucket.URL(prefix))
		require.NoError(t, err)
		for _, text := range []string{"good", "bad"} {
			tabletest.Write(t, st, tabletest.ByID(), tabletest.Items(4, text)...)
		}
		tables = append(tables, st)
	}
	roads := tables[0]
	rollback(t, before(roads, "Swap", func() { setHold(t, roads, true) }), admin.RollbackOptions{From: 2})
	setHold(t, roads, false)
	assert.Len(t, gc(t, roads, 0).Deleted, 5, "the bad write's two objects, and three manifests")
	assert.Empty(t, gc(t, roads, 0).Deleted)
	assert.Equal(t, "good", textAt(t, roads, ""))
	for _, other := range tables[1:] {
		require.NoError(t, admin.Verify(t.Context(), other, "1"))
		require.NoError(t, admin.Verify(t.Context(), other, "2"))
	}
}
