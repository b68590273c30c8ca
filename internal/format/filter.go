package format

import (
	"github.com/bits-and-blooms/bloom/v3"
	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/raw"
)

// LineBytes is the size of a filter line, and the alignment of a leaf: a probe touches one cache line.
const LineBytes = 64

const (
	lineBits         = 8 * LineBytes
	filterBitsPerKey = 10
	filterProbes     = 6
	probeMultiplier  = 0x9e3779b97f4a7c15
	probeShift       = 64 - 9
)

// Filter is a leaf's bloom filter of partition keys.
type Filter []byte

// FilterHash hashes an encoded partition key.
func FilterHash(encoded []byte) uint64 { return xxhash.Sum64(encoded) }

func filterLines(keys int) int { return (keys*filterBitsPerKey + lineBits - 1) / lineBits }

func lineOf(hash uint64, lines int) int { return int(hash >> 32 * uint64(lines) >> 32) }

// Prefetch starts loading the line that MayContain will read.
func (f Filter) Prefetch(hash uint64) {
	at := lineOf(hash, len(f)/LineBytes) * LineBytes
	raw.Prefetch(f, at, at)
}

// MayContain reports false only if no partition key with this hash is in the leaf.
func (f Filter) MayContain(hash uint64) bool {
	line := (*[LineBytes]byte)(f[lineOf(hash, len(f)/LineBytes)*LineBytes:])
	all := byte(1)
	for range filterProbes {
		hash *= probeMultiplier
		all &= line[hash>>(probeShift+3)] >> (hash >> probeShift & 7)
	}
	return all != 0
}

// probes returns the positions, in the whole filter, of a hash's bits.
func probes(hash uint64, lines int) (positions [filterProbes]uint64) {
	start := uint64(lineOf(hash, lines)) * lineBits
	for i := range positions {
		hash *= probeMultiplier
		positions[i] = start + hash>>probeShift
	}
	return positions
}

func appendFilter(dst []byte, hashes []uint64) []byte {
	lines := filterLines(len(hashes))
	if lines == 0 {
		return dst
	}
	words := bloom.New(uint(lines*lineBits), filterProbes).BitSet().Words()
	for _, hash := range hashes {
		line := (*[lineBits / 64]uint64)(words[lineOf(hash, lines)*lineBits/64:])
		for range filterProbes {
			hash *= probeMultiplier
			line[hash>>(probeShift+6)] |= 1 << (hash >> probeShift & 63)
		}
	}
	for _, word := range words {
		dst = le.AppendUint64(dst, word)
	}
	return dst
}

// Audit copies the filter into the bloom library, and returns a MayContain that shares no probing code with reads.
func (f Filter) Audit() func(hash uint64) bool {
	words := make([]uint64, len(f)/8)
	for i := range words {
		words[i] = le.Uint64(f[8*i:])
	}
	filter := bloom.FromWithM(words, uint(8*len(f)), filterProbes)
	return func(hash uint64) bool {
		positions := probes(hash, len(f)/LineBytes)
		return filter.TestLocations(positions[:])
	}
}
