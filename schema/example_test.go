package schema_test

import (
	"fmt"

	"github.com/cistern/cistern/schema"
)

// Columns describe rows that are not structs, as writer.Options takes them.
func ExampleColumn() {
	columns := []schema.Column{
		{Name: "id", Type: schema.Type{Kind: schema.Int64}},
		{Name: "toll", Type: schema.DecimalOf(6, 2), Nullable: true},
		{Name: "names", Type: schema.ListOf(schema.Type{Kind: schema.String}, false)},
	}
	if err := schema.Validate(columns); err != nil {
		panic(err)
	}
	for _, c := range columns {
		fmt.Println(c.Name, c.Type)
	}
	// Output:
	// id int64
	// toll decimal(6,2)
	// names list<string not null>
}

func ExampleParseType() {
	t, err := schema.ParseType("struct<lanes:int32 not null,opened:date>")
	if err != nil {
		panic(err)
	}
	for _, field := range t.Fields {
		fmt.Println(field.Name, field.Type, field.Nullable)
	}
	// Output:
	// lanes int32 false
	// opened date true
}
