// Package testenv finds what tests need from outside the repository.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Skip skips a test that lacks something, and says what. Under CI, which provides everything, it fails.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s, and CI must run every test", missing)
	}
	t.Skipf("needs %s", missing)
}

// Need skips a test unless programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" on PATH")
		}
	}
}

// NeedPython skips a test unless the python3 on PATH has a package.
func NeedPython(t testing.TB, name string) {
	t.Helper()
	if exec.CommandContext(t.Context(), "python3", "-c", "import "+name).Run() != nil {
		Skip(t, "python3 on PATH, with "+name+" from PyPI")
	}
}

// mustFake reports whether a fake has to stand in for a server, and says so. Under CI none may.
func mustFake(t testing.TB, server string) bool {
	t.Helper()
	if _, err := exec.LookPath(server); err == nil || os.Getenv("CI") != "" {
		return false
	}
	t.Logf("%s is not on PATH: using an in-process fake", server)
	return true
}

// Data returns the path of a file or folder under $CISTERN_TEST_DATA, such as "data/geo".
func Data(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("CISTERN_TEST_DATA")
	if root == "" {
		Skip(t, "outside data: set CISTERN_TEST_DATA")
	}
	path := filepath.Join(root, filepath.FromSlash(name))
	_, err := os.Stat(path)
	require.NoError(t, err)
	return path
}
