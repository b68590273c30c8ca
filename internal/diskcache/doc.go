// Package diskcache keeps pieces of data files in a local directory, within a size, from one process to the next.
// It checks nothing that it returns, and never syncs: the caller has each piece's checksum.
//
// Pieces are appended to segments. A segment belongs to one layer, so deleting a layer's files leaves none of its bytes.
// It is two files:
//
//	TABLE_ID.WRITE_ID.NUMBER.QUEUE.cistern-data   the pieces, each at a multiple of 32 bytes
//	TABLE_ID.WRITE_ID.NUMBER.QUEUE.cistern-keys   a record for each: its key, position and length
//
// A start reads only the records, into an index of 8 bytes a piece. One goroutine makes every change to the directory.
// It also lists the directory each second, and so learns of whatever else has changed it.
//
// Processes agree through locks on the bytes of one more file, cistern-cache.lock. Whichever has the first byte adds
// and evicts pieces, and the others only read them. Each has a shared lock for every layer that it holds, so none
// deletes a layer that another is using.
package diskcache
