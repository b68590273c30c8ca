package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/paulmach/orb/encoding/wkt"
	"github.com/paulmach/orb/geojson"

	"github.com/cistern/cistern/examples/internal/output"
)

// fields are the attributes of both exports, each with GDAL's name for its type.
var fields = []struct {
	name, kind string
	value      func(*answer, *count) any
}{
	{"edge_id", "Integer64", func(_ *answer, c *count) any { return c.edge.id }},
	{"name", "String", func(_ *answer, c *count) any { return c.edge.name }},
	{"activity_type", "String", func(_ *answer, c *count) any { return c.activityType }},
	{"purpose", "String", func(_ *answer, c *count) any { return c.purpose }},
	{"trips", "Integer", func(_ *answer, c *count) any { return c.trips }},
	{"traversals", "Integer", func(_ *answer, c *count) any { return c.traversals }},
	{"window_from", "DateTime", func(a *answer, _ *count) any { return a.from.Format(time.RFC3339Nano) }},
	{"window_to", "DateTime", func(a *answer, _ *count) any { return a.to.Format(time.RFC3339Nano) }},
	{"map", "String", func(a *answer, _ *count) any { return a.roadMap.id }},
}

const wgs84 = `GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],` +
	`PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]`

// export is the files of one answer. GDAL takes the CSV's types from the .csvt, and its coordinate system from the .prj.
type export struct{ geoJSON, csv, csvt, prj output.File }

func exportAt(base string) export {
	var names, kinds strings.Builder
	for _, field := range fields {
		names.WriteString(field.name + ",")
		kinds.WriteString(field.kind + ",")
	}
	return export{
		geoJSON: output.GeoJSON(base + ".geojson"),
		// From a column named only WKT, GDAL would not know the layer's kind of geometry.
		csv:  output.File{Path: base + ".csv", Start: names.String() + "_WKT_LINESTRING\n"},
		csvt: output.File{Path: base + ".csvt", Start: kinds.String() + "String\n"},
		prj:  output.File{Path: base + ".prj", Start: wgs84},
	}
}

// exportsIn returns those of the old map and the new.
func exportsIn(dir string) [2]export {
	return [2]export{exportAt(filepath.Join(dir, "old-map")), exportAt(filepath.Join(dir, "new-map"))}
}

func (e export) check() error {
	return cmp.Or(e.geoJSON.Check(), e.csv.Check(), e.csvt.Check(), e.prj.Check())
}

func (e export) write(a *answer) error {
	return cmp.Or(
		e.geoJSON.WriteFeatures(a.features()),
		e.csv.Write(a.appendCSV([]byte(e.csv.Start))),
		e.csvt.Write([]byte(e.csvt.Start)),
		e.prj.Write([]byte(e.prj.Start)),
	)
}

func (a *answer) features() (features []*geojson.Feature) {
	for _, c := range a.counts {
		feature := geojson.NewFeature(c.edge.path)
		for _, field := range fields {
			feature.Properties[field.name] = field.value(a, &c)
		}
		features = append(features, feature)
	}
	return features
}

func (a *answer) appendCSV(out []byte) []byte {
	for _, c := range a.counts {
		for _, field := range fields {
			value := field.value(a, &c)
			if text, is := value.(string); is {
				value = textCell(text)
			}
			out = fmt.Append(out, value, ",")
		}
		out = fmt.Appendln(out, textCell(wkt.MarshalString(c.edge.path)))
	}
	return out
}

// textCell puts an apostrophe before what a spreadsheet would run, as `cistern export` does. Unlike encoding/csv it
// always quotes, so that a spreadsheet that also splits at semicolons starts no new cell within the text.
func textCell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
