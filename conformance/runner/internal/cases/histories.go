package cases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

func random(name string, s model.Schema, l model.Layout, rows int) model.History {
	return history(name, write("rebuild", s, l, seeded(name).rows(s, rows)...))
}

// Samples returns a small history for each type and feature. The golden tables are recordings of these.
func Samples() []model.History {
	return slices.Concat(types(), layouts(), versions(), incrementalSamples())
}

// Histories returns all that a writer is asked to write, apart from Spark's vectors.
func Histories() []model.History {
	return slices.Concat(Samples(), extremes(), incrementalHistories(), refusals(), randomHistories())
}

var numbered = []string{"int32"}

func types() (histories []model.History) {
	for _, keyType := range keyTypes {
		histories = append(histories, random("key-"+keyType, keyed([]string{keyType}, column("v", "int8")), layout("hash", 3), 40))
	}
	var scalars []model.Column
	for _, typeName := range append(slices.Clone(keyTypes), "float32", "float64") {
		if typeName != "uint64" && typeName != "timestamp_ntz" {
			scalars = append(scalars, column(typeName, typeName))
		}
	}
	text, long := column("text", "string"), column("long", "int64")
	decimals := []model.Column{decimal("a", 1, 0), decimal("b", 9, 2), decimal("c", 18, 18), decimal("d", 19, 0), decimal("e", 38, 10)}
	values := func(name string, columns ...model.Column) model.History {
		return random(name, keyed(numbered, columns...), single, 30)
	}
	given := func(name string, s model.Schema, rows ...model.Row) model.History {
		return history(name, write("rebuild", s, layout("hash", 2), rows...))
	}
	unordered := keyed([]string{"string", "int8"}, column("na\u00efve \U0001f4a7", "bool"), long)
	unordered.Columns = []model.Column{unordered.Columns[2], unordered.Columns[1], long, unordered.Columns[0]}
	wide := keyed([]string{"bool", "int8", "string", "date", "binary", "timestamp", "int16", "int32", "int64"})
	wide.PartitionKey = 3
	return append(histories,
		random("key-of-many-columns", wide, layout("range", 3), 60),
		random("key-out-of-column-order", unordered, single, 30),
		values("values", scalars...),
		values("values-uint64", column("v", "uint64"), list("list", column("", "uint64"))),
		values("values-timestamp_ntz", column("v", "timestamp_ntz")),
		values("values-decimal", decimals...),
		values("values-nested",
			column("struct", "struct", slices.Concat(scalars, decimals, []model.Column{column("ntz", "timestamp_ntz")})...),
			list("list", text), list("lists", list("", column("", "float32"))), mapOf("map", text, long),
			mapOf("deep", long, list("", column("", "struct", text, mapOf("inner", column("", "binary"), column("", "date")))))),
		values("values-not-null",
			required(text), required(list("list", required(long))), mapOf("map", long, required(text)),
			required(column("struct", "struct", required(column("a", "float64")), text))),
		given("values-nan-payloads", keyed(numbered, column("a", "float32"), column("b", "float64")),
			model.Row{1., "7fc00001", "7ff8000000000001"}, model.Row{2., "ffc00000", "fff8000000000000"}),
		given("values-repeated-map-keys", keyed(numbered, mapOf("map", text, long)),
			model.Row{1., []any{[]any{"b", "1"}, []any{"a", nil}, []any{"b", "3"}}}),
		given("invalid-utf8", keyed([]string{"string"}, text, list("list", text)),
			model.Row{model.Text("\xff"), model.Text("a\xc3"), []any{model.Text("\xed\xb0\x80")}},
			model.Row{model.Text("\xfe"), "\ufffd", nil}, model.Row{"\ufffd", model.Text("\xc0\x80"), []any{}}),
	)
}

// trips has several rows for each partition key.
var trips = model.Schema{
	Columns: []model.Column{required(column("edge", "int64")), required(column("day", "date")), column("note", "string")},
	Key:     []string{"edge", "day"}, PartitionKey: 1,
}

// tripRows returns the rows [from, to) of an endless table, with a word in each note.
func tripRows(from, to int, word string) (rows []model.Row) {
	for i := from; i < to; i++ {
		rows = append(rows, model.Row{strconv.Itoa(i/5*37 - 500), float64(20000 + i%5*i%7*5 + i%5), fmt.Sprintf("%s trip number %d", word, i)})
	}
	return shuffled(seeded(word), rows)
}

func layouts() []model.History {
	rebuild := func(name string, l model.Layout, rows int) model.History {
		return history(name, write("rebuild", trips, l, tripRows(0, rows, name)...))
	}
	// Each column invites another encoding: runs, a prefix with equal heads, a series, a constant, a dictionary, only nulls.
	patterned := keyed([]string{"string", "int16", "string"},
		column("series", "int64"), column("constant", "int32"), column("few", "string"), column("none", "binary"))
	patterned.PartitionKey = 1
	var patterns []model.Row
	for i := range 120 {
		patterns = append(patterns, model.Row{
			"region/" + strconv.Itoa(i/50), float64(i / 8 * 1000), fmt.Sprintf("shared/%d-----%03d", i%2, i), strconv.Itoa(i / 2 * 2 * -1e9),
			-7., []any{"a residential street", "a motorway", "", nil}[i%4], nil,
		})
	}
	return []model.History{
		rebuild("range", layout("range", 4), 60),
		rebuild("hash", layout("hash", 5), 60),
		rebuild("rdd-hash", layout("rdd-hash", 5), 60),
		random("rdd-hash-string", keyed([]string{"string"}), layout("rdd-hash", 3), 40),
		rebuild("zstd", compressed(single), 120),
		rebuild("several-leaves", tiny(single), 900),
		rebuild("empty-partitions", layout("hash", 50), 12),
		rebuild("one-row", layout("range", 8), 1),
		rebuild("empty", layout("range", 3), 0),
		rebuild("empty-hash", layout("hash", 3), 0),
		history("encodings", write("rebuild", patterned, single, patterns...)),
	}
}

func widened(rows []model.Row) (model.Schema, []model.Row) {
	s := trips
	s.Columns = append([]model.Column{column("lanes", "int8")}, s.Columns...)
	var wider []model.Row
	for i, row := range rows {
		wider = append(wider, append(model.Row{float64(i % 100)}, row...))
	}
	return s, wider
}

func batch(stream string, number int64, rows []model.Row) model.Step {
	step := write("append", trips, single, rows...)
	step.Stream = stream
	step.Batch = number
	return step
}

func versions() []model.History {
	first := write("rebuild", trips, single, tripRows(0, 20, "first")...)
	first.Metadata = map[string]string{"source": "survey \U0001f4a7", "empty": ""}
	wider, widerRows := widened(tripRows(15, 25, "wider"))
	keysOnly := deletion(trips, single, tripRows(18, 22, "keys")...)
	keysOnly.Op = "append"
	other := keyed([]string{"string"}, column("v", "float64"))
	otherKey := forced(write("rebuild", other, single, seeded("other").rows(other, 5)...))
	more := write("append", trips, layout("hash", 2), tripRows(10, 30, "more")...)
	more.Metadata = map[string]string{"source": "upload", "month": "May"}
	return []model.History{
		history("layers",
			write("rebuild", trips, tiny(layout("hash", 2)), tripRows(0, 1400, "old")...),
			write("append", trips, compressed(single), tripRows(1380, 1460, "new")...),
			deletion(trips, single, tripRows(1395, 1405, "")...),
			staged(write("append", trips, single, tripRows(0, 5, "staged")...))),
		history("dead-keys", first, deletion(trips, layout("hash", 2), tripRows(3, 17, "")...),
			write("append", trips, single, tripRows(5, 8, "back")...),
			deletion(trips, single, slices.Concat(tripRows(0, 3, ""), tripRows(5, 8, ""), tripRows(17, 20, ""))...)),
		history("added-column", first, write("append", wider, single, widerRows...), keysOnly),
		history("append-first", more, write("append", trips, single), write("append", wider, single)),
		history("rebuilds", first, more, write("rebuild", wider, single, widerRows...), otherKey),
		history("staged", staged(first)),
		history("stream", batch("a", 0, tripRows(0, 5, "a0")), batch("a", 0, tripRows(0, 9, "replay")), batch("b", 7, tripRows(3, 8, "b7")),
			first, batch("b", 6, tripRows(0, 9, "replay")), batch("a", 1, tripRows(4, 6, "a1"))),
		history("publish", staged(first), model.Step{Op: "publish"}, staged(more), deletion(trips, single, tripRows(8, 12, "")...),
			model.Step{Op: "publish"}),
		history("compact", first, more, deletion(trips, single, tripRows(8, 12, "")...), model.Step{Op: "compact"}, keysOnly),
		history("rollback", first, write("append", wider, single, widerRows...), model.Step{Op: "rollback", Target: 1}, more),
	}
}

// extremes are too large to keep as golden tables, or more than a DataFrame can say.
func extremes() []model.History {
	var series []model.Row
	for i := range 70_000 {
		series = append(series, model.Row{float64(3 * i)})
	}
	everyOther := slices.DeleteFunc(slices.Clone(series[:12_000]), func(row model.Row) bool { return int(row[0].(float64))%2 == 0 })
	var long []model.Row
	for i, length := range []int{1<<16 - 1, 1 << 16, 1<<16 + 1, 300_000} {
		long = append(long, model.Row{strings.Repeat("k", 4093+i), seeded("long").text([]rune("abc"), length)})
	}
	deep := column("v", "int8")
	var nested any = 1.
	for range 32 {
		deep = list("v", deep)
		nested = []any{nested}
	}
	var many []model.Column
	for i := range 300 {
		many = append(many, column("c"+strconv.Itoa(i), "int16"))
	}
	blobs := keyed([]string{"string"}, column("v", "string"))
	return []model.History{
		history("full-block", write("rebuild", keyed(numbered), single, series...)),
		history("many-dead-keys", write("rebuild", keyed(numbered), single, series[:12_000]...), deletion(keyed(numbered), single, everyOther...)),
		history("long-values", write("rebuild", blobs, tiny(single), long...)),
		history("long-values-zstd", write("rebuild", blobs, compressed(single), long...)),
		history("deepest-nesting", write("rebuild", keyed(numbered, deep), single, model.Row{1., nested})),
		random("required-field-of-a-null", keyed(numbered, column("v", "struct", required(column("a", "int8")))), single, 30),
		random("many-columns", keyed(numbered, many...), tiny(single), 10),
	}
}

// randomHistories mix every kind of write and layout, and are long enough for versions to have several ancestors.
func randomHistories() (histories []model.History) {
	for i, key := range [][]string{{"int8"}, {"bool", "int8"}, {"string", "bool"}} {
		name := fmt.Sprint("random-", i)
		g := seeded(name)
		s := keyed(key, column("v", "string"))
		table := new(model.Table)
		s.PartitionKey = 1
		var steps []model.Step
		for n := range 12 {
			l := layout(pick(g, []string{"range", "hash", "rdd-hash"}), 1+g.IntN(3))
			l = pick(g, []model.Layout{l, tiny(l), compressed(l)})
			if n == 4 {
				s.Columns = append(s.Columns, column("added", "float32"))
			}
			step := write("append", s, l, g.rows(s, 1+g.IntN(80))...)
			live := table.Current().Scan(model.Query{})
			if n == 0 || n == 7 {
				step.Op = "rebuild"
				step.Force = true
			} else if len(live) > 0 && g.IntN(3) == 0 {
				step = deletion(table.Current().Schema, l, shuffled(g, live)[:1+g.IntN(len(live))]...)
			}
			table.Apply(step)
			steps = append(steps, step)
		}
		histories = append(histories, history(name, steps...))
	}
	return histories
}
