package cases

import (
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// refusals each end with a step that must fail, and leave the table as it was.
func refusals() []model.History {
	text := column("v", "string")
	texts := keyed([]string{"string"}, text)
	base := write("rebuild", texts, single, model.Row{"a", "1"}, model.Row{"b", "2"}, model.Row{"c", "3"}, model.Row{"d", "4"})
	invalid := func(name string, s model.Schema, l model.Layout, rows ...model.Row) model.History {
		return history("refused/"+name, refused(write("rebuild", s, l, rows...), "invalid"))
	}
	keyedBy := func(c model.Column, value any) model.History {
		return invalid(c.Type+"-key", model.Schema{Columns: []model.Column{required(c)}, Key: []string{c.Name}, PartitionKey: 1}, single, model.Row{value})
	}
	// A writer may find these out as it begins, or only as it commits.
	unsuitable := func(name string, s model.Schema, row model.Row) model.History {
		return history("refused/"+name, base, refused(write("append", s, single, row), "invalid", "conflict"))
	}
	twice := []model.Row{{"x", "1"}, {"a", "2"}, {"z", "3"}, {"x", "4"}}
	more := write("append", texts, single, model.Row{"e", "5"})
	naming := more
	naming.Metadata = map[string]string{model.EditionKey: "b"}
	publish := refused(model.Step{Op: "publish"}, "conflict")
	return []model.History{
		invalid("null-key", texts, single, model.Row{"a", "1"}, model.Row{nil, "2"}),
		invalid("null-key-hash", keyed([]string{"int64", "int32"}), layout("hash", 2), model.Row{"1", nil}),
		invalid("null-in-required-column", keyed(numbered, required(text)), single, model.Row{1., nil}),
		invalid("null-in-required-field", keyed(numbered, list("v", required(text))), single, model.Row{1., []any{nil}}),
		keyedBy(column("k", "float32"), "3f800000"),
		keyedBy(column("k", "float64"), "3ff0000000000000"),
		keyedBy(decimal("k", 9, 2), "1.00"),
		keyedBy(list("k", text), []any{"a"}),
		invalid("long-key", texts, single, model.Row{strings.Repeat("k", 4097), nil}),
		invalid("rdd-hash-binary", keyed([]string{"binary"}), layout("rdd-hash", 2), model.Row{"00"}),
		invalid("rdd-hash-two-columns", keyed([]string{"int8", "int8"}), layout("rdd-hash", 2), model.Row{1., 2.}),
		invalid("rdd-hash-invalid-utf8", texts, layout("rdd-hash", 2), model.Row{model.Text("\xff"), nil}),
		history("refused/duplicate-key", base, refused(write("rebuild", texts, layout("range", 2), twice...), "duplicate-key")),
		history("refused/duplicate-key-append", base, refused(write("append", texts, layout("hash", 2), twice...), "duplicate-key")),
		unsuitable("changed-type", keyed([]string{"string"}, column("v", "binary")), model.Row{"e", "00"}),
		unsuitable("changed-key", keyed([]string{"string", "int8"}, text), model.Row{"e", 1., "5"}),
		unsuitable("added-required-column", keyed([]string{"string"}, text, required(column("w", "bool"))), model.Row{"e", "5", true}),
		history("refused/shrinking-rebuild", base, refused(write("rebuild", texts, single, model.Row{"a", "1"}), "conflict")),
		history("refused/rebuild-of-another-key", base,
			refused(write("rebuild", keyed(numbered), single, model.Row{1.}, model.Row{2.}, model.Row{3.}), "conflict")),
		history("refused/edition-with-a-space", refused(ofEdition("a b", base), "invalid")),
		history("refused/long-edition", refused(ofEdition(strings.Repeat("e", 257), base), "invalid")),
		history("refused/edition-of-an-append", base, refused(ofEdition("a", more), "invalid"), refused(naming, "invalid")),
		history("refused/reused-edition", ofEdition("a", base), more, ofEdition("b", base), refused(ofEdition("a", base), "conflict")),
		history("refused/rolled-back-edition", base, ofEdition("a", base), model.Step{Op: "rollback", Target: 1},
			refused(ofEdition("a", base), "conflict")),
		history("refused/rebuild-over-newer-rows", base, staged(base), more, publish),
		history("refused/append-over-a-rebuild", base, staged(more), base, publish),
	}
}
