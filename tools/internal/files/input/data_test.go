package input_test

import (
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func loadParquetTesting(t *testing.T, name string) *table {
	t.Helper()
	return mustLoad(t, input.Options{}, testenv.Data(t, "data/parquet-testing/"+name+".parquet"))
}

func census(values []any) (distinct, nulls int) {
	seen := map[string]bool{}
	for _, value := range values {
		if value == nil {
			nulls++
		} else {
			seen[fmt.Sprint(value)] = true
		}
	}
	return len(seen), nulls
}

func TestParquetTesting(t *testing.T) {
	for _, c := range []struct {
		name, key             string
		rows, distinct, nulls int
		lastRow               string // as PyArrow reads it too
	}{
		{"alltypes_plain", "id", 8, 8, 0, `1 false 1 1 1 10 1.1 10.1 [48 49 47 48 49 47 48 57] [49] 2009-01-01T00:01:00`},
		{"alltypes_dictionary", "id", 2, 2, 0, `1 false 1 1 1 10 1.1 10.1 [48 49 47 48 49 47 48 57] [49] 2009-01-01T00:01:00`},
		{"alltypes_tiny_pages", "id", 7300, 7300, 0, `6174 true 4 4 4 40 4.4 40.4 "09/10/10" "4" 2010-09-09T23:34:04.11 2010 9`},
		{"nullable.impala", "id", 7, 7, 0, `7 <nil> [<nil> [5 6]] [{k1 <nil>} {k3 <nil>}] <nil> map[A:7 C:map[d:[[] [<nil>] <nil>]] b:[2 3 <nil>] g:<nil>]`},
		{"int32_with_null_pages", "int32_field", 1000, 725, 275, `303403251`},
		{"int32_decimal", "value", 24, 24, 0, `"24.00"`},
		{"byte_array_decimal", "value", 24, 24, 0, `"24.00"`},
		{"fixed_length_decimal", "value", 24, 24, 0, `"24.00"`},
		{"nested_lists.snappy", "b", 3, 1, 0, `[[[a b] [c d] [e]] [<nil> [f]]] 1`},
		{"nested_maps.snappy", "b", 6, 1, 0, `[{f [{3 true} {4 false} {5 true}]}] 1 1`},
		{"delta_length_byte_array", "FRUIT", 1000, 1000, 0, `"apple_banana_mango998001"`},
		{"datapage_v2.snappy", "b", 5, 5, 0, `"abc" 5 2 true [1 2]`},
		{"hadoop_lz4_compressed", "c0", 4, 2, 0, `1593604801 [100 101 102] 7.7`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := loadParquetTesting(t, c.name)
			distinct, nulls := census(got.column(t, c.key))
			assert.Equal(t, []int{c.rows, c.distinct, c.nulls}, []int{len(got.rows), distinct, nulls})
			shown := got.String()
			assert.Equal(t, c.lastRow, shown[strings.LastIndex(shown, "\n")+1:])
		})
	}
}

func TestINT96FromSpark(t *testing.T) {
	at := func(micros int64) any { return time.UnixMicro(micros).UTC() }
	assert.Equal(t,
		[]any{at(1704141296123456), at(1704070800000000), at(253402225200000000), at(1735599600000000), nil, at(9089380393200000000)},
		loadParquetTesting(t, "int96_from_spark").column(t, "a"))
}

// requireSameAsCSV compares a table with what the standard library finds in a CSV file.
func requireSameAsCSV(t *testing.T, got *table, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	records, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	require.NoError(t, err)
	require.Len(t, got.rows, len(records)-1)
	for i, row := range got.rows {
		spelled, want := make([]string, len(row)), records[i+1]
		for j, value := range row {
			switch value := value.(type) {
			case nil:
			case time.Time:
				spelled[j] = value.Format(time.DateTime)
			case float64:
				number, err := strconv.ParseFloat(want[j], 64)
				require.NoError(t, err)
				spelled[j], want[j] = fmt.Sprint(value), fmt.Sprint(number)
			default:
				spelled[j] = fmt.Sprint(value)
			}
		}
		require.Equal(t, want, spelled, "row %d", i+1)
	}
}

func TestDeltaEncodings(t *testing.T) {
	for _, name := range []string{"delta_binary_packed", "delta_byte_array"} {
		requireSameAsCSV(t, loadParquetTesting(t, name), testenv.Data(t, "data/parquet-testing/"+name+"_expect.csv"))
	}
}

func TestGeo(t *testing.T) {
	for name, types := range map[string]map[string]string{
		"chicago_osm_links":   {"link_id": "int64", "lanes": "int64", "length": "float64", "geometry": "string", "notes": "string"},
		"chicago_osm_nodes":   {"node_id": "int64", "osm_node_id": "string", "x_coord": "float64"},
		"liverpool_bus_gps":   {"timestamp": "timestamp_ntz", "bearing": "int64"},
		"ourairports_regions": {"local_code": "string", "continent": "string"},
	} {
		t.Run(name, func(t *testing.T) {
			path := testenv.Data(t, "data/geo/"+name+".csv")
			got := mustLoad(t, input.Options{}, path)
			for column, want := range types {
				at, err := schema.Find(got.columns, column)
				require.NoError(t, err)
				assert.Equal(t, want, got.columns[at].Type.String(), column)
			}
			requireSameAsCSV(t, got, path)
			assert.Equal(t, name == "chicago_osm_nodes", strings.Contains(got.notes, "line 14308"))
		})
	}
}

func TestSparkDirectories(t *testing.T) {
	for name, columns := range map[string]int{"all-types": 18, "partitioned": 5, "empty": 18} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Data(t, filepath.Join("spark/vectors/parquet", name))
			got := mustLoad(t, input.Options{}, dir)
			require.Len(t, got.columns, columns)
			slices.SortFunc(got.rows, func(a, b []any) int { return int(a[0].(int32) - b[0].(int32)) })
			expected, err := os.ReadFile(dir + ".expected.jsonl")
			require.NoError(t, err)
			lines := slices.Collect(strings.Lines(string(expected)))
			require.Len(t, got.rows, len(lines))
			for i, line := range lines {
				var want map[string]any
				require.NoError(t, json.Unmarshal([]byte(line), &want))
				for j, column := range got.columns {
					requireRecorded(t, want[column.Name], got.rows[i][j], &column.Type)
				}
			}
		})
	}
}

// requireRecorded compares a value with the form in which the vectors record what Spark read.
func requireRecorded(t *testing.T, want, got any, typ *schema.Type) {
	t.Helper()
	require.Equal(t, want == nil, got == nil, "%v and %v", want, got)
	if number, ok := want.(float64); ok {
		want = strconv.FormatFloat(number, 'f', -1, 64)
	}
	switch got := got.(type) {
	case []any:
		require.Len(t, want, len(got))
		for i := range got {
			requireRecorded(t, want.([]any)[i], got[i], &typ.Fields[0].Type)
		}
	case []schema.MapEntry:
		require.Len(t, want, len(got))
		for i, entry := range got {
			pair := want.([]any)[i].([]any)
			requireRecorded(t, pair[0], entry.Key, &typ.Fields[0].Type)
			requireRecorded(t, pair[1], entry.Value, &typ.Fields[1].Type)
		}
	case map[string]any:
		for _, field := range typ.Fields {
			requireRecorded(t, want.(map[string]any)[field.Name], got[field.Name], &field.Type)
		}
	case float32:
		number, err := strconv.ParseFloat(want.(string), 32)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(float32(number)), fmt.Sprint(got))
	case float64:
		number, err := strconv.ParseFloat(want.(string), 64)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(number), fmt.Sprint(got))
	case []byte:
		require.Equal(t, want, hex.EncodeToString(got))
	case time.Time:
		count := got.UnixMicro()
		if typ.Kind == schema.Date {
			count = got.Unix() / (24 * 60 * 60)
		}
		require.Equal(t, want, strconv.FormatInt(count, 10))
	default:
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
	}
}
