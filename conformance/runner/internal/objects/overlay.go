package objects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// IncrementalFeature is the reader feature of a range index with an overlay.
const IncrementalFeature = "incremental"

// StageOverlay lays out a staged incremental rebuild of the current version, and returns its id. The difference, if it has any
// Rows, is laid out as a compaction is, and has merged as many layers as it Replaces.
func (t *Table) StageOverlay(found model.Difference, difference Plan) string {
	overlay := &Overlay{Compared: t.Manifest.Layers, Merged: uint32(difference.Replaces)}
	increment := &Increment{Compared: true, Added: found.Added, Changed: found.Changed, Removed: found.Removed, Unchanged: found.Unchanged}
	if len(difference.Rows) > 0 {
		layer := difference.layOut(t.Set, t.Manifest)
		layer.Unpublishable = true
		t.Set.PutIndex(layer)
		overlay.Difference = new(t.Set.RefTo(layer))
		increment.Bytes = overlay.Difference.Bytes
	}
	id := fmt.Sprintf("%d-%s", t.Manifest.Version, strings.Repeat("1", len(fixedID)))
	t.Set.PutIndex(&Layer{RangeIndex: RangeIndex{
		Requirements: Requirements{FormatVersion: 1, ReaderFeatures: []string{IncrementalFeature}},
		TableID:      t.Manifest.TableID,
		Write:        Write{ID: id, Operation: uint8(slices.Index(Operations, "rebuild")), Increment: increment},
		Schema:       t.Manifest.Schema,
		Partitions:   1,
		BlockSize:    1 << 20,
		Overlay:      overlay,
	}})
	return id
}
