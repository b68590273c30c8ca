package build

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/key"
)

// Duplicate is the error for two rows with one key. Rows count from 1, in the order that they were added.
type Duplicate struct {
	Key           string
	First, Second int64
}

func (*Duplicate) Error() string { return errs.ErrDuplicateKey.Error() }

var errDamagedRecord = errors.New("a sorted row came back damaged from memory or the temporary directory")

// progressRows is how often a merge reports, and looks for cancellation.
const progressRows = 1 << 14

// copyRows writes one row for each distinct key. Each row is held back until the next shows whether it is a duplicate.
func (b *Builder) copyRows(ctx context.Context, records *extsort.Merger, files *layerWriter) error {
	var heldKey, heldValue []byte
	row := make(cell.Row, len(b.schema.Stored))
	write := func() error {
		dead, ok := b.decode(row, heldKey, heldValue)
		switch {
		case !ok:
			return errDamagedRecord
		case dead && b.config.DropDead:
			return nil
		default:
			return files.add(row, dead)
		}
	}
	var count int64
	for ; records.Next(); count++ {
		if count%progressRows == progressRows-1 {
			b.progress(progressRows)
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		sortKey, value := records.Record()
		switch {
		case count == 0:
		case !bytes.Equal(sortKey, heldKey):
			if err := write(); err != nil {
				return err
			}
		case b.config.Keep == KeepFirst:
			continue
		case b.config.Keep == KeepNone:
			b.decode(row, heldKey, heldValue)
			return &Duplicate{cell.Describe(row[:len(b.schema.Key)], b.schema.Key), rowNumber(heldValue), rowNumber(value)}
		}
		heldKey = append(heldKey[:0], sortKey...)
		heldValue = append(heldValue[:0], value...)
	}
	if err := records.Err(); err != nil || count == 0 {
		return err
	}
	b.progress(count % progressRows)
	return write()
}

func rowNumber(value []byte) int64 {
	number, _ := binary.Uvarint(value)
	return int64(number >> 1)
}

// decode undoes Add. The cells borrow from the record.
func (b *Builder) decode(row cell.Row, sortKey, value []byte) (dead, ok bool) {
	if b.hashed() {
		sortKey = sortKey[partitionTagBytes:]
	}
	keys := len(b.schema.Key)
	number, numberBytes := binary.Uvarint(value)
	dead = number&1 != 0
	ok = numberBytes > 0 && key.Decode(row[:keys], sortKey, b.schema.Key)
	value = value[max(numberBytes, 0):]
	for slot := keys; ok && !dead && slot < len(row); slot++ {
		value, ok = cell.Next(value, &b.schema.Stored[slot], &row[slot])
	}
	return dead, ok && len(value) == 0
}
