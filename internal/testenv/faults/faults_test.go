package faults

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFaultsApplyAtTheirOneMarker(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "p.go")
	require.NoError(t, os.WriteFile(path, []byte(`package p
func f(a, b bool) {
	//fault:either
	if a ||
		b {
		//fault:doubled
		g()
	}
	//fault:doubled
	//fault:call
	g()
	//fault:last
}`), 0o600))

	sources, err := patchTree(root, []Fault{{Name: "x", Marker: "either", Before: "h(FAULT)"}, {Name: "y", Marker: "either", Value: Never}})
	require.NoError(t, err)
	require.Contains(t, sources[path], "h((injectedFault == \"x\"))\n//fault:either\nif (a ||\n\t\tb) && !(injectedFault == \"y\") {")

	for marker, want := range map[string]string{
		"missing": "needs one //fault:missing, but there are 0",
		"doubled": "needs one //fault:doubled, but there are 2",
		"call":    "has no one condition or value",
		"last":    "no statement follows it",
	} {
		_, err := patchTree(root, []Fault{{Marker: marker, Value: Never}})
		require.ErrorContains(t, err, want)
	}
}
