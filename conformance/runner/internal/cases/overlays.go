package cases

import (
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// craftedOverlays are staged incremental rebuilds over layers of which one lacks a column, and one has only dead keys.
func craftedOverlays() ([]Recorded, error) {
	wider := trips
	wider.Columns = append(slices.Clone(trips.Columns), column("lanes", "int8"))
	rows := func(from, to int, word string, lanes any) (rows []model.Row) {
		for _, row := range tripRows(from, to, word) {
			rows = append(rows, append(row, lanes))
		}
		return rows
	}
	plans := []objects.Plan{
		plain(write("rebuild", trips, single, tripRows(0, 20, "old")...)),
		plain(write("append", wider, single, rows(15, 25, "new", 2.)...)),
		plain(deletion(trips, single, tripRows(0, 3, "")...)),
	}
	difference := func(merged int, live, dead []model.Row) objects.Plan {
		return objects.Plan{Step: write("append", wider, single, slices.Concat(live, dead)...), Dead: len(dead), Replaces: merged}
	}
	old, appended, changed := rows(8, 15, "old", nil), rows(15, 25, "new", 2.), rows(5, 8, "changed", 1.)
	var tables []Recorded
	for _, c := range []struct {
		name       string
		rows       []model.Row
		difference objects.Plan
	}{
		{"no-difference", slices.Concat(rows(3, 15, "old", nil), appended), objects.Plan{}},
		{"only-dead-keys", slices.Concat(old, appended), difference(0, nil, rows(3, 8, "", nil))},
		{"merged", slices.Concat(changed, old, appended), difference(2, slices.Concat(changed, appended), rows(0, 5, "", nil))},
	} {
		table := laidOut("overlay/"+c.name, plans...)
		current, err := table.Objects.Current()
		if err != nil {
			return nil, err
		}
		rebuild := staged(incremental(write("rebuild", wider, single, c.rows...)))
		rebuild.WriteID = current.StageOverlay(model.Replay(table.Steps).Current().Compare(rebuild), c.difference)
		table.Steps = append(table.Steps, rebuild)
		tables = append(tables, table)
	}
	return tables, nil
}

// badOverlays alter the staged write of incrementalVictim, or what it refers to.
func badOverlays() []Alteration {
	broken := func(name string, change func(*objects.Layer)) Alteration {
		return corrupt(name, func(v victim) {
			change(v.staged)
			v.Set.PutIndex(v.staged)
		})
	}
	inDifference := func(v victim, change func(*objects.Layer)) {
		change(v.difference)
		v.Set.PutIndex(v.difference)
	}
	alterations := []Alteration{
		{Name: "sound", change: func(v victim) { v.Set.PutIndex(v.staged) }},
		corrupt("missing-difference", func(v victim) { delete(v.Set, v.difference.Path()) }),
		corrupt("missing-file-of-the-difference", func(v victim) { delete(v.Set, v.difference.FilePath(0)) }),
		corrupt("missing-compared-layer", func(v victim) { delete(v.Set, v.Layers[1].Path()) }),
		corrupt("replaced-difference", func(v victim) { inDifference(v, func(l *objects.Layer) { l.Write.Time++ }) }),
		corrupt("difference-of-another-type", func(v victim) {
			inDifference(v, func(l *objects.Layer) { l.Schema.Columns[2].Kind++ })
			v.staged.Overlay.Difference = new(v.Set.RefTo(v.difference))
			v.Set.PutIndex(v.staged)
		}),
		broken("feature-alone", func(l *objects.Layer) { l.Overlay = nil }),
		broken("no-feature", func(l *objects.Layer) { l.Requirements.ReaderFeatures = nil }).optional(),
		broken("no-compared-layers", func(l *objects.Layer) { l.Overlay.Compared = nil }),
		broken("all-merged", func(l *objects.Layer) { l.Overlay.Merged = uint32(len(l.Overlay.Compared)) }),
		broken("vast-merged", func(l *objects.Layer) { l.Overlay.Merged = 1<<32 - 1 }),
		broken("merged-into-nothing", func(l *objects.Layer) {
			l.Overlay.Difference = nil
			l.Overlay.Merged = 1
		}),
		broken("difference-outside", func(l *objects.Layer) { l.Overlay.Difference.WriteID = "../data/" + l.Overlay.Difference.WriteID }),
	}
	for i := range alterations {
		alterations[i].Version = "staged"
	}
	alterations = append(alterations, corrupt("as-a-layer", func(v victim) {
		v.Layers = append(v.Layers, v.staged)
		v.SaveIndexes()
	}))
	for i, a := range alterations {
		alterations[i].Name = "overlay/" + a.Name
		alterations[i].victim = incrementalVictim
	}
	return alterations
}
