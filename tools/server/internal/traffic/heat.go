package traffic

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

const (
	// Bins is how many equal shares of a table's bytes the heat map tells apart.
	Bins = 48
	// samplesPerSecond is about the most reads that are located. Below it, all are.
	samplesPerSecond = 2048
)

// example is the last sampled key of a bin, or its leading columns.
type example struct {
	columns []schema.Column
	encoded []byte
}

// weight returns how many reads this one stands for, or 0 if it is not in the sample.
func (r *Recorder) weight() int64 {
	mask := r.sampleMask.Load()
	if rand.Uint32()&mask != 0 {
		return 0
	}
	return int64(mask) + 1
}

// NoteRead counts a read of a key, or a scan from its leading columns. It keeps neither argument.
func (r *Recorder) NoteRead(v *engine.Version, prefix cell.Row) {
	if weight := r.weight(); weight > 0 && len(prefix) > 0 {
		r.locate(v, prefix, weight)
	}
}

func (r *Recorder) locate(v *engine.Version, prefix cell.Row, weight int64) {
	var room [64]byte
	encoded := key.Append(room[:0], prefix, v.Schema.Key)
	bin := binOf(v, prefix, encoded)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live.heat[bin] += weight
	if len(encoded) <= schema.MaxKeyBytes {
		r.examples[bin] = example{v.Schema.Key[:len(prefix)], append(r.examples[bin].encoded[:0], encoded...)}
	}
	if r.samples++; r.samples%(2*samplesPerSecond) == 0 { // a burst does not wait for the next tick
		r.sampleMask.Store(r.sampleMask.Load()<<1 | 1)
	}
}

func binOf(v *engine.Version, prefix cell.Row, encoded []byte) int {
	return min(int(v.Locate(prefix, encoded).Position*Bins), Bins-1)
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

// Label is a real key in a bin, or its leading columns.
type Label struct {
	Key       cell.Row // nil if none is known
	Partition int
	// Read says that the key was asked for, and so may be absent. Any other begins or ends a file.
	Read bool
}

// Labels returns a key for each bin of a version, where one is known. It prefers those that have been read.
func (r *Recorder) Labels(v *engine.Version) (labels [Bins]Label) {
	_, index := v.RangeIndexes()
	columns := v.Schema.Key
	place := func(encoded []byte, length int, read bool) {
		row := make(cell.Row, length)
		if !key.Decode(row, encoded, columns) || length < len(v.Schema.PartitionKey) && index.Partitioner != schema.Range {
			return
		}
		labels[binOf(v, row, encoded)] = Label{row, partitionOf(index, v.Schema, row, encoded), read}
	}
	// A few files for each bin are enough.
	for files := range slices.Chunk(index.Files, len(index.Files)/(4*Bins)+1) {
		place(files[len(files)-1].LastKey, len(columns), false)
		place(files[0].FirstKey, len(columns), false)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.examples {
		if n := len(e.columns); n > 0 && n <= len(columns) && slices.EqualFunc(e.columns, columns[:n], schema.Column.Equal) {
			place(slices.Clone(e.encoded), n, true)
		}
	}
	return labels
}

func partitionOf(index *format.RangeIndex, s *format.Schema, prefix cell.Row, encoded []byte) int {
	return index.Partition(prefix[:min(len(prefix), len(s.PartitionKey))], encoded, s.Key)
}
