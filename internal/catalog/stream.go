package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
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

// CheckRoomFor refuses a batch, which may be nil, whose stream would be one too many.
func (v Version) CheckRoomFor(batch *Batch) error {
	if batch == nil || len(v.Streams) < schema.MaxStreams {
		return nil
	}
	if _, known := v.Streams[batch.Stream]; known {
		return nil
	}
	return errs.Invalid("stream %q is new, but the table has %d streams, and the limit is %d: keep one id for all of a source's "+
		"batches, and remove those that have ended with 'cistern forget'", batch.Stream, len(v.Streams), schema.MaxStreams)
}

// Forget commits the table without some of its streams.
func Forget(ctx context.Context, st store.Store, streams []string) (Version, error) {
	return commitToExisting(ctx, st, func(base Version) (Version, error) {
		kept := maps.Clone(base.Streams)
		for _, stream := range streams {
			if _, known := base.Streams[stream]; !known {
				return Version{}, errs.Invalid("version %d has no stream %q", base.Version, stream)
			}
			delete(kept, stream)
		}
		next, err := base.follow(schema.Forget, base)
		if err == nil {
			next.Streams = kept
			next.ForgetVersion = next.Version
		}
		return next, err
	})
}

// Replay returns the outcome of sending a batch that the stream has already reached: an Unchanged version if the batch
// was committed, or ErrBatchSkipped.
func (b Base) Replay(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	return retryIfExpired(ctx, st, &b, func(v Version) (Version, error) { return v.replay(ctx, st, batch) })
}

func (v Version) replay(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	reached, err := v.seekBatch(ctx, st, batch)
	if err != nil {
		return Version{}, err
	}
	found := v.AsFound()
	switch number := reached.Streams[batch.Stream]; {
	//fault:batch-committed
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

// seekBatch returns a retained version in which the stream is at the batch or, if there is none, the first in which it
// is past it. It stops at a version that lacks the stream: before a Forget, the id belonged to another stream.
func (v Version) seekBatch(ctx context.Context, st store.Store, batch *Batch) (Version, error) {
	for from := v; ; {
		reached, err := from.seekBatchFrom(ctx, st, batch, max(v.Oldest, from.ForgetVersion))
		if err != nil {
			return Version{}, err
		}
		if reached.Streams[batch.Stream] == batch.Number || reached.Version == v.Oldest || reached.Version != reached.ForgetVersion {
			return reached, nil
		}
		// The search stopped at a Forget of other streams. This one survived it, so go on from the Forget's parent.
		if from, err = Load(ctx, st, reached.Ancestors[0]); err != nil {
			return Version{}, err
		}
	}
}

// seekBatchFrom is seekBatch among the versions from lowest to v, which must have no Forget after the first. Then a
// stream's number never falls, so the ancestors lead there in O(log n) rounds of reads.
func (v Version) seekBatchFrom(ctx context.Context, st store.Store, batch *Batch, lowest int64) (Version, error) {
	reached := v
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
