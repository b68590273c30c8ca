package traffic_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/tools/server/internal/traffic"
)

func idle() table.Stats { return table.Stats{} }

func TestWindowsForgetAndQuantilesAreClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := traffic.New()
		for i := range 1000 {
			r.NoteFetch(tiers.Fetch{Tier: tiers.Store, Time: time.Duration(i) * 100 * time.Microsecond})
		}
		stats := func() table.Stats { return table.Stats{Tiers: [...]tiers.TierStats{tiers.Store: {Requests: 1000}}} }
		stored := func(window string) traffic.Measure {
			r.Tick(stats)
			report, err := r.Tiers(window)
			require.NoError(t, err)
			return report.Tiers[tiers.Store].Total
		}
		assert.InEpsilon(t, 0.050, stored("2m").P50, 0.1)
		assert.InEpsilon(t, 0.099, stored("2m").P99, 0.42)
		time.Sleep(2 * time.Minute)
		assert.Zero(t, stored("2m"))
		assert.EqualValues(t, 1000, stored("10m").Requests)
		time.Sleep(time.Hour)
		assert.Zero(t, stored("1h"))
	})
}

func TestALookupThatMayHaveWaitedIsNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := traffic.New()
		waited := r.Start()
		time.Sleep(time.Second)
		r.NoteFetch(tiers.Fetch{Tier: tiers.Shared})
		waited.Stop(1)
		cached := r.Start()
		time.Sleep(10 * time.Microsecond)
		cached.Stop(10)
		r.Tick(idle)
		report, err := r.Tiers("2m")
		require.NoError(t, err)
		assert.InEpsilon(t, 1e-6, report.Tiers[tiers.Memory].Total.P99, 0.42)
	})
}

func TestSampledReadsAddUp(t *testing.T) {
	r := traffic.New()
	read := func(position float64) {
		if reads := r.Sample(); reads > 0 {
			r.NoteRead(position, reads)
		}
	}
	for i := range 400_000 {
		read(0)
		if i%4 == 0 {
			read(1)
		}
	}
	r.Tick(idle)
	report, err := r.Heat("1h")
	require.NoError(t, err)
	reads := report.Reads[traffic.Steps-1]
	assert.InEpsilon(t, 400_000, reads[0], 0.15)
	assert.InEpsilon(t, 100_000, reads[traffic.Bins-1], 0.15)
}
