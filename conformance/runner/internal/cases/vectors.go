package cases

import (
	"fmt"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// vector is a line of any file in the directory vectors.
type vector struct {
	Types          []string
	Key            model.Row
	Partitions     map[int]int
	Sorted, Bounds []model.Row
	Probes         []struct {
		Key       model.Row
		Partition int
	}
}

// Vectors turns Spark's answers into tables for readers to search, and histories for writers to place.
func Vectors() (tables []Recorded, histories []model.History, err error) {
	files := map[string][]vector{}
	for _, name := range []string{"sql-hash", "rdd-hash", "order", "range"} {
		if files[name], err = readLines[vector]("vectors/" + name + ".jsonl"); err != nil {
			return nil, nil, err
		}
	}
	for _, h := range append(hashed("hash", files["sql-hash"]), hashed("rdd-hash", files["rdd-hash"])...) {
		tables = append(tables, laidOut(h.Name, objects.Plan{Step: h.Steps[0]}))
		// With many partitions a writer makes a file for each key, which is slow.
		if step := h.Steps[0]; step.Partitions == 7 || len(step.Key) == 1 && step.KeyType(0) == "string" {
			histories = append(histories, h)
		}
	}
	for _, v := range files["order"] {
		h := history("order/"+strings.Join(v.Types, ","), write("rebuild", keyed(v.Types), single, v.Sorted...))
		tables = append(tables, laidOut(h.Name, objects.Plan{Step: h.Steps[0]}))
		histories = append(histories, history(h.Name, write("rebuild", keyed(v.Types), tiny(layout("range", 3)), shuffled(seeded(h.Name), v.Sorted)...)))
	}
	for _, v := range files["range"] {
		step := write("rebuild", keyed(v.Types), layout("range", len(v.Bounds)+1))
		for _, probe := range v.Probes {
			step.Rows = append(step.Rows, probe.Key)
			step.Placed = append(step.Placed, probe.Partition)
		}
		tables = append(tables, laidOut(vectorName(step, v.Types), objects.Plan{Step: step, Bounds: v.Bounds}))
	}
	return tables, histories, nil
}

func vectorName(step model.Step, types []string) string {
	return fmt.Sprintf("%s/%s/%d", step.Partitioner, strings.Join(types, ","), step.Partitions)
}

// hashed makes one rebuild of the keys of each list of types, for each partition count.
func hashed(partitioner string, vectors []vector) (histories []model.History) {
	steps := map[string]*model.Step{}
	for _, v := range withAliases(partitioner, vectors) {
		for _, partitions := range []int{7, 200} {
			fresh := write("rebuild", keyed(v.Types), layout(partitioner, partitions))
			name := vectorName(fresh, v.Types)
			if steps[name] == nil {
				histories = append(histories, history(name, fresh))
				steps[name] = &histories[len(histories)-1].Steps[0]
			}
			step := steps[name]
			step.Rows = append(step.Rows, v.Key)
			step.Placed = append(step.Placed, v.Partitions[partitions])
		}
	}
	return histories
}

// withAliases adds the types that Spark has no answer for, which hash as integers with the same bits (SPEC.md, section 6).
func withAliases(partitioner string, vectors []vector) (all []vector) {
	aliases := map[string][]string{"int64": {"uint64"}}
	if partitioner == "rdd-hash" {
		aliases = map[string][]string{"int64": {"uint64", "timestamp", "timestamp_ntz"}, "int32": {"date"}}
	}
	for _, v := range vectors {
		all = append(all, v)
		for _, alias := range aliases[strings.Join(v.Types, ",")] {
			twin := vector{Types: []string{alias}, Key: v.Key, Partitions: v.Partitions}
			if alias == "uint64" {
				twin.Key = model.Row{fmt.Sprint(uint64(model.Integer("int64", v.Key[0])))}
			}
			all = append(all, twin)
		}
	}
	return all
}
