package extsort

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cistern/cistern/internal/cell"
)

// A page is some rows of a run, a column after another, and is what a merge reads at a time:
//
//	page     length u32, CRC u32 of the rest, rows u32, each column, slack
//	column   1 and a byte for each row if it has nulls, else 0; then a base u64 and integers, or integers that end its strings, and those
//	integers width u8, and each in that many bytes
//
// A row that is too large for a page has one to itself, after a key page: a copy with only the columns to sort by. So a
// merge need not read the row until it is due.
const (
	pageHeaderBytes = 8
	// keyPageFlag is set in a key page's count of rows.
	keyPageFlag = 1 << 31
	// slackBytes let any integer be read and written as 8 bytes.
	slackBytes = 8
)

var le = binary.LittleEndian

func pageLength(header []byte) int { return int(le.Uint32(header)) }

func isKeyPage(page []byte) bool { return le.Uint32(page[pageHeaderBytes:])&keyPageFlag != 0 }

// appendKeyPage is appendPage for the one row of a key page.
func appendKeyPage(dst []byte, key cell.Columns) []byte {
	start := len(dst)
	dst = appendPage(dst, key, 0, 1)
	le.PutUint32(dst[start+pageHeaderBytes:], 1|keyPageFlag)
	return dst
}

// appendPage adds the rows from one position up to another. It leaves the CRC to whoever puts the page in a file.
func appendPage(dst []byte, rows cell.Columns, from, to int) []byte {
	start := len(dst)
	dst = le.AppendUint32(le.AppendUint64(dst, 0), uint32(to-from))
	for i := range rows {
		v := &rows[i]
		if len(v.Nulls) > 0 && slices.Contains(v.Nulls[from:to], true) {
			dst = appendNulls(append(dst, 1), v.Nulls[from:to])
		} else {
			dst = append(dst, 0)
		}
		if v.Offsets == nil {
			least, greatest := cell.Bounds(v.Ints[from:to])
			dst = appendIntegers(le.AppendUint64(dst, uint64(least)), v.Ints[from:to], least, greatest)
		} else {
			first, end := v.Offsets[from], v.Offsets[to]
			dst = appendIntegers(dst, v.Offsets[from+1:to+1], first, end)
			dst = append(dst, v.Data[first:end]...)
		}
	}
	dst = append(dst, make([]byte, slackBytes)...)
	le.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

func appendNulls(dst []byte, nulls []bool) []byte {
	dst, flags := cell.Extend(dst, len(nulls))
	for i, null := range nulls {
		flags[i] = byte(cell.OfBool(null).Int)
	}
	return dst
}

func appendIntegers[T int32 | int64](dst []byte, values []T, least, greatest T) []byte {
	width := (bits.Len64(uint64(greatest-least)) + 7) / 8
	dst, codes := cell.Extend(append(dst, byte(width)), width*len(values)+slackBytes)
	at := 0
	for _, v := range values {
		le.PutUint64(codes[at:at+8], uint64(v-least))
		at += width
	}
	return dst[:len(dst)-slackBytes]
}

// readPage adds a page's rows to dst.
func readPage(dst cell.Columns, page []byte) {
	rows := int(le.Uint32(page[pageHeaderBytes:]) &^ keyPageFlag)
	page = page[pageHeaderBytes+4:]
	for i := range dst {
		v := &dst[i]
		hasNulls := page[0] != 0
		page = page[1:]
		if hasNulls || len(v.Nulls) > 0 {
			v.PadNulls(v.Len() + rows)
		}
		if hasNulls {
			nulls := v.Nulls[v.Len():]
			for row, flag := range page[:rows] {
				nulls[row] = flag != 0
			}
			page = page[rows:]
		}
		if v.Offsets == nil {
			v.Ints, page = readIntegers(v.Ints, page[8:], rows, int64(le.Uint64(page)))
			continue
		}
		v.Offsets, page = readIntegers(v.Offsets, page, rows, int32(len(v.Data)))
		length := int(v.Offsets[len(v.Offsets)-1]) - len(v.Data)
		v.Data = append(v.Data, page[:length]...)
		page = page[length:]
	}
}

func readIntegers[T int32 | int64](dst []T, page []byte, count int, base T) (_ []T, rest []byte) {
	width := int(page[0])
	mask := uint64(1)<<(8*width) - 1
	dst, values := cell.Extend(dst, count)
	at := 1
	for i := range values {
		values[i] = base + T(le.Uint64(page[at:at+8])&mask)
		at += width
	}
	return dst, page[at:]
}
