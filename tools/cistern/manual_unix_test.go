//go:build unix

package main

import (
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

// The guide's commands run as they are printed, but in the test's bucket.
func TestDailyPipelineGuide(t *testing.T) {
	testenv.Need(t, "bash", "jq")
	s := useBucket(t, testenv.S3(t))
	t.Setenv(redisVariable, patient(testenv.Redis(t)))
	script := strings.ReplaceAll(strings.Join(manualBlocks(t, "daily.md", "sh"), ""), "s3://maps/", s.URL(""))
	output, err := newScripts(t)("bash", script).CombinedOutput()
	printed := string(output)
	require.NoError(t, err, printed)

	assert.Contains(t, printed, manualBlocks(t, "daily.md", "text")[0])
	assert.Contains(t, printed, `{"from":7,"to":1,"secs":45}`)
	assert.Equal(t, []string{"serves edition run-1", "serves edition run-2", "serves edition run-1"},
		regexp.MustCompile(`serves edition [\w-]+`).FindAllString(printed, -1))
	assert.Equal(t, []string{"30"}, field(t, succeed(t, "get", s.URL("edges"), "7", "1"), "secs"))
}
