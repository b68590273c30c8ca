package objects

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	footerBytes  = 24
	trailerBytes = 12
	lineBytes    = 64
)

// Piece is a root, a leaf or a block.
type Piece struct {
	// Bytes is lent from the file, so to change it is to change the file.
	Bytes  []byte
	Offset int
	// Count is what its parent says: a block's rows, or a leaf's blocks.
	Count    int
	Children []Piece
	// Offsets, Details, Dead and Trailer are those parts of a root's or a leaf's Bytes (SPEC.md, section 7.1).
	Offsets, Details, Dead, Trailer []byte
}

// IsCompressed reports whether a block is compressed.
func (p Piece) IsCompressed() bool { return le.Uint16(p.Bytes) == 0 }

// RawLength returns a block's length once it is inflated.
func (p Piece) RawLength() int {
	if p.IsCompressed() {
		return int(le.Uint32(p.Bytes[4:]))
	}
	return len(p.Bytes)
}

// Blocks returns all those under a root.
func (p Piece) Blocks() (blocks []Piece) {
	for _, leaf := range p.Children {
		blocks = append(blocks, leaf.Children...)
	}
	return blocks
}

func footer(file File) []byte {
	var data []byte
	for _, field := range []uint32{file.RootOffset, file.RootLength, file.RootCRC, 1} {
		data = le.AppendUint32(data, field)
	}
	return append(data, "CISTERN\n"...)
}

// parseFile checks all of a file but the insides of its blocks, filters and bitmaps.
func parseFile(data []byte, file File) (root Piece, err error) {
	if len(data) != int(file.Size) || crc(data) != file.CRC {
		return root, fmt.Errorf("it has %d bytes and the CRC %#x, but its entry says %d and %#x", len(data), crc(data), file.Size, file.CRC)
	}
	if root, err = parsePiece(data, file.RootOffset, file.RootLength, file.RootCRC, 2); err != nil {
		return root, err
	}
	if len(file.RootCopy) > 0 && !bytes.Equal(file.RootCopy, root.Bytes) {
		return root, errors.New("its entry's root_copy is not its root")
	}
	var laidOut []byte
	rows := 0
	for _, leaf := range root.Children {
		for _, block := range leaf.Children {
			laidOut = append(laidOut, block.Bytes...)
			rows += block.Count
		}
		laidOut = append(padded(laidOut), leaf.Bytes...)
		if leaf.Count != len(leaf.Children) {
			return root, fmt.Errorf("the leaf at %d has %d blocks, but the root says %d", leaf.Offset, len(leaf.Children), leaf.Count)
		}
	}
	if rows != int(file.Rows) {
		return root, fmt.Errorf("its blocks have %d rows, but its entry says %d", rows, file.Rows)
	}
	if !bytes.Equal(data, slices.Concat(padded(laidOut), root.Bytes, footer(file))) {
		return root, errors.New("it is not its blocks, padded leaves, padded root and footer, in that order")
	}
	return root, nil
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&(lineBytes-1))...) }

func parsePiece(data []byte, offset, length, sum uint32, height int) (Piece, error) {
	p := Piece{Offset: int(offset)}
	if length < trailerBytes || int64(offset)+int64(length) > int64(len(data)) || crc(data[offset:][:length]) != sum {
		return p, fmt.Errorf("the %d bytes at %d do not have the CRC %#x", length, offset, sum)
	}
	p.Bytes = data[offset:][:length:length]
	if height == 0 {
		return p, nil
	}
	body := p.Bytes[:length-trailerBytes]
	p.Trailer = p.Bytes[len(body):]
	filter := lineBytes * int(le.Uint32(p.Trailer))
	dead := int(le.Uint32(p.Trailer[4:]))
	n := int(le.Uint16(p.Trailer[8:]))
	if filter+14*n+dead > len(body) || n == 0 || (filter == 0) != (height == 2) {
		return p, fmt.Errorf("the root or leaf at %d has the impossible trailer %x", offset, p.Trailer)
	}
	p.Offsets = body[filter:][:4*n]
	p.Details = body[filter+4*n:][:10*n]
	p.Dead = body[len(body)-dead:]
	for i := range n {
		details := p.Details[10*i:]
		child, err := parsePiece(data[:offset], le.Uint32(p.Offsets[4*i:]), le.Uint32(details), le.Uint32(details[4:]), height-1)
		if err != nil {
			return p, err
		}
		child.Count = int(le.Uint16(details[8:]))
		p.Children = append(p.Children, child)
	}
	return p, nil
}

func resealFile(data []byte, root Piece, file *File) {
	file.RootCRC = root.reseal()
	copy(data[len(data)-footerBytes:], footer(*file))
	file.CRC = crc(data)
}

func (p Piece) reseal() uint32 {
	for i, child := range p.Children {
		le.PutUint32(p.Details[10*i+4:], child.reseal())
	}
	return crc(p.Bytes)
}
