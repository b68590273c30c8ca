// Package traffic keeps the last hour of one table's reads, in fixed memory: what each tier did, and where in the
// table the reads fell.
package traffic

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
)

// Steps is how many equal stretches of time a window has.
const Steps = 60

// windows has the length of each, by name.
var windows = map[string]time.Duration{"2m": 2 * time.Minute, "10m": 10 * time.Minute, "1h": time.Hour}

// Recorder is safe for concurrent use.
type Recorder struct {
	// One read in sampleMask+1 is located.
	sampleMask atomic.Uint32
	_          [60]byte // every read loads the mask, and should not lose it to a write of the rest
	fetches    atomic.Int64

	mu      sync.Mutex
	live    interval // since the last Tick
	samples int      // in live
	ticked  time.Time
	counted [tierCount]counts // by then
	rings   map[time.Duration]*[Steps]interval
}

// interval is what happened in one step of a window.
type interval struct {
	number  int64 // of steps since 1970
	covered time.Duration
	version int64 // served at its end
	tiers   [tierCount]tierActivity
	heat    [Bins]int64
}

func (i *interval) add(other *interval) {
	i.covered += other.covered
	i.version = other.version
	for t := range i.tiers {
		i.tiers[t].add(&other.tiers[t])
	}
	for bin, reads := range other.heat {
		i.heat[bin] += reads
	}
}

// New returns a Recorder, whose Tick should be called about once a second.
func New() *Recorder {
	r := &Recorder{ticked: time.Now(), rings: map[time.Duration]*[Steps]interval{}}
	for _, window := range windows {
		r.rings[window/Steps] = new([Steps]interval)
	}
	return r
}

// Tick files what has been noted since the last one, with the growth of the table's counters. It reads those under
// its lock, so that they never seem to go back.
func (r *Recorder) Tick(read func() table.Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	stats := read()
	r.live.covered = now.Sub(r.ticked)
	r.live.version = stats.Version
	r.ticked = now
	r.countTiers(&stats)
	for step, ring := range r.rings {
		number := now.UnixNano() / int64(step)
		slot := &ring[number%Steps]
		if slot.number != number {
			*slot = interval{number: number}
		}
		slot.add(&r.live)
	}
	r.resample()
	r.live = interval{}
}

// Timeline says when each step of a report was.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds float64   `json:"step_seconds"`
	// Seconds is how much of each step was recorded: less than all of the last, and none before the server started.
	Seconds [Steps]float64 `json:"seconds"`
	// Versions has the one that was served at the end of each step, or 0.
	Versions [Steps]int64 `json:"versions"`
}

// window lends each recorded step of a window, oldest first. The caller holds mu.
func (r *Recorder) window(name string, visit func(at int, i *interval)) (Timeline, error) {
	step := windows[name] / Steps
	if step == 0 {
		return Timeline{}, errs.Invalid("window %q is not one of 2m, 10m and 1h", name)
	}
	first := r.ticked.UnixNano()/int64(step) - Steps + 1
	t := Timeline{Start: time.Unix(0, first*int64(step)).UTC(), StepSeconds: step.Seconds()}
	for at := range Steps {
		number := first + int64(at)
		if i := &r.rings[step][number%Steps]; i.number == number {
			t.Seconds[at] = i.covered.Round(time.Microsecond).Seconds()
			t.Versions[at] = i.version
			visit(at, i)
		}
	}
	return t, nil
}
