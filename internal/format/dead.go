package format

import (
	"bytes"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/cistern/cistern/internal/errs"
)

// containerBytes is about what a Roaring container takes in memory besides its values.
const containerBytes = 64

// DeadRows is the rows of a leaf's blocks that delete their keys. Each block has a container of its own.
// A nil one has none.
type DeadRows struct{ bitmap roaring.Bitmap }

func deadPosition(block, row int) uint32 { return uint32(block<<16 | row) }

// parseDeadRows copies data, as the library would otherwise read mapped bytes at any alignment.
func parseDeadRows(data []byte) (*DeadRows, error) {
	if len(data) == 0 {
		return nil, nil
	}
	d := new(DeadRows)
	read, err := d.bitmap.ReadFrom(bytes.NewReader(data))
	//fault:dead-rows-malformed
	if err != nil || read != int64(len(data)) {
		return nil, errs.Corrupt("a leaf's dead rows are not one Roaring bitmap")
	}
	return d, nil
}

// Has reports whether a row of the leaf's block is dead.
func (d *DeadRows) Has(block, row int) bool {
	//fault:row-is-dead
	return d != nil && d.bitmap.Contains(deadPosition(block, row))
}

// Bytes returns about how much memory the rows of a leaf with that many blocks take.
func (d *DeadRows) Bytes(blocks int) int64 {
	if d == nil {
		return 0
	}
	return int64(d.bitmap.GetSizeInBytes()) + int64(containerBytes*blocks)
}

// Count checks all that reads take on trust, and returns how many rows are dead.
func (d *DeadRows) Count() (int64, error) {
	if d == nil {
		return 0, nil
	}
	if err := d.bitmap.Validate(); err != nil {
		return 0, errs.Corrupt("a leaf's dead rows: %w", err)
	}
	return int64(d.bitmap.GetCardinality()), nil
}

// deadBuilder gathers a leaf's dead rows a block at a time, so that it always knows their size.
type deadBuilder struct {
	block, leaf roaring.Bitmap
	size        int
}

func (b *deadBuilder) add(block, row int) { b.block.Add(deadPosition(block, row)) }

func (b *deadBuilder) endBlock() {
	if !b.block.IsEmpty() {
		b.block.RunOptimize()
		b.size += int(b.block.GetSerializedSizeInBytes())
		b.leaf.Or(&b.block)
		b.block.Clear()
	}
}

func (b *deadBuilder) finish() (encoded []byte) {
	if b.size > 0 {
		encoded, _ = b.leaf.ToBytes() // writing to memory cannot fail
		*b = deadBuilder{}
	}
	return encoded
}
