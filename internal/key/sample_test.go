package key_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/key"
)

// split samples rows, and returns how many fall in each partition.
func split(rows, partitions int, budget int64, keyOf func(i int) int) []int {
	encode := func(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(keyOf(i))) }
	sampler := key.NewSampler(partitions, budget)
	sampler.Add(rows, encode)
	bounds := sampler.Bounds(partitions)
	counts := make([]int, len(bounds)+1)
	for i := range rows {
		counts[key.RangePartition(bounds, encode(i))]++
	}
	return counts
}

func TestSamplingBalancesPartitions(t *testing.T) {
	const rows, partitions = 100_000, 10
	for name, keyOf := range map[string]func(int) int{
		"ascending":  func(i int) int { return i },
		"descending": func(i int) int { return rows - i },
		"skewed":     func(i int) int { return i * i * i },
	} {
		for budget, tolerance := range map[int64]float64{64 << 20: 0.05, 64 << 10: 0.3} {
			counts := split(rows, partitions, budget, keyOf)
			require.Len(t, counts, partitions)
			for _, count := range counts {
				assert.InEpsilon(t, rows/partitions, count, tolerance, "%s keys within %d bytes", name, budget)
			}
		}
	}
}

func TestSamplingKeepsAHotKeyInOnePartition(t *testing.T) {
	counts := split(10_000, 8, 1<<20, func(i int) int {
		if i%10 == 0 {
			return i
		}
		return 5000
	})
	assert.Len(t, counts, 8)
	assert.GreaterOrEqual(t, slices.Max(counts), 9000)
	assert.Equal(t, []int{50, 0}, split(50, 8, 1<<20, func(int) int { return 7 }))
}

func TestSamplingTinyInputs(t *testing.T) {
	for rows, want := range [][]int{{0}, {1}, {1, 1}} {
		for _, partitions := range []int{2, 3, 1000, 100_000} {
			assert.Equal(t, want, split(rows, partitions, 1<<20, func(i int) int { return i }))
		}
	}
}
