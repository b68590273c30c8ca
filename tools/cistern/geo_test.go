package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/cistern/cistern/internal/testenv"
)

// geoFiles are public data sets. A column that is not listed with a type must be a string.
var geoFiles = []struct {
	name         string
	rows         int
	keys         []string
	ints, floats string
}{
	{
		"chicago_osm_links.csv", 17446,
		[]string{"link_id", "osm_way_id,link_id"},
		"link_id osm_way_id from_node_id to_node_id directed dir_flag link_type free_speed lanes capacity", "length",
	},
	{"chicago_osm_nodes.csv", 14792, []string{"node_id", "osm_node_id"}, "node_id is_boundary zone_id", "x_coord y_coord"},
	{
		"liverpool_bus_gps.csv", 1533,
		[]string{"vehicle_id,timestamp", "trip_id,timestamp", "id"},
		"id vehicle_id trip_id bearing route_name", "latitude longitude",
	},
	{"ourairports_regions.csv", 3987, []string{"code", "iso_country,local_code"}, "id", ""},
}

// expectedRows turns CSV records into what encoding/json makes of the rows.
func expectedRows(t *testing.T, records [][]string, numbers []string) (rows []fields) {
	for _, record := range records[1:] {
		row := fields{}
		for i, name := range records[0] {
			switch value := record[i]; {
			case value == "":
				row[name] = nil
			case slices.Contains(numbers, name):
				number, err := strconv.ParseFloat(value, 64)
				require.NoError(t, err)
				row[name] = number
			case name == "timestamp":
				row[name] = strings.Replace(value, " ", "T", 1)
			default:
				row[name] = value
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func compareKeys(a, b fields, key []string) (order int) {
	for i := 0; i < len(key) && order == 0; i++ {
		if number, ok := a[key[i]].(float64); ok {
			order = cmp.Compare(number, b[key[i]].(float64))
		} else {
			order = cmp.Compare(a[key[i]].(string), b[key[i]].(string))
		}
	}
	return order
}

func TestGeoFilesComeBackWhole(t *testing.T) {
	for _, file := range geoFiles {
		t.Run(file.name, func(t *testing.T) {
			t.Parallel()
			path := testenv.Data(t, "data/geo/"+file.name)
			want := expectedRows(t, decodeCSV(t, readFile(t, path)), strings.Fields(file.ints+" "+file.floats))
			require.Len(t, want, file.rows)
			var lines []string // in the file's order, once they are known to be right
			for i, keyFlag := range file.keys {
				dir := buildTable(t, path, "--key", keyFlag, "--partitioner", []string{"range", "hash", "rdd-hash"}[i], "--partitions", "3")
				key := strings.Split(keyFlag, ",")
				got := slices.Collect(strings.Lines(cisternWith(t, keysOf(t, want, key), "get", dir, "--keys", "-").ok(t)))
				if lines == nil {
					requireRows(t, want, got)
					lines = got
				}
				require.True(t, slices.Equal(lines, got), "get by %s", keyFlag)

				order := make([]int, len(want))
				for row := range order {
					order[row] = row
				}
				slices.SortFunc(order, func(a, b int) int { return compareKeys(want[a], want[b], key) })
				scanned := slices.Collect(strings.Lines(succeed(t, "scan", dir)))
				require.True(t, slices.EqualFunc(order, scanned, func(row int, line string) bool { return lines[row] == line }), "scan by %s", keyFlag)
			}
		})
	}
}

func keysOf(t *testing.T, rows []fields, key []string) string {
	var lines strings.Builder
	for _, row := range rows {
		var values []any
		for _, name := range key {
			values = append(values, row[name])
		}
		require.NoError(t, json.NewEncoder(&lines).Encode(values))
	}
	return lines.String()
}

func requireRows(t *testing.T, want []fields, lines []string) {
	require.Len(t, lines, len(want))
	for i, line := range lines {
		var got fields
		require.NoError(t, json.Unmarshal([]byte(line), &got))
		require.Equal(t, want[i], got)
	}
}

func TestGeoFilesAsSpreadsheetsSaveThem(t *testing.T) {
	for _, file := range geoFiles {
		t.Run(file.name, func(t *testing.T) {
			t.Parallel()
			path := testenv.Data(t, "data/geo/"+file.name)
			records := decodeCSV(t, readFile(t, path))
			want := succeed(t, "scan", buildTable(t, path, "--key", file.keys[0]))
			unicodeText, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(save(t, records, '\t'))
			require.NoError(t, err)
			for name, content := range map[string]string{
				"windows.csv":  "\ufeff" + save(t, records, ',') + strings.Repeat(",", len(records[0])-1) + "\r\n",
				"unicode.txt":  unicodeText,
				"european.csv": "Exported from the map\r\n\r\n" + save(t, inGerman(records, strings.Fields(file.floats)), ';'),
			} {
				got := succeed(t, "scan", buildTable(t, writeFile(t, name, content), "--key", file.keys[0]))
				assert.Zero(t, strings.Compare(want, got), name) // a diff of megabytes helps no one
			}
		})
	}
}

func save(t *testing.T, records [][]string, delimiter rune) string {
	var saved bytes.Buffer
	w := csv.NewWriter(&saved)
	w.Comma, w.UseCRLF = delimiter, true
	require.NoError(t, w.WriteAll(records))
	return saved.String()
}

// inGerman respells records with decimal commas and dotted dates.
func inGerman(records [][]string, floats []string) [][]string {
	respelled := [][]string{records[0]}
	for _, record := range records[1:] {
		record = slices.Clone(record)
		for i, name := range records[0] {
			v := record[i]
			if slices.Contains(floats, name) {
				record[i] = strings.Replace(v, ".", ",", 1)
			} else if name == "timestamp" {
				record[i] = fmt.Sprintf("%s.%s.%s%s", v[8:10], v[5:7], v[:4], v[10:])
			}
		}
		respelled = append(respelled, record)
	}
	return respelled
}

func TestGeoFilesWithKeysThatRepeat(t *testing.T) {
	links, dir := testenv.Data(t, "data/geo/chicago_osm_links.csv"), filepath.Join(t.TempDir(), "t")
	args := []string{"build", links, "--to", dir, "--key", "from_node_id,to_node_id"}
	cistern(t, args...).fails(t, exitUsage, "from_node_id=2619, to_node_id=15837", "links.csv line 1604", "links.csv line 3550")
	assert.NoDirExists(t, dir)
	assert.Equal(t, []string{strconv.Itoa(17446 - 25)}, field(t, succeed(t, append(args, "--on-duplicate", "last", "--json")...), "rows"))
}
