package selection_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

func listed(name string, kind schema.Kind) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: kind}}
}

var oddColumns = []schema.Column{
	listed("n", schema.Int8), listed("s", schema.String), listed("n in kg", schema.Float64), listed("a<b", schema.Bool),
	{Name: "tags", Type: schema.ListOf(schema.Type{Kind: schema.String}, true)},
}

func TestParseCondition(t *testing.T) {
	for s, want := range map[string]reader.Cond{
		"n>=-3":                  {Column: "n", Op: ">=", Value: int8(-3)},
		" N <> 3 ":               {Column: "n", Op: "!=", Value: int8(3)},
		"n==3":                   {Column: "n", Op: "=", Value: int8(3)},
		"n in(1, 2)":             {Column: "n", Op: "in", Value: []any{int8(1), int8(2)}},
		"n in kg<2.5":            {Column: "n in kg", Op: "<", Value: 2.5},
		"a<b=true":               {Column: "a<b", Op: "=", Value: true},
		"s=":                     {Column: "s", Op: "=", Value: ""},
		"s=x=y, in z is null":    {Column: "s", Op: "=", Value: "x=y, in z is null"},
		"s=' it''s '":            {Column: "s", Op: "=", Value: " it's "},
		`s in "a,b" , '', c d,e`: {Column: "s", Op: "in", Value: []any{"a,b", "", "c d", "e"}},
		"s=Rock and Roll in n":   {Column: "s", Op: "=", Value: "Rock and Roll in n"},
		"s!='a and n=2'":         {Column: "s", Op: "!=", Value: "a and n=2"},
		"tags IS  NOT NULL":      {Column: "tags", Op: "notnull"},
	} {
		got, err := selection.ParseCondition(s, oddColumns, text.Spelling{})
		require.NoError(t, err, s)
		assert.Equal(t, want, got, s)
	}
	for s, complaint := range map[string]string{
		"n": "write COL=V", "x=a=b": `no column "x"`, "n=300": "outside the range", "n in 1,,2": "int8",
		"s='a": "never closed", "s='a' b": "follows a closing quote", "tags=[]": "takes only",
		// As one value, the first of these would select every row for a delete.
		"s!=a and n=2": "of its own", "s in a,b OR N is null": "of its own", "n>1 && n<5": "of its own",
		"s>a and(n in kg<2)": "of its own",
	} {
		_, err := selection.ParseCondition(s, oddColumns, text.Spelling{})
		require.ErrorIs(t, err, reader.ErrInvalid, s)
		assert.ErrorContains(t, err, complaint, s)
	}
}

func FuzzParseCondition(f *testing.F) {
	for _, seed := range []string{"n>=3", "s in ('a','b''c')", "n in kg is not null", "a<b=t", `s="`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if cond, err := selection.ParseCondition(s, oddColumns, text.Spelling{}); err != nil {
			require.ErrorIs(t, err, reader.ErrInvalid)
		} else {
			require.Contains(t, strings.Fields("= != < <= > >= in null notnull"), cond.Op)
		}
		if utf8.ValidString(s) { // any text can be given in quotes
			quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
			cond, err := selection.ParseCondition("s in "+quoted+","+quoted, oddColumns, text.Spelling{})
			require.NoError(t, err)
			require.Equal(t, []any{s, s}, cond.Value)
		}
	})
}
