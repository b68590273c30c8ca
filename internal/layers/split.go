package layers

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/query"
)

const (
	// A merge has up to fewRanges smaller ones, before its ranges grow to the usual size of a partition.
	fewRanges       = 4
	samplesPerRange = 64
)

// split divides the partition keys of some layers into ranges, which can be merged side by side.
type split struct {
	// bounds are a range partitioner's. queries has one more, and each selects a partition.
	bounds  [][]byte
	queries []query.Query
	// largestBlock is the size of the largest that was sampled.
	largestBlock int64
}

// rangesFor does not go by the cores, so that every machine makes the same partitions. Each range opens every layer anew,
// so a small one pays only if it is larger than what its scan holds.
func (w Work) rangesFor(bytes, scanBytes int64) int {
	return max(w.partitionsFor(bytes), int(min(bytes/scanBytes, fewRanges)))
}

// splitInto makes at most so many ranges, of about equal bytes. The keys in the range indexes would not do for that:
// one leaf may index most of a layer.
func splitInto(ctx context.Context, ranges int, inputs *engine.Version) (split, error) {
	result := split{queries: []query.Query{query.All()}}
	if ranges == 1 {
		return result, nil
	}
	samples, err := inputs.SampleBlocks(ctx, ranges*samplesPerRange)
	if err != nil {
		return split{}, err
	}
	candidates := make([]key.Candidate, len(samples))
	for i, sample := range samples {
		candidates[i] = key.Candidate{Key: sample.PartitionKey, Weight: 1}
		result.largestBlock = max(result.largestBlock, sample.Bytes)
	}
	s := inputs.Schema
	for _, bound := range key.Bounds(candidates, ranges) { // which sorts them
		last := make(cell.Row, len(s.PartitionKey))
		key.Decode(last, bound, s.Key)
		next, ok := keyAfter(last, s)
		if !ok || bytes.Equal(bound, candidates[len(candidates)-1].Key) {
			continue
		}
		result.queries[len(result.queries)-1].End = last
		result.queries = append(result.queries, query.Query{Start: next, ThroughEnd: true})
		result.bounds = append(result.bounds, bound)
	}
	return result, nil
}

// keyAfter returns the least partition key that is above one, unless that ends with the greatest integer.
func keyAfter(partitionKey cell.Row, s *format.Schema) (cell.Row, bool) {
	next := slices.Clone(partitionKey)
	last := &next[len(next)-1]
	switch {
	case cell.IsBytes(&s.Key[len(next)-1].Type):
		last.Bytes = slices.Concat(last.Bytes, []byte{0})
	case last.Int == math.MaxInt64:
		return nil, false
	default:
		last.Int++
	}
	return next, true
}
