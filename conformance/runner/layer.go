package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// checkLayout checks that a layer is arranged as was asked.
func checkLayout(layer *objects.Layer, want model.Layout) error {
	if want.Partitioner == "range" {
		want.Partitions = min(want.Partitions, len(layer.Bounds)+1)
	}
	for i, root := range layer.Roots {
		for _, block := range root.Blocks() {
			if block.Count > 1 && block.RawLength() > want.BlockSize || block.IsCompressed() && want.Compression == "none" {
				return fmt.Errorf("%s: the block at %d is over %d bytes, or compressed unasked", layer.FilePath(i), block.Offset, want.BlockSize)
			}
		}
	}
	return cmp.Or(
		same("the range index's partitioner", slices.Index(objects.Partitioners, want.Partitioner), int(layer.Partitioner)),
		same("the range index's partitions", want.Partitions, int(layer.Partitions)),
		same("the range index's compression", slices.Index(objects.Compressions, want.Compression), int(layer.Compression)),
		same("the range index's block_size", want.BlockSize, int(layer.BlockSize)))
}

// checkValueCounts checks the counts of a layer that has these rows, unless its writer has left them out.
func checkValueCounts(layer *objects.Layer, schema model.Schema, rows []model.Row) error {
	if len(layer.ValueCounts) == 0 {
		return nil
	}
	var want []int64
	for _, column := range layer.Schema.Columns {
		want = append(want, schema.Values(rows, column.Name))
	}
	return same("the range index's value_counts", want, layer.ValueCounts)
}

// checkPlacement checks that the files divide the keys as Spark did, or as the layer's own bounds do.
func checkPlacement(layer *objects.Layer, step model.Step) error {
	placed := step.Placed
	if step.Partitioner == "range" {
		placed = placeByBounds(layer.Bounds, step)
	}
	if placed == nil {
		return nil
	}
	for i, row := range step.Rows {
		key := step.Encode(step.KeyOf(row))
		if !slices.ContainsFunc(layer.Files, func(f objects.File) bool {
			return int(f.Partition) == placed[i] && string(f.FirstKey) <= key && key <= string(f.LastKey)
		}) {
			return mismatch("key "+model.Show(step.KeyOf(row)), text(fmt.Sprint("in partition ", placed[i])), text("outside the files of that partition"))
		}
	}
	partitions := objects.Partition(step, placed)
	for i, got := range layer.Files {
		rest := partitions[int(got.Partition)]
		if got.Rows == 0 || int(got.Rows) > len(rest) {
			return mismatch(layer.FilePath(i), text(fmt.Sprintf("from 1 to %d rows", len(rest))), got.Rows)
		}
		want := objects.Describe(step.Schema, int(got.Partition), rest[:got.Rows])
		if err := same(layer.FilePath(i)+": its first, last, least and greatest keys", keysOf(want), keysOf(got)); err != nil {
			return err
		}
		partitions[int(got.Partition)] = rest[got.Rows:]
	}
	return nil
}

func keysOf(f objects.File) string {
	return fmt.Sprintf("%x %x %x %x", f.FirstKey, f.LastKey, f.Least, f.Greatest)
}

func placeByBounds(bounds []objects.Bound, step model.Step) (placed []int) {
	for _, row := range step.Rows {
		below, _ := slices.BinarySearchFunc(bounds, step.Encode(step.KeyOf(row)[:step.PartitionKey]), func(bound objects.Bound, key string) int {
			return strings.Compare(string(bound.Key), key)
		})
		placed = append(placed, below)
	}
	return placed
}
