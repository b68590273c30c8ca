package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutations each take a rule out of package catalog. In the new text, MUTANT is true while that one is being tried.
var mutations = []struct{ name, file, old, new, violation string }{
	{
		"the latest commit decides a swap, not the next one", "commit.go",
		"return winner == manifest, nil", "return winner == manifest && (!MUTANT || current.Ref == manifest), nil",
		"a retained version is broken|a commit is doubled|a plain failure committed",
	},
	{
		"an expired deciding commit counts as another's", "commit.go",
		"case deciding < current.Oldest:", "case MUTANT && deciding < current.Oldest: return current, nil; case deciding < current.Oldest:",
		"a commit is doubled|a plain failure committed",
	},
	{
		"collection deletes without committing first", "collect.go",
		"; !needsCommit {", "; !needsCommit || MUTANT {",
		"a retained version is broken|a staged write is broken",
	},
	{
		"collection deletes above the watermark", "collect.go",
		"version < plan.Watermark", "(version < plan.Watermark || MUTANT)",
		"a retained version is broken|a staged write is broken",
	},
	{
		"a commit may name an expired write", "commit.go",
		"v.expiry(source); ", "v.expiry(source); !(MUTANT && source.Version == 0) && ",
		"a retained version is broken|a commit is doubled",
	},
	{
		"a commit may name an expired version", "commit.go",
		`reason != "" {`, `!(MUTANT && source.Version > 0) && reason != "" {`,
		"a retained version is broken",
	},
}

const mutantVariable = "CISTERN_TEST_MUTANT"

// buildMutants compiles this package's tests once, over a copy of catalog that has every mutation in it.
func buildMutants(t *testing.T) (binary string) {
	catalog, err := filepath.Abs("../catalog")
	require.NoError(t, err)
	sources := map[string]string{"mutant.go": fmt.Sprintf(`package catalog; import "os"; var mutant = os.Getenv(%q)`, mutantVariable)}
	for _, m := range mutations {
		if sources[m.file] == "" {
			source, err := os.ReadFile(filepath.Join(catalog, m.file))
			require.NoError(t, err)
			sources[m.file] = string(source)
		}
		require.Equal(t, 1, strings.Count(sources[m.file], m.old), "the mutation %q no longer applies to %s", m.name, m.file)
		sources[m.file] = strings.Replace(sources[m.file], m.old, strings.ReplaceAll(m.new, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name)), 1)
	}
	scratch, copies := t.TempDir(), map[string]string{}
	write := func(name string, contents []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(scratch, name), contents, 0o600))
		return filepath.Join(scratch, name)
	}
	for name, source := range sources {
		copies[filepath.Join(catalog, name)] = write(name, []byte(source))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": copies})
	require.NoError(t, err)
	binary = filepath.Join(scratch, "mutants.exe")
	output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", binary).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestTheSimulationFailsWithoutEachRule(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the package again")
	}
	binary := buildMutants(t)
	simulate := func(t *testing.T, mutant string, seeds int) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.run=^TestSimulation$", fmt.Sprint("-seeds=", seeds))
		cmd.Env = append(os.Environ(), mutantVariable+"="+mutant)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	output, err := simulate(t, "", defaultSeeds)
	require.NoError(t, err, "with no mutation on:\n%s", output)
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			output, err := simulate(t, m.name, 2000) // it stops at the first that fails
			require.Error(t, err, "the simulation did not notice")
			require.Regexp(t, `with -seed \d+: (`+m.violation+`)`, output)
			_, found, _ := strings.Cut(output, "with -seed ")
			t.Log("seed", strings.SplitN(found, "\n", 2)[0])
		})
	}
}
