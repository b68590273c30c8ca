package objects

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// Plan is a step, and the layer that the runner is to lay out for it. Each row goes in the partition that the step has
// Placed it in, or with none given in the first. A compaction's Rows are the records of its layer.
type Plan struct {
	model.Step
	Shape
	Bounds []model.Row
	// Dead is how many of a compaction's or a difference's Rows, at their end, are dead keys.
	Dead int
	// Replaces is how many of the newest layers a compaction has merged.
	Replaces int
}

// record is a row of a layer. Only the key of a dead one is stored.
type record struct {
	key, row model.Row
	dead     bool
}

// LayOut makes a table with a version for each plan, of which only the first is a rebuild. So a reader can be asked for
// keys where Spark put them, and for what the format allows but no writer at hand would make.
func LayOut(plans ...Plan) Set {
	table := Table{Set: Set{}}
	versions := new(model.Table)
	var manifests []Ref
	for _, plan := range plans {
		layer := plan.layOut(table.Set, table.Manifest)
		versions.Apply(plan.Step)
		v := versions.Current()
		table.Layers = append(table.Layers[:len(table.Layers)-plan.Replaces], layer)
		table.Pointer = Pointer{Format: 1, Version: v.Number, Manifest: Ref{Path: "manifests/" + nameAt(v.Number) + ".manifest"}}
		table.Manifest = Manifest{
			Requirements: layer.Requirements, TableID: fixedID, Version: v.Number, Write: layer.Write, Schema: schemaOf(v.Schema),
			RowsVersion: v.RowsVersion, Oldest: 1, ResetVersion: v.ResetVersion, Written: v.Written,
		}
		for ancestor := v.Number - 1; ancestor > 0; ancestor &= ancestor - 1 {
			table.Manifest.Ancestors = append(table.Manifest.Ancestors, manifests[ancestor-1])
		}
		table.SaveIndexes()
		manifests = append(manifests, table.Pointer.Manifest)
	}
	return table.Set
}

// fixedID stands for every RANDOM, so that a table is the same on each run.
var fixedID = strings.Repeat("0", 32)

func nameAt(version int64) string { return fmt.Sprintf("%d-%s", version, fixedID) }

// layOut stores the layer's data files.
func (p Plan) layOut(set Set, base Manifest) *Layer {
	layer := &Layer{RangeIndex: RangeIndex{
		Requirements:  Requirements{FormatVersion: 1},
		TableID:       base.TableID,
		Write:         Write{ID: nameAt(base.Version), Operation: uint8(slices.Index(Operations, p.Op))},
		Schema:        schemaOf(p.Schema),
		Partitioner:   uint8(slices.Index(Partitioners, p.Partitioner)),
		Partitions:    uint32(p.Partitions),
		Compression:   uint8(slices.Index(Compressions, p.Compression)),
		BlockSize:     1 << 20,
		Unpublishable: p.Op == "compact",
	}}
	for _, bound := range p.Bounds {
		layer.Bounds = append(layer.Bounds, Bound{[]byte(p.Encode(bound))})
	}
	placed := p.Placed
	if placed == nil {
		placed = make([]int, len(p.Rows))
	}
	partitions := Partition(p.Step, placed)
	records := p.records()
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		for _, keys := range cut(partitions[partition], p.FileRows) {
			var contents []record
			for _, key := range keys {
				contents = append(contents, records[p.Encode(key)])
			}
			file := Describe(p.Schema, partition, keys)
			file.Name = fmt.Sprintf("%d-%d.cst", partition, len(layer.Files))
			data := p.layOutFile(contents, &file)
			layer.Files = append(layer.Files, file)
			set[layer.FilePath(len(layer.Files)-1)] = data
		}
	}
	return layer
}

// records returns each by its encoded key.
func (p Plan) records() map[string]record {
	records := map[string]record{}
	for i, row := range p.Rows {
		key := p.KeyOf(row)
		records[p.Encode(key)] = record{key: key, row: row, dead: p.Op == "delete" || i >= len(p.Rows)-p.Dead}
	}
	return records
}

func schemaOf(s model.Schema) Schema {
	schema := Schema{Columns: columnsOf(s.Columns), PartitionKey: uint16(s.PartitionKey)}
	for _, name := range s.Key {
		schema.Key = append(schema.Key, uint16(s.Index(name)))
	}
	return schema
}

func columnsOf(spelled []model.Column) (columns []Column) {
	for _, c := range spelled {
		columns = append(columns, Column{
			Name: c.Name, Kind: uint8(slices.Index(Kinds, c.Type)), Nullable: c.Nullable,
			Precision: uint8(c.Precision), Scale: uint8(c.Scale), Fields: columnsOf(c.Fields),
		})
	}
	return columns
}

// Partition returns the keys of each partition in order, given the partition of each of a step's rows.
func Partition(step model.Step, placed []int) map[int][]model.Row {
	byEncoding := map[string]int{}
	for i, row := range step.Rows {
		byEncoding[step.Encode(step.KeyOf(row))] = i
	}
	partitions := map[int][]model.Row{}
	for _, encoded := range slices.Sorted(maps.Keys(byEncoding)) {
		i := byEncoding[encoded]
		partitions[placed[i]] = append(partitions[placed[i]], step.KeyOf(step.Rows[i]))
	}
	return partitions
}

// Describe returns what the entry of a file must say about its keys, which are in order.
func Describe(s model.Schema, partition int, keys []model.Row) File {
	file := File{
		Partition: uint32(partition), Rows: uint32(len(keys)),
		FirstKey: []byte(s.Encode(keys[0])), LastKey: []byte(s.Encode(keys[len(keys)-1])),
	}
	for column := range s.Key {
		var values []string
		for _, key := range keys {
			values = append(values, model.EncodeValue(s.KeyType(column), key[column]))
		}
		file.Least = append(file.Least, slices.Min(values)...)
		file.Greatest = append(file.Greatest, slices.Max(values)...)
	}
	return file
}
