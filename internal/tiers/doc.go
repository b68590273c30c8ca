// Package tiers is where a table's bytes come from. It keeps a tree for each open layer,
//
//	Source -> Layer -> File -> root -> leaf -> block
//
// and loads its roots, leaves and blocks, the pieces, on first use. The files of a directory or a mirror are mapped, and
// each piece is checked once and then read in place. Any other piece is fetched:
//
//	Cache -> the disk tier -> SharedCache -> a ranged read of the store
//
// What a block has for a single key, its Answer, is kept too: in the layer's Rows, and in the SharedCache.
//
// It reads ahead too: around a lookup's block, in a Span of a scan's blocks, and in a Stream once a scan is long.
package tiers
