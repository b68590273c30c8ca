package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/schema"
)

func infoOf(t *testing.T, args ...string) (info schema.Info) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(succeed(t, append([]string{"info", "--json"}, args...)...)), &info))
	return info
}

func TestBuildFlagsShapeTheTable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	r := cisternWith(t, tripsCSV, "build", "-", "--to", dir, "--key", "bus,at,n", "--partition-key", "bus,at",
		"--partitioner", "hash", "--partitions", "3", "--compression", "zstd", "--block-size", "4KiB", "--memory", "2MiB",
		"--type", "speed=decimal(5,2)", "--row-number", "line", "--meta", "map=a=b,c", "--json")
	assert.Equal(t, []string{"5"}, field(t, r.ok(t), "rows"))
	assert.Regexp(t, `speed +decimal\(5,2\)`, r.stderr)

	info := infoOf(t, dir)
	assert.Equal(t, []string{"bus", "at"}, info.PartitionKey)
	assert.Equal(t, map[string]string{"map": "a=b,c"}, info.Metadata)
	layer := info.Layers[0]
	assert.Equal(t, []any{schema.Hash, 3, schema.Zstd, 4096}, []any{layer.Partitioner, layer.Partitions, layer.Compression, layer.BlockSize})
	assert.Equal(t, "line,speed\n2,\n3,0.00\n5,48.00\n1,31.50\n4,12.00\n", succeed(t, "scan", dir, "--columns=line,speed", "--format=csv"))
	assert.Contains(t, succeed(t, "info", dir), "3 hash partitions, 4.0 KiB blocks, compression zstd")

	for choice, want := range map[string]string{"first": "4", "last": "3"} {
		dir := buildTable(t, writeFile(t, "t.csv", tripsCSV), "--key", "bus", "--on-duplicate", choice)
		assert.Equal(t, []string{want}, field(t, succeed(t, "get", dir, "7"), "n"))
	}
}

func TestBuildPassesOnTextOptions(t *testing.T) {
	dir := buildTable(t, writeFile(t, "odd.json", "1:\"caf\xe9:01/02/2024:1,234\n"), "--key", "id", "--input-format", "csv",
		"--encoding", "windows-1252", "--delimiter", ":", "--quoting", "none", "--names", "id,name,day,kg",
		"--date-order", "mdy", "--decimal-mark", ",")
	assert.JSONEq(t, `{"id":1,"name":"\"café","day":"2024-01-02","kg":1.234}`, succeed(t, "scan", dir))

	dir = buildTable(t, writeFile(t, "a.csv", "x,y\nid,at\n1,2024-01-02T03:04:05.123456789Z\n"), "--key", "id", "--header-line", "2", "--drop-nanos")
	assert.JSONEq(t, `{"id":1,"at":"2024-01-02T03:04:05.123456Z"}`, succeed(t, "scan", dir))

	r := cistern(t, "build", writeFile(t, "a.csv", "Roads\nid,a,b\n1,2,3\n4,5,6\n"), "--to", dir, "--key", "id")
	assert.Regexp(t, `note: .*header is taken to be line 2`, r.stderr)
}

func TestBadInputChangesNothing(t *testing.T) {
	shuffled, _ := numberedRows(20_000, strings.Repeat("x", 60)) // enough to spill
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := io.WriteString(zipper, shuffled)
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	existing := buildTable(t, writeFile(t, "old.csv", "id,payload\n1,a\n2,b\n"), "--key", "id")
	parquet := succeed(t, "scan", existing, "--format", "parquet")

	for _, c := range []struct {
		file, content string
		flags, want   []string
	}{
		{"duplicate.csv", "id,v\n1,\"a\nb\"\n2,c\n1,d\n", nil, []string{"(id=1)", "duplicate.csv line 2 and", "duplicate.csv line 5", "--on-duplicate"}},
		{"late.csv", shuffled + "19999,again\n", []string{"--partitions", "8"}, []string{"(id=19999)", "late.csv line 20002"}},
		{"null.csv", "id,v\n1,a\n,b\n", nil, []string{"null.csv line 3", `column "id"`, "null"}},
		{"null.jsonl", "{\"id\":1}\n{\"v\":2}\n", nil, []string{"null.jsonl line 2", `column "id"`}},
		{"missing.csv", "ident,v\n1,a\n", nil, []string{"missing.csv", `no column "id"`, "ident, v"}},
		{"short.csv", "id,v,w\n1,a,b\n2,c\n3,d,e\n", nil, []string{"short.csv line 3"}},
		{"wide.csv", "id,v\n1,127\n2,128\n", []string{"--type", "v=int8"}, []string{"wide.csv line 3", `"v"`, "128"}},
		{"long.csv", "id\na\n" + strings.Repeat("k", 5000) + "\n", nil, []string{"long.csv line 3", "limit"}},
		{"cut.csv", "id,v\n1,a\n2,\"b", nil, []string{"cut.csv line 3", "cut off"}},
		{"cut.jsonl", "{\"id\":1}\n{\"id\":", nil, []string{"cut.jsonl line 2"}},
		{"cut.csv.gz", zipped.String()[:zipped.Len()/2], nil, []string{"cut.csv.gz", "cut off"}},
		{"cut.parquet", parquet[:len(parquet)-9], nil, []string{"cut.parquet", "cut off"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			input, scratch, before := writeFile(t, c.file, c.content), t.TempDir(), tree(t, existing)
			for _, dir := range []string{existing, filepath.Join(scratch, "new", "table")} {
				r := cistern(t, append([]string{"build", input, "--to", dir, "--key", "id", "--memory", "1MiB", "--temp-dir", scratch}, c.flags...)...)
				r.fails(t, exitUsage, c.want...)
				assert.Empty(t, r.stdout)
			}
			assert.Equal(t, before, tree(t, existing))
			requireEmptyDir(t, scratch)
		})
	}
}

// advised returns the command that a message gives after a label.
func advised(t *testing.T, r result, label string) []string {
	t.Helper()
	match := regexp.MustCompile(label + `: +cistern (.*)`).FindStringSubmatch(r.stderr)
	require.NotNil(t, match, r.stderr)
	return strings.Fields(match[1])
}

func TestRefusedAndStagedWrites(t *testing.T) {
	t.Chdir(t.TempDir())
	build := func(rows string, flags ...string) result {
		return cisternWith(t, "id\n"+rows, append([]string{"build", "-", "--to", "t", "--key", "id"}, flags...)...)
	}
	ids := func(args ...string) string { return strings.Join(field(t, succeed(t, args...), "id"), "") }
	build("1\n2\n3\n").ok(t)

	shrunk := build("4\n", "--json")
	shrunk.fails(t, exitRefused, "1 rows of 3", "--force")
	assert.Equal(t, "123", ids("scan", "t"))
	assert.Equal(t, "4", ids(advised(t, shrunk, "To read it")...))
	assert.Equal(t, field(t, shrunk.stdout, "write_id"), field(t, succeed(t, "versions", "t", "--staged", "--json"), "write_id"))

	staged := build("5\n6\n", "--no-publish")
	publishStaged := advised(t, staged, "To publish it")
	assert.Contains(t, succeed(t, "verify", "t", "--version", publishStaged[2]), "staged write")

	for _, words := range []string{"is version 2", "already published, as version 2"} {
		assert.Contains(t, succeed(t, advised(t, shrunk, "To publish it")...), words)
	}
	overtaken := cistern(t, publishStaged...)
	overtaken.fails(t, exitRefused, "--discard-newer", "drops version 2")
	assert.Equal(t, "4", ids("scan", "t"))
	assert.Regexp(t, `is version 3.*\nDropped version 2 .*1 row\)\n$`, succeed(t, advised(t, overtaken, "To publish it")...))
	assert.Equal(t, "56", ids("scan", "t"))

	build("a\n", "--force").ok(t)
	assert.Equal(t, []string{"4", "3", "2", "1"}, field(t, succeed(t, "versions", "t", "--json"), "version"))
	assert.Empty(t, succeed(t, "versions", "t", "--staged", "--json"))
	assert.Equal(t, "2", ids("get", "t", "2", "--version", "1"))
	cistern(t, "publish", "t", "1-"+strings.Repeat("0", 32)).fails(t, exitUsage)
}

func TestBuildChosenColumns(t *testing.T) {
	trips := writeFile(t, "trips.csv", tripsCSV)
	dir := buildTable(t, trips, "--key", "n", "--columns", "speed,N")
	assert.Equal(t, "speed,n\n31.5,4\n", succeed(t, "get", dir, "4", "--format", "csv"))
	cistern(t, "build", trips, "--to", dir, "--columns", "speed").fails(t, exitUsage, `leaves out the key column "n"`)
	cistern(t, "build", trips, "--to", dir, "--columns", "").fails(t, exitUsage, "names no column")
	cistern(t, "build", trips, "--to", dir, "--columns", "n").fails(t, exitRefused, "speed")
	succeed(t, "build", writeFile(t, "more.csv", "N,Speed,driver\n6,1,x\n"), "--to", dir, "--append", "--columns", "n,speed")
	assert.Equal(t, "speed,n\n1.0,6\n", succeed(t, "get", dir, "6", "--format", "csv"))
}
