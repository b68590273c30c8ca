package layers

import (
	"github.com/cistern/cistern/internal/format"
)

const (
	// maxIncrementLayers is how many layers an incremental rebuild may leave.
	maxIncrementLayers = 8
	// slackBytes lets a tiny table have layers too, though each has a fixed cost.
	slackBytes = 4 << 10

	mostlyNew = "over half of the rows are new or changed"
	tooLarge  = "the table would otherwise pass 1.5 times the size of a fresh build"
)

// mostBytes returns how large the table may be.
func (c *comparison) mostBytes() int64 { return c.freshBytes*3/2 + slackBytes }

// isMostlyNew reports whether the difference so far is too large to be worth writing.
func (c *comparison) isMostlyNew() bool { return c.differingSize > c.input.Size/2 }

// plan returns how many of the base's newest layers to merge with the difference, or else a reason to write every row.
func (c *comparison) plan(layers []format.Layer) (merged int, fullReason string) {
	if c.isMostlyNew() {
		return 0, mostlyNew
	}
	difference := share(c.freshBytes, c.differingSize+c.deadSize, c.input.Size)
	if storedBytes(layers)+difference <= c.mostBytes() {
		return mergedToFit(layers, difference), ""
	}
	// Writing every row buys room for half as many bytes as it costs. Merging the upper layers must do no worse.
	var records, dead int64
	for _, layer := range layers[1:] {
		records += layer.Rows + layer.Dead
		dead += layer.Dead
	}
	upper := difference + share(storedBytes(layers[1:]), c.unchangedAbove+dead, records)
	if room := c.mostBytes() - layers[0].Bytes - upper; upper > 2*room {
		return 0, tooLarge
	}
	return len(layers) - 1, ""
}

// mergedToFit returns how many of the newest layers to merge with a new one: as few as keep their number in bounds, and
// then each that is no larger than the rest together, so that a byte is seldom written again.
func mergedToFit(layers []format.Layer, newBytes int64) int {
	kept := maxIncrementLayers - 1
	if len(layers) <= kept {
		return 0
	}
	for kept > 1 && layers[kept-1].Bytes <= storedBytes(layers[kept:])+newBytes {
		kept--
	}
	return len(layers) - kept
}

func storedBytes(layers []format.Layer) (total int64) {
	for _, layer := range layers {
		total += layer.Bytes
	}
	return total
}

// share returns the bytes in proportion to a part of a whole.
func share(bytes, part, whole int64) int64 {
	return int64(float64(bytes) * float64(part) / float64(max(whole, 1)))
}
