package key

import (
	"bytes"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Router sends partition keys to partitions.
type Router struct {
	Partitioner schema.Partitioner
	Partitions  int
	// Bounds are a range partitioner's inclusive upper bounds, encoded: one fewer than Partitions.
	Bounds [][]byte
}

// CheckPartitioner reports whether a partitioner can place a partition key of these columns.
func CheckPartitioner(p schema.Partitioner, columns []schema.Column) error {
	switch {
	case p > schema.RDDHash:
		return errs.Invalid("%s is not a partitioner", p)
	case p == schema.RDDHash && (len(columns) != 1 || columns[0].Type.Kind == schema.Binary):
		return errs.Invalid("rdd-hash needs a partition key of one column that is not binary: " +
			"the JVM has no stable hash for the rest; use hash")
	}
	return nil
}

// Partition places a whole partition key, given both as cells and encoded.
func (r *Router) Partition(key cell.Row, encoded []byte, columns []schema.Column) int {
	if r.Partitioner == schema.Range {
		return RangePartition(r.Bounds, encoded)
	}
	return HashPartition(Hash(r.Partitioner, key, columns), r.Partitions)
}

// Hash returns a partition key's hash under one of the two hash partitioners.
func Hash(p schema.Partitioner, key cell.Row, columns []schema.Column) int32 {
	if p == schema.RDDHash {
		return javaHash(&key[0], columns[0].Type.Kind)
	}
	return sqlHash(key, columns)
}

// HashPartition returns hash modulo partitions, never negative.
func HashPartition(hash int32, partitions int) int {
	//fault:hash-remainder
	remainder := hash % int32(partitions)
	return int(remainder + remainder>>31&int32(partitions)) // adds partitions if negative, with no branch
}

// RangePartition returns the partition of an encoded partition key or whole key: the number of bounds below it.
func RangePartition(bounds [][]byte, encoded []byte) int {
	partition, _ := slices.BinarySearchFunc(bounds, encoded, func(bound, key []byte) int {
		//fault:compare-bound
		return bytes.Compare(bound, key[:min(len(key), len(bound))])
	})
	return partition
}

// Candidate is a sampled partition key, encoded, and the number of rows that it stands for.
type Candidate struct {
	Key    []byte
	Weight float32
}

// Bounds chooses range bounds for at most the given number of partitions, as Spark's determineBounds does,
// down to its rounding. It sorts candidates, and the result shares their keys.
func Bounds(candidates []Candidate, partitions int) [][]byte {
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return bytes.Compare(a.Key, b.Key) })
	var total, seen float64
	for _, candidate := range candidates {
		total += float64(candidate.Weight)
	}
	step := total / float64(partitions)
	target := step
	var bounds [][]byte
	for _, candidate := range candidates {
		if len(bounds) >= partitions-1 {
			break
		}
		seen += float64(candidate.Weight)
		if seen >= target && (len(bounds) == 0 || bytes.Compare(candidate.Key, bounds[len(bounds)-1]) > 0) {
			bounds = append(bounds, candidate.Key)
			target += step
		}
	}
	return bounds
}
