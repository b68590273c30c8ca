package reader_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func TestWarmOpensFilesTogether(t *testing.T) {
	withRemote(t, hashed(64), manyItems[:2000], func(t *testing.T, st *remote) {
		table, rows := st.open(reader.Options{})
		assert.LessOrEqual(t, st.cost(func() { require.NoError(t, tabletest.Snapshot(t, table).Warm(t.Context(), reader.Query{})) }).trips, 12)
		assert.Zero(t, st.cost(func() { getMany(t, rows, manyItems[:2000]) }))
	})
}

func TestWarmFillsHalfTheCache(t *testing.T) {
	const budget = 2 << 20
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		options := tabletest.ByID()
		options.Compression, options.Partitions = compression, 8
		withRemote(t, options, numbered(2000, 3000, ""), func(t *testing.T, st *remote) {
			stores := []store.Store{st}
			if compression != schema.None {
				stores = append(stores, st.Store.(*tabletest.Spy).Store) // mapped
			}
			for _, from := range stores {
				table := tabletest.Open(t, from, &reader.Options{Cache: reader.NewCache(budget), Poll: -1})
				require.NoError(t, tabletest.Snapshot(t, table).Warm(t.Context(), reader.Query{}))
				assert.InDelta(t, budget/2, table.Stats().CacheBytes, budget/8, "%v from a %T", compression, from)
			}
		})
	}
}
