// Package sparktest readies a test that runs Spark.
package sparktest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cistern/cistern/internal/testenv"
)

// Need moves a test to the repository's root, where examples run, and skips it unless PySpark and the jar are ready.
func Need(t *testing.T) {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	t.Chdir(filepath.Join(filepath.Dir(file), "../../../.."))
	for _, path := range []string{filepath.Join(os.Getenv("CISTERN_PYSPARK"), "pyspark"), "bin/cistern-spark.jar"} {
		if _, err := os.Stat(path); err != nil {
			testenv.Skip(t, path+", as `make test-examples` has it")
		}
	}
}
