package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// ReadAt is Store.ReadAt for an object that the table refers to, so a missing or short one is ErrCorrupt.
func ReadAt(ctx context.Context, st store.Store, path string, p []byte, offset int64) error {
	return Explain(path, st.ReadAt(ctx, path, p, offset))
}

// ReadExtent reads a piece of a data file, and checks it.
func ReadExtent(ctx context.Context, st store.Store, path string, e format.Extent) ([]byte, error) {
	data := make([]byte, e.Length)
	if err := ReadAt(ctx, st, path, data, int64(e.Offset)); err != nil {
		return nil, err
	}
	if err := e.Check(data); err != nil {
		return nil, err
	}
	return data, nil
}

// Explain turns a missing or short object, which the table refers to, into ErrCorrupt. Other errors pass through.
func Explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errs.Corrupt("%s is missing: %w", path, fs.ErrNotExist)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errs.Corrupt("%s is cut short", path)
	default:
		return err
	}
}

// load decodes the object that a reference leads to. It reads it, unless its checked bytes are given.
func load[T any](ctx context.Context, st store.Store, ref format.Ref, data []byte, decode func([]byte) (*T, error)) (_ *T, err error) {
	if data == nil {
		if data, err = readChecked(ctx, st, ref); err != nil {
			return nil, err
		}
	}
	decoded, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref.Path, err)
	}
	return decoded, nil
}

func readChecked(ctx context.Context, st store.Store, ref format.Ref) ([]byte, error) {
	data := make([]byte, ref.Length)
	if err := ReadAt(ctx, st, ref.Path, data, 0); err != nil {
		return nil, err
	}
	//fault:reference-checksum
	if format.Checksum(0, data) != ref.CRC {
		return nil, errs.Corrupt("%s does not match its checksum", ref.Path)
	}
	return data, nil
}

// Pointer is what the pointer said when it was read.
type Pointer struct {
	Ref  format.Ref // of the current manifest
	tag  string
	data []byte
}

// ReadPointer reads the pointer.
func ReadPointer(ctx context.Context, st store.Store) (Pointer, error) {
	data, tag, err := st.Load(ctx, format.PointerPath)
	if errors.Is(err, fs.ErrNotExist) {
		return Pointer{}, fmt.Errorf("%w: %w", errs.ErrNoTable, err)
	}
	if err != nil {
		return Pointer{}, err
	}
	ref, err := format.DecodePointer(data)
	if err != nil {
		return Pointer{}, fmt.Errorf("%s: %w", format.PointerPath, err)
	}
	return Pointer{ref, tag, data}, nil
}

// Load reads the manifest that a reference leads to.
func Load(ctx context.Context, st store.Store, ref format.Ref) (Version, error) {
	manifest, err := load(ctx, st, ref, nil, format.DecodeManifest)
	if err == nil && manifest.Version != ref.Version() {
		err = errs.Corrupt("%s holds version %d", ref.Path, manifest.Version)
	}
	return Version{Manifest: manifest, Ref: ref}, err
}

// LoadLayer reads the range index of one of the version's layers, unless that came with the manifest.
func (v Version) LoadLayer(ctx context.Context, st store.Store, layer format.Layer) (*format.RangeIndex, error) {
	index, err := load(ctx, st, layer.Ref, v.indexes[layer.Ref], format.DecodeRangeIndex)
	if err != nil {
		return nil, err
	}
	if err := v.CheckLayer(layer, index); err != nil {
		return nil, err
	}
	return index, nil
}

// LoadLayers reads the range indexes of all the version's layers at once.
func (v Version) LoadLayers(ctx context.Context, st store.Store) ([]*format.RangeIndex, error) {
	return readEach(ctx, v.Layers, func(ctx context.Context, layer format.Layer) (*format.RangeIndex, error) {
		return v.LoadLayer(ctx, st, layer)
	})
}

// CheckLayer checks that a range index matches the manifest's entry for it, and fits the version's schema.
func (v Version) CheckLayer(layer format.Layer, index *format.RangeIndex) error {
	//fault:layer-mismatch
	if LayerOf(index, layer.Ref) != layer || index.WriteID != layer.WriteID() || index.Overlay != nil ||
		v.Schema.CheckLayer(index.Schema, layer.Rows > 0) != nil {
		return errs.Corrupt("%s is not the layer that version %d describes", layer.Path, v.Version)
	}
	return nil
}

// readEach calls read for several items at once, and returns the results in the items' order.
func readEach[I, T any](ctx context.Context, items []I, read func(context.Context, I) (T, error)) ([]T, error) {
	results := make([]T, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = read(ctx, item)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}
