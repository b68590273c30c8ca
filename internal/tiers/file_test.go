package tiers_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

func TestFilesPastTheMappingLimitAreReadByRanges(t *testing.T) {
	tiers.LimitMappings(t, 2)
	dir, options, items := tabletest.Dir(t), tabletest.ByID(), tabletest.Items(5, "text")
	options.Partitioner, options.Partitions = schema.RDDHash, len(items)
	tabletest.Write(t, dir, options, items...)
	for range 2 { // closing gives the mappings back
		table := tabletest.Open(t, dir, nil)
		snapshot := tabletest.Snapshot(t, table)
		var tiers []string
		for _, item := range items {
			explained, err := snapshot.Explain(t.Context(), reader.Key{item.ID})
			require.NoError(t, err)
			require.True(t, explained.Found)
			tiers = append(tiers, explained.Tier)
		}
		require.Equal(t, []string{"mmap", "mmap", "store", "store", "store"}, tiers)
		all, err := tabletest.Collect(tabletest.Bind[int64, tabletest.Item](t, table).Scan(t.Context(), reader.Query{}))
		require.NoError(t, err)
		require.Equal(t, items, all)
		require.NoError(t, snapshot.Close())
		require.NoError(t, table.Close())
	}
}
