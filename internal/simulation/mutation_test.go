package simulation

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv/faults"
)

// mutations each take a rule out of package catalog or layers. violation matches what the simulation must then report.
var mutations = []struct {
	faults.Fault
	violation string
}{
	{
		faults.Fault{
			Name: "the latest commit decides a swap, not the next one", Marker: "swap-winner",
			Value: "ORIGINAL && (!FAULT || current.Ref == manifest)",
		},
		"a retained version is broken|a commit is doubled|a plain failure committed",
	},
	{
		faults.Fault{
			Name: "an expired deciding commit counts as another's", Marker: "deciding-version-expired",
			Before: "if FAULT { return current, nil }",
		},
		"a retained version is broken|a commit is doubled|a plain failure committed",
	},
	{
		faults.Fault{Name: "collection deletes without committing first", Marker: "collect-needs-commit", Value: faults.Never},
		"a retained version is broken|a staged write is broken",
	},
	{
		faults.Fault{Name: "collection deletes above the watermark", Marker: "below-watermark", Value: faults.Always},
		`a retained version is broken|a staged write is broken|\S+ finds damage`, // a delete reads its own write
	},
	{
		faults.Fault{
			Name: "a commit may name an expired write", Marker: "source-expired",
			Value: "ORIGINAL && !(FAULT && source.Version == 0)",
		},
		"a retained version is broken|a commit is doubled",
	},
	{
		faults.Fault{
			Name: "a commit may name an expired version", Marker: "source-expired",
			Value: "ORIGINAL && !(FAULT && source.Version > 0)",
		},
		"a retained version is broken",
	},
	{
		faults.Fault{
			Name: "a delete does not select again", Marker: "nothing-selected",
			Value: "ORIGINAL || FAULT && len(kept) > 0",
		},
		"the rows are wrong",
	},
	{
		faults.Fault{
			Name: "a delete hides a new row that it does not select", Marker: "deletion-layers",
			Before: "if FAULT && len(result.Writes) == 1 { result.Layers = append(d.base.Layers[:len(d.base.Layers):len(d.base.Layers)], result.Writes[0].Layers...) }",
		},
		"the rows are wrong",
	},
	{
		faults.Fault{Name: "a compaction drops dead keys above the bottom", Marker: "drop-dead", Value: faults.Always},
		"the rows are wrong",
	},
	{
		faults.Fault{
			Name: "a compaction does not check that its inputs are still there", Marker: "merged-layers-found",
			Before: "if FAULT && at >= 0 { inputs = base.Layers[at:min(at+len(inputs), len(base.Layers))] }",
		},
		"the rows are wrong",
	},
	{
		faults.Fault{
			Name: "a compaction drops the layers that came after its inputs", Marker: "merged-layers-replaced",
			Before: "if FAULT { end = len(base.Layers) }",
		},
		"the rows are wrong",
	},
	{
		faults.Fault{Name: "a replay is looked for only at the start", Marker: "batch-replayed", Value: faults.Never},
		"a batch is doubled",
	},
	{
		faults.Fault{Name: "a skipped batch passes for a replay", Marker: "batch-committed", Value: faults.Always},
		"a batch is lost",
	},
	{
		faults.Fault{Name: "a rebuild is not guarded", Marker: "rebuild-guard", Value: faults.Never},
		"a mistake goes live",
	},
	{
		faults.Fault{
			Name: "a rebuild forgets the streams", Marker: "reset",
			Before: "if FAULT { next.Streams = nil }",
		},
		"a stream is lost",
	},
	{
		faults.Fault{Name: "an append passes a rebuild", Marker: "append-after-reset", Value: faults.Never},
		"a write passes a rebuild or a rollback",
	},
	{
		faults.Fault{Name: "a delete that selects again passes a rebuild", Marker: "delete-after-reset", Value: faults.Never},
		"a write passes a rebuild or a rollback",
	},
	{
		faults.Fault{Name: "an append passes a hold", Marker: "append-to-held", Value: faults.Never},
		"a commit passes a hold",
	},
	{
		faults.Fault{
			Name: "a merge in doubt is discarded", Marker: "discard-merge",
			Value: "ORIGINAL || FAULT && err != nil",
		},
		"a retained version is broken",
	},
	{
		faults.Fault{Name: "a merge catches up over a rollback", Marker: "catch-up-after-reset", Value: faults.Never},
		"the rows are wrong",
	},
	{
		faults.Fault{Name: "a merge that catches up drops every dead key", Marker: "dead-key-needed", Value: faults.Never},
		"the rows are wrong",
	},
	{
		faults.Fault{Name: "an incremental rebuild goes on rows that have changed", Marker: "overlay-rows-changed", Value: faults.Never},
		"the rows are wrong",
	},
	{
		faults.Fault{Name: "an incremental rebuild keeps to the layers that it compared", Marker: "overlay-on-compacted", Value: faults.Always},
		"a commit is lost",
	},
}

// buildMutants compiles this package's tests once, with every mutation in them.
func buildMutants(t *testing.T) (binary string) {
	var all []faults.Fault
	for _, m := range mutations {
		all = append(all, m.Fault)
	}
	overlay := faults.Overlay(t, "..", all)
	binary = filepath.Join(t.TempDir(), "mutants.exe")
	output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput()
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
		cmd.Env = append(os.Environ(), faults.Variable+"="+mutant, "GOMAXPROCS=1") // only one process runs at a time
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	// The rest of the seeds are TestSimulation's: this only shows that the copies are sound.
	output, err := simulate(t, "", 6)
	require.NoError(t, err, "with no mutation on:\n%s", output)
	for _, m := range mutations {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			output, err := simulate(t, m.Name, 2000) // it stops at the first that fails
			require.Error(t, err, "the simulation did not notice")
			require.Regexp(t, `with -seed \d+: (`+m.violation+`)`, output)
			_, found, _ := strings.Cut(output, "with -seed ")
			t.Log("seed", strings.SplitN(found, "\n", 2)[0])
		})
	}
}
