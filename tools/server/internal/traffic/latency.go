package traffic

import (
	"math"
	"time"
)

// Each bucket of a histogram is √2 times as wide as the last, from 64 ns to minutes.
const (
	buckets          = 64
	bucketsPerOctave = 2
	leastLatency     = 64 * time.Nanosecond
)

type histogram [buckets]uint32

func (h *histogram) note(d time.Duration) {
	octaves := math.Log2(float64(max(d, leastLatency)) / float64(leastLatency))
	h[min(int(octaves*bucketsPerOctave), buckets-1)]++
}

func (h *histogram) add(other *histogram) {
	for i, n := range other {
		h[i] += n
	}
}

// quantile returns seconds, or 0 if nothing was timed.
func (h *histogram) quantile(q float64) float64 {
	var total float64
	for _, n := range h {
		total += float64(n)
	}
	rank := q * total
	for i, n := range h {
		if n > 0 && rank <= float64(n) {
			nanoseconds := float64(leastLatency) * math.Exp2((float64(i)+rank/float64(n))/bucketsPerOctave)
			return math.Round(nanoseconds) / 1e9
		}
		rank -= float64(n)
	}
	return 0
}
