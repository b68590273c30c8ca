package build

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// spansPerWorker is enough to even out the workers' loads, and few enough that seeking in every run stays cheap.
const spansPerWorker = 16

// eachSpan works on spans of the sorted rows, some at once. Of several duplicates it reports the first.
func eachSpan(ctx context.Context, spans, atOnce int, work func(ctx context.Context, span int) error) error {
	duplicates := make([]error, spans)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	parent := ctx
	for span := range spans {
		// A duplicate stops only the later spans, so the one that is reported does not depend on their pace.
		spanCtx, stopLater := context.WithCancel(parent) //nolint:fatcontext // each must end with the one before
		defer stopLater()
		parent = spanCtx
		group.Go(func() error {
			err := spanCtx.Err()
			if err == nil {
				err = work(spanCtx, span)
			}
			if _, ok := errors.AsType[*Duplicate](err); ok {
				duplicates[span] = err
				stopLater()
			}
			if spanCtx.Err() != nil && ctx.Err() == nil {
				return nil
			}
			return err
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(duplicates...))
}
