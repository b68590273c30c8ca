package tiers

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
)

// A row's value in the shared cache is
//
//	checksum (4 bytes) | encoded key | Answer
//
// The checksum is of the layer's identity and then the rest, so a row cannot pass for another layer's. No key's
// encoding starts with another's, so one that is compared whole cannot pass for another key's. Only keys that the layer has are shared.
const checksumBytes = 4

// After blocksInARow have come from the shared cache, it is taken to have the layer's blocks.
const blocksInARow = 4

// rowSeed starts the checksum of each of a layer's rows.
func rowSeed(index *format.RangeIndex, ref format.Ref) uint32 {
	return format.Checksum(ref.CRC, []byte(index.WriteID))
}

func (l *Layer) appendSharedRow(dst, encoded []byte, answer Answer) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, checksumBytes)...)
	dst = append(append(dst, encoded...), answer...)
	binary.LittleEndian.PutUint32(dst[start:], format.Checksum(l.rowSeed, dst[start+checksumBytes:]))
	return dst
}

// parseSharedRow lends the Answer in a value, or returns nil if that is not the layer's for the key.
func (l *Layer) parseSharedRow(value, encoded []byte) Answer {
	if len(value) < checksumBytes || binary.LittleEndian.Uint32(value) != format.Checksum(l.rowSeed, value[checksumBytes:]) {
		return nil
	}
	rest, isOfKey := bytes.CutPrefix(value[checksumBytes:], encoded)
	answer := Answer(rest)
	if !isOfKey || len(answer) == 0 || len(answer) > maxAnswerBytes {
		return nil
	}
	if record, isRow := answer.Record(); isRow && record.Suits(l.Index.Schema) || answer.IsDead() && len(record) == 0 {
		return answer
	}
	return nil
}

// HasSharedRows reports whether a lookup, which would otherwise fetch a piece, should first ask the shared cache for its row.
func (p Place) HasSharedRows() bool {
	l := p.File.Layer
	if !l.isShared() || p.IsBlock() && (!p.Parent.IsSparse(p.Position, 1) || p.isOnDisk()) {
		return false
	}
	return l.sharedBlocksInARow.Load() < blocksInARow || l.Source.Cache.Pattern() == ScatteredKeys
}

// noteSharedPiece follows the shared cache's reply about a piece.
func (l *Layer) noteSharedPiece(p Place, isHit bool) {
	switch {
	case !p.IsBlock():
	case !isHit:
		l.sharedBlocksInARow.Store(0)
	case l.sharedBlocksInARow.Load() < blocksInARow:
		l.sharedBlocksInARow.Add(1)
	}
}

// RowWant asks the shared cache for a key's row in a layer.
type RowWant struct {
	Layer *Layer
	Key   []byte // encoded
	// Answer is set if the shared cache has it right.
	Answer Answer
}

// FetchRows asks the shared cache for some rows in one call, and keeps those that it has in memory, with some uses.
// Any failure is only a miss.
func (s *Source) FetchRows(ctx context.Context, wants []RowWant, uses int, reads *Reads) {
	names := rowKeys(wants)
	start := time.Now()
	lent, err := s.Shared.Get(ctx, names)
	if ctx.Err() != nil {
		return
	}
	fetch := Fetch{Tier: Shared, Time: time.Since(start), Err: err}
	lent = lent[:min(len(lent), len(wants))]
	for _, value := range lent {
		fetch.Bytes += int64(len(value))
	}
	values := make([]byte, 0, fetch.Bytes)
	hits := 0
	for i, value := range lent {
		if value == nil {
			continue
		}
		w := &wants[i]
		values = append(values, value...)
		w.Answer = w.Layer.parseSharedRow(values[len(values)-len(value):], w.Key)
		if w.Answer == nil {
			s.failed(Shared, fmt.Errorf("the shared cache holds the wrong bytes for %s", names[i]))
			continue
		}
		w.Layer.Kept.Keep(w.Key, w.Answer, uses)
		hits++
		reads.Bytes += int64(len(value))
	}
	reads.SharedHits += hits
	s.fetched(fetch)
	// A row that is not there is no miss yet: its block is asked for next.
	s.update(Shared, func(t *TierStats) { t.Hits += int64(hits) })
}

// rowKeys returns the names of rows in the shared cache. They share one allocation.
func rowKeys(wants []RowWant) []string {
	names := make([]string, len(wants))
	all := make([]byte, 0, len(wants)*rowKeyLength)
	for i, w := range wants {
		start := len(all)
		all = w.Layer.appendRowKey(all, xxhash.Sum64(w.Key))
		names[i] = raw.String(all[start:])
	}
	return names
}
