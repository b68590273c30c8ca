package output

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/cespare/xxhash/v2"
)

// leavesOf returns the arrays that become Parquet's columns, in their order.
func leavesOf(record arrow.RecordBatch) (leaves []arrow.Array) {
	for _, column := range record.Columns() {
		leaves = appendLeaves(leaves, column)
	}
	return leaves
}

func appendLeaves(leaves []arrow.Array, values arrow.Array) []arrow.Array {
	switch values := values.(type) {
	case array.ListLike:
		return appendLeaves(leaves, values.ListValues())
	case *array.Struct:
		for i := range values.NumField() {
			leaves = appendLeaves(leaves, values.Field(i))
		}
		return leaves
	default:
		return append(leaves, values)
	}
}

// leastRepeats is how many copies a value must have, on average, for a dictionary to be worth its time.
const leastRepeats = 4

// repeatsOften guesses from a sample whether a dictionary would pay. Finding out by building one, as Arrow's writer
// does, takes as long as all the rest of its work.
func repeatsOften(leaf arrow.Array) bool {
	value := bytesOf(leaf)
	if value == nil {
		return false
	}
	// If one value in every gap is taken at random, a taken value has one in every gap of its copies taken too.
	// This gap makes for some tens of such pairs in a column that is on the edge.
	gap := max(int(math.Sqrt(float64(leaf.Len()))/6), 1)
	random := rand.New(rand.NewPCG(1, 1)) // the same rows always make the same file
	var hashes []uint64
	for i := 0; i < leaf.Len(); i += 1 + random.IntN(2*gap-1) {
		if leaf.IsValid(i) {
			hashes = append(hashes, xxhash.Sum64(value(i)))
		}
	}
	slices.Sort(hashes)
	taken := len(hashes)
	repeated := taken - len(slices.Compact(hashes))
	// In a short array nearly all are taken, and then the share of those that repeat says it.
	return 2*repeated*gap >= leastRepeats*taken || leastRepeats*repeated >= (leastRepeats-1)*taken
}

// bytesOf returns what lends the bytes of each value, or nil for bools.
func bytesOf(leaf arrow.Array) func(i int) []byte {
	switch leaf := leaf.(type) {
	case *array.Boolean:
		return nil
	case array.BinaryLike:
		all := leaf.ValueBytes()
		return func(i int) []byte { return all[leaf.ValueOffset64(i):][:leaf.ValueLen(i)] }
	default:
		width := leaf.DataType().(arrow.FixedWidthDataType).Bytes()
		all := leaf.Data().Buffers()[1].Bytes()
		return func(i int) []byte { return all[i*width:][:width] }
	}
}
