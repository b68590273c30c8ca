package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/testenv/faults"
)

// patch is a fault and its outcome, which starts with the case to try it on.
type patch struct {
	faults.Fault
	outcome string
}

// sharedFaults are each in the Go reader and writer alike, so that the two still agree with each other.
var sharedFaults = []patch{
	{
		faults.Fault{
			Name: "hash: the tail's bytes have no sign", Marker: "hash-tail",
			Before: "if FAULT { h = murmurMix(h, uint32(b)); continue }",
		},
		"go/hash/string/7, written: .*key",
	},
	{
		faults.Fault{Name: "hash: code points, not UTF-16", Marker: "surrogate-pair", Value: faults.Never},
		"vectors/rdd-hash/string/7, read by go",
	},
	{
		faults.Fault{
			Name: "hash: the remainder is of an unsigned hash", Marker: "hash-remainder",
			Before: "if FAULT { return int(uint32(hash) % uint32(partitions)) }",
		},
		"golden/hash, read by go",
	},
	{
		faults.Fault{
			Name: "range: a bound belongs to the next partition", Marker: "compare-bound",
			Before: "if FAULT && bytes.HasPrefix(key, bound) { return -1 }",
		},
		"vectors/range/int64/6, read by go",
	},
	{
		faults.Fault{
			Name: "order: uint64 sorts as int64", Marker: "uint64-order",
			Before: "if FAULT { return Cell{Int: int64(v)} }",
		},
		"go/key-uint64, read by go",
	},
	{
		faults.Fault{
			Name: utf16Order, Marker: "string-order",
			Before:  "if FAULT { return compareUTF16(a.Bytes, b.Bytes) }",
			Declare: compareUTF16,
		},
		"golden/key-string, read by go",
	},
	{
		faults.Fault{
			Name: "order: integers sort as unsigned", Marker: "encode-integer",
			Before: "if FAULT { return binary.BigEndian.AppendUint64(dst, uint64(v)) }",
		},
		"go/order/int32, written",
	},
	{
		faults.Fault{
			Name: "checksum: the polynomial is IEEE's", Marker: "crc-polynomial",
			Value: "map[bool]*crc32.Table{false: ORIGINAL, true: crc32.IEEETable}[FAULT]",
		},
		"go/empty, written",
	},
	{
		faults.Fault{Name: "checksum: blocks are not checked", Marker: "extent-checksum", Value: faults.Never},
		"damaged/flipped/value, read by go: scan {}: row",
	},
	{
		faults.Fault{Name: "checksum: references to metadata are not checked", Marker: "reference-checksum", Value: faults.Never},
		"damaged/replaced/manifest, read by go",
	},
	{
		faults.Fault{Name: "checksum: envelopes are not checked", Marker: "envelope-checksum", Value: faults.Never},
		"damaged/flipped/staged-range-index@staged, read by go",
	},
	{
		faults.Fault{
			Name: "checksum: that of a whole file is left out", Marker: "file-checksum",
			Before: "if FAULT { f.CRC = 0 }",
		},
		"go/one-row, written",
	},
}

// publishFaults leave the rows right, so only the checks of a commit can catch them.
var publishFaults = []patch{
	{
		faults.Fault{Name: "overlay: a compaction is undone", Marker: "overlay-on-compacted", Value: faults.Always},
		"go/incremental/staged-then-compacted, written: .*layers",
	},
}

// readerFaults must be caught with no writer's help, so their cases are of tables that the runner has.
var readerFaults = []patch{
	{
		faults.Fault{
			Name: "dead rows: only the first block's count", Marker: "row-is-dead",
			Value: "ORIGINAL && !(FAULT && block > 0)",
		},
		"crafted/dead-rows/arrays, read by go: scan {}: row",
	},
	{
		faults.Fault{
			Name: "dead rows: a bitmap kills its whole leaf", Marker: "row-is-dead",
			Value: "ORIGINAL || FAULT && d != nil",
		},
		"crafted/dead-rows/arrays, read by go: scan {}: row",
	},
	{
		faults.Fault{
			Name: "dead rows: bitsets are refused", Marker: "dead-rows-malformed",
			Value: "ORIGINAL || FAULT && d.bitmap.Stats().BitmapContainers > 0",
		},
		"crafted/dead-rows/bitset, read by go",
	},
	{
		faults.Fault{
			Name: "dead rows: runs among four containers are refused", Marker: "dead-rows-malformed",
			Before: `if FAULT && le.Uint16(data) == 12347 && le.Uint16(data[2:]) >= 3 { return nil, errs.Corrupt("runs") }`,
		},
		"crafted/dead-rows/runs, read by go",
	},
	{
		faults.Fault{
			Name: "dead rows: their other columns are decoded", Marker: "block-parsed",
			Before: `for i := 0; FAULT && i < rows*len(s.Stored); i++ {
			var c cell.Cell
			if block.Cell(i/rows, i%rows, &c, nil); !c.Null && !cell.Valid(&s.Stored[i/rows].Type, &c) { return nil, errs.Corrupt("a bad value") }
		}`,
		},
		"crafted/dead-rows/nonsense-nested, read by go",
	},
	{
		// The later files seem to end where the first does.
		faults.Fault{
			Name: "files: a get reads only a partition's first", Marker: "range-index-decoded",
			Before: `for i := 1; FAULT && asked() == "get" && i < len(x.Files); i++ {
			if x.Files[i].Partition == x.Files[i-1].Partition { x.Files[i].FirstKey, x.Files[i].LastKey = x.Files[i-1].LastKey, x.Files[i-1].LastKey }
		}`,
		},
		"crafted/several-files/hash, read by go: get: key",
	},
	{
		// A file that goes on with a partition key seems to start with the next.
		faults.Fault{
			Name: "files: a prefix scan ends with the one that it starts in", Marker: "range-index-decoded",
			Before: `for i := 1; FAULT && asked() == "prefix scan" && i < len(x.Files); i++ {
			first, last := make(cell.Row, len(x.Schema.Key)), make(cell.Row, len(x.Schema.Key))
			key.Decode(first, x.Files[i].FirstKey, x.Schema.Key)
			key.Decode(last, x.Files[i-1].LastKey, x.Schema.Key)
			if n := len(x.Schema.PartitionKey); x.Files[i].Partition == x.Files[i-1].Partition && cell.CompareRows(first[:n], last[:n]) == 0 {
				first[0].Int++
				x.Files[i].FirstKey = key.Append(nil, first, x.Schema.Key)
			}
		}`,
		},
		`crafted/several-files/range, read by go: scan {"prefix"`,
	},
	{
		// Only a root ends with no filter lines, no dead rows and some children.
		faults.Fault{
			Name: uncheckedRoots, Marker: "extent-checksum",
			Before: "if n := len(data); FAULT && n >= 12 && le.Uint64(data[n-12:]) == 0 && le.Uint16(data[n-4:]) > 0 { return nil }",
		},
		"damaged/flipped/crc-of-a-root, read by go: scan {}: the outcome",
	},
	{
		faults.Fault{
			Name: "integers: they do not wrap", Marker: "integer-value",
			Before: `room := uint64(1<<63 - 1 - d.base())
		if FAULT && c > 0 && d.step() > room/c { return 1<<63 - 1 }`,
		},
		"crafted/wrapping-integers, read by go",
	},
	{
		faults.Fault{
			Name: "zstd: a frame must give its content size", Marker: "inflate",
			Before: `var frame zstd.Header
		if FAULT && frame.Decode(stored[compressedHeaderBytes:]) == nil && !frame.HasFCS { return nil, errs.Corrupt("no content size") }`,
		},
		"crafted/zstd-without-content-size, read by go",
	},
	{
		faults.Fault{
			Name: "suits: a column must be as nullable as the table's", Marker: "nullable-mismatch",
			Value: "ORIGINAL || FAULT && layer.Stored[theirs].Nullable != column.Nullable",
		},
		"crafted/suits/layer-not-nullable, read by go",
	},
	{
		faults.Fault{
			Name: "suits: dead keys need every column that is not nullable", Marker: "column-missing",
			Value: "ORIGINAL || FAULT && theirs < 0 && !column.Nullable",
		},
		"crafted/suits/only-dead-keys, read by go",
	},
	{
		faults.Fault{Name: "hash: what is not UTF-8 is hashed as U+FFFD", Marker: "invalid-utf8", Value: faults.Never},
		"crafted/rdd-hash-of-invalid-utf8, read by go",
	},
}

// liberties each take the other side of a choice that SPEC.md leaves to a reader.
var liberties = []patch{
	{
		faults.Fault{
			Name: "an absent required string is empty", Marker: "manifest-identity",
			Value: "ORIGINAL && !(FAULT && m.Version >= 1)",
		},
		"damaged/broken/no-table-id",
	},
	{
		faults.Fault{
			Name: "a layer's table id is compared", Marker: "layer-mismatch",
			Value: `ORIGINAL || FAULT && index.TableID != "" && index.TableID != v.TableID`,
		},
		"(golden/layers|crafted/suits/.*|damaged/broken/layer-of-another-table)",
	},
	{
		faults.Fault{
			Name: "a staged write goes by its folder's name", Marker: "staged-write-id",
			Before: "if FAULT { index.WriteID = writeID }",
		},
		"damaged/broken/staged-write-of-another-id",
	},
}

// These faults each change more than one place.
const (
	uncheckedRoots = "checksum: roots are not checked"
	utf16Order     = "order: strings sort by UTF-16"
)

const compareUTF16 = `import ("slices"; "unicode/utf16")
func compareUTF16(a, b []byte) int { return slices.Compare(utf16.Encode([]rune(string(a))), utf16.Encode([]rune(string(b)))) }`

// supports are what some of the faults need in other files.
var supports = []faults.Fault{
	// A scan's merge compares keys by itself, a column at a time.
	{
		Name: utf16Order, Marker: "merge-string-order",
		Before:  "if FAULT { order = compareUTF16(a.bytes(i), b.bytes(j)); continue }",
		Declare: compareUTF16,
	},
	// With these, a fault in the format's code can be one of gets alone, or of prefix scans.
	{
		Marker:  "driver-read",
		Before:  `setenv("ASKED", map[bool]string{true: "prefix "}[len(r.Prefix) > 0]+r.Op)`,
		Declare: `import "os"; var setenv = os.Setenv`,
	},
	{Marker: "range-index-decoded", Declare: `import "os"; func asked() string { return os.Getenv("ASKED") }`},
	// The reader that skips a root's CRC checks that its last key is a file's, and so notices most damage all the same.
	{Marker: "file-decoded", Before: "lastKeys.Store(string(f.LastKeyBytes()), nil)"},
	{
		Name: uncheckedRoots, Marker: "node-keys-checked",
		Before: `if FAULT && !isLeaf && !endsAFile(n.Keys, key) { return Node{}, errs.Corrupt("a root has the wrong last key") }`,
		Declare: `import ("sync"; "` + module + `/internal/cell"; "` + module + `/internal/key"; "` + module + `/schema")
			var lastKeys sync.Map
			func endsAFile(keys Block, columns []schema.Column) bool {
				last := make(cell.Row, len(columns))
				keys.Row(keys.Rows()-1, last, nil)
				_, found := lastKeys.Load(string(key.Append(nil, last, columns)))
				return found
			}`,
	},
}

// buildPatchedDriver compiles the driver once, with every patch in it.
func buildPatchedDriver(t *testing.T) string {
	all := slices.Clone(supports)
	for _, p := range slices.Concat(sharedFaults, publishFaults, readerFaults, liberties) {
		all = append(all, p.Fault)
	}
	return buildDriver(t, "-overlay", faults.Overlay(t, "../..", all), "-gcflags="+module+"/...=-N -l")
}

func TestTheSuiteCatchesEachFault(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the implementation again")
	}
	patched := buildPatchedDriver(t)
	for _, fault := range readerFaults {
		assert.Regexp(t, "^(golden|vectors|crafted|damaged)/", fault.outcome)
	}
	for _, fault := range slices.Concat(sharedFaults, publishFaults, readerFaults) {
		t.Run(fault.Name, func(t *testing.T) {
			only := "^" + fault.outcome[:strings.IndexAny(fault.outcome, ",@")] + "$"
			runSuite(t, 0, "-run", only, patched)
			t.Setenv(faults.Variable, fault.Name)
			assert.Regexp(t, "FAIL "+fault.outcome, runSuite(t, 1, "-run", only, patched))
		})
	}
	for _, liberty := range liberties {
		t.Run("but not if "+liberty.Name, func(t *testing.T) {
			t.Setenv(faults.Variable, liberty.Name)
			runSuite(t, 0, "-run", "^"+liberty.outcome+"$", patched)
		})
	}
}
