package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
)

const module = "github.com/cistern/cistern"

// TestMain lets this binary stand in for a driver that misbehaves, or has other guards.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "misbehave" {
		misbehave(os.Args[2])
		return
	}
	if len(os.Args) == 4 && os.Args[1] == "stand-in" {
		standIn(os.Args[2], quoted(os.Args[3]))
		return
	}
	// The race detector would hold each stand-in for a second as it exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	os.Exit(m.Run())
}

func misbehave(how string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct{ ID, Op any }
		_ = json.Unmarshal(lines.Bytes(), &request)
		switch {
		case request.Op == "hello" && how == "picky":
			fmt.Printf(`{"id":%v,"protocol":1,"name":"odd","supports":["read","write","zstd"],"onlyReads":["zstd"]}`+"\n", request.ID)
		case request.Op == "hello" && how != "mute":
			supports := map[bool]string{true: ``, false: `"read","write"`}[how == "idle"]
			fmt.Printf(`{"id":%v,"protocol":1,"name":"odd","supports":[%s]}`+"\n", request.ID, supports)
			if how == "deaf" {
				time.Sleep(time.Hour)
			}
		case how == "hang":
			time.Sleep(time.Hour)
		case how == "rubbish":
			fmt.Println("Loading...")
		case how == "stale":
			fmt.Println(`{"id":0}`)
		case how == "endless":
			for noise := strings.Repeat("x", 1<<20); ; {
				fmt.Print(noise)
			}
		case how == "agreeable":
			fmt.Printf(`{"id":%v}`+"\n", request.ID)
		default:
			fmt.Fprintln(os.Stderr, "out of cheese")
			os.Exit(3)
		}
	}
}

func quoted(path string) string { return `"` + path + `"` }

func odd(how string) string { return quoted(os.Args[0]) + " misbehave " + how }

func goCommand(t *testing.T, args ...string) string {
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func build(t *testing.T, pkg string, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "a program.exe")
	goCommand(t, slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", binary}, flags, []string{pkg})...)
	return binary
}

func buildDriver(t *testing.T, flags ...string) string {
	return quoted(build(t, "../drivers/go", flags...))
}

func runSuite(t *testing.T, status int, args ...string) string {
	var output strings.Builder
	require.Equal(t, status, run(args, &output, &output), "%s", &output)
	return output.String()
}

func TestTheGoDriver(t *testing.T) {
	goDriver := buildDriver(t)
	t.Run("passes every case", func(t *testing.T) {
		// One driver leaves the race detector nothing to find, and it would take several times as long.
		printed, err := exec.CommandContext(t.Context(), build(t, "."), goDriver).CombinedOutput()
		output := string(printed)
		require.NoError(t, err, output)
		assert.NotContains(t, output, "skipped")
		assert.Regexp(t, `\ngolden +- +\d+ ok\nvectors +- +\d+ ok\ncrafted +- +\d+ ok\ndamaged +- +\d+ ok\ngo +\d+ ok +\d+ ok\n`, output)
	})
	t.Run("passes the cases of hints by ranges too", func(t *testing.T) { // a mapped table uses none
		assert.Regexp(t, `\ndamaged +- +\d+ ok\n`, runSuite(t, 0, "-run", "^damaged/hints/", goDriver+" -ranged"))
	})
	t.Run("lacks no feature", func(t *testing.T) {
		l, err := cases.Load()
		require.NoError(t, err)
		d, err := driver.Start(goDriver, time.Minute)
		require.NoError(t, err)
		defer d.Close()
		assert.Empty(t, d.Lacks("versions", "stage"))
		for _, h := range slices.Concat(l.Histories, l.Placements) {
			assert.Empty(t, d.Lacks(model.ReaderNeeds(h.Steps...)...), h.Name)
			for _, step := range h.Steps {
				assert.Empty(t, d.Lacks(step.WriterNeeds()...), h.Name)
			}
		}
	})
	t.Run("takes turns with another writer", func(t *testing.T) {
		assert.Regexp(t, `\ngo#2\+go +1 ok +4 ok +4 ok\n`, runSuite(t, 0, "-run", "/dead-keys$", goDriver, goDriver))
	})
	t.Run("is unharmed by a driver that crashes", func(t *testing.T) {
		assert.Regexp(t, `\ngo +1 ok +1 FAILED +1 ok\n`, runSuite(t, 1, "-run", "^(go|odd)/empty$", odd("crash"), goDriver))
	})
	t.Run("fails if no case is chosen", func(t *testing.T) {
		assert.Contains(t, runSuite(t, 1, "-run", "no such case", goDriver), "FAIL: no case ran")
	})
	t.Run("records tables and keeps them", func(t *testing.T) {
		dir := t.TempDir()
		runSuite(t, 0, "-run", "/staged$", "-record", dir+"/golden", "-keep", dir+"/kept", goDriver)
		assert.FileExists(t, dir+"/golden/staged/steps.jsonl")
		assert.DirExists(t, dir+"/kept/go/staged/table/data")
		runSuite(t, 2, "-record", dir+"/golden", goDriver)
	})
}

func TestADriverThatBreaksTheProtocolFailsEachCase(t *testing.T) {
	for how, message := range map[string]string{
		"crash":     "exit status 3; its standard error ended with:\n    out of cheese",
		"rubbish":   `printed "Loading..."`,
		"stale":     "lacks the id",
		"endless":   "token too long",
		"agreeable": "whether the pointer changed\n    want: true\n    got:  false",
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			output := runSuite(t, 1, "-run", "^(golden|odd)/empty$", odd(how))
			assert.Contains(t, output, "FAIL golden/empty, read by odd: describe: ")
			assert.Contains(t, output, "FAIL odd/empty, written: step 1, rebuild by odd: ")
			assert.Contains(t, output, message)
		})
	}
}

func TestADriverThatHangsIsGivenUp(t *testing.T) {
	for how, cases := range map[string]string{
		"hang": "^golden/(empty|one-row|range|encodings)$",
		"deaf": "^odd/full-block$", // the request does not fit in a pipe
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			output := runSuite(t, 1, "-timeout", "100ms", "-run", cases, odd(how))
			assert.Contains(t, output, "no reply in 100ms")
			assert.Equal(t, how == "hang", strings.Contains(output, "has hung 3 times"))
		})
	}
}

func TestSkippedCasesArePrinted(t *testing.T) {
	output := runSuite(t, 1, "-run", "^golden/(zstd|range)$", odd("agreeable"))
	assert.Contains(t, output, "SKIP odd lacks zstd: golden/zstd\n")
	assert.Contains(t, output, "1 FAILED, 1 skipped")

	output = runSuite(t, 1, "-run", "/empty$", odd("idle"))
	assert.Contains(t, output, "SKIP odd lacks read: every read\nSKIP odd lacks write: every write\n")
	assert.Contains(t, output, "FAIL: no case ran")
}

func TestAFeatureThatIsOnlyReadSkipsOnlyWrites(t *testing.T) {
	output := runSuite(t, 1, "-run", "^(golden|odd)/zstd$", odd("picky"))
	assert.Contains(t, output, "SKIP odd lacks zstd: odd/zstd\n")
	assert.Contains(t, output, "FAIL golden/zstd, read by odd")
}

func TestTheSuiteCannotRunWithoutADriver(t *testing.T) {
	assert.Contains(t, runSuite(t, 2), "Usage")
	assert.Contains(t, runSuite(t, 2, `""`), "the command is empty")
	assert.Contains(t, runSuite(t, 2, quoted(filepath.Join(t.TempDir(), "absent"))), "absent")
	assert.Contains(t, runSuite(t, 2, odd("mute")), "out of cheese")
}

func TestTheRunnerLinksNoImplementation(t *testing.T) {
	linked := strings.Fields(goCommand(t, "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "."))
	require.Contains(t, linked, module+"/conformance/runner/internal/model")
	for _, path := range linked {
		assert.Regexp(t, `^(`+module+`/conformance(/runner.*)?|github.com/google/flatbuffers/go)$`, path)
	}
	for path := range strings.FieldsSeq(goCommand(t, "list", "-f", `{{join .Imports " "}}`, "../drivers/go")) {
		assert.NotRegexp(t, `^`+module+`/(conformance|internal)`, path, "the driver uses only the public API")
	}
}
