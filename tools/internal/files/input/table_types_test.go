package input_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// A value that fits the table's type unchanged takes it. Any other is refused in an append, and keeps its own in a rebuild.
func TestTextUnderATablesType(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct{ table, text, own, refusal string }{
		{table: "int8", text: "-3"},
		{table: "int64", text: "3.0"},
		{table: "int64", text: "1e+05"},
		{table: "int64", text: `"1,234,567"`},
		{table: "float64", text: "9007199254740992"},
		{table: "float32", text: "0.1"},
		{table: "float32", text: "0.10000000149011612"},
		{table: "float32", text: "3.1415927"},
		{table: "decimal(38,0)", text: "123456789012345678901234567890"},
		{table: "string", text: "007"},
		{table: "bool", text: "1"},
		{table: "timestamp_ntz", text: "2024-01-02"},
		{table: "list<float64>", text: "{[1,2]}"},
		{table: "struct<a:int8,b:date>", text: `{{"a":1}}`},
		{table: "int64", text: "{null}"},
		{table: "binary", text: "AP8="},

		{"int8", "300", "int64", "outside the range"},
		{"binary", "NULL", "string", "--null NULL"},
		{"binary", "hi", "string", "loses its spelling"},
		{"date", "2024.1.5", "string", "loses its spelling"},
		{"int64", "1.5", "float64", "not a value"},
		{"int64", "007", "string", "loses its spelling"},
		{"int64", `{"007"}`, "string", "loses its spelling"},
		{"int64", "+441632960000", "string", "loses its spelling"},
		{"int64", "12E3", "string", "loses its spelling"},
		{"int64", "192.168.100.200", "string", "loses its spelling"},
		{"float64", "(3)", "string", "loses its spelling"},
		{"decimal(9,2)", "01.5", "string", "loses its spelling"},
		{"decimal(9,2)", "1.555", "float64", "1.555"},
		{"float64", "9007199254740993", "int64", "is rounded"},
		{"float64", "{9007199254740993}", "int64", "is rounded"},
		{"float64", "0.12345678901234567890", "decimal(38,20)", "is rounded"},
		{"float32", "16777217", "int64", "is rounded"},
		{"float32", "0.123456789", "float64", "is rounded"},
		{"timestamp", "2024-01-02 03:04", "timestamp_ntz", "has no zone"},
		{"timestamp", "2024-01-02", "date", "has no zone"},
		{"timestamp_ntz", "2024-01-02T03:04Z", "timestamp", "loses its zone"},
		{"list<float64>", "{[1,9007199254740993,2]}", "list<int64>", "is rounded"},
		{"struct<a:int8>", `{{"b":{"c":[1]},"a":1}}`, "struct<b:struct<c:list<int64>>,a:int64>", "has no field"},
	} {
		t.Run(c.table+" "+c.text, func(t *testing.T) {
			// k is on trial too, so the reading goes on past a value that does not fit.
			content := "v,k\n" + c.text + ",1\n,2\n"
			if value, isJSON := strings.CutPrefix(c.text, "{"); isJSON {
				content = `{"v":` + strings.TrimSuffix(value, "}") + `,"k":1} {"k":2}`
			}
			put(t, "t", content)
			rebuilding := input.Options{Table: tabletest.Columns(t, "v", c.table, "k", "int8"), HeaderLine: 1}
			appending := rebuilding
			appending.Append = true
			rebuilt := mustLoad(t, rebuilding, "t")
			assert.Equal(t, "int8", rebuilt.columns[1].Type.String())
			if c.refusal == "" {
				assert.Equal(t, c.table, rebuilt.columns[0].Type.String())
				assert.Equal(t, mustLoad(t, typed(t, "v="+c.table, "k=int8"), "t").rows, rebuilt.rows)
				assert.Equal(t, rebuilt.rows, mustLoad(t, appending, "t").rows)
				return
			}
			assert.Equal(t, c.own, rebuilt.columns[0].Type.String())
			assert.Equal(t, mustLoad(t, typed(t, "k=int8"), "t").rows, rebuilt.rows)
			requireRefused(t, c.refusal, appending, "t")
		})
	}
}

func TestTextUnderAnotherFilesType(t *testing.T) {
	inTempDir(t, "a.parquet", encode(t, "parquet", batchOf(t, `{"id":7}`, field("id", arrow.PrimitiveTypes.Int32))), "b.csv", "id\n007\n")
	requireRefused(t, `b.csv line 2, column "id": "007" would be changed`, input.Options{}, "a.parquet", "b.csv")
}

func TestARebuildTakesNeitherNamesNorNotNullFromTheTable(t *testing.T) {
	inTempDir(t, "t.csv", "ID,local code\n1,\n")
	table := tabletest.Columns(t, "id", "int8", "local_code", "string")
	table[0].Nullable = false
	assert.Equal(t, tabletest.Columns(t, "ID", "int8", "local code", "string"), mustLoad(t, input.Options{Table: table}, "t.csv").columns)
}
