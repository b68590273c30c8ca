package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
)

const (
	// A chunk ends with the batch that takes it to chunkBytes.
	chunkBytes = 512 << 10
	// mostKeptChunkBytes stops a few huge values from leaving every column with the room for one.
	mostKeptChunkBytes = 32 << 20
)

// Selection says what a scan of chunks gives.
type Selection struct {
	Queries []query.Query
	// WithDead also gives the dead keys in range. The queries must then have no conditions.
	WithDead     bool
	KeysOnly     bool
	WithWriteIDs bool
}

// Everything selects every key, dead or alive.
func Everything() Selection { return Selection{Queries: []query.Query{query.All()}, WithDead: true} }

// Chunk is some records, at least one. It is lent, and whoever has it may change it.
type Chunk struct {
	// Rows are in the stored order of the version's schema.
	Rows *batch.Vectors
	// Dead says which are dead keys, or is empty if none is.
	Dead []bool
	// WriteIDs names the layer of each, if the selection asks for that.
	WriteIDs []string
}

// IsDead reports whether a row is a dead key.
func (c *Chunk) IsDead(row int) bool { return len(c.Dead) > 0 && c.Dead[row] }

// Row fills dst with a row's first cells, which are lent.
func (c *Chunk) Row(row int, dst cell.Row) cell.Row {
	for slot := range dst {
		dst[slot] = c.Rows.Columns[slot].Cell(row)
	}
	return dst
}

// Chunks is a scan of a Pass's version. It must be stopped.
type Chunks struct {
	scanner      scanner
	withWriteIDs bool
	chunk        Chunk
}

// Chunks starts a scan, which keeps the queries.
func (v *Version) Chunks(selection Selection) *Chunks {
	columns := v.Schema.Stored
	if selection.KeysOnly {
		columns = columns[:len(v.Schema.Key)]
	}
	c := &Chunks{
		scanner:      scanner{tally: new(tally), withDead: selection.WithDead, toEnd: true},
		withWriteIDs: selection.WithWriteIDs,
		chunk:        Chunk{Rows: batch.VectorsOf(columns)},
	}
	c.scanner.start(v, selection.Queries)
	return c
}

// ScanBytes returns about how much memory a scan of chunks takes: what it reads ahead, and each track's blocks at hand.
func (v *Version) ScanBytes() int64 {
	const blocksAtHand = 4
	return passStreamBytes + tiers.TieredBytes + blocksAtHand*int64(len(v.tracks))*int64(v.blockSize)
}

// Next returns the next records, which are lent until the next call, or nil at the end or with an error.
func (c *Chunks) Next(ctx context.Context) (*Chunk, error) {
	chunk := &c.chunk
	chunk.reset()
	for chunk.Rows.Size() < chunkBytes {
		b, err := c.scanner.next(ctx, c.scanner.version.maxBatchRows)
		if err != nil {
			return nil, err
		}
		if b == nil {
			break
		}
		if err := c.add(b); err != nil {
			return nil, err
		}
	}
	if chunk.Rows.Len() == 0 {
		return nil, nil
	}
	if !slices.Contains(chunk.Dead, true) {
		chunk.Dead = chunk.Dead[:0]
	}
	return chunk, nil
}

// Stop ends any reading ahead.
func (c *Chunks) Stop() { c.scanner.stop() }

// add copies the scanner's batch.
func (c *Chunks) add(b *batch.Batch) error {
	s, chunk := &c.scanner, &c.chunk
	for i := 0; c.withWriteIDs && i < b.Len(); i++ {
		from, _ := s.source(i)
		chunk.WriteIDs = append(chunk.WriteIDs, from.Index.WriteID)
	}
	chunk.Dead = append(chunk.Dead, make([]bool, b.Len())...)
	if s.withDead && s.merger.mayHaveDead {
		dead := chunk.Dead[chunk.Rows.Len():]
		for i := range dead {
			from, row := s.source(i)
			dead[i] = from.leaf.Dead.Has(from.blockAt, row)
		}
		if slices.Contains(dead, true) {
			return chunk.Rows.AppendWithDead(b, dead)
		}
	}
	return chunk.Rows.Append(b)
}

func (c *Chunk) reset() {
	c.Dead = c.Dead[:0]
	c.WriteIDs = c.WriteIDs[:0]
	c.Rows.Reset()
	kept := 0
	for i := range c.Rows.Columns {
		kept += cap(c.Rows.Columns[i].Data)
	}
	if kept > mostKeptChunkBytes {
		c.Rows = c.Rows.Empty()
	}
}

// EachChunk calls fn with each chunk of a selection, until an error.
func (v *Version) EachChunk(ctx context.Context, selection Selection, fn func(*Chunk) error) error {
	chunks := v.Chunks(selection)
	defer chunks.Stop()
	for {
		chunk, err := chunks.Next(ctx)
		if chunk == nil {
			return err
		}
		if err := fn(chunk); err != nil {
			return err
		}
	}
}

// Small runs are read together, up to these limits, or each would cost its own round trips.
const (
	storedRuns  = 128
	storedBytes = 16 << 20
)

// EachStored is EachChunk for every row and dead key that any layer holds, hidden or not, the oldest layer's first.
// It reads few runs at a time, so its memory does not grow with the partitions.
func (v *Version) EachStored(ctx context.Context, fn func(*Chunk) error) error {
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
