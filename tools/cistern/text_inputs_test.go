package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// buildFromTools builds from files that other tools wrote. The first word of a command line is a pattern of paths.
func buildFromTools(t *testing.T, line string) (r result, table string) {
	words := strings.Fields(line)
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "inputs"), words[0]))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	args := append(append([]string{"build"}, paths...), words[1:]...)
	if !strings.Contains(line, "--key") {
		args = append(args, "--key", "id")
	}
	table = filepath.Join(t.TempDir(), "table")
	return cistern(t, append(args, "--to", table)...), table
}

func TestTextAndFoldersFromOtherToolsReadRight(t *testing.T) {
	for line, want := range map[string]string{
		"stream-sink-uncommitted/sink --key id":                    `id: 1|2`,
		"hive-values/versions":                                     `app_version: "1.10"|"1.1"|"1.20"|"2.0"`,
		"hive-values/empty":                                        `s: ""|null`,
		"hive-values/days/day=*":                                   `day: "2024-01-01"|"2024-01-02"`,
		"hive-values/days/*/a.parquet":                             `day: "2024-01-01"|"2024-01-02"`,
		"null-markers/postgres.tsv --quoting copy":                 `s: "tab\there"|null|"C:\\dir\nnext"|""`,
		"null-markers/r.csv --null NA":                             `x: 1.5|null`,
		"null-markers/r.csv --null x --null NA":                    `s: "NA"|null`,
		"units-row/in.csv --key road --skip-line 2":                `speed: 100|9|50`,
		"header-is-a-row/in.csv --names a,id,c":                    `c: "CR2"|"320"|"AT7"`,
		"spark-csv-backslashes/out --quoting backslash":            `s: "C:\\dir,x"|"\\\\host\\share, two"|"plain\\x"`,
		"quoted-empty-string":                                      `s: "a"|""|""|"b"`,
		"quoted-empty-string/*.csv":                                `t: "x"|"y"|"x"|null`,
		"other-codecs/part.csv.bz2":                                `s: "a"|"b"`,
		"key-type-hint/r.csv --type id=int64":                      `id: 1|100000`,
		"key-type-hint/pandas.parquet --type id=int64":             `id: 1|3`,
		"key-type-hint/snowflake.parquet --key ID --type ID=int64": `ID: 1|2`,
	} {
		t.Run(line, func(t *testing.T) {
			r, table := buildFromTools(t, line)
			r.ok(t)
			column, values, _ := strings.Cut(want, ": ")
			start, end := `{"`+column+`":`, "}\n"
			lines := start + strings.ReplaceAll(values, "|", end+start) + end
			assert.Equal(t, lines, succeed(t, "scan", table, "--columns", column))
		})
	}
}

func TestTextAndFoldersFromOtherToolsAreRefusedByName(t *testing.T) {
	for line, fragments := range map[string][]string{
		"iceberg-dead-rows":                             {"Iceberg"},
		"iceberg-dead-rows/table":                       {"Iceberg", "Spark", "Arrow"},
		"iceberg-dead-rows/table/data":                  {"Iceberg"},
		"iceberg-dead-rows/table/data/*.parquet":        {"Iceberg"},
		"stream-sink-uncommitted/sink/*.parquet":        {"df324f49", "never committed"},
		"null-markers/postgres.tsv":                     {"--quoting copy"},
		"null-markers/r.csv":                            {`column "x": "NA"`, "line 3", "--null NA"},
		"units-row/in.csv --key road":                   {"line 2", `"km/h"`, "--skip-line 2"},
		"header-is-a-row/in.csv --row-number n --key n": {"line 1", "--names"},
		"spark-csv-backslashes/out":                     {"line 2", "--quoting backslash"},
		"other-codecs/part.csv.deflate":                 {"compressed with deflate"},
		"other-codecs/part.csv.snappy":                  {"compressed with Snappy"},
		"other-codecs/part.orc":                         {"is ORC"},
		"key-type-hint/r.csv":                           {"--type id=int64"},
		"key-type-hint/pandas.parquet":                  {"--type id=int64"},
		"key-type-hint/snowflake.parquet --key ID":      {"decimal(38,0)", "--type ID=int64"},
	} {
		t.Run(line, func(t *testing.T) {
			r, table := buildFromTools(t, line)
			r.fails(t, exitUsage, fragments...)
			assert.NoDirExists(t, table)
		})
	}
}

func TestAnAppendChangesNoValueUnasked(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,name,size,at\n7,Alice,0.5,2026-01-26T10:00:00Z\n").ok(t)
	before := servedCSV(t)
	for flag, text := range map[string]string{
		"id=int64":     "id,name\n007,Bond\n",
		"size=float64": "id,size\n8,9007199254740993\n",
		"at=timestamp": "id,at\n9,2026-01-26 10:00:00\n",
	} {
		appendRows(t, text).fails(t, exitUsage, "standard input line 2", "would be changed", "--type "+flag)
		require.Equal(t, before, servedCSV(t))
		appendRows(t, text, "--type", flag).ok(t)
		require.NotEqual(t, before, servedCSV(t))
		before = servedCSV(t)
	}
}
