package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const (
	swapAttempts = 4
	swapBackoff  = 20 * time.Millisecond
)

// swap moves the pointer from base to next. If another commit came first, it returns false with no error, and
// sets base to the current version.
func swap(ctx context.Context, st store.Store, base *Base, next Version) (won bool, err error) {
	manifest := next.Ref
	pointer := format.EncodePointer(manifest, next.Layers...)
	for sent := range swapAttempts {
		if sent > 0 {
			_ = pause(context.WithoutCancel(ctx), swapBackoff<<sent) // the outcome must be learnt, even if the caller has gone
		}
		err = st.Swap(ctx, format.PointerPath, pointer, base.tag)
		if err == nil || sent == 0 && errors.Is(err, store.ErrNotApplied) {
			return err == nil, err
		}
		if errors.Is(err, store.ErrNotDurable) {
			break // reading it back would not show that it has reached the disk
		}
		// Even a refused swap may have landed, if the store's client retried it. The next version shows who won.
		current, winner, readErr := successor(ctx, st, base.Version)
		if readErr == nil {
			*base = current
			//fault:swap-winner
			return winner == manifest, nil
		}
		if errors.Is(readErr, errCannotConfirm) {
			err = readErr
			break
		}
	}
	return false, fmt.Errorf("%w: look for version %d in the table's history before you write again: %w",
		errs.ErrCommitUnknown, manifest.Version(), err)
}

var errCannotConfirm = errors.New("cannot confirm the commit")

// successor returns the current version, and the manifest of the version right after base, which shows whose swap from
// base won. It is an error if no such version exists yet.
func successor(ctx context.Context, st store.Store, base Version) (current Base, winner format.Ref, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if current, err = loadCurrent(ctx, st); err != nil {
		return current, winner, err
	}
	next, err := retryIfExpired(ctx, st, &current, func(current Version) (Version, error) {
		switch deciding := base.Version + 1; {
		case base.Version > 0 && current.TableID != base.TableID:
			return Version{}, fmt.Errorf("%w: the table was removed or replaced", errCannotConfirm)
		case deciding < current.Oldest:
			//fault:deciding-version-expired
			return Version{}, fmt.Errorf("%w: the deciding %s", errCannotConfirm, current.expiredMessage(deciding))
		default:
			return current.Ancestor(ctx, st, deciding)
		}
	})
	return current, next.Ref, err
}
