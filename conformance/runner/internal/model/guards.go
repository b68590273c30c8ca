package model

import "slices"

// MayRefuse reports whether one of the recommended guards refuses a step (SPEC.md, section 10.10). A writer need not have them.
func (t *Table) MayRefuse(step Step) bool {
	if step.Refusals != nil || step.Stage || step.Force {
		return false
	}
	if step.Op == "publish" {
		step = t.writes[step.WriteID]
	}
	if step.Op == "rebuild" {
		return t.Current().losesTo(step)
	}
	return t.skipped(step.Stream, step.Batch)
}

// Forced returns the history with force on each rebuild that a guard may refuse.
func (h History) Forced() History {
	var table Table
	h.Steps = slices.Clone(h.Steps)
	for i, step := range h.Steps {
		if step.Stream == "" && table.MayRefuse(step) {
			h.Steps[i].Force = true
		}
		table.Apply(step)
	}
	return h
}

// skipped need not allow for a history that is too short to tell, since the kit expires no version.
func (t *Table) skipped(stream string, batch int64) bool {
	last, known := t.Current().Streams[stream]
	return known && batch < last && !slices.ContainsFunc(t.Versions, func(v *Version) bool {
		number, has := v.Streams[stream]
		return has && number == batch
	})
}

// losesTo reports whether a rebuild loses over half the rows, or a column, its type or all its values.
func (v *Version) losesTo(rebuild Step) bool {
	rows := v.Scan(Query{})
	if 2*len(rebuild.Rows) < len(rows) {
		return true
	}
	return slices.ContainsFunc(v.Columns, func(column Column) bool {
		at := rebuild.Index(column.Name)
		if at < 0 || !sameType(column, rebuild.Columns[at]) {
			return true
		}
		return len(rebuild.Rows) > 0 && rebuild.Values(rebuild.Rows, column.Name) == 0 && v.Values(rows, column.Name) > 0
	})
}

// sameType leaves out what is nullable.
func sameType(a, b Column) bool {
	return a.Type == b.Type && a.Precision == b.Precision && a.Scale == b.Scale &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b Column) bool { return a.Name == b.Name && sameType(a, b) })
}
