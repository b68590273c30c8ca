package model

import (
	"maps"
	"math"
	"slices"
	"strconv"
)

// ReaderNeeds returns the features that it takes to read what the steps make.
func ReaderNeeds(steps ...Step) []string {
	needs := features{"read": true}
	for _, step := range steps {
		if step.Refusals == nil {
			needs.addData(step)
		}
		if step.Incremental { // what it commits is only layers and dead keys
			needs["append"] = true
			needs["delete"] = true
		}
	}
	return needs.list()
}

// WriterNeeds returns the features that it takes to carry out a step.
func (s Step) WriterNeeds() []string {
	needs := features{
		"write": true, "stage": s.Stage, "stream": s.Stream != "", s.Op: s.Op != "rebuild",
		"incremental": s.Incremental, "edition": s.Edition != "" || s.Metadata[EditionKey] != "",
	}
	needs.addData(s)
	return needs.list()
}

type features map[string]bool

func (f features) list() []string {
	maps.DeleteFunc(f, func(_ string, needed bool) bool { return !needed })
	return slices.Sorted(maps.Keys(f))
}

func (f features) addData(step Step) {
	for _, used := range []string{step.Op, step.Partitioner, step.Compression} {
		if slices.Contains([]string{"append", "delete", "hash", "rdd-hash", "zstd"}, used) {
			f[used] = true
		}
	}
	for i, column := range step.Columns {
		f.addType(column, slices.Contains(step.Key, column.Name))
		for _, row := range step.Rows {
			f.addValue(column, row[i])
		}
	}
}

func (f features) addType(column Column, isKey bool) {
	switch column.Type {
	case "uint64", "timestamp_ntz", "decimal":
		f[column.Type] = true
	case "list", "struct", "map":
		f["nested"] = true
	}
	if !column.Nullable && !isKey {
		f["not-null"] = true
	}
	for i, field := range column.Fields {
		f.addType(field, column.Type == "map" && i == 0)
	}
}

func (f features) addValue(column Column, value any) {
	switch value := value.(type) {
	case map[string]any:
		f["invalid-utf8"] = true
	case string:
		if isUnusualNaN(column.Type, value) {
			f["nan-payloads"] = true
		}
	case []any:
		if column.Type == "map" {
			f.addEntries(column, value)
			return
		}
		for i, item := range value {
			f.addValue(column.Fields[i%len(column.Fields)], item)
		}
	}
}

func (f features) addEntries(column Column, entries []any) {
	seen := map[string]bool{}
	for _, entry := range entries {
		pair := entry.([]any)
		f.addValue(column.Fields[0], pair[0])
		f.addValue(column.Fields[1], pair[1])
		seen[JSON(pair[0])] = true
	}
	if len(seen) < len(entries) {
		f["repeated-map-keys"] = true
	}
}

func isUnusualNaN(typeName, bits string) bool {
	switch typeName {
	case "float32":
		return bits != "7fc00000" && math.IsNaN(float64(math.Float32frombits(uint32(must(strconv.ParseUint(bits, 16, 32))))))
	case "float64":
		return bits != "7ff8000000000000" && math.IsNaN(math.Float64frombits(must(strconv.ParseUint(bits, 16, 64))))
	default:
		return false
	}
}
