package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// faults are put in the Go implementation itself. In the new text, FAULT is true while that one is being tried.
// Each is in its reader and its writer alike, so that the two still agree with each other.
var faults = []struct{ name, file, old, new, failure string }{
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

const faultVariable = "CISTERN_TEST_FAULT"

// buildFaultyDriver compiles the driver once, over copies of the sources that have every fault in them.
func buildFaultyDriver(t *testing.T) string {
	scratch, overlay := t.TempDir(), map[string]string{}
	for i, fault := range faults {
		original, err := filepath.Abs("../../internal/" + fault.file)
		require.NoError(t, err)
		source, err := os.ReadFile(cmp.Or(overlay[original], original))
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(source), fault.old), "the fault %q no longer applies to %s", fault.name, fault.file)
		text := strings.Replace(string(source), fault.old, strings.ReplaceAll(fault.new, "FAULT", fmt.Sprintf("(faultName == %q)", fault.name)), 1)
		overlay[original] = filepath.Join(scratch, fmt.Sprint(i, ".go"))
		require.NoError(t, os.WriteFile(overlay[original], []byte(text), 0o600))

		pkg := filepath.Dir(original)
		overlay[pkg+"/fault.go"] = filepath.Join(scratch, fmt.Sprint(i, "-switch.go"))
		text = fmt.Sprintf(`package %s; import ("os"; "unicode/utf16"); var faultName, toUTF16 = os.Getenv(%q), utf16.Encode`, filepath.Base(pkg), faultVariable)
		require.NoError(t, os.WriteFile(overlay[pkg+"/fault.go"], []byte(text), 0o600))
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
	faulty := buildFaultyDriver(t)
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			only := "^" + fault.failure[:strings.IndexAny(fault.failure, ",@")] + "$"
			runSuite(t, 0, "-run", only, faulty)
			t.Setenv(faultVariable, fault.name)
			assert.Regexp(t, "FAIL "+fault.failure, runSuite(t, 1, "-run", only, faulty))
		})
	}
}
