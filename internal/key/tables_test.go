package key_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

func (v vector) options(t *testing.T, partitioner schema.Partitioner, partitions int) writer.Options {
	columns := v.columns(t)
	return writer.Options{
		Columns: columns, Key: format.Names(columns), PartitionKey: format.Names(columns),
		Partitioner: partitioner, Partitions: partitions, OnDuplicate: writer.KeepFirst, Memory: 1 << 20,
	}
}

func TestTablesPlaceKeysAsSparkDoes(t *testing.T) {
	for _, partitioner := range []schema.Partitioner{schema.Hash, schema.RDDHash} {
		byTypes := map[string][]vector{}
		for _, v := range hashVectors(t, partitioner) {
			byTypes[fmt.Sprint(v.Types)] = append(byTypes[fmt.Sprint(v.Types)], v)
		}
		for types, vectors := range byTypes {
			t.Run(partitioner.String()+types, func(t *testing.T) {
				t.Parallel()
				checkPlacement(t, vectors, partitioner, 7)
				if slices.Equal(vectors[0].Types, []string{"string"}) {
					checkPlacement(t, vectors, partitioner, 1024)
				}
			})
		}
	}
}

func checkPlacement(t *testing.T, vectors []vector, partitioner schema.Partitioner, partitions int) {
	var rows [][]any
	for _, v := range vectors {
		rows = append(rows, v.values(t, v.Key))
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, vectors[0].options(t, partitioner, partitions), rows...)
	snapshot := tabletest.Snapshot(t, tabletest.Open(t, dir, nil))
	for i, v := range vectors {
		explained, err := snapshot.Explain(t.Context(), rows[i])
		require.NoError(t, err)
		require.True(t, explained.Found, v.Key)
		require.Equal(t, v.Partitions[partitions], explained.Partition, v.Key)
		require.Contains(t, explained.File, fmt.Sprintf("/%d-", v.Partitions[partitions]))
	}
}

func TestTablesScanInSparksOrder(t *testing.T) {
	for i, v := range loadVectors(t, "order.jsonl") {
		var sorted [][]any
		for _, recorded := range v.Sorted {
			sorted = append(sorted, v.values(t, recorded))
		}
		rows := slices.Clone(sorted)
		rand.New(rand.NewPCG(uint64(i), 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		for _, partitioner := range []schema.Partitioner{schema.Range, schema.Hash} {
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, v.options(t, partitioner, 3), rows...)
			require.Equal(t, sorted, tabletest.ReadAll[[]any](t, dir, ""), "%s %v", partitioner, v.Types)
		}
	}
}
