package traffic

import (
	"math/bits"
	"math/rand/v2"
	"time"
)

const (
	// Bins is how many equal shares of a table's rows the heat map tells apart.
	Bins = 48
	// samplesPerSecond is about the most reads that are located. Below it, all are.
	samplesPerSecond = 2048
)

// Sample returns how many reads the next stands for, or 0 if it is not in the sample.
func (r *Recorder) Sample() int64 {
	mask := r.sampleMask.Load()
	if rand.Uint32()&mask != 0 {
		return 0
	}
	return int64(mask) + 1
}

// NoteRead counts a sampled read at a position from 0 to 1. The Recorder never sees a key, so it has none to erase.
func (r *Recorder) NoteRead(position float64, reads int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live.heat[min(int(position*Bins), Bins-1)] += reads
	r.samples++
	if r.samples%(2*samplesPerSecond) == 0 { // a burst does not wait for the next tick
		r.sampleMask.Store(r.sampleMask.Load()<<1 | 1)
	}
}

// resample suits the sample to the latest rate of reads.
func (r *Recorder) resample() {
	var reads int64
	for _, n := range r.live.heat {
		reads += n
	}
	rate := float64(reads) / max(r.live.covered, time.Second/10).Seconds()
	r.sampleMask.Store(1<<bits.Len32(uint32(rate/samplesPerSecond)) - 1)
	r.samples = 0
}

// HeatReport is where the reads of a window fell.
type HeatReport struct {
	Timeline
	// Reads has, for each step, those of each bin. They are estimates when the table is busy.
	Reads [Steps][Bins]int64 `json:"reads"`
}

// Heat reports on a window, up to the last Tick.
func (r *Recorder) Heat(window string) (_ *HeatReport, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := new(HeatReport)
	report.Timeline, err = r.window(window, func(at int, i *interval) { report.Reads[at] = i.heat })
	return report, err
}
