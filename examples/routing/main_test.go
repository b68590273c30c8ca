package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
	"github.com/paulmach/orb/geojson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/store"
)

// route runs the example, and requires its export to be an unbroken line.
func route(t *testing.T, args ...string) (report string, line orb.LineString) {
	t.Helper()
	var output bytes.Buffer
	path := filepath.Join(t.TempDir(), "route.geojson")
	require.NoError(t, run(t.Context(), append(args, "--out", path), &output))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	features, err := geojson.UnmarshalFeatureCollection(data)
	require.NoError(t, err)
	require.NotEmpty(t, features.Features)
	for _, feature := range features.Features {
		road := feature.Geometry.(orb.LineString)
		if line != nil {
			require.Less(t, geo.Distance(line[len(line)-1], road[0]), 50.0)
		}
		line = append(line, road...)
	}
	return output.String(), line
}

func TestAMadeUpTown(t *testing.T) {
	report, _ := route(t, "--size", "20")
	assert.Regexp(t, `Warm: .* with 0 waits`, report)
	assert.Regexp(t, `(\n  routing-\w+: .* minutes .*){4}\n$`, report)
}

func TestChicagoOnS3(t *testing.T) {
	testenv.Need(t, "cistern")
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	report, line := route(t, "--table", bucket.URL("roads"), "--from", "-87.7483,41.9969", "--to", "-87.6393,41.9320",
		"--links", testenv.Data(t, "data/geo/chicago_osm_links.csv"), "--nodes", testenv.Data(t, "data/geo/chicago_osm_nodes.csv"))
	assert.Contains(t, report, "Published 17446 edges")
	assert.Less(t, geo.Distance(line[0], orb.Point{-87.7483, 41.9969}), 20.0)
	assert.Less(t, geo.Distance(line[len(line)-1], orb.Point{-87.6393, 41.9320}), 20.0)
}

func TestOnlyItsOwnTableIsReplaced(t *testing.T) {
	own := t.TempDir()
	route(t, "--size", "5", "--table", own)
	route(t, "--size", "5", "--table", own)
	nodes := store.Dir(filepath.Join(own, "nodes"))
	assert.EqualValues(t, 10, tabletest.Info(t, nodes).Version)
	assert.Len(t, tabletest.Info(t, nodes).Layers, 1)
	assert.Zero(t, tabletest.Info(t, nodes).Increment.Bytes, "traffic changes no node")

	require.ErrorContains(t, run(t.Context(), []string{"--size", "2", "--table", own}, new(bytes.Buffer)), "over twice as many")

	for _, name := range []string{"", "nodes", "edges"} {
		place := t.TempDir()
		other := store.Dir(filepath.Join(place, name))
		tabletest.Write(t, other, tabletest.ByID(), tabletest.Items(3, "kept")...)
		require.ErrorContains(t, run(t.Context(), []string{"--size", "5", "--table", place}, new(bytes.Buffer)), "did not make")
		assert.EqualValues(t, 1, tabletest.Info(t, other).Version)
	}
}

func TestTheTablesKeepThePlacesEncryption(t *testing.T) {
	assert.Equal(t, "s3://maps/roads/nodes?kms-key=alias/maps", under("s3://maps/roads/?kms-key=alias/maps", "nodes"))
	assert.Equal(t, "why?/nodes", under("why?", "nodes"))
}

func TestOnlyItsOwnExportIsReplaced(t *testing.T) {
	const theirs = `{"features":[],"type":"FeatureCollection"}`
	path := filepath.Join(t.TempDir(), "new", "route.geojson")
	args := []string{"--size", "3", "--table", t.TempDir(), "--out", path}
	for range 2 {
		require.NoError(t, run(t.Context(), args, new(bytes.Buffer)))
	}

	require.NoError(t, os.WriteFile(path, []byte(theirs), 0o600))
	var report bytes.Buffer
	require.ErrorContains(t, run(t.Context(), args, &report), "is not an earlier export")
	assert.Empty(t, report.String(), "nothing is published first")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, theirs, string(kept))
}
