package format

import (
	"errors"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/schema"
)

// incrementalFeature keeps a program that would ignore an Overlay from taking its range index for an empty table.
const incrementalFeature = "incremental"

// Overlay is how a staged incremental rebuild makes its rows from those of the version that it was compared with.
type Overlay struct {
	// Compared are that version's layers, oldest first.
	Compared []Layer
	// Difference has the one layer of changed rows and dead keys, or none.
	Difference []Layer
	// Merged is how many of the newest of Compared have been merged into the difference.
	Merged int
}

// Layers returns those of the rebuild, oldest first.
func (o *Overlay) Layers() []Layer {
	return slices.Concat(o.Compared[:len(o.Compared)-o.Merged], o.Difference)
}

// LayersOn returns those of the rebuild's commit, given its base's, which have the compared rows.
func (o *Overlay) LayersOn(base []Layer) []Layer {
	//fault:overlay-on-compacted
	if slices.Equal(base, o.Compared) {
		return o.Layers()
	}
	return slices.Concat(base, o.Difference)
}

func (o *Overlay) encode(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	if o == nil {
		return 0
	}
	compared := vectorOf(b, o.Compared, encodeLayer)
	var difference flatbuffers.UOffsetT
	if len(o.Difference) > 0 {
		difference = encodeLayer(b, o.Difference[0])
	}
	fb.OverlayStart(b)
	fb.OverlayAddCompared(b, compared)
	fb.OverlayAddDifference(b, difference)
	fb.OverlayAddMerged(b, uint32(o.Merged))
	return fb.OverlayEnd(b)
}

func (d *decoder) overlay(source *fb.Overlay) *Overlay {
	if source == nil {
		return nil
	}
	o := &Overlay{Compared: tables(d, source.ComparedLength(), source.Compared, d.layer), Merged: int(source.Merged())}
	if difference := source.Difference(nil); difference != nil {
		o.Difference = []Layer{d.layer(difference)}
	}
	return o
}

func (x *RangeIndex) checkOverlay(hasFeature bool) error {
	switch o := x.Overlay; {
	case (o != nil) != hasFeature:
		return errors.New("an overlay and the feature \"incremental\" must go together")
	case o == nil:
		return nil
	case x.Operation != schema.Rebuild || len(x.Files) > 0 || x.Increment == nil || !x.Increment.Compared:
		return errors.New("it has an overlay, but is not a compared rebuild with no files")
	case o.Merged < 0 || o.Merged >= len(o.Compared) || o.Merged > 0 && len(o.Difference) == 0:
		return errors.New("its overlay merges layers that it cannot")
	default:
		return checkLayers(o.Layers())
	}
}

func encodeIncrement(b *flatbuffers.Builder, increment *schema.Increment) flatbuffers.UOffsetT {
	if increment == nil {
		return 0
	}
	reason := b.CreateString(increment.FullReason)
	fb.IncrementStart(b)
	fb.IncrementAddAdded(b, increment.Added)
	fb.IncrementAddChanged(b, increment.Changed)
	fb.IncrementAddRemoved(b, increment.Removed)
	fb.IncrementAddUnchanged(b, increment.Unchanged)
	fb.IncrementAddBytes(b, increment.Bytes)
	fb.IncrementAddFullReason(b, reason)
	fb.IncrementAddCompared(b, increment.Compared)
	return fb.IncrementEnd(b)
}

func (d *decoder) increment(source *fb.Increment) *schema.Increment {
	if source == nil {
		return nil
	}
	return &schema.Increment{
		Compared: source.Compared(), Added: source.Added(), Changed: source.Changed(), Removed: source.Removed(),
		Unchanged: source.Unchanged(), Bytes: source.Bytes(), FullReason: d.text(source.FullReason()),
	}
}
