package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// writing is a table that is partway through a history.
type writing struct {
	dir        string
	model      model.Table
	lastStaged string
	// base is the manifest of the last commit.
	base objects.Manifest
	// dataFiles is how many there were before the step.
	dataFiles int
}

// take has a writer carry out a step, fills in the step's write id, and checks what the step left in the directory.
func (w *writing) take(writer *driver.Driver, step *model.Step) error {
	if step.Op == "publish" {
		step.WriteID = cmp.Or(step.WriteID, w.lastStaged)
	}
	before, err := objects.Read(os.DirFS(w.dir))
	if err = cmp.Or(err, os.MkdirAll(w.dir, 0o755)); err != nil {
		return err
	}
	w.dataFiles = countDataFiles(before)
	reply, err := writer.Call(driver.Request{Table: w.dir, Step: *step})
	if err != nil {
		return err
	}
	mayRefuse := w.model.MayRefuse(*step)
	if err := checkOutcome(reply, step.Refusals, mayRefuse); err != nil {
		return err
	}
	if step.Stage {
		step.WriteID = reply.WriteID
		w.lastStaged = reply.WriteID
	}
	after, err := objects.Read(os.DirFS(w.dir))
	if err != nil {
		return err
	}
	if mayRefuse && reply.Error != "" {
		if err := checkUntouched(before, after, false); err != nil {
			return err
		}
		return w.retryWithForce(writer, step)
	}
	base := w.model.Current()
	changed := w.model.Apply(*step)
	if err := checkUntouched(before, after, changed && !step.Stage); err != nil || !changed {
		return err
	}
	if !step.Stage {
		return w.checkCommit(after, *step, base)
	}
	layer, err := after.Layer(step.WriteID)
	if err != nil {
		return err
	}
	if step.Incremental {
		return w.checkIncremental(after, layer, *step, base)
	}
	return w.checkWrite(layer, *step)
}

// retryWithForce resends, with force, a rebuild that a guard has refused. Nothing waives a skipped batch.
func (w *writing) retryWithForce(writer *driver.Driver, step *model.Step) error {
	if step.Stream != "" {
		return nil
	}
	step.Force = true
	if err := w.take(writer, step); err != nil {
		return fmt.Errorf("sent again with force: %w", err)
	}
	return nil
}

func checkOutcome(reply driver.Reply, refusals []string, mayRefuse bool) error {
	allowed := []string{""}
	want := "no error"
	if refusals != nil {
		allowed = refusals
		want = "the error " + strings.Join(refusals, " or ")
	} else if mayRefuse {
		allowed = []string{"", "conflict"}
		want = "no error, or the error conflict"
	}
	if slices.Contains(allowed, reply.Error) {
		return nil
	}
	return mismatch("the outcome", text(want), refusal(reply.Error, reply.Message))
}

func checkUntouched(before, after objects.Set, committed bool) error {
	if moved := !bytes.Equal(before[objects.PointerPath], after[objects.PointerPath]); moved != committed {
		return mismatch("whether the pointer changed", committed, moved)
	}
	for path, data := range before {
		if !strings.HasPrefix(path, "current.") && !bytes.Equal(data, after[path]) {
			return fmt.Errorf("%s was changed or deleted", path)
		}
	}
	return nil
}

// checkCommit checks what no reader shows, but the next writer and the collector rely on.
func (w *writing) checkCommit(set objects.Set, step model.Step, base *model.Version) error {
	table, err := set.Current()
	if err != nil {
		return err
	}
	want, got := w.model.Current(), table.Manifest
	streams := map[string]int64{}
	for _, stream := range got.Streams {
		streams[stream.ID] = stream.Batch
	}
	var wantAncestors, ancestors []string
	for version := want.Number - 1; version > 0; version &= version - 1 {
		wantAncestors = append(wantAncestors, fmt.Sprint("manifests/", version))
	}
	for _, ancestor := range got.Ancestors {
		stem, _, _ := strings.Cut(ancestor.Path, "-")
		ancestors = append(ancestors, stem)
	}
	err = cmp.Or(
		same("the pointer's version", want.Number, table.Pointer.Version),
		same("the manifest's version", want.Number, got.Version),
		same("the manifest's operation", slices.Index(objects.Operations, want.Operation), int(got.Write.Operation)),
		same("the manifest's table_id", cmp.Or(w.base.TableID, got.TableID), got.TableID),
		same("the manifest's rows_version", want.RowsVersion, got.RowsVersion),
		same("the manifest's reset_version", want.ResetVersion, got.ResetVersion),
		same("the manifest's restored_version", want.Restored, got.Restored),
		same("the manifest's written", want.Written, got.Written),
		same("the manifest's oldest_version and watermark", []int64{1, 0}, []int64{got.Oldest, got.Watermark}),
		same("the manifest's ancestors", wantAncestors, ancestors),
		sameMaps("the manifest's streams", want.Streams, streams),
		same("whether the manifest has an increment", want.Incremental, got.Write.Increment != nil),
		checkNoReaderFeatures(table),
		checkIndexHints(table))
	switch {
	case err != nil:
	case len(table.Layers) == 0:
		err = mismatch("the manifest's layers", text("one or more"), 0)
	case step.Incremental:
		err = w.checkIncrementalCommit(table, step, base)
	case step.Op == "rebuild" || len(step.Rows) > 0:
		err = w.checkWrite(table.Layers[len(table.Layers)-1], step)
	case len(table.Layers) == 1: // as after a compaction
		err = checkValueCounts(table.Layers[0], want.Schema, want.Scan(model.Query{}))
	}
	w.base = got
	return err
}

// checkNoReaderFeatures checks that every reader of the format can read a version.
func checkNoReaderFeatures(table *objects.Table) error {
	features := slices.Clone(table.Manifest.Requirements.ReaderFeatures)
	for _, layer := range table.Layers {
		features = append(features, layer.Requirements.ReaderFeatures...)
	}
	return same("the reader_features of the manifest and its layers", "", strings.Join(features, ", "))
}

// checkIndexHints checks the pointer's hint, unless its writer has left that out.
func checkIndexHints(table *objects.Table) error {
	if table.Pointer.RangeIndexes == nil {
		return nil
	}
	var got map[string]int64
	if err := json.Unmarshal(table.Pointer.RangeIndexes, &got); err != nil {
		return fmt.Errorf("the pointer's range_indexes: %w", err)
	}
	return sameMaps("the pointer's range_indexes", table.IndexLengths(), got)
}

func (w *writing) checkOrigin(layer *objects.Layer, operation string) error {
	began, _, _ := strings.Cut(layer.Write.ID, "-")
	return cmp.Or(
		same("the version in the write's id", fmt.Sprint(w.base.Version), began),
		same("the range index's table_id", w.base.TableID, layer.TableID),
		same("the range index's operation", slices.Index(objects.Operations, operation), int(layer.Write.Operation)))
}

func (w *writing) checkWrite(layer *objects.Layer, step model.Step) error {
	if err := w.checkOrigin(layer, step.Op); err != nil {
		return err
	}
	if step.Op == "delete" { // how to lay out dead keys is the writer's choice
		return checkValueCounts(layer, step.Schema, nil)
	}
	return cmp.Or(
		same("the range index's unpublishable", step.Stream != "", layer.Unpublishable),
		checkLayout(layer, step.Layout), checkPlacement(layer, step), checkValueCounts(layer, step.Schema, step.Rows))
}
