package examples_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This module's path is under Cistern's, so the compiler would let it import what a user's module cannot.
func TestTheExamplesImportOnlyPublicPackages(t *testing.T) {
	const cistern = "github.com/cistern/cistern/"
	const examples = cistern + "examples/"
	list, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	require.Contains(t, string(list), " "+cistern+"reader")

	const forTests = examples + "internal/spark/sparktest"
	for line := range strings.Lines(string(list)) {
		paths := strings.Fields(line)
		if paths[0] == forTests {
			continue
		}
		for _, path := range paths[1:] {
			assert.NotEqual(t, forTests, path, "in %s", paths[0])
			if strings.HasPrefix(path, cistern) && !strings.HasPrefix(path, examples) {
				assert.NotRegexp(t, `/(internal|tools|conformance)(/|$)`, path, "in %s", paths[0])
			}
		}
	}
}
