package model

import (
	"maps"
	"slices"
	"strings"
)

// Table is every version that a history has made so far, and its staged writes. The zero value is no table.
type Table struct {
	Versions []*Version
	// Staged has each staged write as a table by itself, by its id.
	Staged map[string]*Version
	writes map[string]Step
}

// Version is one version of a table, and what its manifest must say. It does not change once it is made.
type Version struct {
	Schema
	Number, RowsVersion, ResetVersion, Restored, Written int64
	Operation                                            string
	// Incremental is whether its own write is such a rebuild.
	Incremental bool
	Metadata    map[string]string
	Streams     map[string]int64

	// records has each key that was written since the last plain rebuild, in order.
	records []record
}

type record struct {
	encoded  string
	key, row Row // the row is nil once the key is deleted
}

func byKey(a, b record) int { return strings.Compare(a.encoded, b.encoded) }

// Replay returns the table that the steps make.
func Replay(steps []Step) *Table {
	table := new(Table)
	for _, step := range steps {
		table.Apply(step)
	}
	return table
}

// Current returns the latest version, or version 0.
func (t *Table) Current() *Version {
	if len(t.Versions) == 0 {
		return &Version{}
	}
	return t.Versions[len(t.Versions)-1]
}

// Apply carries out a step, and reports whether that changed anything.
func (t *Table) Apply(step Step) bool {
	base := t.Current()
	if last, known := base.Streams[step.Stream]; step.Refusals != nil || known && step.Batch <= last {
		return false
	}
	if step.Stage {
		if t.Staged == nil {
			t.Staged = map[string]*Version{}
			t.writes = map[string]Step{}
		}
		t.writes[step.WriteID] = step
		if !step.Incremental {
			base = new(Version)
		}
		t.Staged[step.WriteID] = base.after(step)
		t.Staged[step.WriteID].Number = 0
		return true
	}
	if step.Op == "publish" {
		step = t.writes[step.WriteID]
	}
	next := base.after(step)
	if step.Op == "rollback" {
		target := t.Versions[step.Target-1]
		next.Schema = target.Schema
		next.Metadata = target.Metadata
		next.records = target.records
	}
	t.Versions = append(t.Versions, next)
	return true
}

func (v Version) after(step Step) *Version {
	v.Number++
	v.Operation = step.Op
	v.Incremental = step.Incremental
	v.Restored = step.Target
	v.Written = 0
	switch step.Op {
	case "compact":
	case "rebuild", "rollback":
		v.RowsVersion = v.Number
		v.ResetVersion = v.Number
		v.records = v.formerKeys(step)
		v.Schema = step.Schema
		v.Metadata = nil
		v.write(step)
	default:
		columns := len(v.Columns)
		v.extend(step.Schema)
		v.Written = int64(len(step.Rows))
		if v.Written > 0 || len(v.Columns) > columns {
			v.RowsVersion = v.Number
		}
		v.write(step)
	}
	return &v
}

func (v *Version) extend(layer Schema) {
	v.Columns = slices.Clone(v.Columns)
	v.Key = layer.Key
	v.PartitionKey = layer.PartitionKey
	for _, column := range layer.Columns {
		if v.Index(column.Name) < 0 {
			v.Columns = append(v.Columns, column)
		}
	}
}

func (v *Version) write(step Step) {
	records := map[string]record{}
	for _, r := range v.records {
		if r.row != nil { // it is null in any new columns, which come last
			r.row = slices.Concat(r.row, make(Row, len(v.Columns)-len(r.row)))
		}
		records[r.encoded] = r
	}
	for _, given := range step.Rows {
		r := record{key: step.KeyOf(given), encoded: step.Encode(step.KeyOf(given))}
		if step.Op != "delete" {
			r.row = make(Row, len(v.Columns))
			for i, column := range step.Columns {
				r.row[v.Index(column.Name)] = given[i]
			}
		}
		records[r.encoded] = r
	}
	v.records = slices.SortedFunc(maps.Values(records), byKey)
	v.Metadata = overlaid(v.Metadata, step.Metadata)
	if step.Edition != "" {
		v.Metadata[EditionKey] = step.Edition
	}
	if step.Stream != "" {
		v.Streams = overlaid(v.Streams, map[string]int64{step.Stream: step.Batch})
	}
}

func overlaid[V any](below, above map[string]V) map[string]V {
	both := map[string]V{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

// Keys returns the keys of the rows, and those that were deleted, in order.
func (v *Version) Keys() (keys []Row) {
	for _, r := range v.records {
		keys = append(keys, r.key)
	}
	return keys
}

// Get returns a key's row, or nil.
func (v *Version) Get(key Row) Row {
	if at, found := slices.BinarySearchFunc(v.records, record{encoded: v.Encode(key)}, byKey); found {
		return v.records[at].row
	}
	return nil
}

// Query is a range of keys. From, which is included, and To, which is not, continue Prefix.
type Query struct {
	Prefix Row `json:"prefix,omitempty"`
	From   Row `json:"from,omitempty"`
	To     Row `json:"to,omitempty"`
}

// Scan returns the rows in a range, in order. They are shared, and must not be changed.
func (v *Version) Scan(q Query) (rows []Row) {
	prefix := v.Encode(q.Prefix)
	from := v.Encode(slices.Concat(q.Prefix, q.From))
	to := v.Encode(slices.Concat(q.Prefix, q.To))
	for _, r := range v.records {
		if r.row != nil && strings.HasPrefix(r.encoded, prefix) && r.encoded >= from && (len(q.To) == 0 || r.encoded < to) {
			rows = append(rows, r.row)
		}
	}
	return rows
}
