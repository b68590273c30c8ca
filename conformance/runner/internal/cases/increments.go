package cases

import (
	"slices"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// dayRows is enough that a small difference costs little beside them, whatever a file's fixed cost.
const dayRows = 400

// day is an incremental rebuild. Each day has lost two more trips at the start, and gained three at the end, and has other
// notes in two that the next day changes back.
func day(n int, l model.Layout) model.Step {
	odd := 100 + 7*n
	return incremental(write("rebuild", trips, l,
		slices.Concat(tripRows(2*n, odd, "daily"), tripRows(odd, odd+2, "odd"), tripRows(odd+2, dayRows+3*n, "daily"))...))
}

func incrementalSamples() []model.History {
	hashed := layout("hash", 2)
	unchanged := day(2, hashed)
	unchanged.Metadata = map[string]string{"note": "the same rows"}
	few := write("rebuild", trips, single, tripRows(0, 5, "few")...)
	more := write("append", trips, single, tripRows(3, 8, "more")...)
	return []model.History{
		history(incrementalVictim, day(0, hashed), day(1, hashed), ofEdition("run-2", day(2, hashed)), unchanged, staged(day(3, hashed))),
		// The name "a" ends up as version 5, though 7 has it too; "b" was rolled back, and is 4.
		history("editions", ofEdition("a", few), more, ofEdition("b", few), more, model.Step{Op: "rollback", Target: 2},
			ofEdition("!c=~", few), forced(ofEdition("a", few)), model.Step{Op: "rollback", Target: 6}, few),
	}
}

func incrementalHistories() []model.History {
	ranged, hashed := layout("range", 3), layout("hash", 4)
	publish := incremental(model.Step{Op: "publish"})
	compact := model.Step{Op: "compact"}
	more := write("append", trips, layout("hash", 3), tripRows(dayRows-3, dayRows+20, "more")...)
	fewer := deletion(trips, single, tripRows(50, 54, "")...)
	wider, widerRows := widened(tripRows(0, dayRows, "daily"))
	var tenDays []model.Step
	for n := range 10 {
		tenDays = append(tenDays, day(n, single))
	}
	// No new row is near either end, or in the hole, to lead a writer to the old ones there.
	holed := incremental(write("rebuild", trips, ranged, slices.Concat(tripRows(15, 125, "daily"), tripRows(145, dayRows-15, "daily"))...))
	onePartition := forced(incremental(write("rebuild", trips, hashed, tripRows(0, 5, "daily")...)))
	named := func(name string, steps ...model.Step) model.History { return history("incremental/"+name, steps...) }
	return []model.History{
		named("range", day(0, ranged), holed, holed, day(1, ranged)),
		named("rdd-hash-zstd", day(0, compressed(layout("rdd-hash", 2))), day(1, compressed(layout("rdd-hash", 2)))),
		named("everything-removed", day(0, hashed), onePartition, forced(incremental(write("rebuild", trips, hashed))), day(1, hashed)),
		named("exact-values", exactValues()...),
		named("after-other-writes", day(0, hashed), more, fewer, day(1, hashed), compact, day(2, hashed),
			model.Step{Op: "rollback", Target: 3}, day(3, hashed)),
		named("other-schema-or-layout", day(0, single), incremental(write("rebuild", wider, single, widerRows...)),
			incremental(write("rebuild", wider, hashed, widerRows...))),
		named("ten-days", tenDays...),
		named("staged", day(0, single), staged(day(1, single)), publish, staged(day(1, single)), publish),
		named("staged-then-compacted", slices.Concat(tenDays[:8], []model.Step{staged(tenDays[8]), compact, publish})...),
		named("staged-then-changed", day(0, single), staged(day(1, single)), fewer, refused(forced(publish), "conflict")),
		named("shrinking", day(0, single), refused(incremental(write("rebuild", trips, single, tripRows(0, 150, "daily")...)), "conflict")),
	}
}

// exactValues change only in ways that a loose comparison would miss, beside rows that it would take for changed.
func exactValues() []model.Step {
	const zero, minusZero, nan, otherNaN = "0000000000000000", "8000000000000000", "7ff8000000000000", "7ff8000000000001"
	number := column("number", "float64")
	s := keyed(numbered, column("text", "string"), number, list("list", number))
	changes := [][2]model.Row{
		{{nil, nil, nil}, {"", nil, nil}},
		{{"", nil, nil}, {nil, nil, nil}},
		{{"a", zero, nil}, {"a", minusZero, nil}},
		{{"a", nil, nil}, {"a", zero, nil}},
		{{"a", nan, nil}, {"a", otherNaN, nil}},
		{{"a", nil, nil}, {"a", nil, []any{}}},
		{{"a", nil, []any{zero}}, {"a", nil, []any{minusZero}}},
	}
	g := seeded("exact")
	for range dayRows / 2 {
		row := model.Row{g.text([]rune("abcdef"), 20), nan, []any{nan, nil}}
		changes = append(changes, [2]model.Row{row, row})
	}
	steps := []model.Step{write("rebuild", s, single), incremental(write("rebuild", s, single))}
	for i, change := range changes {
		for n := range steps {
			steps[n].Rows = append(steps[n].Rows, append(model.Row{float64(i)}, change[n]...))
		}
	}
	return steps
}
