package conformance_test

import (
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type street struct {
	ID    int64   `cistern:"id"`
	Name  *string `cistern:"name"`
	Lanes *int8   `cistern:"lanes"`
}

var streets = []street{{10, new("Elm St"), new(int8(2))}, {20, new("Elm Ave"), nil}, {40, new("Oak"), new(int8(4))}}

type stretch struct {
	Road  string `cistern:"road"`
	KM    int32  `cistern:"km"`
	Lanes *int8  `cistern:"lanes"`
}

var (
	stretches     = []stretch{{"Route 1", 10, new(int8(2))}, {"Route 1", 30, new(int8(4))}, {"Route 66", 10, new(int8(3))}}
	deadStretches = []reader.Query{{Prefix: reader.Key{"Route 1", 20}}, {Prefix: reader.Key{"Route 66", 40}}}
)

// A fenced block that names a path is one object of an example.
var specObject = regexp.MustCompile("(?s)```(json|hexdump) (\\S+)\n(.*?)```")

// specExample copies the objects of one of the specification's sections into a directory.
func specExample(t *testing.T, section string) store.Dir {
	page := strings.ReplaceAll(string(tabletest.ReadFile(t, "../SPEC.md")), "\r\n", "\n")
	_, text, _ := strings.Cut(page, "\n### "+section+" ")
	text, _, _ = strings.Cut(text, "\n##")
	dir := tabletest.Dir(t)
	objects := specObject.FindAllStringSubmatch(text, -1)
	require.NotEmpty(t, objects)
	for _, object := range objects {
		contents := object[3]
		if object[1] == "hexdump" {
			contents = undump(t, contents)
		}
		require.NoError(t, dir.Create(t.Context(), object[2], strings.NewReader(contents)))
	}
	return dir
}

func undump(t *testing.T, dump string) string {
	var data []byte
	for line := range strings.Lines(dump) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		require.Equal(t, fmt.Sprintf("%04x", len(data)), fields[0])
		var err error
		data, err = hex.AppendDecode(data, []byte(strings.Join(fields[1:], "")))
		require.NoError(t, err)
	}
	return string(data)
}

func TestTheSpecificationsTableReads(t *testing.T) {
	require.Equal(t, streets, tabletest.ReadAll[street](t, specExample(t, "13.1"), ""))
}

func TestTheWriterMakesTheSpecificationsDataFile(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"id"}}, streets...)
	require.Equal(t, tabletest.Inspect(t, specExample(t, "13.1")).Files[0].Data, tabletest.Inspect(t, dir).Files[0].Data)
}

func TestTheSpecificationsLayerReads(t *testing.T) {
	dir := specExample(t, "13.2")
	writeID := path.Base(path.Dir(tabletest.Objects(t, dir, "data/")[0]))
	require.NoError(t, admin.Verify(t.Context(), dir, writeID))
	require.Equal(t, stretches, tabletest.ReadAll[stretch](t, dir, writeID))
}

func TestACompactionMakesTheSpecificationsLayer(t *testing.T) {
	dir, options := tabletest.Dir(t), writer.Options{Key: []string{"road", "km"}, PartitionKey: []string{"road"}, NoCompact: true}
	// The oldest layer is too large to be merged, so the dead keys are kept.
	var oldest []stretch
	for km := range int32(10_000) {
		oldest = append(oldest, stretch{"Route 1", km * km, nil}, stretch{"Route 66", km * km, nil})
	}
	tabletest.Write(t, dir, options, oldest...)
	options.Append = true
	tabletest.Write(t, dir, options, append([]stretch{{"Route 1", 20, nil}, {"Route 66", 40, nil}}, stretches...)...)
	_, err := admin.Delete(t.Context(), dir, deadStretches...)
	require.NoError(t, err)
	compacted, err := admin.Compact(t.Context(), dir, nil)
	require.NoError(t, err)
	require.Equal(t, firstDataFile(t, specExample(t, "13.2"), "data/"), firstDataFile(t, dir, "data/"+compacted.WriteID+"/"))
}

func firstDataFile(t *testing.T, dir store.Dir, prefix string) []byte {
	return tabletest.ReadFile(t, tabletest.Path(t, dir, slices.Min(tabletest.Objects(t, dir, prefix))))
}
