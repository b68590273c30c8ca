package readtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
)

func TestListsOfNumbers(t *testing.T) {
	type edges []int64
	for _, nulls := range []string{"", " not null"} {
		checkReads(t, "list<int32"+nulls+">", []int{0, 1, -1, math.MinInt32}, []int32{0, 1, -1, math.MinInt32})
		checkReads(t, "list<int64"+nulls+">", []int64{math.MaxInt64, 0, math.MinInt64}, edges{math.MaxInt64, 0, math.MinInt64})
		checkReads(t, "list<float32"+nulls+">", []float32{1.5, 0}, []float32{1.5, 0})
		checkReads(t, "list<float64"+nulls+">", []float64{math.Inf(-1), 0.1}, []float64{math.Inf(-1), 0.1})
		checkReads(t, "list<int64"+nulls+">", []int64{}, []int64{})
		checkReads(t, "list<int64"+nulls+">", nil, []int64(nil))
	}
	checkRefuses[[]int64](t, "list<int64>", []any{1, nil, nil}, "a null does not fit")
	checkRefuses[[]float32](t, "list<float32>", []any{nil, nil, nil, nil, nil}, "a null does not fit")
}

func TestNestedValuesAllocateForTheirSlicesOnly(t *testing.T) {
	type turn struct {
		To   int64
		Secs float32
	}
	type row struct {
		ID    int64
		Next  []int64
		Turns []turn
	}
	written := row{1, make([]int64, 100), make([]turn, 100)}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), written)
	rows := tabletest.Bind[int64, row](t, tabletest.Open(t, dir, nil))
	var got row
	var err error
	allocations := testing.AllocsPerRun(100, func() { got, _, err = rows.Get(t.Context(), 1) })
	require.NoError(t, err)
	assert.Equal(t, written, got)
	if tabletest.AllocationsAreExact {
		assert.LessOrEqual(t, allocations, 3.0)
	}
}
