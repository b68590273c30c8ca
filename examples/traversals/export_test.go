package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

type gdalLayer struct {
	FeatureCount   int
	GeometryFields []struct {
		Type             string
		CoordinateSystem struct{ WKT string }
	}
	Fields   []struct{ Name, Type string }
	Features []struct {
		Properties struct {
			Edge               int64 `json:"edge_id"`
			Name, Purpose, Map string
			ActivityType       string `json:"activity_type"`
			Trips, Traversals  int
			From               string `json:"window_from"`
			To                 string `json:"window_to"`
		}
		Geometry struct {
			Type        string
			Coordinates [][2]float64
		}
	}
}

// readWithGDAL returns what ogrinfo, given no options, finds in an export of a.
func readWithGDAL(t *testing.T, path string, a answer) (lines []line) {
	t.Helper()
	var warnings strings.Builder
	ogrinfo := exec.CommandContext(t.Context(), "ogrinfo", "-json", "-features", path)
	ogrinfo.Stderr = &warnings
	output, err := ogrinfo.Output()
	require.NoError(t, err, warnings.String())
	require.Empty(t, warnings.String())
	var found struct{ Layers []gdalLayer }
	require.NoError(t, json.Unmarshal(output, &found))
	require.Len(t, found.Layers, 1)
	layer := found.Layers[0]

	require.Len(t, layer.GeometryFields, 1)
	assert.Equal(t, "LineString", layer.GeometryFields[0].Type)
	assert.Contains(t, layer.GeometryFields[0].CoordinateSystem.WKT, `ID["EPSG",4326]`)
	types := map[string]string{}
	for _, field := range layer.Fields {
		types[field.Name] = strings.TrimSuffix(field.Type, "64") // in GeoJSON the values decide the width
	}
	delete(types, "_WKT_LINESTRING")
	assert.Equal(t, map[string]string{
		"edge_id": "Integer", "name": "String", "activity_type": "String", "purpose": "String", "trips": "Integer",
		"traversals": "Integer", "window_from": "DateTime", "window_to": "DateTime", "map": "String",
	}, types)

	require.Len(t, layer.Features, layer.FeatureCount)
	const gdalTime = "2006/01/02 15:04:05-07"
	for _, feature := range layer.Features {
		p := feature.Properties
		require.Equal(t,
			[]string{"LineString", a.roadMap.id, a.from.Format(gdalTime), a.to.Format(gdalTime)},
			[]string{feature.Geometry.Type, p.Map, p.From, p.To})
		lines = append(lines, line{p.Edge, p.Name, p.ActivityType, p.Purpose, p.Trips, p.Traversals, feature.Geometry.Coordinates})
	}
	return lines
}

func TestUsersTextStaysText(t *testing.T) {
	testenv.Need(t, "ogrinfo")
	inCSV := map[string]string{
		`=HYPERLINK("x")`: `'=HYPERLINK("x")`, "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "\t=1": "'\t=1",
		"a;=1": "a;=1", `"Quoted", and` + "\nbroken": `"Quoted", and` + "\nbroken", "Straße 東": "Straße 東", "007": "007", "": "",
	}
	a := answer{question: question{from: time.Unix(0, 0).UTC(), to: time.Unix(60, 0).UTC()}, roadMap: &roadMap{id: "1234"}}
	var defused []line
	for text, cell := range inCSV {
		e := &edge{1<<60 + int64(len(defused)), text, orb.LineString{{-87.5, 41.5}, {1e-7, -1e-7}}}
		a.counts = append(a.counts, count{e, group{text, text}, 1, 2})
		defused = append(defused, line{e.id, cell, cell, cell, 1, 2, plainPoints(e.path)})
	}
	base := filepath.Join(t.TempDir(), "new", "counts")
	require.NoError(t, exportAt(base).write(&a))

	requireLines(t, linesOf(a), readWithGDAL(t, base+".geojson", a))
	requireLines(t, defused, readWithGDAL(t, base+".csv", a))
	saved, err := os.ReadFile(base + ".csv")
	require.NoError(t, err)
	assert.Contains(t, string(saved), `,"a;=1",`)
}
