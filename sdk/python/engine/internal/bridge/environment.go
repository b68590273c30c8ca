package bridge

import (
	"context"
	"os"
	"strings"
)

// setEnvironment takes Python's variables, as NAME=VALUE. Go copied the environment when it was loaded, and would
// not see credentials that a program has set since.
func setEnvironment(_ context.Context, r *request) error {
	given := map[string]string{}
	for _, variable := range r.texts() {
		name, value, _ := strings.Cut(variable, "=")
		given[name] = value
	}
	if r.err != nil {
		return r.err
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if _, ok := given[name]; !ok && isOurs(name) {
			r.fail(os.Unsetenv(name))
		}
	}
	for name, value := range given {
		if known, ok := os.LookupEnv(name); isOurs(name) && (!ok || known != value) {
			r.fail(os.Setenv(name, value))
		}
	}
	return r.err
}

// isOurs leaves the rest alone, since Go's changes reach the whole process.
func isOurs(name string) bool {
	return strings.HasPrefix(name, "AWS_") || name == "TMPDIR" || name == "HOME"
}
