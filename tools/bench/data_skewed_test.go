package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestZipfRanksHaveTheirWeights(t *testing.T) {
	const ranks, draws = 100, 1_000_000
	var counts [ranks]float64
	draw := zipfRanks(ranks)
	r := seeded(0)
	for range draws {
		counts[draw(r)]++
	}
	const totalWeight = 5.29457 // the sum of k^-0.99, for k from 1 to 100
	for rank, count := range counts {
		want := draws * math.Pow(float64(rank+1), -0.99) / totalWeight
		require.InDelta(t, want, count, 4*math.Sqrt(want), "rank %d", rank)
	}
}
