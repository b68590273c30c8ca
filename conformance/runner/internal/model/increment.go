package model

import "reflect"

// Difference is how a rebuild's rows differ from a version's (SPEC.md, section 10.12).
type Difference struct {
	Added, Changed, Removed, Unchanged int64
	// Rows are those that are added or changed.
	Rows []Row
}

// IsEmpty reports whether the rows are the same.
func (d Difference) IsEmpty() bool { return d.Added+d.Changed+d.Removed == 0 }

// Compare takes a rebuild that has the version's schema. Values are spelled exactly, so it compares their spellings.
func (v *Version) Compare(rebuild Step) (d Difference) {
	for _, row := range rebuild.Rows {
		old := v.Get(rebuild.KeyOf(row))
		switch {
		case old == nil:
			d.Added++
		case reflect.DeepEqual(old, row):
			d.Unchanged++
			continue
		default:
			d.Changed++
		}
		d.Rows = append(d.Rows, row)
	}
	d.Removed = int64(len(v.Scan(Query{}))) - d.Changed - d.Unchanged
	return d
}

// HasSchemaOf reports whether a rebuild's rows can be compared with the version's.
func (v *Version) HasSchemaOf(rebuild Step) bool { return JSON(v.Schema) == JSON(rebuild.Schema) }

// formerKeys returns the records that a rebuild starts from. After an incremental one the old keys may still be stored, so
// they stay, as deleted, for readers to be asked for.
func (v *Version) formerKeys(rebuild Step) (records []record) {
	if !rebuild.Incremental || !v.HasSchemaOf(rebuild) {
		return nil
	}
	for _, r := range v.records {
		records = append(records, record{encoded: r.encoded, key: r.key})
	}
	return records
}
