package simulation

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const defaultSeeds = 40

var (
	seeds    = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	onlySeed = flag.Uint64("seed", 0, "simulate only this seed, and log every store call")
)

// events must each be met by some seed.
var events = []string{
	"rebuild", "rollback", "hold", "release", "collect", "read", "wrong clock", "commit refused", "commit outcome unknown",
	"no such version", "Swap lost reply", "Swap late", "Swap outage", "Swap retried", "Swap crash after", "Create late", "Delete failed", "List failed",
	"append", "staged append", "new column", "batch", "append unchanged", "delete", "delete unchanged", "delete selects again",
	"compact", "merge after an append", "merge above the bottom", "merge under newer layers", "merge under a hold", "merge to make room",
	"merge that catches up", "delete in parts", "guard", "skipped batch", "unconfirmed batch", "marker",
	"incremental rebuild", "incremental rebuild of no change", "incremental rebuild that merges", "incremental rebuild in full",
	"incremental rebuild after a compaction",
}

func TestSimulation(t *testing.T) {
	seen := coverage{}
	if *onlySeed != 0 {
		run := simulate(t, *onlySeed, seen)
		t.Log("\n" + strings.Join(run.trace, "\n"))
		require.NoError(t, run.violation)
		return
	}
	// Any change to the store calls moves the rare events to other seeds, so a whole run goes on until it has met them.
	goesOn := func(seed uint64) bool {
		return *seeds >= defaultSeeds && seed <= 10*defaultSeeds && slices.ContainsFunc(events, func(e string) bool { return seen[e] == 0 })
	}
	for seed := uint64(1); (seed <= *seeds || goesOn(seed)) && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if violation := simulate(t, seed, seen).violation; violation != nil {
				t.Fatalf("with -seed %d: %v", seed, violation)
			}
		})
	}
	t.Log(seen)
	if t.Failed() || *seeds < defaultSeeds {
		return
	}
	for _, event := range events {
		assert.Positive(t, seen[event], "no seed met: %s", event)
	}
}

func TestASeedAlwaysRunsTheSame(t *testing.T) {
	for seed := uint64(1); seed <= *seeds/10; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			first := simulate(t, seed, coverage{}).trace
			require.NotEmpty(t, first)
			require.Equal(t, first, simulate(t, seed, coverage{}).trace)
		})
	}
}
