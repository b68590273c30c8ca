package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutations each take a rule out of package catalog or layers. In the new text, MUTANT is true while that one is being tried.
var mutations = []struct{ name, file, old, new, violation string }{
	{
		"the latest commit decides a swap, not the next one", "catalog/commit.go",
		"return winner == manifest, nil", "return winner == manifest && (!MUTANT || current.Ref == manifest), nil",
		"a retained version is broken|a commit is doubled|a plain failure committed",
	},
	{
		"an expired deciding commit counts as another's", "catalog/commit.go",
		"case deciding < current.Oldest:", "case MUTANT && deciding < current.Oldest: return current, nil; case deciding < current.Oldest:",
		"a retained version is broken|a commit is doubled|a plain failure committed",
	},
	{
		"collection deletes without committing first", "catalog/collect.go",
		"; !needsCommit {", "; !needsCommit || MUTANT { needsCommit = false",
		"a retained version is broken|a staged write is broken",
	},
	{
		"collection deletes above the watermark", "catalog/collect.go",
		"object.version < plan.Watermark", "(object.version < plan.Watermark || MUTANT)",
		`a retained version is broken|a staged write is broken|\S+ finds damage`, // a delete reads its own write
	},
	{
		"a commit may name an expired write", "catalog/commit.go",
		"v.expiry(source); ", "v.expiry(source); !(MUTANT && source.Version == 0) && ",
		"a retained version is broken|a commit is doubled",
	},
	{
		"a commit may name an expired version", "catalog/commit.go",
		`reason != "" {`, `!(MUTANT && source.Version > 0) && reason != "" {`,
		"a retained version is broken",
	},
	{
		"a delete does not select again", "layers/delete.go",
		"if len(added.index.Files) == 0 {", "if len(added.index.Files) == 0 || MUTANT && len(kept) > 0 {",
		"the rows are wrong",
	},
	{
		"a delete hides a new row that it does not select", "layers/delete.go",
		"result.Rows = d.rows",
		"result.Rows = d.rows; if MUTANT && len(result.Writes) == 1 { result.Layers = append(d.base.Layers[:len(d.base.Layers):len(d.base.Layers)], result.Writes[0].Layers...) }",
		"the rows are wrong",
	},
	{
		"a compaction drops dead keys above the bottom", "layers/merge.go",
		"config.DropDead = from == 0", "config.DropDead = from == 0 || MUTANT",
		"the rows are wrong",
	},
	{
		"a compaction does not check that its run is still there", "catalog/stack.go",
		"at := slices.Index(base.Layers, run[0])",
		"at := slices.Index(base.Layers, run[0]); if MUTANT && at >= 0 { run = base.Layers[at:min(at+len(run), len(base.Layers))] }",
		"the rows are wrong",
	},
	{
		"a compaction drops the layers that came after its run", "catalog/stack.go",
		"layers := slices.Clone(base.Layers[:at])", "layers := slices.Clone(base.Layers[:at]); if MUTANT { end = len(base.Layers) }",
		"the rows are wrong",
	},
	{
		"a replay is looked for only at the start", "catalog/publish.go",
		"if base.HasBatch(batch) {", "if base.HasBatch(batch) && !MUTANT {",
		"a batch is doubled",
	},
	{
		"a skipped batch passes for a replay", "catalog/stream.go",
		"case number == batch.Number:", "case number == batch.Number || MUTANT:",
		"a batch is lost",
	},
	{
		"a rebuild is not guarded", "catalog/publish.go",
		"if len(mistakes) > 0 {", "if len(mistakes) > 0 && !MUTANT {",
		"a mistake goes live",
	},
	{
		"a rebuild forgets the streams", "catalog/commit.go",
		"next.ResetVersion = next.Version", "next.ResetVersion = next.Version; if MUTANT { next.Streams = nil }",
		"a stream is lost",
	},
	{
		"an append passes a rebuild", "catalog/stack.go",
		"v.CheckNotReset(format.WriteBase(write.WriteID)); err != nil", "v.CheckNotReset(format.WriteBase(write.WriteID)); err != nil && !MUTANT",
		"a write passes a rebuild or a rollback",
	},
	{
		"a delete that selects again passes a rebuild", "catalog/stack.go",
		"base.CheckNotReset(began.Version)); err != nil", "base.CheckNotReset(began.Version)); err != nil && !MUTANT",
		"a write passes a rebuild or a rollback",
	},
	{
		"an append passes a hold", "catalog/stack.go",
		"case v.Held:", "case v.Held && !MUTANT:",
		"a commit passes a hold",
	},
	{
		"a merge in doubt is discarded", "layers/compact.go",
		"if merged.Manifest == nil {", "if merged.Manifest == nil || MUTANT && err != nil {",
		"a retained version is broken",
	},
	{
		"a merge catches up over a rollback", "layers/compact.go",
		"current.ResetVersion != c.base.ResetVersion", "current.ResetVersion != c.base.ResetVersion && !MUTANT",
		"the rows are wrong",
	},
	{
		"a merge that catches up drops every dead key", "layers/merge.go",
		"needed[i] = !r.Dead", "needed[i] = !r.Dead && !MUTANT",
		"the rows are wrong",
	},
}

const mutantVariable = "CISTERN_TEST_MUTANT"

// buildMutants compiles this package's tests once, over copies of the sources that have every mutation in them.
func buildMutants(t *testing.T) (binary string) {
	internal, err := filepath.Abs("..")
	require.NoError(t, err)
	sources := map[string]string{}
	for _, m := range mutations {
		pkg := path.Dir(m.file)
		sources[pkg+"/mutant.go"] = fmt.Sprintf(`package %s; import "os"; var mutant = os.Getenv(%q)`, pkg, mutantVariable)
		if sources[m.file] == "" {
			source, err := os.ReadFile(filepath.Join(internal, m.file))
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
		copies[filepath.Join(internal, name)] = write(strings.ReplaceAll(name, "/", "_"), []byte(source))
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
		cmd.Env = append(os.Environ(), mutantVariable+"="+mutant, "GOMAXPROCS=1") // only one process runs at a time
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	// The rest of the seeds are TestSimulation's: this only shows that the copies are sound.
	output, err := simulate(t, "", 6)
	require.NoError(t, err, "with no mutation on:\n%s", output)
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			output, err := simulate(t, m.name, 2000) // it stops at the first that fails
			require.Error(t, err, "the simulation did not notice")
			require.Regexp(t, `with -seed \d+: (`+m.violation+`)`, output)
			_, found, _ := strings.Cut(output, "with -seed ")
			t.Log("seed", strings.SplitN(found, "\n", 2)[0])
		})
	}
}
