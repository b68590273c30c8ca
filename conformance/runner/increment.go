package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// checkIncremental checks what an incremental rebuild has staged, given the version that it began at. It may write every row.
func (w *writing) checkIncremental(set objects.Set, write *objects.Layer, step model.Step, base *model.Version) error {
	got := write.Write.Increment
	if got == nil {
		return errors.New("the range index has no write.increment")
	}
	var want model.Difference
	if got.Compared {
		if !base.HasSchemaOf(step) {
			return errors.New("the rows were compared, but the table has another schema, or there is none")
		}
		want = base.Compare(step)
	}
	err := cmp.Or(
		same("the increment's added, changed, removed and unchanged",
			[]int64{want.Added, want.Changed, want.Removed, want.Unchanged}, []int64{got.Added, got.Changed, got.Removed, got.Unchanged}),
		same("whether the increment has a full_reason", write.Overlay == nil, got.FullReason != ""))
	if err != nil {
		return err
	}
	if write.Overlay == nil {
		return cmp.Or(same("the increment's bytes", set.RefTo(write).Bytes, got.Bytes), w.checkWrite(write, step))
	}
	return cmp.Or(w.checkOverlay(write, want), w.checkDifference(set, write, step, want))
}

func (w *writing) checkOverlay(write *objects.Layer, want model.Difference) error {
	overlay := write.Overlay
	mostMerged := len(overlay.Compared) - 1
	if overlay.Difference == nil {
		mostMerged = 0
	}
	if int(overlay.Merged) > mostMerged {
		return mismatch("the overlay's merged", text(fmt.Sprint("at most ", mostMerged)), overlay.Merged)
	}
	return cmp.Or(
		w.checkOrigin(write, "rebuild"),
		same("the overlay's reader_features", []string{objects.IncrementalFeature}, write.Requirements.ReaderFeatures),
		same("the overlay's files", 0, len(write.Files)),
		same("the overlay's unpublishable", false, write.Unpublishable),
		same("the increment's compared", true, write.Write.Increment.Compared),
		same("the overlay's compared", w.base.Layers, overlay.Compared),
		same("whether the overlay has a difference", !want.IsEmpty(), overlay.Difference != nil))
}

func (w *writing) checkDifference(set objects.Set, write *objects.Layer, step model.Step, want model.Difference) error {
	ref := write.Overlay.Difference
	if ref == nil {
		return cmp.Or(same("the increment's bytes", 0, write.Write.Increment.Bytes), same("the data files", w.dataFiles, countDataFiles(set)))
	}
	layer, err := set.Layer(ref.WriteID)
	if err != nil {
		return err
	}
	// A merged difference may have either operation.
	operation := "append"
	if write.Overlay.Merged > 0 && int(layer.Write.Operation) == slices.Index(objects.Operations, "compact") {
		operation = "compact"
	}
	err = cmp.Or(
		w.checkOrigin(layer, operation),
		same("its reference", set.RefTo(layer), *ref),
		same("its unpublishable", true, layer.Unpublishable),
		same("its features", 0, len(layer.Requirements.ReaderFeatures)+len(layer.Requirements.WriterFeatures)),
		same("the increment's bytes", ref.Bytes, write.Write.Increment.Bytes))
	if err == nil && write.Overlay.Merged == 0 {
		err = cmp.Or(
			same("its rows and dead keys", []int64{want.Added + want.Changed, want.Removed}, []int64{ref.Rows, ref.Dead}),
			checkValueCounts(layer, step.Schema, want.Rows))
	}
	if err != nil {
		return fmt.Errorf("the difference: %w", err)
	}
	return nil
}

// checkIncrementalCommit checks a commit against the write that it publishes, and that write too unless it was staged earlier.
func (w *writing) checkIncrementalCommit(table *objects.Table, step model.Step, base *model.Version) error {
	write, err := table.Set.Layer(table.Manifest.Write.ID)
	if err == nil && step.Op == "rebuild" {
		err = w.checkIncremental(table.Set, write, step, base)
	}
	if err != nil {
		return err
	}
	want := []objects.LayerRef{table.Set.RefTo(write)}
	if overlay := write.Overlay; overlay != nil {
		want = slices.Clone(w.base.Layers)
		if slices.Equal(want, overlay.Compared) {
			want = want[:len(want)-int(overlay.Merged)]
		}
		if overlay.Difference != nil {
			want = append(want, *overlay.Difference)
		}
	}
	return cmp.Or(
		same("the manifest's increment", write.Write.Increment, table.Manifest.Write.Increment),
		same("the manifest's layers", want, table.Manifest.Layers))
}

func countDataFiles(set objects.Set) (count int) {
	for path := range set {
		if strings.HasSuffix(path, ".cst") {
			count++
		}
	}
	return count
}
