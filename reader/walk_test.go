package reader_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
)

func TestOnlyAWalksHintsBringTheirNeighbours(t *testing.T) {
	const blockSize, rowsPerBlock = 1024, 9
	withRemote(t, smallBlocks(1), manyItems, func(t *testing.T, st *remote) {
		table, rows := st.open(reader.Options{})
		snapshot, err := table.Snapshot()
		require.NoError(t, err)
		require.NoError(t, snapshot.WarmIndexes(t.Context(), reader.Query{}))
		require.NoError(t, snapshot.Close())
		// hintThenGet leaves the fetching to the hint.
		hintThenGet := func(i int) {
			rows.Prefetch(manyItems[i].ID)
			time.Sleep(2 * roundTrip)
			requireItem(t, rows, manyItems[i])
		}

		const leaps = 50
		before := st.bytes.Load()
		for leap := range leaps {
			hintThenGet(20_000 + leap*397)
		}
		assert.LessOrEqual(t, st.bytes.Load()-before, int64(leaps*blockSize))

		const steps = 9000
		walk := st.cost(func() {
			for i := range steps {
				hintThenGet(i)
			}
		})
		if tabletest.AllocationsAreExact { // or the pool loses what the walk has shown
			assert.Less(t, walk.requests, steps/rowsPerBlock/20)
		}
	})
}

func TestScatteredHintsAfterAWalkBringLittleElse(t *testing.T) {
	const cacheBytes, hints = 2 << 20, 100
	withRemote(t, smallBlocks(1), manyItems, func(t *testing.T, st *remote) {
		_, rows := st.open(reader.Options{Cache: reader.NewCache(cacheBytes)})
		for i := range 20 {
			requireItem(t, rows, manyItems[i])
			rows.Prefetch(manyItems[i+1].ID)
		}
		time.Sleep(4 * roundTrip)

		before := st.bytes.Load()
		for i := range hints {
			rows.Prefetch(manyItems[5000+i*300].ID)
		}
		time.Sleep(20 * roundTrip)
		assert.Less(t, st.bytes.Load()-before, int64(cacheBytes/2))
		gets := st.cost(func() {
			for i := range hints {
				requireItem(t, rows, manyItems[5000+i*300])
			}
		})
		assert.Zero(t, gets.requests, "what was hinted at is still in the cache")
	})
}
