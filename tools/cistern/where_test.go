package main

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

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
		got, err := parseCondition(s, oddColumns, text.Spelling{})
		require.NoError(t, err, s)
		assert.Equal(t, want, got, s)
	}
	for s, complaint := range map[string]string{
		"n": "write COL=V", "x=a=b": `no column "x"`, "n=300": "outside the range", "n in 1,,2": "int8",
		"s='a": "never closed", "s='a' b": "follows a closing quote", "tags=[]": "takes only",
		// As one value, the first of these would select every row for a delete.
		"s!=a and n=2": "own --where", "s in a,b OR N is null": "own --where", "n>1 && n<5": "own --where",
		"s>a and(n in kg<2)": "own --where",
	} {
		_, err := parseCondition(s, oddColumns, text.Spelling{})
		require.ErrorIs(t, err, reader.ErrInvalid, s)
		assert.ErrorContains(t, err, complaint, s)
	}
}

func FuzzParseCondition(f *testing.F) {
	for _, seed := range []string{"n>=3", "s in ('a','b''c')", "n in kg is not null", "a<b=t", `s="`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if cond, err := parseCondition(s, oddColumns, text.Spelling{}); err != nil {
			require.ErrorIs(t, err, reader.ErrInvalid)
		} else {
			require.Contains(t, strings.Fields("= != < <= > >= in null notnull"), cond.Op)
		}
		if utf8.ValidString(s) { // any text can be given in quotes
			quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
			cond, err := parseCondition("s in "+quoted+","+quoted, oddColumns, text.Spelling{})
			require.NoError(t, err)
			require.Equal(t, []any{s, s}, cond.Value)
		}
	})
}

func FuzzKeysFile(f *testing.F) {
	for _, seed := range []string{"[1,\"a\"]\n", "\xff\xfe[\x001\x00]\x00", "[null,{}]\r\n\r\n[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for batch, err := range (keySource{columns: oddColumns[:2], file: "-"}).batches(t.Context(), strings.NewReader(content)) {
			if err != nil {
				require.ErrorIs(t, err, reader.ErrInvalid)
			}
			for _, key := range batch {
				require.Len(t, key, 2)
				require.False(t, key[0].Null || key[1].Null)
			}
		}
	})
}
