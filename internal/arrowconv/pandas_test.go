package arrowconv_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
)

func FuzzRangeIndexes(f *testing.F) {
	indexesOf := func(described string) (arrowconv.RangeIndexes, error) {
		metadata := arrow.NewMetadata([]string{arrowconv.PandasKey}, []string{described})
		return arrowconv.RangeIndexesOf(arrow.NewSchema(nil, &metadata))
	}
	const form = `{"index_columns":["stored",{"kind":"range","name":"n","start":%d,"stop":%d,"step":%d}]}`
	f.Add(fmt.Sprintf(form, 0, 1, 0), int8(9), int8(-4), int8(-3))
	f.Fuzz(func(t *testing.T, anything string, start, stop, step int8) {
		if _, err := indexesOf(anything); err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
		}
		if step == 0 {
			return
		}
		indexes, err := indexesOf(fmt.Sprintf(form, start, stop, step))
		require.NoError(t, err)
		var rows int64
		for n := int64(start); step > 0 && n < int64(stop) || step < 0 && n > int64(stop); n += int64(step) {
			var values cell.Vector
			require.NoError(t, indexes.Readers(rows)[0](&values, 2, 1))
			require.Equal(t, []int64{n, n + int64(step)}, values.Ints)
			rows++
		}
		require.NoError(t, indexes.Check(rows))
		require.Error(t, indexes.Check(rows+1))
	})
}
