package conformance_test

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type street struct {
	ID    int64   `cistern:"id"`
	Name  *string `cistern:"name"`
	Lanes *int8   `cistern:"lanes"`
}

var streets = []street{{10, new("Elm St"), new(int8(2))}, {20, new("Elm Ave"), nil}, {40, new("Oak"), new(int8(4))}}

// A fenced block that names a path is one object of the specification's table.
var specObject = regexp.MustCompile("(?s)```(json|hexdump) (\\S+)\n(.*?)```")

func specTable(t *testing.T) store.Dir {
	dir := tabletest.Dir(t)
	objects := specObject.FindAllStringSubmatch(strings.ReplaceAll(string(tabletest.ReadFile(t, "../SPEC.md")), "\r\n", "\n"), -1)
	require.Len(t, objects, 4)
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
	require.Equal(t, streets, tabletest.ReadAll[street](t, specTable(t), ""))
}

func TestTheWriterMakesTheSpecificationsDataFile(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"id"}}, streets...)
	require.Equal(t, tabletest.Inspect(t, specTable(t)).Files[0].Data, tabletest.Inspect(t, dir).Files[0].Data)
}
