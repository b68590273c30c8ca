//go:build unix

package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// manualBlocks returns the blocks of a language in a page of the manual.
func manualBlocks(t *testing.T, page, language string) (blocks []string) {
	fenced := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, block := range fenced.FindAllStringSubmatch(readFile(t, "../../docs/"+page), -1) {
		blocks = append(blocks, block[1])
	}
	require.NotEmpty(t, blocks, language)
	return blocks
}

// newScripts returns a maker of commands that run scripts in one new directory, with this command line on their PATH.
func newScripts(t *testing.T) func(program, script string) *exec.Cmd {
	dir, self := t.TempDir(), newProcess(t)
	require.NoError(t, os.Symlink(self.Path, filepath.Join(dir, "cistern")))
	return func(program, script string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, "-c", script)
		cmd.Dir, cmd.Env = dir, append(self.Environ(), "PATH="+dir+":"+os.Getenv("PATH"), "no_proxy=*", "NO_PROXY=*")
		return cmd
	}
}

// newShell returns a runner of Bash scripts in one new directory. It returns what a script prints, and requires every command to succeed.
func newShell(t *testing.T) func(script string) string {
	command := newScripts(t)
	return func(script string) string {
		printed, err := command("bash", "set -eo pipefail\n"+script).CombinedOutput()
		require.NoError(t, err, "%s", printed)
		return string(printed)
	}
}

// checkConsole runs each command of a console block, and compares its output with the lines below it.
func checkConsole(t *testing.T, block string, run func(command string) string) {
	examples := strings.Split(block, "$ ")[1:]
	require.NotEmpty(t, examples)
	for _, example := range examples {
		line, want, _ := strings.Cut(example, "\n")
		assert.Equal(t, want, run(line), line)
	}
}

// The page's commands run in order, but with the test's bucket and Redis.
func TestCommandLineManual(t *testing.T) {
	testenv.Need(t, "bash", "jq")
	s := useBucket(t, testenv.S3(t))
	places := strings.NewReplacer("s3://maps/", s.URL(""), "redis://localhost:6379", "'"+patient(testenv.Redis(t))+"'")
	shell := newShell(t)
	shell(places.Replace(strings.Join(manualBlocks(t, "cli.md", "sh"), "")))
	assert.Equal(t, shell("cistern scan roads"), shell("cistern scan exported"))
}

func TestGraphGuide(t *testing.T) {
	const page = "guides/graph.md"
	testenv.Need(t, "bash", "go")
	program := filepath.Join(t.TempDir(), "search")
	source := writeFile(t, "main.go", manualBlocks(t, page, "go")[0])
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, source).CombinedOutput()
	require.NoError(t, err, "%s", output)

	shell := newShell(t)
	shell(manualBlocks(t, page, "sh")[0])
	assert.Equal(t, manualBlocks(t, page, "text")[0], shell("'"+program+"'"))
}

// The guide's commands run as they are printed, but on a free port.
func TestTimeSeriesGuide(t *testing.T) {
	const page = "guides/time-series.md"
	testenv.Need(t, "bash", "curl")
	setTokens(t, "", "")
	shell := newShell(t)
	scripts := manualBlocks(t, page, "sh")
	shell(scripts[0])

	s := startServing(t, "serve", "levels="+filepath.Join(strings.TrimSpace(shell("pwd")), "levels"))
	awaitReady(t, http.DefaultClient, s.url)
	checkConsole(t, strings.Join(manualBlocks(t, page, "console"), ""), func(command string) string {
		return shell(strings.Replace(command, "localhost:7070", s.url, 1))
	})

	shell(scripts[1])
	assert.Equal(t, "level\n1.75\n2.5\n", shell("cistern scan levels --columns level --format csv"))
}

// The guide's commands run as they are printed, but in the test's bucket.
func TestDailyPipelineGuide(t *testing.T) {
	testenv.Need(t, "bash", "jq")
	s := useBucket(t, testenv.S3(t))
	t.Setenv(redisVariable, patient(testenv.Redis(t)))
	script := strings.ReplaceAll(strings.Join(manualBlocks(t, "guides/daily.md", "sh"), ""), "s3://maps/", s.URL(""))
	output, err := newScripts(t)("bash", script).CombinedOutput()
	printed := string(output)
	require.NoError(t, err, printed)

	assert.Contains(t, printed, manualBlocks(t, "guides/daily.md", "text")[0])
	assert.Contains(t, printed, `{"from":7,"to":1,"secs":45}`)
	assert.Equal(t, []string{"serves edition run-1", "serves edition run-2", "serves edition run-1"},
		regexp.MustCompile(`serves edition [\w-]+`).FindAllString(printed, -1))
	assert.Equal(t, []string{"30"}, field(t, succeed(t, "get", s.URL("edges"), "7", "1"), "secs"))
}
