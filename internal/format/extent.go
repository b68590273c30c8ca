package format

import (
	"hash/crc32"

	"github.com/cistern/cistern/internal/errs"
)

//fault:crc-polynomial
var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues a CRC-32C, which starts at 0, over data.
func Checksum(crc uint32, data []byte) uint32 { return crc32.Update(crc, castagnoli, data) }

// Extent refers to a range of a data file's bytes.
type Extent struct{ Offset, Length, CRC uint32 }

// End returns the offset after the last byte.
func (e Extent) End() int64 { return int64(e.Offset) + int64(e.Length) }

// Check reports whether data are the extent's bytes.
func (e Extent) Check(data []byte) error {
	//fault:extent-checksum
	if Checksum(0, data) != e.CRC {
		return errs.Corrupt("%d bytes do not match their checksum", e.Length)
	}
	return nil
}
