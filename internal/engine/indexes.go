package engine

import (
	"slices"

	"github.com/cistern/cistern/internal/format"
)

// RangeIndexes lends those of the version's layers, oldest first, and the one that Locate goes by.
func (v *Version) RangeIndexes() (all []*format.RangeIndex, largest *format.RangeIndex) {
	for _, l := range slices.Backward(v.levels) {
		all = append(all, l.index)
	}
	return all, v.largest.index
}
