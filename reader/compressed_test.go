package reader_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

func TestReadingAheadCountsBlocksAtTheirSizeInMemory(t *testing.T) {
	const budget = 4 << 20
	options, items := tabletest.ByID(), numbered(4000, 3000, "") // 12 MB, stored in a fiftieth of that
	options.Compression = schema.Zstd
	withRemote(t, options, items, func(t *testing.T, st *remote) {
		filled := func(read func(*reader.Table, *itemRows)) int64 {
			table, rows := st.open(reader.Options{Cache: reader.NewCache(budget)})
			read(table, rows)
			time.Sleep(time.Second)
			return table.Stats().CacheBytes
		}
		scan := func(queries ...reader.Query) func(*reader.Table, *itemRows) {
			return func(_ *reader.Table, rows *itemRows) {
				_, err := tabletest.Collect(rows.Scan(t.Context(), queries...))
				require.NoError(t, err)
			}
		}
		assert.Less(t, filled(scan(reader.Query{})), int64(budget/4), "a scan")
		assert.Less(t, filled(scan(reader.Query{To: reader.Key{4000}}, reader.Query{From: reader.Key{4000}})), int64(budget*3/4), "two scans")
		assert.Less(t, filled(func(_ *reader.Table, rows *itemRows) {
			for _, item := range items[:20] {
				requireItem(t, rows, item)
			}
		}), int64(budget/8), "clustered misses")
	})
}

func TestASwapOfMappedFilesInflatesHalfTheCache(t *testing.T) {
	const budget = 2 << 20
	dir, options, items := tabletest.Dir(t), tabletest.ByID(), numbered(1000, 3000, "")
	options.Compression = schema.Zstd
	tabletest.Write(t, dir, options, items...)
	table := tabletest.Open(t, dir, &reader.Options{Cache: reader.NewCache(budget), Poll: -1, Warm: time.Hour})
	rows := tabletest.Bind[int64, tabletest.Item](t, table)
	for i := 0; i < len(items); i += 5 { // a block's worth, each used from one to four times
		for range i%4 + 1 {
			requireItem(t, rows, items[i])
		}
	}
	tabletest.Write(t, dir, options, items...)
	require.NoError(t, table.Refresh(t.Context()))
	assert.InDelta(t, budget/2, table.Stats().CacheBytes, budget/8)
}
