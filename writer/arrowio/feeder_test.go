package arrowio_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
	"github.com/cistern/cistern/writer/arrowio"
)

// wiping overwrites each batch when the next is asked for, as a reader that uses its memory again would.
type wiping struct {
	array.RecordReader
	lent arrow.RecordBatch
}

func (w *wiping) Next() bool {
	if w.lent != nil {
		for _, values := range w.lent.Columns() {
			buffers := values.Data().Buffers()
			clear(buffers[len(buffers)-1].Bytes())
		}
	}
	more := w.RecordReader.Next()
	w.lent = w.RecordBatch()
	return more
}

// textOf is long for a run of rows, which is far larger than a slice is expected to be.
func textOf(row int) string {
	if row >= 700 && row < 740 {
		return fmt.Sprint(row, strings.Repeat("y", 200_000))
	}
	return fmt.Sprint(row, strings.Repeat("x", 4000))
}

// largeBatches has a null key and a string that is not text in some rows, counting from 1.
func largeBatches(t *testing.T, sizes []int, nullKey, notText int) array.RecordReader {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "text", Type: arrow.BinaryTypes.String},
	}, nil))
	var records []arrow.RecordBatch
	row := 0
	for _, size := range sizes {
		for range size {
			row++
			builder.Field(0).(*array.Int64Builder).AppendValues([]int64{int64(row)}, []bool{row != nullKey})
			text := textOf(row)
			if row == notText {
				text = "\xff"
			}
			builder.Field(1).(*array.StringBuilder).Append(text)
		}
		records = append(records, builder.NewRecordBatch())
	}
	batches, err := array.NewRecordReader(builder.Schema(), records)
	require.NoError(t, err)
	return &wiping{RecordReader: batches}
}

func TestLargeBatchesGiveTheSameRowsAndFirstErrorOnAnyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	sizes := []int{1, 1200, 2, 797}
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		st := store.Dir(t.TempDir())
		_, err := arrowio.Write(t.Context(), st, largeBatches(t, sizes, 0, 0), byID)
		require.NoError(t, err)
		rows := rowsOf(t, st)
		require.Len(t, rows, 2000)
		for i, row := range rows {
			require.True(t, row[0] == int64(i+1) && row[1] == textOf(i+1), "row %d", i+1)
		}
		for _, c := range []struct{ nullKey, notText int }{{735, 736}, {1100, 735}} {
			_, err := arrowio.Write(t.Context(), store.Dir(t.TempDir()), largeBatches(t, sizes, c.nullKey, c.notText), byID)
			var bad *writer.RowError
			require.ErrorAs(t, err, &bad)
			require.EqualValues(t, 735, bad.Row)
		}
	}
}
