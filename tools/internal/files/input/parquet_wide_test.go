package input_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/input"
)

func TestWideParquetGoesThroughATemporaryFile(t *testing.T) {
	inTempDir(t)
	const width, height = 34, 2100 // half of the columns cannot stay open
	fields := make([]arrow.Field, width)
	for i := range fields {
		fields[i] = field(fmt.Sprint("c", i), arrow.BinaryTypes.String)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	want := make([][]any, height)
	for row := range want {
		for column := range width {
			value := fmt.Sprintf("%1000d", row*width+column)
			builder.Field(column).(*array.StringBuilder).Append(value)
			want[row] = append(want[row], value)
		}
	}
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(builder.Schema(), &out, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, w.Write(builder.NewRecordBatch()))
	require.NoError(t, w.Close())
	path := put(t, "wide.parquet", out.String())

	require.Equal(t, want, mustLoad(t, input.Options{TempDir: "."}, path).rows)

	// The first error is the lowest row's, whichever columns are copied first.
	spoiled := out.String()
	for _, at := range []int{2000 * width, 1999*width + 20, 1500*width + 33, 1500*width + 30} {
		spoiled = strings.ReplaceAll(spoiled, fmt.Sprintf("%10d", at), "\xff"+fmt.Sprintf("%9d", at))
	}
	got, err := load(t.Context(), input.Options{TempDir: "."}, put(t, "spoiled.parquet", spoiled))
	require.ErrorContains(t, err, `spoiled.parquet row 1501, column "c30"`)
	require.Equal(t, want[:1500], got.rows)

	_, err = load(t.Context(), input.Options{TempDir: "absent"}, path)
	require.ErrorIs(t, err, fs.ErrNotExist)
}
