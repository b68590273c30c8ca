package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Batch is an append's place in a stream.
type Batch struct {
	Stream string
	Number int64
}

// ErrBatchSkipped is the conflict of a batch that its stream has passed without committing it.
var ErrBatchSkipped = errs.Conflict("the batch was skipped")

// HasBatch reports whether a batch, which may be nil, is at or below the last that its stream has committed.
func (v Version) HasBatch(batch *Batch) bool {
	if batch == nil {
		return false
	}
	last, known := v.Streams[batch.Stream]
	return known && batch.Number <= last
}

// Replay returns the outcome of sending a batch that the base has reached: the base or a later version as found,
// or ErrBatchSkipped.
func (b Base) Replay(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	return outrunCollectors(ctx, st, &b, func(v Version) (Version, error) { return v.replay(ctx, st, batch) })
}

func (v Version) replay(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	reached, err := v.seekBatch(ctx, st, batch)
	if err != nil {
		return Version{}, err
	}
	found := v.AsFound()
	switch number := reached.Streams[batch.Stream]; {
	case number == batch.Number:
		return found, nil
	case reached.Version == v.Oldest && v.Oldest > 1:
		found.Unconfirmed = true
		return found, nil
	default:
		return Version{}, fmt.Errorf("%w: version %d took stream %q to batch %d without batch %d, whose rows are not in the table; "+
			"append them with no stream, or as a batch above %d", ErrBatchSkipped, reached.Version, batch.Stream, number, batch.Number,
			v.Streams[batch.Stream])
	}
}

// seekBatch returns a retained version that has the stream at the batch or, if there is none, the first that has it
// higher. A stream's number never falls, so the ancestors lead there in O(log n) rounds of reads.
func (v Version) seekBatch(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	reached, lowest := v, v.Oldest
	for reached.Streams[batch.Stream] != batch.Number && reached.Version > lowest {
		refs := slices.DeleteFunc(slices.Clone(reached.Ancestors), func(ref format.Ref) bool { return ref.Version() < lowest })
		ancestors, err := readEach(ctx, refs, func(ctx context.Context, ref format.Ref) (Version, error) { return Load(ctx, st, ref) })
		if err != nil {
			return Version{}, err
		}
		for _, ancestor := range ancestors { // newest first
			if !ancestor.HasBatch(batch) {
				lowest = ancestor.Version + 1
				break
			}
			reached = ancestor
		}
	}
	return reached, nil
}
