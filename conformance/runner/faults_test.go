package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patch changes a file under internal. In the new text, FAULT is true while that patch is being tried.
// outcome starts with the case to try it on.
type patch struct{ name, file, old, new, outcome string }

// faults are each in the Go reader and writer alike, so that the two still agree with each other.
var faults = []patch{
	{
		"hash: the tail's bytes have no sign", "key/hash.go",
		"h = mix(h, uint32(int8(b)))", "if FAULT { h = mix(h, uint32(b)) } else { h = mix(h, uint32(int8(b))) }",
		"go/hash/string/7, written: .*key",
	},
	{
		"hash: code points, not UTF-16", "key/hash.go",
		"utf16.RuneLen(r) == 2", "utf16.RuneLen(r) == 2 && !FAULT",
		"vectors/rdd-hash/string/7, read by go",
	},
	{
		"hash: the remainder is of an unsigned hash", "key/partition.go",
		"remainder := hash % int32(partitions)", "remainder := hash % int32(partitions); if FAULT { return int(uint32(hash) % uint32(partitions)) }",
		"golden/hash, read by go",
	},
	{
		"range: a bound belongs to the next partition", "key/partition.go",
		"return bytes.Compare(bound, key[:min(len(key), len(bound))])",
		"if FAULT && bytes.HasPrefix(key, bound) { return -1 }; return bytes.Compare(bound, key[:min(len(key), len(bound))])",
		"vectors/range/int64/6, read by go",
	},
	{
		"order: uint64 sorts as int64", "cell/cell.go",
		"v ^ 1<<63)} }", "v ^ topBit)} }; var topBit = map[bool]uint64{false: 1 << 63}[FAULT]",
		"go/key-uint64, read by go",
	},
	{
		"order: strings sort by UTF-16", "cell/cell.go",
		"return bytes.Compare(a.Bytes, b.Bytes)", "if FAULT { return slices.Compare(toUTF16([]rune(string(a.Bytes))), toUTF16([]rune(string(b.Bytes)))) }; return bytes.Compare(a.Bytes, b.Bytes)",
		"golden/key-string, read by go",
	},
	{
		"order: integers sort as unsigned", "key/encode.go",
		"uint64(key[i].Int)^1<<63)", "uint64(key[i].Int)^map[bool]uint64{false: 1 << 63}[FAULT])",
		"go/order/int32, written",
	},
	{
		"checksum: the polynomial is IEEE's", "format/extent.go",
		"crc32.MakeTable(crc32.Castagnoli)", "crc32.MakeTable(map[bool]uint32{false: crc32.Castagnoli, true: crc32.IEEE}[FAULT])",
		"go/empty, written",
	},
	{
		"checksum: blocks are not checked", "format/extent.go",
		"Checksum(0, data) != e.CRC", "Checksum(0, data) != e.CRC && !FAULT",
		"damaged/flipped/value, read by go: scan {}: row",
	},
	{
		"checksum: references to metadata are not checked", "catalog/load.go",
		"format.Checksum(0, data) != ref.CRC", "format.Checksum(0, data) != ref.CRC && !FAULT",
		"damaged/replaced/manifest, read by go",
	},
	{
		"checksum: envelopes are not checked", "format/envelope.go",
		"Checksum(0, body) != le.Uint32(data[len(magic):])", "Checksum(0, body) != le.Uint32(data[len(magic):]) && !FAULT",
		"damaged/flipped/staged-range-index@staged, read by go",
	},
	{
		"checksum: that of a whole file is left out", "format/range_index.go",
		"fb.FileAddCrc32c(b, f.CRC)", "if !FAULT { fb.FileAddCrc32c(b, f.CRC) }",
		"go/one-row, written",
	},
}

// readerFaults must be caught with no writer's help, so their cases are of tables that the runner has.
var readerFaults = []patch{
	{
		"dead rows: only the first block's count", "format/dead.go",
		"d.bitmap.Contains(deadPosition(block, row))", "d.bitmap.Contains(deadPosition(block, row)) && !(FAULT && block > 0)",
		"crafted/dead-rows/arrays, read by go: scan {}: row",
	},
	{
		"dead rows: a bitmap kills its whole leaf", "format/dead.go",
		"return d != nil && ", "return d != nil && FAULT || d != nil && ",
		"crafted/dead-rows/arrays, read by go: scan {}: row",
	},
	{
		"dead rows: bitsets are refused", "format/dead.go",
		"read != int64(len(data))", "read != int64(len(data)) || FAULT && d.bitmap.Stats().BitmapContainers > 0",
		"crafted/dead-rows/bitset, read by go",
	},
	{
		"dead rows: runs among four containers are refused", "format/dead.go",
		"d := new(DeadRows)", `d := new(DeadRows); if FAULT && le.Uint16(data) == 12347 && le.Uint16(data[2:]) >= 3 { return nil, errs.Corrupt("runs") }`,
		"crafted/dead-rows/runs, read by go",
	},
	{
		"dead rows: their other columns are decoded", "format/block_check.go",
		"return block, nil", `for i := 0; FAULT && i < rows*len(s.Stored); i++ {
			var c cell.Cell
			if block.Cell(i/rows, i%rows, &c, nil); !c.Null && !cell.Valid(&s.Stored[i/rows].Type, &c) { return nil, errs.Corrupt("a bad value") }
		}
		return block, nil`,
		"crafted/dead-rows/nonsense-nested, read by go",
	},
	{
		// The later files seem to end where the first does.
		"files: a get reads only a partition's first", "format/range_index.go",
		"return x, nil", `for i := 1; FAULT && getenv("ASKED") == "get" && i < len(x.Files); i++ {
			if x.Files[i].Partition == x.Files[i-1].Partition { x.Files[i].FirstKey, x.Files[i].LastKey = x.Files[i-1].LastKey, x.Files[i-1].LastKey }
		}
		return x, nil`,
		"crafted/several-files/hash, read by go: get: key",
	},
	{
		// A file that goes on with a partition key seems to start with the next.
		"files: a prefix scan ends with the one that it starts in", "format/range_index.go",
		"return x, nil", `for i := 1; FAULT && getenv("ASKED") == "prefix scan" && i < len(x.Files); i++ {
			first, last := make(cell.Row, len(x.Schema.Key)), make(cell.Row, len(x.Schema.Key))
			key.Decode(first, x.Files[i].FirstKey, x.Schema.Key)
			key.Decode(last, x.Files[i-1].LastKey, x.Schema.Key)
			if n := len(x.Schema.PartitionKey); x.Files[i].Partition == x.Files[i-1].Partition && cell.CompareRows(first[:n], last[:n]) == 0 {
				first[0].Int++
				x.Files[i].FirstKey = key.Append(nil, first, x.Schema.Key)
			}
		}
		return x, nil`,
		`crafted/several-files/range, read by go: scan {"prefix"`,
	},
	{
		// Only a root ends with no filter lines, no dead rows and some children.
		uncheckedRoots, "format/extent.go",
		"Check(data []byte) error {", `Check(data []byte) error {
		if n := len(data); FAULT && n >= 12 && le.Uint64(data[n-12:]) == 0 && le.Uint16(data[n-4:]) > 0 { return nil }`,
		"damaged/flipped/crc-of-a-root, read by go: scan {}: the outcome",
	},
	{
		"integers: they do not wrap", "format/block.go",
		"return d.base() + int64(d.step()*c)", `room := uint64(1<<63 - 1 - d.base())
		if FAULT && c > 0 && d.step() > room/c { return 1<<63 - 1 }
		return d.base() + int64(d.step()*c)`,
		"crafted/wrapping-integers, read by go",
	},
	{
		"zstd: a frame must give its content size", "format/compress.go",
		"decoder, err := sharedDecoder()", `var frame zstd.Header
		if FAULT && frame.Decode(stored[compressedHeaderBytes:]) == nil && !frame.HasFCS { return nil, errs.Corrupt("no content size") }
		decoder, err := sharedDecoder()`,
		"crafted/zstd-without-content-size, read by go",
	},
	{
		"suits: a column must be as nullable as the table's", "format/evolution.go",
		"case layer.Stored[theirs].Nullable && !column.Nullable:",
		"case layer.Stored[theirs].Nullable && !column.Nullable, FAULT && layer.Stored[theirs].Nullable != column.Nullable:",
		"crafted/suits/layer-not-nullable, read by go",
	},
	{
		"suits: dead keys need every column that is not nullable", "format/evolution.go",
		"theirs < 0 && hasRows", "theirs < 0 && (hasRows || FAULT)",
		"crafted/suits/only-dead-keys, read by go",
	},
	{
		"hash: what is not UTF-8 is hashed as U+FFFD", "key/hash.go",
		"r == utf8.RuneError && size == 1", "r == utf8.RuneError && size == 1 && !FAULT",
		"crafted/rdd-hash-of-invalid-utf8, read by go",
	},
}

// liberties each take the other side of a choice that SPEC.md leaves to a reader.
var liberties = []patch{
	{
		"an absent required string is empty", "format/manifest.go",
		`m.TableID == ""`, `m.TableID == "" && !FAULT`,
		"damaged/broken/no-table-id",
	},
	{
		"a layer's table id is compared", "catalog/load.go",
		"index.WriteID != layer.WriteID()", `index.WriteID != layer.WriteID() || FAULT && index.TableID != "" && index.TableID != v.TableID`,
		"(golden/layers|crafted/suits/.*|damaged/broken/layer-of-another-table)",
	},
	{
		"a staged write goes by its folder's name", "catalog/load.go",
		"if index.WriteID != writeID {", "if FAULT { index.WriteID = writeID }; if index.WriteID != writeID {",
		"damaged/broken/staged-write-of-another-id",
	},
}

const uncheckedRoots = "checksum: roots are not checked"

// supports are what some of the faults need in other files.
var supports = []patch{
	{
		// With this, a fault in the format's code can be one of gets alone, or of prefix scans.
		file: "../conformance/drivers/go/read.go",
		old:  "table, err := reader.Open(",
		new:  `setenv("ASKED", map[bool]string{true: "prefix "}[len(r.Prefix) > 0]+r.Op); table, err := reader.Open(`,
	},
	// The reader that skips a root's CRC checks that its last key is a file's, and so notices most damage all the same.
	{
		file: "format/range_index.go",
		old:  "func (d *decoder) file(f *fb.File) File {",
		new: `func endsAFile(keys Block, columns []schema.Column) bool {
			last := make(cell.Row, len(columns))
			keys.Row(keys.Rows()-1, last, nil)
			_, found := noted.Load(string(key.Append(nil, last, columns)))
			return found
		}
		func (d *decoder) file(f *fb.File) File { noted.Store(string(f.LastKeyBytes()), nil)`,
	},
	{
		name: uncheckedRoots, file: "format/node.go",
		old: "var previousEnd int64",
		new: `if FAULT && !isLeaf && !endsAFile(n.Keys, key) { return Node{}, errs.Corrupt("a root has the wrong last key") }; var previousEnd int64`,
	},
}

const faultVariable = "CISTERN_TEST_FAULT"

// helpers is added to each package that is patched, since a patch cannot add to its file's imports.
const helpers = `package %s
import ("os"; "sync"; "unicode/utf16")
var faultName, toUTF16, getenv, setenv = os.Getenv(%q), utf16.Encode, os.Getenv, os.Setenv
var noted sync.Map`

var packageClause = regexp.MustCompile(`(?m)^package (\w+)$`)

// buildPatchedDriver compiles the driver once, over copies of the sources that have every patch in them.
func buildPatchedDriver(t *testing.T) string {
	sources := map[string]string{}
	for _, p := range slices.Concat(faults, readerFaults, liberties, supports) {
		path, err := filepath.Abs("../../internal/" + p.file)
		require.NoError(t, err)
		original, err := os.ReadFile(path)
		require.NoError(t, err)
		source := cmp.Or(sources[path], string(original))
		require.Equal(t, 1, strings.Count(source, p.old), "the patch %q no longer applies to %s", p.name, p.file)
		sources[path] = strings.Replace(source, p.old, strings.ReplaceAll(p.new, "FAULT", fmt.Sprintf("(faultName == %q)", p.name)), 1)

		sources[filepath.Dir(path)+"/fault.go"] = fmt.Sprintf(helpers, packageClause.FindStringSubmatch(source)[1], faultVariable)
	}
	scratch, overlay := t.TempDir(), map[string]string{}
	for path, source := range sources {
		overlay[path] = filepath.Join(scratch, fmt.Sprint(len(overlay), ".go"))
		require.NoError(t, os.WriteFile(overlay[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(map[string]any{"Replace": overlay})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(scratch+"/overlay.json", encoded, 0o600))
	return buildDriver(t, "-overlay", scratch+"/overlay.json", "-gcflags="+module+"/...=-N -l")
}

func TestTheSuiteCatchesEachFault(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the implementation again")
	}
	patched := buildPatchedDriver(t)
	for _, fault := range readerFaults {
		assert.Regexp(t, "^(golden|vectors|crafted|damaged)/", fault.outcome)
	}
	for _, fault := range slices.Concat(faults, readerFaults) {
		t.Run(fault.name, func(t *testing.T) {
			only := "^" + fault.outcome[:strings.IndexAny(fault.outcome, ",@")] + "$"
			runSuite(t, 0, "-run", only, patched)
			t.Setenv(faultVariable, fault.name)
			assert.Regexp(t, "FAIL "+fault.outcome, runSuite(t, 1, "-run", only, patched))
		})
	}
	for _, liberty := range liberties {
		t.Run("but not if "+liberty.name, func(t *testing.T) {
			t.Setenv(faultVariable, liberty.name)
			runSuite(t, 0, "-run", "^"+liberty.outcome+"$", patched)
		})
	}
}
