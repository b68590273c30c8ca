package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/ewkb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// longitudeLatitude is the SRID of WGS 84. WKB that names none has 0.
const longitudeLatitude = 4326

// geoJSON writes a FeatureCollection with a feature to a line.
type geoJSON struct {
	out        *sink
	geometry   member
	properties Object
	line       []byte // the last one, held back until it is known whether a comma follows
	started    bool
}

func newGeoJSON(out *sink, columns []schema.Column, geometry string) (*geoJSON, error) {
	at, err := schema.Find(columns, geometry)
	if err != nil {
		return nil, fmt.Errorf("--geometry: %w", err)
	}
	if t := columns[at].Type; t.Kind != schema.String && t.Kind != schema.Binary {
		return nil, errs.Invalid("--geometry: column %q is %s, not WKT in a string or WKB in a binary", geometry, t)
	}
	members := NewObject(columns)
	g := &geoJSON{out: out, geometry: members[at], line: []byte(`{"type":"FeatureCollection","features":[`)}
	g.properties = slices.Delete(members, at, at+1)
	return g, nil
}

func (g *geoJSON) encode(row []any) error {
	shape, err := geometryJSON(row[g.geometry.at])
	if err != nil {
		return inColumn(g.geometry.Name, err)
	}
	if g.started {
		g.line = append(g.line, ',')
	}
	g.out.writeLine(g.line)
	g.started = true
	g.line = fmt.Appendf(g.line[:0], `{"type":"Feature","geometry":%s,"properties":`, shape)
	g.line, err = g.properties.Append(g.line, row)
	g.line = append(g.line, '}')
	return err
}

func (g *geoJSON) finish() error {
	g.out.writeLine(g.line)
	g.out.writeLine([]byte("]}"))
	return nil
}

// geometryJSON converts a string of WKT, a []byte of WKB or a null.
func geometryJSON(value any) ([]byte, error) {
	var shape orb.Geometry
	var err error
	switch v := value.(type) {
	case nil:
		return []byte("null"), nil
	case string:
		if shape, err = wkt.Unmarshal(v); err != nil {
			return nil, errs.Invalid("%s is not two-dimensional WKT (%w)", text.Quote([]byte(v)), err)
		}
	case []byte:
		// orb takes some three-dimensional WKB for two-dimensional; the bytes that it leaves give that away.
		rest := bytes.NewReader(v)
		var srid int
		if shape, srid, err = ewkb.NewDecoder(rest).Decode(); err == nil && rest.Len() > 0 {
			err = errors.New("bytes are left over")
		}
		if err != nil {
			return nil, errs.Invalid("it is not two-dimensional WKB (%w)", err)
		}
		if srid != 0 && srid != longitudeLatitude {
			return nil, errs.Invalid("its SRID is %d, but GeoJSON has only longitude and latitude, which is %d", srid, longitudeLatitude)
		}
	}
	orientRings(shape)
	encoded, err := json.Marshal(geometryObject(shape))
	if err != nil {
		return nil, errs.Invalid("a coordinate is not a finite number")
	}
	return encoded, nil
}

// orientRings turns outer rings counterclockwise and holes clockwise, in place, as RFC 7946 requires.
func orientRings(shape orb.Geometry) {
	switch shape := shape.(type) {
	case orb.Polygon:
		wrong := orb.CW
		for _, ring := range shape {
			if len(ring) > 0 && ring.Orientation() == wrong {
				ring.Reverse()
			}
			wrong = orb.CCW
		}
	case orb.MultiPolygon:
		for _, polygon := range shape {
			orientRings(polygon)
		}
	case orb.Collection:
		for _, part := range shape {
			orientRings(part)
		}
	}
}

// geometryObject stands in for orb's geojson package, which would link MongoDB's driver.
func geometryObject(shape orb.Geometry) any {
	type geometry struct {
		Type        string       `json:"type"`
		Coordinates orb.Geometry `json:"coordinates,omitzero"`
		Geometries  []any        `json:"geometries,omitzero"`
	}
	collection, ok := shape.(orb.Collection)
	if !ok {
		return geometry{Type: shape.GeoJSONType(), Coordinates: shape}
	}
	parts := make([]any, len(collection))
	for i, part := range collection {
		parts[i] = geometryObject(part)
	}
	return geometry{Type: shape.GeoJSONType(), Geometries: parts}
}
