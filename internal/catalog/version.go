package catalog

import (
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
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
