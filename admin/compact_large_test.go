package admin_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/writer"
)

// A merge of this size wants four partitions, each of which would end within a partition key.
func TestALargeCompactionEndsAPartitionWithAWholePartitionKey(t *testing.T) {
	type part struct {
		Group, Number int64
		Data          []byte
	}
	const groups, numbers = 3, 70
	dir, data := tabletest.Dir(t), bytes.Repeat([]byte{1}, 1<<20)
	for layer := range int64(2) {
		var parts []part
		for i := layer; i < groups*numbers; i += 2 {
			parts = append(parts, part{i / numbers, i % numbers, data})
		}
		tabletest.Write(t, dir, writer.Options{Key: []string{"Group", "Number"}, Append: true, NoCompact: true}, parts...)
	}
	compact(t, dir, true)
	require.Equal(t, groups, tabletest.Info(t, dir).Layers[0].Partitions) // Dir's clean-up verifies each row's partition

	rows := tabletest.Bind[reader.Key, struct{ Number int64 }](t, tabletest.Open(t, dir, nil))
	for group := range groups {
		found, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{Prefix: reader.Key{group}}))
		require.NoError(t, err)
		assert.Len(t, found, numbers)
	}
}
