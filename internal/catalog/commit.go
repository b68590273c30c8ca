package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const (
	swapAttempts = 4
	swapBackoff  = 20 * time.Millisecond
	// cleanupTimeout bounds the work that goes on after the caller gives up, such as learning a swap's outcome.
	cleanupTimeout = 30 * time.Second
	// recentWrites is how many earlier write ids a manifest remembers. With them a publisher can usually tell that its
	// write is unpublished without reading the history.
	recentWrites = 128
)

// Now returns the time as the format stores it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// A change builds the next manifest from a base, using follow. If there is nothing to commit, it returns an existing
// version instead, which the caller recognises by its Ref being set.
type change func(base Version) (Version, error)

// follow starts the manifest after v, with v's state and the rows of source: v, an earlier version or a staged write.
// Every attempt at every commit comes through here, so none names an object that a collector may delete.
func (v Version) follow(operation schema.Operation, source Version) (Version, error) {
	//fault:source-expired
	if reason := v.whyExpired(source); reason != "" {
		return Version{}, errs.Conflict("%s", reason)
	}
	if err := source.CheckWritable(); err != nil {
		return Version{}, err
	}
	if err := v.CheckExpected(source.Expected); err != nil {
		return Version{}, err
	}
	next := &format.Manifest{Header: source.Header, State: v.State, Version: v.Version + 1, Layers: source.Layers, Streams: v.Streams}
	next.Operation = operation
	next.TableID = v.TableID
	if v.Version == 0 {
		next.TableID = format.NewTableID()
	} else {
		next.RecentWrites = append([]uint32{format.WriteCRC(v.WriteID)}, v.RecentWrites[:min(len(v.RecentWrites), recentWrites-1)]...)
	}
	if source.Version > 0 {
		next.WriteID = format.NewWriteID(v.Version)
		next.Increment = nil
	}
	if operation.ChangesRows() {
		next.RowsVersion = next.Version
	}
	if operation == schema.Rebuild || operation == schema.Rollback {
		//fault:reset
		next.ResetVersion = next.Version
	}
	wanted := format.AncestorVersions(next.Version)
	next.Ancestors = slices.DeleteFunc(append([]format.Ref{v.Ref}, v.Ancestors...), func(ref format.Ref) bool {
		return !slices.Contains(wanted, ref.Version())
	})
	return Version{Manifest: next}, nil
}

// commit applies a change to the current version, and reapplies it to each newer one until it lands or fails. It fails
// if the table is replaced meanwhile. With ErrCommitUnknown it returns the version that may have landed.
func commit(ctx context.Context, st store.Store, apply change) (Version, error) {
	ctx, turn, endTurn := WithTurn(ctx, st)
	defer endTurn()
	base, mustWait, err := turn.loadBase(ctx)
	if err != nil {
		return Version{}, err
	}
	for ; ; mustWait = false {
		next, err := retryIfExpired(ctx, st, &base, func(base Version) (Version, error) {
			if err := base.CheckWritable(); err != nil {
				return Version{}, err
			}
			return apply(base)
		})
		if err != nil {
			return Version{}, err
		}
		if next.Ref.Path != "" { // an existing version: nothing to commit
			return next, nil
		}
		if !mustWait {
			landed, err := attempt(ctx, st, &base, next)
			if landed.Manifest != nil || err != nil {
				return landed, err
			}
		}
		if err := turn.Await(ctx, next.Operation); err != nil {
			return Version{}, err
		}
		if base, err = base.reload(ctx, st); err != nil {
			return Version{}, err
		}
	}
}

// attempt tries to commit next on top of base. It returns next if that landed or may have, and otherwise no manifest.
func attempt(ctx context.Context, st store.Store, base *Base, next Version) (_ Version, err error) {
	if next.Ref, err = writeManifest(ctx, st, next.Manifest); err != nil {
		return Version{}, err
	}
	won, err := swap(ctx, st, base, next)
	if won || errors.Is(err, errs.ErrCommitUnknown) {
		return next, err
	}
	Discard(ctx, st, next.Ref.Path)
	return Version{}, err
}

// commitToExisting is commit for a change that needs a table to be there.
func commitToExisting(ctx context.Context, st store.Store, apply change) (Version, error) {
	return commit(ctx, st, func(base Version) (Version, error) {
		if base.Version == 0 {
			return Version{}, fmt.Errorf("%w: there is no %s", errs.ErrNoTable, format.PointerPath)
		}
		return apply(base)
	})
}

func writeManifest(ctx context.Context, st store.Store, manifest *format.Manifest) (format.Ref, error) {
	manifest.Time = Now()
	data, err := manifest.Encode()
	if err != nil {
		return format.Ref{}, err
	}
	ref := format.RefTo(format.NewManifestPath(manifest.Version), data)
	if err := st.Create(ctx, ref.Path, bytes.NewReader(data)); err != nil {
		Discard(ctx, st, ref.Path) // it may exist, if only the reply was lost
		return format.Ref{}, err
	}
	return ref, nil
}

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

// Discard deletes objects that nothing refers to, even if ctx has ended. A failure only leaves garbage.
func Discard(ctx context.Context, st store.Store, paths ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = st.Delete(ctx, paths)
}

// Linger returns a context that ends a while after ctx does, for work that is better finished than abandoned.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	return ctxwait.Outlast(ctx, cleanupTimeout)
}
