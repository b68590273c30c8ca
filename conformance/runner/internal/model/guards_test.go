package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

var (
	id    = model.Column{Name: "id", Type: "int32"}
	speed = model.Column{Name: "speed", Type: "int32", Nullable: true}
)

// write has the keys from from to before to, and one value in every other column.
func write(op string, from, to int, value any, columns ...model.Column) model.Step {
	step := model.Step{Op: op, Schema: model.Schema{Columns: append([]model.Column{id}, columns...), Key: []string{"id"}, PartitionKey: 1}}
	for key := from; key < to; key++ {
		row := model.Row{float64(key)}
		for range columns {
			row = append(row, value)
		}
		step.Rows = append(step.Rows, row)
	}
	return step
}

func batch(stream string, number int64) model.Step {
	step := write("append", 0, 1, nil)
	step.Stream, step.Batch = stream, number
	return step
}

func TestWhichStepsAGuardMayRefuse(t *testing.T) {
	point := func(field string, nullable bool) model.Step {
		fields := []model.Column{{Name: field, Type: "int32", Nullable: nullable}}
		return write("rebuild", 0, 1, []any{1.}, model.Column{Name: "point", Type: "struct", Nullable: nullable, Fields: fields})
	}
	ten, dropping, emptying := write("rebuild", 0, 10, 1., speed), write("rebuild", 0, 10, nil), write("rebuild", 0, 10, nil, speed)
	forced, staged, required := dropping, dropping, dropping
	forced.Force, staged.Stage, required.Refusals = true, true, []string{"conflict"}
	for name, c := range map[string]struct {
		steps []model.Step
		want  bool
	}{
		"a first rebuild":           {[]model.Step{ten}, false},
		"half the rows":             {[]model.Step{ten, write("rebuild", 0, 5, 1., speed)}, false},
		"under half of two layers":  {[]model.Step{ten, write("append", 10, 20, nil), write("rebuild", 0, 9, 1., speed)}, true},
		"half, after overwrites":    {[]model.Step{ten, write("append", 0, 10, nil), write("rebuild", 0, 5, 1., speed)}, false},
		"none of none":              {[]model.Step{ten, write("delete", 0, 10, nil), write("rebuild", 0, 0, nil, speed)}, false},
		"a dropped column":          {[]model.Step{ten, dropping}, true},
		"an added column":           {[]model.Step{dropping, ten}, false},
		"another type":              {[]model.Step{ten, write("rebuild", 0, 10, 1., model.Column{Name: "speed", Type: "int8"})}, true},
		"another field":             {[]model.Step{point("x", true), point("y", true)}, true},
		"other nullability":         {[]model.Step{point("x", true), point("x", false)}, false},
		"an emptied column":         {[]model.Step{ten, emptying}, true},
		"one that appends emptied":  {[]model.Step{ten, write("append", 0, 10, nil), emptying}, false},
		"a forced rebuild":          {[]model.Step{ten, forced}, false},
		"a refusal that is needed":  {[]model.Step{ten, required}, false},
		"staging":                   {[]model.Step{ten, staged}, false},
		"publishing":                {[]model.Step{ten, staged, {Op: "publish"}}, true},
		"publishing with force":     {[]model.Step{ten, staged, {Op: "publish", Force: true}}, false},
		"a gap":                     {[]model.Step{batch("a", 1), batch("a", 3)}, false},
		"a replay of an old batch":  {[]model.Step{batch("a", 1), batch("a", 3), batch("a", 1)}, false},
		"a skipped batch":           {[]model.Step{batch("a", 1), batch("a", 3), batch("a", 2)}, true},
		"a skipped batch 0":         {[]model.Step{ten, batch("a", 3), batch("a", 0)}, true},
		"a batch of another stream": {[]model.Step{batch("a", 3), batch("b", 2)}, false},
	} {
		var table model.Table
		last := len(c.steps) - 1
		for _, step := range c.steps[:last] {
			table.Apply(step)
		}
		assert.Equal(t, c.want, table.MayRefuse(c.steps[last]), name)
	}
}
