package layers

import (
	"bytes"
	"math"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/query"
)

// split divides the partition keys of some layers into ranges, which can be merged side by side.
type split struct {
	// bounds are a range partitioner's. queries has one more, and each selects a partition.
	bounds  [][]byte
	queries []query.Query
}

// splitInto makes at most so many ranges, of about equal bytes. It reads nothing: the range indexes have the last key
// of each file and, unless there are very many, of each leaf.
func splitInto(ranges int, s *format.Schema, indexes []*format.RangeIndex) split {
	result := split{queries: []query.Query{query.All()}}
	if ranges == 1 {
		return result
	}
	var candidates []key.Candidate
	for _, index := range indexes {
		for i := range index.Files {
			candidates = appendCandidates(candidates, s, &index.Files[i])
		}
	}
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
	return result
}

// appendCandidates adds the partition keys at which the pieces of a file end, each with the bytes of its piece.
func appendCandidates(candidates []key.Candidate, s *format.Schema, f *format.File) []key.Candidate {
	cells := make(cell.Row, len(s.Key))
	partitionKey := cells[:len(s.PartitionKey)]
	root, err := format.ParseNode(f.CheckedRootCopy(), f.Root.Offset, s.Key, false)
	if err != nil { // it has no copy, or the scan will find the damage
		key.Decode(cells, f.LastKey, s.Key)
		return append(candidates, key.Candidate{Key: key.Append(nil, partitionKey, s.Key), Weight: float32(f.Size)})
	}
	var start int64
	for i := range root.Len() {
		root.Keys.Row(i, partitionKey, nil)
		end := root.Child(i).End()
		candidates = append(candidates, key.Candidate{Key: key.Append(nil, partitionKey, s.Key), Weight: float32(end - start)})
		start = end
	}
	return candidates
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
