package cases

import "github.com/cistern/cistern/conformance/runner/internal/model"

func layout(partitioner string, partitions int) model.Layout {
	return model.Layout{Partitioner: partitioner, Partitions: partitions, Compression: "none", BlockSize: 16 << 10}
}

// tiny gives a few hundred rows many blocks and several leaves.
func tiny(l model.Layout) model.Layout {
	l.BlockSize = 256
	return l
}

func compressed(l model.Layout) model.Layout {
	l.Compression = "zstd"
	l.BlockSize = 1 << 10
	return l
}

var single = layout("range", 1)

func write(op string, s model.Schema, l model.Layout, rows ...model.Row) model.Step {
	return model.Step{Op: op, Schema: s, Layout: l, Rows: append([]model.Row{}, rows...)}
}

// deletion deletes the keys of rows.
func deletion(s model.Schema, l model.Layout, rows ...model.Row) model.Step {
	step := write("delete", model.Schema{Key: s.Key, PartitionKey: s.PartitionKey}, l)
	for _, name := range s.Key {
		step.Columns = append(step.Columns, s.Columns[s.Index(name)])
	}
	for _, row := range rows {
		step.Rows = append(step.Rows, s.KeyOf(row))
	}
	return step
}

func staged(step model.Step) model.Step {
	step.Stage = true
	return step
}

func incremental(step model.Step) model.Step {
	step.Incremental = true
	return step
}

func forced(step model.Step) model.Step {
	step.Force = true
	return step
}

func ofEdition(name string, step model.Step) model.Step {
	step.Edition = name
	return step
}

func refused(step model.Step, errors ...string) model.Step {
	step.Refusals = errors
	return step
}

func history(name string, steps ...model.Step) model.History {
	return model.History{Name: name, Steps: steps}
}
