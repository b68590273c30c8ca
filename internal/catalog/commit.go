package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const (
	swapAttempts = 4
	swapBackoff  = 20 * time.Millisecond
	// settleTimeout bounds the reads that learn a swap's outcome, which go on after the caller gives up.
	settleTimeout = 30 * time.Second
)

// Base is the version that a commit builds on. A table with no pointer is at version 0.
type Base struct {
	Version
	tag string
}

// LoadBase reads the current version for a writer.
func LoadBase(ctx context.Context, st store.Store) (Base, error) {
	ref, tag, err := Pointer(ctx, st)
	if errors.Is(err, errs.ErrNoTable) {
		return Base{Version: Version{Manifest: new(format.Manifest)}}, nil
	}
	if err != nil {
		return Base{}, err
	}
	version, err := Load(ctx, st, ref)
	if err != nil {
		return Base{}, err
	}
	return Base{version, tag}, version.CheckWritable()
}

// Now returns the time as the format stores it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// A change makes the next manifest from a base: its write, schema and layers. If the table already has the
// change, it returns that version, with its reference, and nothing is committed.
type change func(base Version) (Version, error)

// commit applies a change to the current version, again on each new base, until it lands or fails.
// With ErrCommitUnknown it returns the version that may have landed.
func commit(ctx context.Context, st store.Store, apply change) (Version, error) {
	for {
		base, err := LoadBase(ctx, st)
		if err != nil {
			return Version{}, err
		}
		next, err := apply(base.Version)
		if err != nil || next.Ref.Path != "" {
			return next, err
		}
		if next, err = writeManifest(ctx, st, base.Version, *next.Manifest); err != nil {
			return Version{}, err
		}
		won, err := swap(ctx, st, base, next.Ref)
		if won || errors.Is(err, errs.ErrCommitUnknown) {
			return next, err
		}
		Discard(ctx, st, next.Ref.Path)
		if err != nil {
			return Version{}, err
		}
	}
}

func writeManifest(ctx context.Context, st store.Store, base Version, next format.Manifest) (Version, error) {
	next.Version, next.Time, next.TableID = base.Version+1, Now(), base.TableID
	if base.Version == 0 {
		next.TableID = format.NewTableID()
	}
	wanted := format.AncestorVersions(next.Version)
	next.Ancestors = slices.DeleteFunc(append([]format.Ref{base.Ref}, base.Ancestors...), func(ref format.Ref) bool {
		return !slices.Contains(wanted, ref.Version())
	})
	data, err := next.Encode()
	if err != nil {
		return Version{}, err
	}
	ref := format.RefTo(format.NewManifestPath(next.Version), data)
	if err := st.Create(ctx, ref.Path, bytes.NewReader(data)); err != nil {
		Discard(ctx, st, ref.Path) // only the reply may have been lost
		return Version{}, err
	}
	return Version{&next, ref}, nil
}

// swap moves the pointer from base to a manifest. With no error and no win, another commit came first.
func swap(ctx context.Context, st store.Store, base Base, manifest format.Ref) (won bool, err error) {
	pointer := format.EncodePointer(manifest)
	for attempt := range swapAttempts {
		time.Sleep(swapBackoff * time.Duration(attempt))
		err = st.Swap(ctx, format.PointerPath, pointer, base.tag)
		if err == nil || attempt == 0 && errors.Is(err, store.ErrNotApplied) {
			return err == nil, err
		}
		if errors.Is(err, store.ErrNotDurable) {
			break // reading it back would show only what memory holds
		}
		// Even a refusal proves nothing: a client may have retried a swap that had landed.
		if winner, decided := successor(ctx, st, base); decided {
			return winner == manifest, nil
		}
	}
	return false, fmt.Errorf("%w: look for version %d in the table's history before you write again: %w",
		errs.ErrCommitUnknown, manifest.Version(), err)
}

// successor returns the manifest that followed base, which alone decides a swap from base.
func successor(ctx context.Context, st store.Store, base Base) (winner format.Ref, decided bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	current, err := Current(ctx, st)
	if err != nil {
		return winner, false
	}
	next, err := current.Ancestor(ctx, st, base.Manifest.Version+1)
	return next.Ref, err == nil
}

// Discard deletes objects that nothing refers to. It outlasts ctx, and a failure only leaves garbage.
func Discard(ctx context.Context, st store.Store, paths ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	_ = st.Delete(ctx, paths)
}
