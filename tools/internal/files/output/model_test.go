package output_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowtest"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// The model spells Go values, one at a time, with the standard library.

func modelScalar(value any, kind schema.Kind) string {
	switch v := value.(type) {
	case float32:
		return modelFloat(float64(v), 32)
	case float64:
		return modelFloat(v, 64)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		layout := map[schema.Kind]string{
			schema.Date: time.DateOnly, schema.Timestamp: time.RFC3339Nano, schema.TimestampNTZ: "2006-01-02T15:04:05.999999",
		}[kind]
		if v.Year() > 9999 {
			layout = "+" + layout
		}
		return v.Format(layout)
	default:
		return fmt.Sprint(v)
	}
}

func modelFloat(v float64, bits int) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(v))
	}
	spelled := string(jsontext.AppendFloat(nil, v, bits))
	if !strings.ContainsAny(spelled, ".e") {
		spelled += ".0"
	}
	return spelled
}

func modelQuote(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return string(quoted)
}

func modelObject(values []any, fields []schema.Column) string {
	var parts []string
	for i, field := range fields {
		parts = append(parts, modelQuote(field.Name)+":"+modelJSON(values[i], field.Type))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func modelJSON(value any, t schema.Type) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "null"
	case string, []byte, time.Time:
		return modelQuote(modelScalar(v, t.Kind))
	case []any:
		for _, element := range v {
			parts = append(parts, modelJSON(element, t.Fields[0].Type))
		}
	case map[string]any:
		var values []any
		for _, field := range t.Fields {
			values = append(values, v[field.Name])
		}
		return modelObject(values, t.Fields)
	case []schema.MapEntry:
		if t.Fields[0].Type.Kind == schema.String {
			for _, entry := range v {
				parts = append(parts, modelQuote(entry.Key.(string))+":"+modelJSON(entry.Value, t.Fields[1].Type))
			}
			return "{" + strings.Join(parts, ",") + "}"
		}
		for _, entry := range v {
			parts = append(parts, modelObject([]any{entry.Key, entry.Value}, t.Fields))
		}
	default:
		spelled := modelScalar(v, t.Kind)
		if strings.ContainsAny(spelled, "NI") {
			return modelQuote(spelled)
		}
		return spelled
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func modelField(value any, t schema.Type) string {
	if value == nil {
		return ""
	}
	field := modelScalar(value, t.Kind)
	if t.Kind.Nested() {
		field = modelJSON(value, t)
	}
	if t.Kind == schema.String && strings.IndexAny(field, "=+-@\t\r") == 0 {
		field = "'" + field
	}
	if field == "" || strings.Trim(field, " ") != field || strings.ContainsAny(field, ",\"\r\n\t;|") {
		return `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
	}
	return field
}

func modelCSV(columns []schema.Column, rows [][]any) (lines []string) {
	var fields []string
	for _, column := range columns {
		fields = append(fields, modelField(column.Name, schema.Type{Kind: schema.String}))
	}
	lines = append(lines, strings.Join(fields, ","))
	for _, row := range rows {
		for i, value := range row {
			fields[i] = modelField(value, columns[i].Type)
		}
		lines = append(lines, strings.Join(fields, ","))
	}
	return lines
}

func modelJSONLines(columns []schema.Column, rows [][]any) (lines []string) {
	for _, row := range rows {
		lines = append(lines, modelObject(row, columns))
	}
	return lines
}

// modelGeoJSON takes the last column for the geometry, which is null.
func modelGeoJSON(columns []schema.Column, rows [][]any) []string {
	lines := []string{`{"type":"FeatureCollection","features":[`}
	for i, properties := range modelJSONLines(columns[:len(columns)-1], rows) {
		if i > 0 {
			lines[i] += ","
		}
		lines = append(lines, `{"type":"Feature","geometry":null,"properties":`+properties+"}")
	}
	return append(lines, "]}")
}

func modelDisplay(value any, t schema.Type) string {
	shown := modelScalar(value, t.Kind)
	if value == nil || t.Kind.Nested() || shown == "null" && t.Kind == schema.String || shown != strings.TrimSpace(shown) {
		shown = modelJSON(value, t)
	}
	return output.Printable(shown)
}

func modelTable(columns []schema.Column, rows [][]any) (lines []string) {
	grid := make([][]string, 2+len(rows))
	for i, column := range columns {
		cells := []string{column.Name, ""}
		for _, row := range rows {
			cells = append(cells, modelDisplay(row[i], column.Type))
		}
		width := 0
		for _, shown := range cells[:min(len(cells), 2+500)] {
			width = max(width, runewidth.StringWidth(shown))
		}
		cells[1] = strings.Repeat("-", width)
		for line, shown := range cells {
			if text.IsNumeric(column.Type.Kind) {
				shown = runewidth.FillLeft(shown, width)
			}
			grid[line] = append(grid[line], runewidth.FillRight(shown, width))
		}
	}
	for _, cells := range grid {
		lines = append(lines, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	return lines
}

// randomOutput makes rows, some of them absent. Every twentieth seed has enough for several pieces.
func randomOutput(seed uint64) (r *rand.Rand, columns []schema.Column, rows, present [][]any) {
	r = rand.New(rand.NewPCG(seed, 1))
	columns = tabletest.RandomColumns(r, 1+r.IntN(6))
	rows = make([][]any, r.IntN(40))
	if seed%20 == 0 {
		columns = tabletest.RandomColumns(r, 12)
		rows = make([][]any, 6000)
	}
	for i := range rows {
		if seed%3 > 0 || r.IntN(10) > 0 {
			rows[i] = append(tabletest.RandomRow(r, columns), nil)
			present = append(present, rows[i])
		}
	}
	return r, append(columns, schema.Column{Name: "g", Type: schema.Type{Kind: schema.String}, Nullable: true}), rows, present
}

// write gives the rows to a Writer in parts of any size.
func write(t *testing.T, r *rand.Rand, opts output.Options, rows [][]any) []byte {
	var out bytes.Buffer
	w, err := output.New(&out, opts)
	require.NoError(t, err)
	for len(rows) > 0 {
		part := min(r.IntN(2<<r.IntN(11)), len(rows))
		require.NoError(t, w.Write(tabletest.Vectors(t, opts.Columns, rows[:part]...)))
		rows = rows[part:]
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestTextAgreesWithTheModel(t *testing.T) {
	for seed := range tabletest.Work(60) {
		r, columns, rows, present := randomOutput(seed)
		for _, c := range []struct {
			format string
			model  func([]schema.Column, [][]any) []string
		}{{output.CSV, modelCSV}, {output.JSONL, modelJSONLines}, {output.GeoJSON, modelGeoJSON}, {output.Table, modelTable}} {
			opts := output.Options{Format: c.format, Columns: columns, Geometry: "g", TerminalWidth: r.IntN(2) * 1e6}
			got := string(write(t, r, opts, rows))
			for number, line := range c.model(columns, present) {
				if opts.TerminalWidth > 0 {
					line = output.Printable(line)
				}
				end := min(len(line)+1, len(got))
				require.Equal(t, line+"\n", got[:end], "seed %d, %s, line %d", seed, c.format, number)
				got = got[end:]
			}
			require.Empty(t, got)
		}
	}
}

func readParquet(t *testing.T, content []byte, columns []schema.Column) [][]any {
	parquetFile, err := file.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	arrowFile, err := pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: 1000}, memory.DefaultAllocator)
	require.NoError(t, err)
	records, err := arrowFile.GetRecordReader(t.Context(), nil, nil)
	require.NoError(t, err)
	return arrowtest.AllRows(t, records, columns)
}

func TestArrowAndParquetGiveBackTheirRows(t *testing.T) {
	for seed := range uint64(60) {
		r, columns, rows, present := randomOutput(seed)
		stream, err := ipc.NewReader(bytes.NewReader(write(t, r, output.Options{Format: output.Arrow, ArrowStream: true, Columns: columns}, rows)))
		require.NoError(t, err)
		tabletest.RequireSameRows(t, present, arrowtest.AllRows(t, stream, columns), "seed %d", seed)
		content := write(t, r, output.Options{Format: output.Parquet, Columns: columns}, rows)
		tabletest.RequireSameRows(t, present, readParquet(t, content, columns), "seed %d", seed)
	}
}

func TestAnObjectStaysWithinItsBoundAndAllocatesNothing(t *testing.T) {
	for seed := uint64(1); seed < 200; seed += 2 {
		_, columns, rows, _ := randomOutput(seed)
		object := output.NewObject(columns)
		v := tabletest.Vectors(t, columns, rows...)
		var want strings.Builder
		for i, row := range rows {
			spelled := "null"
			if row != nil {
				spelled = modelObject(row, columns)
			}
			want.WriteString(spelled)
			require.LessOrEqual(t, len(spelled), object.MostBytes(v, i, 0), "seed %d", seed)
			require.LessOrEqual(t, len(spelled), object.MostBytes(v, i, math.MaxInt), "seed %d", seed)
		}
		got := slices.Grow([]byte(nil), want.Len()+64)
		require.Zero(t, testing.AllocsPerRun(5, func() { got = appendObjects(got[:0], object, v) }))
		require.Equal(t, want.String(), string(got))
	}
}

func TestRowsSpelledOneByOneStayWithinTheirBounds(t *testing.T) {
	for seed := uint64(1); seed < 200; seed += 2 {
		_, columns, rows, _ := randomOutput(seed)
		rows = slices.DeleteFunc(rows, func(row []any) bool { return row == nil })
		v := tabletest.Vectors(t, columns, rows...)
		csv, quoting := output.NewCSVRows(columns, false), output.NewObjectWithInt64Strings(columns)
		for i := range rows {
			line, err := csv.Append(nil, v, i)
			require.NoError(t, err)
			require.LessOrEqual(t, len(line), min(csv.MostBytes(v, i, 0), csv.MostBytes(v, i, math.MaxInt)), "seed %d", seed)
			line, err = quoting.Append(nil, v, i)
			require.NoError(t, err)
			require.LessOrEqual(t, len(line), min(quoting.MostBytes(v, i, 0), quoting.MostBytes(v, i, math.MaxInt)), "seed %d", seed)
		}
	}
}

func appendObjects(dst []byte, object *output.Object, v *batch.Vectors) []byte {
	for row := range v.Len() {
		dst, _ = object.Append(dst, v, row) // a failure shows as a missing row
	}
	return dst
}
