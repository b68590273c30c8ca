package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/paulmach/orb/encoding/wkt"
	"github.com/paulmach/orb/geojson"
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

// export writes base.geojson and base.csv. GDAL takes the CSV's types from base.csvt, and its coordinate system from base.prj.
func (a *answer) export(base string) error {
	features, err := a.geoJSON()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(base), 0o777); err != nil {
		return err
	}
	table, types := a.csv()
	return errors.Join(
		os.WriteFile(base+".geojson", features, 0o666),
		os.WriteFile(base+".csv", table, 0o666),
		os.WriteFile(base+".csvt", types, 0o666),
		os.WriteFile(base+".prj", []byte(wgs84), 0o666),
	)
}

func (a *answer) geoJSON() ([]byte, error) {
	collection := geojson.NewFeatureCollection()
	for _, c := range a.counts {
		feature := geojson.NewFeature(c.edge.path)
		for _, field := range fields {
			feature.Properties[field.name] = field.value(a, &c)
		}
		collection.Append(feature)
	}
	return collection.MarshalJSON()
}

func (a *answer) csv() (table, types []byte) {
	var out, kinds bytes.Buffer
	for _, field := range fields {
		out.WriteString(field.name + ",")
		kinds.WriteString(field.kind + ",")
	}
	out.WriteString("_WKT_LINESTRING\n") // from a column named only WKT, GDAL would not know the layer's kind of geometry
	kinds.WriteString("String\n")
	for _, c := range a.counts {
		for _, field := range fields {
			value := field.value(a, &c)
			if text, is := value.(string); is {
				value = textCell(text)
			}
			fmt.Fprint(&out, value, ",")
		}
		fmt.Fprintln(&out, textCell(wkt.MarshalString(c.edge.path)))
	}
	return out.Bytes(), kinds.Bytes()
}

// textCell puts an apostrophe before what a spreadsheet would run, as `cistern export` does. Unlike encoding/csv it
// always quotes, so that a spreadsheet that also splits at semicolons starts no new cell within the text.
func textCell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
