package reader_test

import (
	"os/exec"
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

func TestOnlyOnePackageIsUnsafe(t *testing.T) {
	const ifUnsafe = `{{range .Imports}}{{if eq . "unsafe"}}{{$.ImportPath}}{{end}}{{end}}`
	assert.Equal(t, []string{module + "internal/raw"}, goList(t, "-e", "-tags=", "-f", ifUnsafe, "../..."))
	assert.Empty(t, goList(t, "-e", "-tags=purego", "-f", ifUnsafe, "../..."))
}

func TestEachServiceHasOnePackage(t *testing.T) {
	const imports = `{{range .Imports}}{{$.ImportPath}}>{{.}} {{end}}`
	importers := map[string]bool{}
	for _, edge := range goList(t, "-e", "-f", imports, "../...") {
		from, to, _ := strings.Cut(strings.TrimPrefix(edge, module), ">")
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
