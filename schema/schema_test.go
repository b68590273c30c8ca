package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

func nestedLists(depth int) string {
	return strings.Repeat("list<", depth) + "bool" + strings.Repeat(">", depth)
}

var spellings = map[string]string{
	" Timestamp_NTZ ":                        "timestamp_ntz",
	"DECIMAL( 38 , 38 )":                     "decimal(38,38)",
	"list< int8 NOT NULL >":                  "list<int8 not null>",
	"map<string not null, list<date>>":       "map<string,list<date>>",
	`struct<"é":int32 not null, "b c":date>`: `struct<é:int32 not null,"b c":date>`,
	nestedLists(schema.MaxDepth):             nestedLists(schema.MaxDepth),
}

func TestTypeText(t *testing.T) {
	for text, want := range spellings {
		parsed, err := schema.ParseType(text)
		require.NoError(t, err)
		assert.Equal(t, want, parsed.String())
	}
	for text, message := range map[string]string{
		"":                               "is not one of bool, int8",
		"int64 x":                        "unexpected",
		"decimal(9)":                     "decimal(PRECISION,SCALE)",
		"decimal(39,0)":                  "precision of 1 to 38",
		"decimal(2,3)":                   "scale of 0 to the precision",
		"list":                           "between < and >",
		"list<bool":                      "expected >",
		"list<bool,bool>":                "exactly one element",
		"map<bool>":                      "a key type",
		"struct<bool>":                   "NAME:TYPE",
		"struct<a:bool,a:bool>":          "two columns are named",
		nestedLists(schema.MaxDepth + 1): "deeper than the limit of 32",
	} {
		_, err := schema.ParseType(text)
		require.ErrorIs(t, err, errs.ErrInvalid, text)
		require.ErrorContains(t, err, message)
	}
}

func FuzzParseType(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := schema.ParseType(text)
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		second, err := schema.ParseType(first.String())
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}

func TestFindPrefersTheExactName(t *testing.T) {
	columns := []schema.Column{{Name: "id"}, {Name: "ID"}, {Name: "Name"}}
	for name, want := range map[string]int{"id": 0, "ID": 1, "name": 2} {
		at, err := schema.Find(columns, name)
		require.NoError(t, err)
		assert.Equal(t, want, at)
	}
	_, err := schema.Find(columns, "Id")
	require.EqualError(t, err, `no column "Id": the columns are id, ID, Name`)
}

func TestInfoSurvivesJSON(t *testing.T) {
	want := schema.Info{
		Columns: []schema.Column{{Name: "a", Type: schema.ListOf(schema.DecimalOf(9, 2), false), Nullable: true}},
		Layers:  []schema.Layer{{Partitioner: schema.RDDHash, Compression: schema.Zstd}},
	}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	assert.Contains(t, string(data), `"partitioner":"rdd-hash"`)
	var got schema.Info
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, want, got)
	require.ErrorContains(t, new(schema.Compression).UnmarshalText([]byte("gzip")), "not one of none, zstd")
}

func TestListAndMapFieldsHaveFixedNames(t *testing.T) {
	item := schema.Column{Name: "item", Type: schema.Type{Kind: schema.Bool}}
	other := schema.Column{Name: "other", Type: item.Type}
	for _, nested := range []schema.Type{{Kind: schema.List, Fields: []schema.Column{item}}, {Kind: schema.Map, Fields: []schema.Column{item, other}}} {
		require.ErrorContains(t, schema.Validate([]schema.Column{{Name: "c", Type: nested}}), "named")
	}
}
