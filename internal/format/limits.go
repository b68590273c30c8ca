package format

// Version is the format version that this package writes, and the newest that it reads.
const Version = 1

// Limits that only the format's own structures can reach; package schema has the rest.
const (
	MaxMetadataBytes = 256 << 20 // a manifest or a range index
	maxFileBytes     = 1<<31 - 1
	MaxFileRows      = 1<<31 - 1
	MaxBlockRows     = 1<<16 - 1 // and children of a node
	MinBlockSize     = 256
	MaxBlockSize     = 16 << 20
	// maxRawBlockBytes holds the largest row with the descriptors of the widest table.
	maxRawBlockBytes = 65 << 20
)
