package roads_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/internal/testenv"
)

const (
	nodes  = "node_id,x_coord,y_coord\n1,-2.5,53\n2,-2,53.25\n"
	header = "link_id,from_node_id,to_node_id,length,free_speed,name,geometry,directed\n"
)

func load(t *testing.T, links, nodes string) (roads.Network, error) {
	t.Helper()
	testenv.Need(t, "cistern")
	dir := t.TempDir()
	linksPath, nodesPath := filepath.Join(dir, "links.csv"), filepath.Join(dir, "nodes.csv")
	require.NoError(t, os.WriteFile(linksPath, []byte(links), 0o600))
	require.NoError(t, os.WriteFile(nodesPath, []byte(nodes), 0o600))
	return roads.Load(t.Context(), linksPath, nodesPath)
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := []roads.Edge{{ID: 7, From: 1, To: 2, Name: "66", Metres: 12.5, KPH: 30, Path: orb.LineString{{-2.5, 53}, {-2, 53.25}}}}
	for name, links := range map[string]string{
		"clean":   header + `7,1,2,12.5,30,66,"LINESTRING (-2.5 53, -2 53.25)",1` + "\n",
		"no path": header + "7,1,2,12.5,30,66,,true\n",
		"pandas":  header + "7.0,1.0,2.0,12.5,30.0,66,,1.0\n",
		"sheet":   "\ufeffRoads of the town\r\n\r\nName;Link_ID;From_Node_ID;To_Node_ID;Length;Free_Speed\r\n66;7;1;2;12,5;30\r\n;;;;;\r\n",
	} {
		network, err := load(t, links, nodes)
		require.NoError(t, err, name)
		assert.Equal(t, want, network.Edges, name)
	}
}

func TestBadFilesNameTheCauseAndThePlace(t *testing.T) {
	good := header + "7,1,2,12.5,30,a,,1\n"
	for _, c := range []struct{ links, nodes, want string }{
		{good + "7,2,1,1,30,a,,1\n", nodes, "links.csv, row 2: link_id 7 is repeated"},
		{good + "8,2,3,1,30,a,,1\n", nodes, "links.csv, row 2: there is no node 3"},
		{good + "8,2,1,1,0,a,,1\n", nodes, "row 2: a length of 1 at a free_speed of 0"},
		{good + "8,2,1,,30,a,,1\n", nodes, "row 2: link_id, from_node_id, to_node_id, length and free_speed must"},
		{good + "8,2,1,1,30,a,,0\n", nodes, "row 2: directed is 0"},
		{good + "8,2,1,1,30,a,POINT (1 2),1\n", nodes, `row 2: geometry "POINT (1 2)" is not`},
		{good + "8,2,1,far,30,a,,1\n", nodes, `"far"`},
		{"link_id,to_node_id,length,free_speed\n1,2,3,4\n", nodes, `no column "from_node_id"`},
		{header, nodes, "links.csv has no rows"},
		{good, "node_id,x_coord,y_coord\n", "nodes.csv has no rows"},
		{good, nodes + "1,0,0\n", "nodes.csv, row 3: node_id 1 is repeated"},
		{good, nodes + "3,447000,4636000\n", "nodes.csv, row 3: 447000, 4.636e+06 is not a longitude"},
	} {
		_, err := load(t, c.links, c.nodes)
		assert.ErrorContains(t, err, c.want)
	}
}
