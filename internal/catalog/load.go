// Package catalog loads a table's versions, and holds the one loop that commits new ones.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Version is a manifest and the reference that led to it. A finished write is also represented as a Version: one with
// only the write's layer, or its overlay's layers, version number 0 and no reference.
type Version struct {
	*format.Manifest
	Ref format.Ref
	// Unpublishable, Expected and Overlay are set only for a finished write, from its range index.
	Unpublishable bool
	Expected      map[string]string
	Overlay       *format.Overlay
	// Unchanged says that a change found nothing to do at this version.
	Unchanged bool
	// Unconfirmed says that a stream's batch is too old for the history to show whether it was committed or skipped.
	Unconfirmed bool
	// PublishedEarlier says that Publish committed nothing, because this version had already published the write.
	PublishedEarlier bool
	// indexes has the bytes of the range indexes that were fetched beside the manifest, and match its references.
	indexes map[format.Ref][]byte
}

// Commit describes the version. It shares nothing with v.
func (v Version) Commit() schema.Commit {
	commit := v.Manifest.Commit()
	if v.Unchanged {
		commit.Unchanged = true
		commit.Written = 0
	}
	commit.Unconfirmed = v.Unconfirmed
	return commit
}

// Name returns the name that Resolve takes for this version.
func (v Version) Name() string { return schema.Commit{Version: v.Version, WriteID: v.WriteID}.Name() }

// AsFound returns v marked as Unchanged, for a change that had nothing to do.
func (v Version) AsFound() Version {
	v.Unchanged = true
	return v
}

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

// Resolve reads the version with a number or with "edition=NAME", the write with an id, or for "" the current version.
func Resolve(ctx context.Context, st store.Store, name string) (Version, error) {
	if format.WriteBase(name) >= 0 {
		return LoadWrite(ctx, st, name)
	}
	if name == "" {
		return Current(ctx, st)
	}
	if edition, ok := strings.CutPrefix(name, EditionPrefix); ok {
		return ReadCurrent(ctx, st, func(current Version) (Version, error) { return current.OfEdition(ctx, st, edition) })
	}
	number, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return Version{}, errs.Invalid("version %q is not a number, a write id or edition=NAME", name)
	}
	return ReadCurrent(ctx, st, func(current Version) (Version, error) { return current.Ancestor(ctx, st, number) })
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

// WithLayers returns a version to read that has v's schema and other layers, oldest first. It cannot be committed.
func (v Version) WithLayers(layers ...format.Layer) Version {
	return Version{Manifest: &format.Manifest{Header: v.Header, Version: v.Version, Layers: layers}}
}

// CommonLayers returns how many layers two versions share, counting from the oldest. A key that is in no later layer
// of either reads the same in both.
func CommonLayers(a, b Version) (n int) {
	for n < min(len(a.Layers), len(b.Layers)) && a.Layers[n] == b.Layers[n] {
		n++
	}
	return n
}

// LayerOf returns a manifest's entry for a range index.
func LayerOf(index *format.RangeIndex, ref format.Ref) format.Layer {
	described := index.Describe()
	return format.Layer{Ref: ref, Rows: described.Rows, Bytes: described.Bytes, Dead: described.Dead}
}

// ObjectsOf returns the paths of a range index and of its files.
func ObjectsOf(index *format.RangeIndex) []string {
	paths := []string{format.RangeIndexPath(index.WriteID)}
	for i := range index.Files {
		paths = append(paths, format.FilePath(index.WriteID, index.Files[i].Name))
	}
	return paths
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
