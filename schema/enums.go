package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// Partitioner is the rule that sends a partition key to a partition. Each mirrors one of Spark's.
// The zero value leaves the choice to the writer.
type Partitioner uint8

// The partitioners.
const (
	Range   Partitioner = iota + 1 // RangePartitioner: neighbouring keys stay together
	Hash                           // Dataset.repartition(n, columns)
	RDDHash                        // the RDD HashPartitioner, on one column that is not binary
)

// Compression is how a layer's blocks are compressed. The zero value leaves the choice to the writer.
type Compression uint8

// The compressions.
const (
	None Compression = iota + 1 // blocks are read in place
	Zstd                        // smaller for text and blobs, but a read inflates the block
)

// Operation is what a commit did.
type Operation uint8

// The operations.
const (
	Rebuild  Operation = iota // replaces all the rows
	Rollback                  // serves an earlier version's rows again
	Hold                      // freezes the table: only a rollback may change its rows, and nothing expires
	Release                   // ends a hold
	Collect                   // lets old versions and abandoned writes be deleted
	Append                    // adds a layer of rows, which replace any with the same keys
	Delete                    // adds a layer of dead keys, which hide the rows that have them
	Compact                   // merges neighbouring layers into one
	Forget                    // removes the ids of streams that have ended
)

// ChangesRows reports whether a commit with this operation may serve other rows than the one before it.
func (o Operation) ChangesRows() bool {
	return o != Hold && o != Release && o != Collect && o != Compact && o != Forget
}

var (
	partitionerNames = enumNames{"", "range", "hash", "rdd-hash"}
	compressionNames = enumNames{"", "none", "zstd"}
	operationNames   = enumNames{"rebuild", "rollback", "hold", "release", "collect", "append", "delete", "compact", "forget"}
)

func (p Partitioner) String() string { return partitionerNames.name(uint8(p)) }
func (c Compression) String() string { return compressionNames.name(uint8(c)) }
func (o Operation) String() string   { return operationNames.name(uint8(o)) }

// MarshalText implements encoding.TextMarshaler.
func (p Partitioner) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (c Compression) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (o Operation) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Partitioner) UnmarshalText(text []byte) error {
	return partitionerNames.parse((*uint8)(p), text)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Compression) UnmarshalText(text []byte) error {
	return compressionNames.parse((*uint8)(c), text)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Operation) UnmarshalText(text []byte) error {
	return operationNames.parse((*uint8)(o), text)
}

type enumNames []string

func (n enumNames) name(value uint8) string {
	if int(value) >= len(n) {
		return strconv.Itoa(int(value))
	}
	return n[value]
}

func (n enumNames) parse(value *uint8, text []byte) error {
	i := slices.Index(n, strings.ToLower(string(text)))
	if i < 0 {
		return errs.Invalid("%q is not one of %s", text, strings.TrimPrefix(strings.Join(n, ", "), ", "))
	}
	*value = uint8(i)
	return nil
}
