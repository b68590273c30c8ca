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
