package reader_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/cistern/cistern/"

func goList(t *testing.T, args ...string) []string {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Fields(string(output))
}

func TestReaderLinksOnlyWhatReadingNeeds(t *testing.T) {
	linked := goList(t, "-deps", ".")
	require.Contains(t, linked, module+"internal/engine")
	for _, path := range linked {
		assert.NotRegexp(t, `arrow|/aws/|redis|rueidis|^net/http|^testing`, path)
		assert.NotRegexp(t, "^"+module+`(writer|admin|tools|sdk|internal/build|internal/extsort)`, path)
	}
}

// go mod tidy gives a service the checksums of what the tests of its imports need too.
func TestReadersOwnTestsNeedNoHeavyLibrary(t *testing.T) {
	linked := goList(t, "-deps", "-test", ".")
	require.Contains(t, linked, "github.com/stretchr/testify/require")
	for _, path := range linked {
		assert.NotRegexp(t, `arrow|/aws/|grpc|redis|rueidis|prometheus`, path)
	}
}

// readPath has the packages of docs/ARCHITECTURE.md, from the top down. Each imports only those on later lines.
var readPath = [][]string{
	{"reader/arrowio"},
	{"reader", "internal/remote"},
	{"internal/table", "internal/wire"},
	{"internal/engine"},
	{"internal/tiers", "internal/query"},
	{"internal/rowmap", "internal/diskcache"},
	{"internal/bind", "internal/arrowenc", "internal/catalog"},
	{"internal/batch"},
	{"internal/format"},
	{"internal/key"},
	{"internal/cell"},
	{"internal/raw"},
}

const server = "tools/server/internal/"

var serverPath = [][]string{
	{server + "reads", server + "blocks", server + "adminapi", server + "resp"},
	{server + "web"},
	{server + "tables", server + "admission", server + "request"},
	{server + "traffic", server + "ui"},
}

func TestTheReadPathImportsOnlyDownwards(t *testing.T) {
	depth := map[string]int{}
	for i, names := range slices.Concat(serverPath, readPath) {
		for _, name := range names {
			depth[module+name] = i
		}
	}
	for _, edge := range importEdges(t) {
		from, isInPath := depth[edge.from]
		if to, ok := depth[edge.to]; isInPath && ok {
			assert.Greater(t, to, from, "%s imports %s", edge.from, edge.to)
		}
	}
	for _, name := range []string{"internal/engine", "internal/tiers", "internal/table"} {
		assert.NotContains(t, goList(t, "-f", `{{join .Imports " "}}`, "../"+name), module+"internal/bind", "%s knows no Go values", name)
	}
}

func TestTheServersTablesAndLimitsKnowNoHTTP(t *testing.T) {
	for _, name := range []string{"tables", "admission", "request"} {
		assert.NotContains(t, goList(t, "-deps", "../"+server+name), "net/http", name)
	}
}

type importEdge struct{ from, to string }

func importEdges(t *testing.T) (edges []importEdge) {
	for _, edge := range goList(t, "-e", "-f", `{{range .Imports}}{{$.ImportPath}}>{{.}} {{end}}`, "../...") {
		from, to, _ := strings.Cut(edge, ">")
		edges = append(edges, importEdge{from, to})
	}
	require.Contains(t, edges, importEdge{module + "reader", module + "internal/table"})
	return edges
}

func TestOnlyOnePackageIsUnsafe(t *testing.T) {
	const ifUnsafe = `{{range .Imports}}{{if eq . "unsafe"}}{{$.ImportPath}}{{end}}{{end}}`
	assert.Equal(t, []string{module + "internal/raw"}, goList(t, "-e", "-tags=", "-f", ifUnsafe, "../..."))
	assert.Empty(t, goList(t, "-e", "-tags=purego", "-f", ifUnsafe, "../..."))
}

func TestEachServiceHasOnePackage(t *testing.T) {
	importers := map[string]bool{}
	for _, edge := range importEdges(t) {
		from, to := strings.TrimPrefix(edge.from, module), edge.to
		if strings.HasPrefix(from, "internal/testenv") {
			continue
		}
		assert.NotContains(t, to, "internal/testenv", from)
		for _, library := range []string{"github.com/aws/", "github.com/redis/"} {
			if strings.HasPrefix(to, library) {
				importers[from+" "+library] = true
			}
		}
	}
	assert.Equal(t, map[string]bool{"store/s3store github.com/aws/": true, "reader/rediscache github.com/redis/": true}, importers)
}
