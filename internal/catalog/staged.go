package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// StagedAmong returns the given writes that are neither published nor expired, newest first. It reads every commit
// since the earliest of them began.
func StagedAmong(ctx context.Context, st store.Store, finished []string) ([]schema.Commit, error) {
	waiting, err := ReadCurrent(ctx, st, func(current Version) ([]string, error) {
		// A write at or above the watermark can only have been published after it began, where every commit is retained.
		earliest := current.Version
		for _, writeID := range finished {
			earliest = min(earliest, format.WriteBase(writeID))
		}
		history, err := current.History(ctx, st, max(earliest, current.Watermark))
		published := make(map[string]bool, len(history))
		for _, version := range history {
			published[version.WriteID] = true
		}
		return slices.DeleteFunc(slices.Clone(finished), func(writeID string) bool {
			return published[writeID] || format.WriteBase(writeID) < current.Watermark
		}), err
	})
	if errors.Is(err, errs.ErrNoTable) {
		waiting = finished
	} else if err != nil {
		return nil, err
	}
	writes, err := LoadWrites(ctx, st, waiting)
	var staged []schema.Commit
	for _, write := range writes {
		if !write.Unpublishable {
			staged = append(staged, write.Commit())
		}
	}
	slices.SortStableFunc(staged, func(a, b schema.Commit) int { return b.Time.Compare(a.Time) })
	return staged, err
}

// FinishedWrites returns the ids of the writes whose range indexes are among paths.
func FinishedWrites(paths []string) (writeIDs []string) {
	for _, path := range paths {
		if writeID := format.WriteOfRangeIndex(path); writeID != "" {
			writeIDs = append(writeIDs, writeID)
		}
	}
	return writeIDs
}

// LoadWrites reads writes, leaving out those whose range index is gone or not yet whole.
func LoadWrites(ctx context.Context, st store.Store, writeIDs []string) ([]Version, error) {
	writes, err := readEach(ctx, writeIDs, func(ctx context.Context, writeID string) (Version, error) {
		write, err := LoadWrite(ctx, st, writeID)
		if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrNoVersion) {
			return Version{}, nil
		}
		return write, err
	})
	return slices.DeleteFunc(writes, func(write Version) bool { return write.Manifest == nil }), err
}

// Staged returns the Version that represents a finished write.
func Staged(index *format.RangeIndex, ref format.Ref) Version {
	layer := LayerOf(index, ref)
	manifest := &format.Manifest{Header: index.Header, Layers: []format.Layer{layer}}
	if index.Operation == schema.Append || index.Operation == schema.Delete {
		manifest.Written = layer.Rows + layer.Dead
	}
	if index.Overlay != nil {
		manifest.Layers = index.Overlay.Layers()
	}
	return Version{Manifest: manifest, Unpublishable: index.Unpublishable, Expected: index.Expected, Overlay: index.Overlay}
}

// LoadWrite reads a finished write by its id, as if it were staged.
func LoadWrite(ctx context.Context, st store.Store, writeID string) (Version, error) {
	if format.WriteBase(writeID) < 0 {
		return Version{}, errs.Invalid("%q is not a write id", writeID)
	}
	path := format.RangeIndexPath(writeID)
	data, _, err := st.Load(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return Version{}, fmt.Errorf("%w: no finished write has the id %s", errs.ErrNoVersion, writeID)
	}
	if err != nil {
		return Version{}, err
	}
	index, err := format.DecodeRangeIndex(data)
	if err != nil {
		return Version{}, fmt.Errorf("%s: %w", path, err)
	}
	//fault:staged-write-id
	if index.WriteID != writeID {
		return Version{}, errs.Corrupt("%s belongs to the write %s", path, index.WriteID)
	}
	return Staged(index, format.RefTo(path, data)), nil
}
