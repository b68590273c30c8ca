package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// CountRows returns how many live rows a Pass's version has, or limit if that is fewer.
func (v *Version) CountRows(ctx context.Context, limit int64) (count int64, _ error) {
	err := v.eachSpan(ctx, func(s span) bool {
		count += int64(s.to - s.from)
		return count < limit
	})
	return min(count, limit), err
}

// FindValues reports, for each slot, whether some live row of a Pass's version is not null in it. It stops reading
// once all are found.
func (v *Version) FindValues(ctx context.Context, slots []int) ([]bool, error) {
	found := make([]bool, len(slots))
	var value cell.Cell
	var scratch []byte
	err := v.eachSpan(ctx, func(s span) bool {
		for i, slot := range slots {
			stored := v.Layouts[s.layout].Slots[slot]
			for row := s.from; row < s.to && stored >= 0 && !found[i]; row++ {
				scratch = s.block.Cell(stored, row, &value, scratch[:0])
				found[i] = !value.Null
			}
		}
		return slices.Contains(found, false)
	})
	return found, err
}

// eachSpan calls visit with the live rows in key order, until it returns false.
func (v *Version) eachSpan(ctx context.Context, visit func(span) bool) error {
	scanner := Scanner{Slots: make([][]int, len(v.Layouts)), Tally: new(Tally)}
	scanner.Start(v, Everything().Queries)
	defer scanner.Stop()
	for {
		block, from, rows, err := scanner.Next(ctx, format.MaxBlockRows)
		if err != nil || rows == 0 {
			return err
		}
		if !visit(span{block: block, from: from, to: from + rows, layout: scanner.Layout()}) {
			return nil
		}
	}
}
