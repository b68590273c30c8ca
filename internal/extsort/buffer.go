package extsort

import (
	"bytes"
	"encoding/binary"
)

// A record is the length of its key in 2 bytes and of its value in 4, then the key, then the value.
const recordHeaderBytes = 6

func recordSize(header []byte) int {
	return recordHeaderBytes + int(binary.LittleEndian.Uint16(header)) + int(binary.LittleEndian.Uint32(header[2:]))
}

func recordKey(record []byte) []byte {
	return record[recordHeaderBytes : recordHeaderBytes+int(binary.LittleEndian.Uint16(record))]
}

// buffer holds records in the order that they came.
type buffer struct {
	data     []byte
	records  int
	largest  int
	last     int  // where the last record starts
	unsorted bool // some key is below the one before it
	marks    marks
}

// hasRoom reports whether a record fits. It also limits the memory for sorting, which tiny records would exceed first.
func (b *buffer) hasRoom(size int) bool {
	return len(b.data)+size <= cap(b.data) && (b.records+1)*sortBytesPerRecord <= cap(b.data)
}

// reserve empties the buffer and gives it exactly this capacity.
func (b *buffer) reserve(capacity int) error {
	if cap(b.data) != capacity {
		b.free()
		memory, err := allocate(capacity)
		if err != nil {
			return err
		}
		b.data = memory
	}
	*b = buffer{data: b.data[:0]}
	return nil
}

func (b *buffer) add(key, value []byte) {
	if !b.unsorted && b.records > 0 {
		b.unsorted = bytes.Compare(key, recordKey(b.data[b.last:])) < 0
	}
	b.last = len(b.data)
	b.marks.addIfDue(int64(b.last), int64(cap(b.data)))
	data := binary.LittleEndian.AppendUint16(b.data, uint16(len(key)))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(value)))
	b.data = append(append(data, key...), value...)
	b.records++
	b.largest = max(b.largest, len(b.data)-b.last)
}

func (b *buffer) free() {
	release(b.data)
	*b = buffer{}
}
