package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// pythonVersions are the releases that the figures are of.
var pythonVersions = map[string]string{
	"duckdb":  "2.0.0",
	"hiredis": "3.5.0",
	"numpy":   "2.4.6",
	"pyarrow": "27.0.0",
	"redis":   "8.2.1",
}

func needPython(b *bench, packages ...string) error {
	if python(b, "-c", "import "+strings.Join(packages, ", ")).Run() == nil {
		return nil
	}
	var pinned []string
	for _, name := range packages {
		pinned = append(pinned, name+"=="+pythonVersions[name])
	}
	return fmt.Errorf("a Python peer is %w: install it with `python3 -m pip install %s`", errUnavailable, strings.Join(pinned, " "))
}

func needPackage(b *bench) error {
	if python(b, "-c", "import cistern").Run() != nil {
		return fmt.Errorf("the Python package is %w: run `make python`, and `python3 -m pip install msgpack numpy pyarrow`", errUnavailable)
	}
	return nil
}

// python finds the package where `make python` puts it.
func python(b *bench, args ...string) *exec.Cmd {
	process := exec.CommandContext(b.ctx, "python3", args...)
	path := append([]string{"../../bin/python"}, filepath.SplitList(os.Getenv("PYTHONPATH"))...)
	process.Env = append(process.Environ(), "PYTHONPATH="+strings.Join(path, string(os.PathListSeparator)))
	return process
}

func startPython(b *bench, script string, args ...string) (*coprocess, error) {
	return startCoprocess(python(b, append([]string{"-u", script}, args...)...))
}

// selfTimed makes a contender of a script that answers "took", so that the pipe costs it nothing.
func selfTimed(name string, script *coprocess, command func() string) contender {
	return contender{
		name: name,
		run:  func() (uint64, error) { return script.call(command()) },
		took: func() (time.Duration, error) {
			nanoseconds, err := script.call("took")
			return time.Duration(nanoseconds), err
		},
	}
}

func jsonCommand(verb string, argument any) string {
	text, _ := json.Marshal(argument) // strings and numbers cannot fail
	return verb + " " + string(text)
}
