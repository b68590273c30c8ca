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
