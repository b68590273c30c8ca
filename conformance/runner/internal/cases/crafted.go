package cases

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// Crafted returns valid tables with features that the golden ones lack, because writers produce them only from vast
// inputs, or never. It takes the partitions of hashed keys from the vectors.
func Crafted(vectors []Recorded) ([]Recorded, error) {
	const hashedKeys = "hash/int64/7"
	at := slices.IndexFunc(vectors, func(table Recorded) bool { return table.Name == hashedKeys })
	if at < 0 {
		return nil, errors.New("there is no vector " + hashedKeys)
	}
	overlays, err := craftedOverlays()
	if err != nil {
		return nil, err
	}
	others := []Recorded{wrapping(), unsizedFrames(), unhashableKeys()}
	return slices.Concat(severalFiles(vectors[at].Steps[0]), deadRows(), suitedLayers(), overlays, others), nil
}

func laidOut(name string, plans ...objects.Plan) Recorded {
	table := Recorded{History: history(name), Objects: objects.LayOut(plans...)}
	for _, plan := range plans {
		table.Steps = append(table.Steps, plan.Step)
	}
	return table
}

func plain(step model.Step) objects.Plan { return objects.Plan{Step: step} }

// severalFiles have more rows for each partition key than a file holds, so that every one spans two files or more.
func severalFiles(hashed model.Step) []Recorded {
	const edges, days = 12, 9
	shape := objects.Shape{FileRows: 7, LeafRows: 4, BlockRows: 2}
	byRange := objects.Plan{Step: write("rebuild", trips, layout("range", 2)), Shape: shape, Bounds: []model.Row{{strconv.Itoa(edges/2 - 1)}}}
	byHash := objects.Plan{Step: write("rebuild", trips, hashed.Layout), Shape: shape}
	add := func(plan *objects.Plan, edge any, partition int) {
		for day := range days {
			plan.Rows = append(plan.Rows, model.Row{edge, float64(day), fmt.Sprintf("edge %v on day %d", edge, day)})
			plan.Placed = append(plan.Placed, partition)
		}
	}
	for i := range edges {
		add(&byRange, strconv.Itoa(i), i/(edges/2))
		add(&byHash, hashed.Rows[i][0], hashed.Placed[i])
	}
	return []Recorded{laidOut("several-files/range", byRange), laidOut("several-files/hash", byHash)}
}

// mixed ends with a layer of both rows and dead keys, as a compaction of an append and a delete leaves. It has a record for
// each number below n, whose row has these values. The layer below it has up to 300 of its keys, and one more.
func mixed(name string, shape objects.Shape, n int, isDead func(int) bool, columns []model.Column, values ...any) Recorded {
	s := keyed(numbered, append([]model.Column{column("age", "string")}, columns...)...)
	row := func(i int, age string) model.Row { return append(model.Row{float64(i), age}, values...) }
	old := []model.Row{row(n, "old")}
	var live, dead []model.Row
	for i := range n {
		if i%(1+n/300) == 0 {
			old = append(old, row(i, "old"))
		}
		if isDead(i) {
			dead = append(dead, row(i, ""))
		} else {
			live = append(live, row(i, "new"))
		}
	}
	return laidOut("dead-rows/"+name,
		plain(write("rebuild", s, single, old...)),
		plain(write("append", s, single, live...)),
		objects.Plan{Step: deletion(s, single, dead...), Shape: shape},
		objects.Plan{Step: write("compact", s, single, slices.Concat(live, dead)...), Shape: shape, Dead: len(dead), Replaces: 2})
}

func deadRows() []Recorded {
	// Each group is a block, and each line a leaf. An x is a dead row. The second file starts with the fourth leaf.
	// With runs, the first leaf has the fewest containers that need offsets, and the third the most that do not.
	const picture = "" +
		"x........." + ".xxxx.xxxx" + ".........." + "xxxxxxxxxx" + ".........x" +
		".........." + ".........." + ".........." + ".........." + ".........." +
		".........." + "....xxxxxx" + "x.x......." + ".........." + "xxxx..xxx." +
		"xxxxxxxxxx" + "xxxxxxxxxx" + "xxxxxxxxxx" + "xxxxxxxxxx" + "xxxxxxxxxx" +
		"..x......." + "x..x....x." + "x.x"
	pictured := func(i int) bool { return picture[i] == 'x' }
	arrays := objects.Shape{FileRows: 150, LeafRows: 50, BlockRows: 10}
	runs := arrays
	runs.RunContainers = true

	// The first block has the fewest dead rows that make a bitset, and the second the most that make an array.
	const blockRows, mostInArray, liveEvery = 4200, 4096, 40
	crowded := func(i int) bool {
		block, row := i/blockRows, i%blockRows
		liveRows := blockRows - (mostInArray + 1) + block
		return row%liveEvery != 0 || row/liveEvery >= liveRows
	}

	odd := func(i int) bool { return i%2 == 1 }
	scalars := []model.Column{column("bool", "bool"), column("int8", "int8"), column("date", "date"), column("float32", "float32")}
	text := column("text", "string")
	nested := []model.Column{list("list", text), column("struct", "struct", text), mapOf("map", text, text)}
	return []Recorded{
		mixed("arrays", arrays, len(picture), pictured, nil),
		mixed("runs", runs, len(picture), pictured, nil),
		mixed("bitset", objects.Shape{BlockRows: blockRows}, 2*blockRows, crowded, nil),
		mixed("nonsense-scalars", objects.Shape{}, 10, odd, scalars, true, -3., 20000., nil),
		mixed("nonsense-decimals", objects.Shape{}, 10, odd, []model.Column{decimal("narrow", 4, 2), decimal("wide", 38, 0)}, nil, nil),
		mixed("nonsense-nested", objects.Shape{}, 10, odd, nested, nil, nil, nil),
	}
}

// suitedLayers have layers whose schemas suit the table's, but are not the same (SPEC.md, section 2).
func suitedLayers() []Recorded {
	strict := trips
	strict.Columns = []model.Column{trips.Columns[0], trips.Columns[1], required(trips.Columns[2])}
	return []Recorded{
		laidOut("suits/layer-not-nullable",
			plain(write("rebuild", trips, single, append(tripRows(0, 10, "old"), model.Row{"0", 0., nil})...)),
			plain(write("append", strict, single, tripRows(5, 15, "new")...))),
		laidOut("suits/only-dead-keys",
			plain(write("rebuild", strict, single, tripRows(0, 10, "old")...)),
			plain(deletion(strict, single, tripRows(3, 7, "")...))),
	}
}

func wrapping() Recorded {
	s := keyed(numbered, column("falling", "int32"), column("circling", "int64"), column("scattered", "int64"), column("small", "int8"))
	var rows []model.Row
	for i, scattered := range longs {
		circling := int64(i) * (3<<61 + 1)
		rows = append(rows, model.Row{float64(i), float64(10 - 7*i), strconv.FormatInt(circling, 10), scattered, float64(i*i - 9)})
	}
	return laidOut("wrapping-integers", objects.Plan{Step: write("rebuild", s, single, rows...), Shape: objects.Shape{Wrapping: true}})
}

func unsizedFrames() Recorded {
	step := write("rebuild", trips, compressed(single), tripRows(0, 100, "unsized")...)
	return laidOut("zstd-without-content-size", objects.Plan{Step: step, Shape: objects.Shape{BlockRows: 60}})
}

// unhashableKeys has keys that are not UTF-8 in an RddHash layer, where only a compaction can put them.
func unhashableKeys() Recorded {
	const partitions = 29
	s := keyed([]string{"string"})
	valid := write("rebuild", s, layout("rdd-hash", partitions))
	for _, unit := range "abct\u00e9\ufffd" { // a string of one code unit hashes to that unit
		valid.Rows = append(valid.Rows, model.Row{string(unit)})
		valid.Placed = append(valid.Placed, int(unit)%partitions)
	}
	invalid := write("append", s, single)
	// These are a stray byte, a cut character, a surrogate, an overlong form and a number past U+10FFFF.
	for _, text := range []string{"\xff", "a\xc3", "\xed\xb0\x80", "\xc1\x81", "\xf4\x90\x80\x80"} {
		invalid.Rows = append(invalid.Rows, model.Row{model.Text(text)})
	}
	merged := write("compact", s, valid.Layout, slices.Concat(valid.Rows, invalid.Rows)...)
	merged.Placed = slices.Concat(valid.Placed, make([]int, len(invalid.Rows)))
	return laidOut("rdd-hash-of-invalid-utf8", plain(valid), plain(invalid), objects.Plan{Step: merged, Replaces: 2})
}
