package cell_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

func TestValidIntsAgreesWithValidAtEveryEdge(t *testing.T) {
	edges := []int64{0, 999, 1000, -999, -1000, math.MinInt64, math.MaxInt64}
	for _, bits := range []int{1, 7, 8, 15, 16, 31, 32} {
		edges = append(edges, 1<<bits-1, 1<<bits, -1<<bits, -1<<bits-1)
	}
	for _, name := range []string{"bool", "int8", "int16", "int32", "int64", "float32", "float64", "date", "timestamp", "decimal(3,1)"} {
		kind, err := schema.ParseType(name)
		require.NoError(t, err)
		for _, edge := range edges {
			for at := range 6 {
				values := make([]int64, 6)
				values[at] = edge
				require.Equal(t, cell.Valid(&kind, &cell.Cell{Int: edge}), cell.ValidInts(&kind, values), "%s: %d", name, values)
			}
		}
	}
}
