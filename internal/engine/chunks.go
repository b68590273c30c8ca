package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
)

const (
	// A chunk ends with the batch that takes it to chunkBytes.
	chunkBytes = 512 << 10
	// mostKeptChunkBytes stops a few huge values from leaving every column with the room for one.
	mostKeptChunkBytes = 32 << 20
)

// ChunkFunc is given some rows, in the stored order of the version's schema. dead says which are dead keys, or is empty
// if none is. Both are lent, and it may change them.
type ChunkFunc func(rows *batch.Vectors, dead []bool) error

// chunk gathers a scan's batches.
type chunk struct {
	rows *batch.Vectors
	dead []bool
}

// EachChunk calls fn with the rows of a selection from a Pass's version, in order, until an error.
func (v *Version) EachChunk(ctx context.Context, selection Selection, fn ChunkFunc) error {
	columns := v.Schema.Stored
	if selection.KeysOnly {
		columns = columns[:len(v.Schema.Key)]
	}
	c := chunk{rows: batch.VectorsOf(columns)}
	s := scanner{tally: new(tally), withDead: selection.WithDead, toEnd: true}
	s.start(v, selection.Queries)
	defer s.stop()
	for {
		b, err := s.next(ctx, v.maxBatchRows)
		if err != nil {
			return err
		}
		if b == nil {
			return c.flush(fn)
		}
		if err := c.add(&s, b); err != nil {
			return err
		}
		if c.rows.Size() < chunkBytes {
			continue
		}
		if err := c.flush(fn); err != nil {
			return err
		}
	}
}

// add copies the scanner's batch.
func (c *chunk) add(s *scanner, b *batch.Batch) error {
	before := c.rows.Len()
	c.dead = append(c.dead, make([]bool, b.Len())...)
	dead := c.dead[before:]
	if s.withDead && s.merger.mayHaveDead {
		for i := range dead {
			from, row := s.source(i)
			dead[i] = from.leaf.Dead.Has(from.blockAt, row)
		}
		if slices.Contains(dead, true) {
			return c.rows.AppendWithDead(b, dead)
		}
	}
	return c.rows.Append(b)
}

func (c *chunk) flush(fn ChunkFunc) error {
	if c.rows.Len() == 0 {
		return nil
	}
	if !slices.Contains(c.dead, true) {
		c.dead = c.dead[:0]
	}
	err := fn(c.rows, c.dead)
	c.dead = c.dead[:0]
	c.rows.Reset()
	kept := 0
	for i := range c.rows.Columns {
		kept += cap(c.rows.Columns[i].Data)
	}
	if kept > mostKeptChunkBytes {
		c.rows = c.rows.Empty()
	}
	return err
}

// Small runs are read together, up to these limits, or each would cost its own round trips.
const (
	storedRuns  = 128
	storedBytes = passCacheBytes / 4
)

// EachStored is EachChunk for every row and dead key that any layer holds, hidden or not, the oldest layer's first.
// It reads few runs at a time, so its memory does not grow with the partitions.
func (v *Version) EachStored(ctx context.Context, fn ChunkFunc) error {
	part := new(*v)
	for left := v.tracks; len(left) > 0; left = left[:len(left)-len(part.tracks)] {
		part.tracks = lastTogether(left)
		if err := part.EachChunk(ctx, Everything(), fn); err != nil {
			return err
		}
	}
	return nil
}

// lastTogether returns the last track, and those of its layer before it that are to be read with it.
func lastTogether(tracks []track) []track {
	last := len(tracks) - 1
	from := last
	bytes := tracks[last].run.Bytes
	for ; from > 0 && len(tracks)-from < storedRuns && tracks[from-1].level == tracks[last].level; from-- {
		bytes += tracks[from-1].run.Bytes
		if bytes > storedBytes {
			break
		}
	}
	return tracks[from:]
}
