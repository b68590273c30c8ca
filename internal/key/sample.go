package key

import (
	"math/bits"
	"math/rand/v2"
)

const (
	// Spark SQL samples 100 keys for each partition, a million at most, and triples that for its reservoirs.
	samplesPerPartition = 300
	maxSamples          = 3_000_000
	// assumedPartitions sizes the sample while the partition count is still unknown.
	assumedPartitions = 64
	candidateOverhead = 40
)

// Sampler keeps a uniform sample of partition keys: the reservoir that Spark takes of one input partition.
// Its seed is fixed, so the same input gives the same bounds.
type Sampler struct {
	random             rand.PCG
	sample             []Candidate
	capacity           int
	seen               uint64
	bytes, budgetBytes int64
}

// NewSampler sizes a sample for a partition count, 0 if unknown. The sample shrinks to stay within budgetBytes.
func NewSampler(partitions int, budgetBytes int64) *Sampler {
	return &Sampler{
		random:      *rand.NewPCG(0x43697374, 0x65726e),
		capacity:    min(samplesPerPartition*max(partitions, assumedPartitions), maxSamples),
		budgetBytes: budgetBytes,
	}
}

// Add offers some rows. It calls encode for the partition key of each that it samples, and keeps the result.
func (s *Sampler) Add(rows int, encode func(row int) []byte) {
	for row := range rows {
		s.seen++
		if len(s.sample) < s.capacity {
			s.sample = append(s.sample, Candidate{})
			s.bytes += candidateOverhead
			s.put(len(s.sample)-1, encode(row))
		} else if slot := s.randomBelow(s.seen); slot < uint64(len(s.sample)) {
			s.put(int(slot), encode(row))
		}
	}
}

func (s *Sampler) put(slot int, encoded []byte) {
	s.bytes += int64(len(encoded) - len(s.sample[slot].Key))
	s.sample[slot].Key = encoded
	// Dropping keys at random leaves the sample uniform.
	for s.bytes > s.budgetBytes && len(s.sample) > 1 {
		slot := s.randomBelow(uint64(len(s.sample)))
		last := len(s.sample) - 1
		s.bytes -= int64(len(s.sample[slot].Key)) + candidateOverhead
		s.sample[slot] = s.sample[last]
		s.sample[last] = Candidate{}
		s.sample = s.sample[:last]
		s.capacity = last
	}
}

func (s *Sampler) randomBelow(n uint64) uint64 {
	scaled, _ := bits.Mul64(s.random.Uint64(), n)
	return scaled
}

// Bounds returns bounds that split the rows about evenly among at most that many partitions.
func (s *Sampler) Bounds(partitions int) [][]byte {
	for i := range s.sample {
		s.sample[i].Weight = float32(float64(s.seen) / float64(len(s.sample)))
	}
	return Bounds(s.sample, min(partitions, len(s.sample)))
}
