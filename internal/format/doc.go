// Package format turns SPEC.md's structures into bytes and back. It does no I/O.
//
// A data file is a two-level tree whose every edge carries an offset, a length and a CRC-32C:
//
//	block block ... leaf  block block ... leaf  root  footer
//
// A leaf and the root are both a Node:
//
//	filter lines | child references | a block of each child's last key | dead rows | trailer
//
// A Block stores its rows column by column, each readable in place at any row:
//
//	rows, columns | a descriptor for each column | packed arrays, keys first | string data | 8 slack bytes
//	'------------------- front ------------------------'
//
// Bytes from outside are checked once, by a Parse or Decode function, which returns an error that
// matches errs.ErrCorrupt. After that no accessor can fail.
package format

import "hash/crc32"

// Version is the format version that this package writes, and the newest that it reads.
const Version = 1

// Limits that only the format's own structures can reach; package schema has the rest.
const (
	MaxMetadataBytes = 256 << 20 // a manifest or a range index
	MaxFileBytes     = 1<<31 - 1
	MaxFileRows      = 1<<31 - 1
	MaxBlockRows     = 1<<16 - 1 // and children of a node
	MinBlockSize     = 256
	MaxBlockSize     = 16 << 20
	// maxRawBlockBytes holds the largest row with the descriptors of the widest table.
	maxRawBlockBytes = 65 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues a CRC-32C, which starts at 0, over data.
func Checksum(crc uint32, data []byte) uint32 { return crc32.Update(crc, castagnoli, data) }
