package main

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// parquetDigests has the digest of each file's values as pyarrow reads them; for int96_from_spark, which it
// misreads, of the values that Spark was given.
var parquetDigests = map[string]string{
	"alltypes_dictionary":     "b7e7bb4d2a4ffbe3",
	"alltypes_plain":          "17ab926f519dd64f",
	"alltypes_tiny_pages":     "69cfad771205d589",
	"byte_array_decimal":      "9d271d8496c91ba4",
	"datapage_v2.snappy":      "1941e67893497aa6",
	"delta_binary_packed":     "271761c02a049630",
	"delta_byte_array":        "8a54dcd44ce48e30",
	"delta_length_byte_array": "76ab1f87ed646704",
	"fixed_length_decimal":    "9d271d8496c91ba4",
	"hadoop_lz4_compressed":   "896b1898123134ab",
	"int32_decimal":           "9d271d8496c91ba4",
	"int32_with_null_pages":   "6a7dd510ac3a4dbd",
	"int96_from_spark":        "22821b75b491d755",
	"nested_lists.snappy":     "e25050b176eaccb0",
	"nested_maps.snappy":      "841342e2cc16b2e3",
	"nullable.impala":         "6bc968bcdd5cf2a1",
}

func TestApacheParquetFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "data/parquet-testing"), "*.parquet"))
	require.NoError(t, err)
	require.Len(t, paths, len(parquetDigests))
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".parquet")
		t.Run(name, func(t *testing.T) {
			dir := buildTable(t, path, "--key", "row", "--row-number", "row")
			rows := succeed(t, "scan", dir)
			assert.Equal(t, parquetDigests[name], digest(t, rows))
			if name == "delta_binary_packed" || name == "delta_byte_array" {
				want := decodeCSV(t, readFile(t, strings.TrimSuffix(path, ".parquet")+"_expect.csv"))
				assert.Equal(t, want, decodeCSV(t, succeed(t, "scan", dir, "--format", "csv", "--columns", strings.Join(want[0], ","))))
			}
			exported := writeFile(t, "again", succeed(t, "scan", dir, "--format", "parquet"))
			assert.Equal(t, rows, succeed(t, "scan", buildTable(t, exported, "--key", "row")))
		})
	}
}

// digest sums the values of JSON Lines, however they are spelled: a line for each scalar, with its path.
func digest(t *testing.T, lines string) string {
	sum := sha256.New()
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case fields:
			fmt.Fprintf(sum, "%s {}\n", path)
			for _, name := range slices.Sorted(maps.Keys(v)) {
				walk(path+"."+name, v[name])
			}
		case []any:
			fmt.Fprintf(sum, "%s []\n", path)
			for i, element := range v {
				walk(path+"."+strconv.Itoa(i), element)
			}
		case string:
			fmt.Fprintf(sum, "%s '%s'\n", path, v)
		default:
			fmt.Fprintf(sum, "%s %v\n", path, v)
		}
	}
	for _, row := range decodeLines(t, lines) {
		walk("", row)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

func TestSparkParquetDirectories(t *testing.T) {
	for name, rows := range map[string]int{"all-types": 120, "partitioned": 60, "empty": 0} {
		t.Run(name, func(t *testing.T) {
			path := testenv.Data(t, "spark/vectors/parquet/"+name)
			want := decodeLines(t, readFile(t, path+".expected.jsonl"))
			got := decodeLines(t, succeed(t, "scan", buildTable(t, path, "--key", "id")))
			require.Len(t, got, rows)
			require.Len(t, want, rows)
			for i := range want {
				for column := range want[i] {
					if want[i][column] != nil && got[i][column] != nil {
						want[i][column], got[i][column] = alike(t, column, want[i][column], got[i][column])
					}
				}
				require.Equal(t, want[i], got[i])
			}
		})
	}
}

// alike brings Spark's recording of a value, and ours, to one spelling.
func alike(t *testing.T, column string, spark, ours any) (any, any) {
	integer := func(v any) int64 {
		n, err := strconv.ParseInt(fmt.Sprint(v), 10, 64)
		require.NoError(t, err)
		return n
	}
	float := func(v any, bits int) any {
		if v == nil {
			return nil
		}
		f, err := strconv.ParseFloat(fmt.Sprint(v), bits)
		require.NoError(t, err)
		return strconv.FormatFloat(f, 'x', -1, bits)
	}
	switch column {
	case "k", "k_int64":
		return json.Number(spark.(string)), ours
	case "k_date":
		return day(integer(spark)).Format(time.DateOnly), ours
	case "k_timestamp":
		return time.UnixMicro(integer(spark)).UTC().Format(time.RFC3339Nano), ours
	case "k_binary":
		raw, err := hex.DecodeString(spark.(string))
		require.NoError(t, err)
		return base64.StdEncoding.EncodeToString(raw), ours
	case "v_float":
		return float(spark, 32), float(ours, 32)
	case "v_double":
		return float(spark, 64), float(ours, 64)
	case "v_struct":
		if a, ok := spark.(fields)["a"].(string); ok {
			spark.(fields)["a"] = json.Number(a)
		}
	case "v_map":
		want, got := fields{}, fields{}
		for _, pair := range spark.([]any) {
			want[pair.([]any)[0].(string)] = float(pair.([]any)[1], 64)
		}
		for key, value := range ours.(fields) {
			got[key] = float(value, 64)
		}
		return want, got
	}
	return spark, ours
}
