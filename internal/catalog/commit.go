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
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// recentWrites is how many earlier write ids a manifest remembers. With them a publisher can usually tell that its
// write is unpublished without reading the history.
const recentWrites = 128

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
