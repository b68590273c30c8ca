package conformance_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/conformance"
	"github.com/cistern/cistern/internal/tabletest"
)

// The golden tables stand for those that users have stored. A new one adds lines to the list, and no line ever changes.
func TestGoldenTablesAreFixed(t *testing.T) {
	golden, err := fs.Sub(conformance.Data, "golden")
	require.NoError(t, err)
	var sums []string
	require.NoError(t, fs.WalkDir(golden, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(golden, path)
		sums = append(sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(data), path))
		return err
	}))
	require.ElementsMatch(t, slices.Collect(strings.Lines(string(tabletest.ReadFile(t, "golden.sha256")))), sums)
}
