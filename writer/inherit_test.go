package writer_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

func TestARebuildKeepsTheKeyAndTheLayoutUnlessGivenOthers(t *testing.T) {
	dir := tabletest.Dir(t)
	rebuild := func(options writer.Options) string {
		tabletest.Write(t, dir, options, tabletest.Item{})
		info := tabletest.Info(t, dir)
		layer := info.Layers[0]
		return fmt.Sprint(info.Key, info.PartitionKey, layer.Partitioner, layer.Compression, layer.BlockSize)
	}
	key := []string{"id", "text"}
	const first = "[id text] [id text] hash zstd 4096"
	require.Equal(t, first, rebuild(writer.Options{Key: key, PartitionKey: key, Partitioner: schema.Hash, Compression: schema.Zstd, BlockSize: 4096}))
	tabletest.Write(t, dir, writer.Options{Append: true, Partitioner: schema.Range, Compression: schema.None, BlockSize: 512}, tabletest.Item{})

	assert.Equal(t, first, rebuild(writer.Options{}))
	assert.Equal(t, first, rebuild(writer.Options{Key: []string{"ID", "Text"}}))
	assert.Equal(t, "[id text] [id text] hash none 4096", rebuild(writer.Options{Compression: schema.None}))
	assert.Equal(t, "[text id] [text] hash none 4096", rebuild(writer.Options{Key: []string{"text", "id"}, Force: true}))
	assert.Equal(t, "[text id] [text] rdd-hash none 1024", rebuild(writer.Options{Partitioner: schema.RDDHash, BlockSize: 1024}))

	_, err := tabletest.TryWrite(t.Context(), dir, writer.Options{PartitionKey: []string{"text", "id"}}, tabletest.Item{})
	require.ErrorContains(t, err, "the table's partitioner does not suit the new key")
}

func TestADefaultBlockSizeGrowsWithTheColumns(t *testing.T) {
	dir := tabletest.Dir(t)
	options := writer.Options{Key: []string{"id"}, Columns: tabletest.Columns(t, "id", "int64")}
	tabletest.Write(t, dir, options, map[string]any{"id": 1})
	for i := range 1000 {
		options.Columns = append(options.Columns, tabletest.Columns(t, fmt.Sprint("c", i), "int8")...)
	}
	tabletest.Write(t, dir, options, map[string]any{"id": 1})
	assert.Equal(t, 256<<10, tabletest.Info(t, dir).Layers[0].BlockSize)
}
