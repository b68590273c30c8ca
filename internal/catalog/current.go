package catalog

import (
	"context"
	"errors"
	"io/fs"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Base is a version that was current, with the pointer's tag, which is needed to commit the next one.
type Base struct {
	Version
	tag string
}

// loadCurrent reads the pointer and its manifest.
func loadCurrent(ctx context.Context, st store.Store) (Base, error) {
	return followPointer(ctx, st, func(p Pointer) (Version, error) { return Load(ctx, st, p.Ref) })
}

// followPointer reads the pointer, and calls load for its manifest. If the pointer moves in between, a collector may
// delete that manifest, so a missing one is an error only if the pointer still names it.
func followPointer(ctx context.Context, st store.Store, load func(Pointer) (Version, error)) (Base, error) {
	var tried format.Ref
	var missing error
	for rereads := 0; ; rereads++ {
		pointer, err := ReadPointer(ctx, st)
		if err != nil {
			return Base{}, err
		}
		if pointer.Ref == tried {
			return Base{}, missing
		}
		version, err := load(pointer)
		if !errors.Is(err, fs.ErrNotExist) {
			return Base{version, pointer.tag}, err
		}
		tried = pointer.Ref
		missing = err
		if err := beforeReread(ctx, rereads); err != nil {
			return Base{}, err
		}
	}
}

// Current reads the version that the pointer names.
func Current(ctx context.Context, st store.Store) (Version, error) {
	current, err := loadCurrent(ctx, st)
	return current.Version, err
}

// LoadBase reads the current version for a writer. A table with no pointer is at version 0.
func LoadBase(ctx context.Context, st store.Store) (Base, error) {
	base, err := loadCurrent(ctx, st)
	switch {
	case errors.Is(err, errs.ErrNoTable):
		return Base{Version: Version{Manifest: &format.Manifest{State: format.State{Oldest: 1}}}}, nil
	case err != nil:
		return Base{}, err
	default:
		return base, base.CheckWritable()
	}
}

// reload reads the current version of the same table, for another attempt at a commit.
func (b Base) reload(ctx context.Context, st store.Store) (Base, error) {
	current, err := LoadBase(ctx, st)
	if err != nil {
		return Base{}, err
	}
	return current, current.checkTable(b.TableID, b.Manifest.Version)
}

// OldestLayer describes the base's oldest layer or, if a collector has deleted it, that of a later version.
func (b Base) OldestLayer(ctx context.Context, st store.Store) (schema.Layer, error) {
	return retryIfExpired(ctx, st, &b, func(v Version) (schema.Layer, error) {
		index, err := v.LoadLayer(ctx, st, v.Layers[0])
		if err != nil {
			return schema.Layer{}, err
		}
		return index.Describe(), nil
	})
}

// ReadCurrent runs read on the current version, and again on a newer one whenever a collector deletes what it needs.
func ReadCurrent[T any](ctx context.Context, st store.Store, read func(current Version) (T, error)) (result T, _ error) {
	current, err := loadCurrent(ctx, st)
	if err != nil {
		return result, err
	}
	return retryIfExpired(ctx, st, &current, read)
}

// retryIfExpired calls read on base. If an object is missing and a collection since base may explain that, it sets
// base to the current version and tries again.
func retryIfExpired[T any](ctx context.Context, st store.Store, base *Base, read func(Version) (T, error)) (T, error) {
	for rereads := 0; ; rereads++ {
		result, err := read(base.Version)
		if !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
		if err := beforeReread(ctx, rereads); err != nil {
			return result, err
		}
		current, loadErr := loadCurrent(ctx, st)
		if loadErr != nil {
			return result, loadErr
		}
		if current.TableID != base.TableID || current.Oldest <= base.Oldest && current.Watermark <= base.Watermark {
			return result, err
		}
		*base = current
	}
}
