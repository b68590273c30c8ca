package reader_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// slowCache takes a second over each write.
type slowCache struct {
	tabletest.MapCache
	written atomic.Int64
}

func (c *slowCache) Set(_ context.Context, keys []string, _ [][]byte) error {
	time.Sleep(time.Second)
	c.written.Add(int64(len(keys)))
	return nil
}

func TestEveryCloseWaitsForTheSharedCache(t *testing.T) {
	withRemote(t, smallBlocks(1), manyItems[:10], func(t *testing.T, st *remote) {
		shared := new(slowCache)
		table, rows := st.open(reader.Options{Shared: shared})
		requireItem(t, rows, manyItems[0])
		go func() { assert.NoError(t, table.Close()) }()
		synctest.Wait()
		require.NoError(t, table.Close())
		assert.EqualValues(t, 2, shared.written.Load())
		time.Sleep(time.Second)
	})
}

func TestCloseDuringAWarmOrFromOnSwap(t *testing.T) {
	withRebuilt(t, smallBlocks(2), smallBlocks(2), func(t *testing.T, r *rebuilt) {
		var closing *reader.Table
		closing, closingRows := r.open(reader.Options{OnSwap: func(_, _ schema.Commit, _ error) { assert.NoError(t, closing.Close()) }})
		warming, warmingRows := r.open(reader.Options{})
		getMany(t, warmingRows, r.first[:1000])
		r.publish()

		time.AfterFunc(3*roundTrip+roundTrip/2, func() { assert.NoError(t, warming.Close()) })
		assert.Equal(t, 3, r.cost(func() { require.ErrorIs(t, warming.Refresh(t.Context()), reader.ErrClosed) }).trips)
		assert.Zero(t, warming.Stats().CacheBytes)

		require.NoError(t, closing.Refresh(t.Context()))
		_, _, err := closingRows.Get(t.Context(), 0)
		require.ErrorIs(t, err, reader.ErrClosed)
	})
}
