package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
)

// CountRows returns how many live rows a Pass's version has, or limit if that is fewer.
func (v *Version) CountRows(ctx context.Context, limit int64) (count int64, _ error) {
	err := v.eachBatch(ctx, func(b *batch.Batch) bool {
		count += int64(b.Len())
		return count < limit
	})
	return min(count, limit), err
}

// FindValues reports, for each slot, whether some live row of a Pass's version is not null in it. It stops reading
// once all are found.
func (v *Version) FindValues(ctx context.Context, slots []int) ([]bool, error) {
	found := make([]bool, len(slots))
	err := v.eachBatch(ctx, func(b *batch.Batch) bool {
		for i, slot := range slots {
			if !found[i] {
				nulls := b.Nulls(slot)
				found[i] = nulls == nil || slices.Contains(nulls, false)
			}
		}
		return slices.Contains(found, false)
	})
	return found, err
}

// eachBatch calls visit with the live rows in key order, until it returns false.
func (v *Version) eachBatch(ctx context.Context, visit func(*batch.Batch) bool) error {
	s := scanner{tally: new(tally)}
	s.start(v, Everything().Queries)
	defer s.stop()
	for {
		b, err := s.next(ctx, batch.MaxRows)
		if b == nil || !visit(b) {
			return err
		}
	}
}
