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

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// longitudeLatitude is the SRID of WGS 84. WKB that names none has 0.
const longitudeLatitude = 4326

// geoJSON writes a FeatureCollection with a feature to a line. Each ends the line before it, with a comma if need be.
type geoJSON struct {
	plainLines
	geometry   member
	properties *Object
}

func newGeoJSON(columns []schema.Column, geometry string) (*geoJSON, error) {
	at, err := schema.Find(columns, geometry)
	if err != nil {
		return nil, fmt.Errorf("--geometry: %w", err)
	}
	if t := columns[at].Type; t.Kind != schema.String && t.Kind != schema.Binary {
		return nil, errs.Invalid("--geometry: column %q is %s, not WKT in a string or WKB in a binary", geometry, t)
	}
	members := membersOf(columns)
	g := &geoJSON{geometry: members[at]}
	g.properties = newObject(slices.Delete(members, at, at+1))
	return g, nil
}

func (*geoJSON) appendHeader(dst []byte, _ bool) []byte {
	return append(dst, `{"type":"FeatureCollection","features":[`...)
}

func (g *geoJSON) appendRow(dst []byte, v *batch.Vectors, row int, first, terminal bool) ([]byte, error) {
	shape, err := geometryJSON(v.Columns[g.geometry.at].Cell(row), g.geometry.Type.Kind)
	if err != nil {
		return dst, inColumn(g.geometry.Name, err)
	}
	if !first {
		dst = append(dst, ',')
	}
	dst = append(dst, '\n')
	start := len(dst)
	dst = append(dst, `{"type":"Feature","geometry":`...)
	dst = append(dst, shape...)
	dst = append(dst, `,"properties":`...)
	dst, err = g.properties.Append(dst, v, row)
	return append(escapeIf(terminal, dst, start), '}'), err
}

func (*geoJSON) trailer(complete bool) string {
	if !complete {
		return "\n"
	}
	return "\n]}\n"
}

// geometryJSON converts a string of WKT, a binary of WKB or a null.
func geometryJSON(value cell.Cell, kind schema.Kind) ([]byte, error) {
	var shape orb.Geometry
	var err error
	switch {
	case value.Null:
		return []byte("null"), nil
	case kind == schema.String:
		if shape, err = wkt.Unmarshal(string(value.Bytes)); err != nil {
			return nil, errs.Invalid("%s is not two-dimensional WKT (%w)", text.Quote(value.Bytes), err)
		}
	default:
		// orb takes some three-dimensional WKB for two-dimensional; the bytes that it leaves give that away.
		rest := bytes.NewReader(value.Bytes)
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
