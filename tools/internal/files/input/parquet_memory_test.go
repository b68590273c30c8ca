package input_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func TestSharedValuesTakeBoundedMemory(t *testing.T) {
	inTempDir(t)
	const count, size = 250, 1 << 20
	// Each value is the last and a byte more, or the two alternate, so the file holds little more than one.
	longest := parquet.ByteArray(bytes.Repeat([]byte("x"), size+count))
	growing, alternating := make([]parquet.ByteArray, count), make([]parquet.ByteArray, count)
	for i := range count {
		growing[i], alternating[i] = longest[:size+i], longest[:size+i%2]
	}
	ones, oneRow := slices.Repeat([]int16{1}, count), slices.Repeat([]int16{1}, count)
	oneRow[0] = 0

	for _, c := range []struct {
		values   []parquet.ByteArray
		property parquet.WriterProperty
	}{
		{alternating, parquet.WithDictionaryFor("v", true)},
		{growing, parquet.WithEncoding(parquet.Encodings.DeltaByteArray)},
	} {
		write := func(repetition parquet.Repetition, reps []int16) string {
			props := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false),
				parquet.WithDictionaryPageSizeLimit(1<<30), parquet.WithDataPageSize(1<<30), c.property)
			content := rawParquet(t, parquetschema.NewByteArrayNode("v", repetition, -1), []chunk{{c.values, ones, reps}}, parquetfile.WithWriterProps(props))
			require.Less(t, len(content), 3*size)
			return put(t, "t", content)
		}
		for _, repetition := range []parquet.Repetition{optional, repeated} {
			source, err := input.Open(t.Context(), []string{write(repetition, make([]int16, count))}, input.Options{})
			require.NoError(t, err)
			before, row := tabletest.LiveHeap(), 0
			require.NoError(t, source.Read(t.Context(), func(rows *batch.Vectors) error {
				for i := range rows.Len() {
					assert.True(t, bytes.HasSuffix(rows.Columns[0].Bytes(i), c.values[row]))
					if row%100 == 0 {
						assert.Less(t, tabletest.LiveHeap()-before, int64(80<<20))
					}
					row++
				}
				return nil
			}))
			assert.Equal(t, count, row)
			require.NoError(t, source.Close())
		}
		requireRefused(t, `row 1, column "v": the value is larger than a row's limit`, input.Options{}, write(repeated, oneRow))
	}
}

func TestHugeValuesTakeNoMoreMemoryOnManyCores(t *testing.T) {
	inTempDir(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(32))
	const count, size = 24, 8 << 20
	value := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	value.Append(make([]byte, size))
	record := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field("v", value.Type())}, nil), []arrow.Array{value.NewArray()}, 1)
	content := encode(t, "parquet", record, parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	var smallFiles []string
	for i := range count {
		smallFiles = append(smallFiles, put(t, fmt.Sprint(i), content))
	}
	manyGroups := withFooter(t, content, func(m *metadata.FileMetaData) {
		m.RowGroups = slices.Repeat(m.RowGroups, count)
		m.NumRows = count
	})
	for _, c := range []struct {
		paths      []string
		chunkBytes int
	}{
		{smallFiles, 0},
		{[]string{put(t, "groups", manyGroups)}, len(content) / 2}, // or it would be one chunk
	} {
		source, err := input.Open(t.Context(), c.paths, input.Options{ChunkBytes: c.chunkBytes})
		require.NoError(t, err)
		before, row := tabletest.LiveHeap(), 0
		require.NoError(t, source.Read(t.Context(), func(rows *batch.Vectors) error {
			if row == 0 {
				time.Sleep(200 * time.Millisecond) // for the other cores to get ahead
			}
			if row%8 == 0 {
				assert.Less(t, tabletest.LiveHeap()-before, int64(160<<20))
			}
			row += rows.Len()
			return nil
		}))
		assert.Equal(t, count, row)
		require.NoError(t, source.Close())
	}
}
