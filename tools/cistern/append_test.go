package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/schema"
)

// appendRows appends text to the table t in the working directory.
func appendRows(t *testing.T, text string, flags ...string) result {
	return cisternWith(t, text, append([]string{"build", "-", "--to", "t", "--append"}, flags...)...)
}

func servedCSV(t *testing.T) string { return succeed(t, "scan", "t", "--format", "csv") }

// parquetOf writes CSV with the key id as Parquet, in which only id is not null.
func parquetOf(t *testing.T, csv string, flags ...string) string {
	path := writeFile(t, "rows.parquet", "")
	succeed(t, "scan", buildTable(t, writeFile(t, "rows.csv", csv), append(flags, "--key", "id")...), "--output", path)
	return path
}

func TestAppendedTextTakesTheTablesTypes(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,speed,code,seen\n1,1.5,a,2026-01-26 10:00:00\n2,2.5,b,\n", "--type", "id=int16").ok(t)
	columns := infoOf(t, "t").Columns

	r := appendRows(t, "CODE,Seen,ID,speed\n1.50,,2,3\n")
	assert.Contains(t, r.ok(t), "Appended 1 row as version 2 of t")
	assert.NotContains(t, r.stderr, "note")
	appendRows(t, `{"Id": 3, "code": 7, "SPEED": 4}`+"\n"+`{"id": 4, "speed": null, "seen": "2026-01-27"}`).ok(t)
	require.NoError(t, os.MkdirAll("export/CODE=08", 0o700))
	require.NoError(t, os.WriteFile("export/CODE=08/a.tsv", []byte("ID\tSpeed\n5\t5\n"), 0o600))
	appendRows(t, "id,speed,code\n6,6,9\n", "export").ok(t)
	assert.Contains(t, appendRows(t, "id,code\n").ok(t), "Appended 0 rows")

	assert.Equal(t, columns, infoOf(t, "t").Columns)
	assert.Equal(t, `id,speed,code,seen
1,1.5,a,2026-01-26T10:00:00
2,3.0,1.50,
3,4.0,7,
4,,,2026-01-27T00:00:00
5,5.0,08,
6,6.0,9,
`, servedCSV(t))
}

func TestAppendAddsAndLeavesOutColumns(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,n,name\n1,1,a\n").ok(t)
	// The Parquet file's id is not null, and becomes a new column here.
	succeed(t, "build", writeFile(t, "a.csv", "n,name\n1,a\n"), "--to", "byN", "--key", "n")
	r := cistern(t, "build", parquetOf(t, "id,n\n7,2\n"), "--to", "byN", "--append", "--row-number", "line")
	r.ok(t)
	assert.Contains(t, r.stderr, "new to the table, and null in its other rows: line, id\n")
	assert.Contains(t, r.stderr, "not in the input, and null in these rows: name\n")
	assert.Equal(t, "n,name,line,id\n1,a,,\n2,,1,7\n", succeed(t, "scan", "byN", "--format", "csv"))

	narrow := parquetOf(t, "id,n\n2,5\n", "--type", "n=int8")
	cistern(t, "build", narrow, "--to", "t", "--append").fails(t, exitUsage, `column "n" is int8 in`, "--type n=int64")
	succeed(t, "build", narrow, "--to", "t", "--append", "--type", "n=int64")
	assert.Equal(t, "id,n,name\n1,1,a\n2,5,\n", servedCSV(t))
}

func TestAppendFollowsTheOldestLayer(t *testing.T) {
	t.Chdir(t.TempDir())
	appendRows(t, "a,b\n1,1\n", "--key", "a,b", "--partition-key", "a,b", "--partitioner", "hash", "--partitions", "3",
		"--compression", "zstd", "--block-size", "4KiB").ok(t)
	appendRows(t, "a,b\n2,2\n", "--no-compact", "--partitioner", "range", "--compression", "none", "--block-size", "1KiB").ok(t)
	appendRows(t, "a,b\n3,3\n", "--no-compact", "--key", "A,B").ok(t)
	var layouts []string
	for _, l := range infoOf(t, "t").Layers {
		layouts = append(layouts, fmt.Sprint(l.Partitioner, l.Partitions, l.Compression, l.BlockSize))
	}
	assert.Equal(t, []string{"hash 3 zstd 4096", "range 1 none 1024", "hash 1 zstd 4096"}, layouts)
}

func TestBadAppendChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	appendRows(t, "id\n1\n").fails(t, exitUsage, "no table in t", "--key")
	requireEmptyDir(t, ".")
	rebuild(t, "id,lanes,name\n1,2,a\n", "--type", "lanes=int8").ok(t)
	before := tree(t, "t")
	const good = "id,lanes\n2,3\n"
	for complaint, c := range map[string][]string{
		`line 3, column "lanes": "wide"`:    {good + "3,wide\n"},
		`line 2, column "lanes": "300"`:     {"id,LANES\n2,300\n"},
		"which an append cannot change":     {`{"id": 2, "lanes": 2.5}`},
		`line 2, column "id": it is null`:   {"id,lanes\n,3\n"},
		`the table's key: standard input`:   {"lanes\n3\n"},
		`both named "name"`:                 {"id,name,NAME\n2,a,b\n"},
		"duplicate key (id=2)":              {good + "2,4\n"},
		`--type makes column "lanes" int64`: {good, "--type", "lanes=int64"},
		`the key is ["lanes"], but`:         {good, "--key", "lanes"},
		`start key column "ID" at 1`:        {"lanes\n3\n", "--row-number", "ID"},
		"--force is for a rebuild":          {good, "--force"},
		"--stream and --batch go together":  {good, "--stream", "s"},
		"--stream is empty":                 {good, "--stream", "", "--batch", "0"},
		"--batch is negative":               {good, "--stream", "s", "--batch", "-1"},
		"cannot be left staged":             {good, "--stream", "s", "--batch", "1", "--no-publish"},
		"--stream needs --append":           {good, "--stream", "s", "--batch", "1", "--key", "id", "--append=false"},
		"--no-compact needs --append":       {good, "--no-compact", "--key", "id", "--append=false"},
	} {
		t.Run(complaint, func(t *testing.T) {
			appendRows(t, c[0], c[1:]...).fails(t, exitUsage, complaint)
			assert.Equal(t, before, tree(t, "t"))
		})
	}
}

func TestReplayedBatchCommitsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	batch := func(rows, number string, flags ...string) result {
		return appendRows(t, rows, append(flags, "--key", "id", "--stream", "gps", "--batch", number)...)
	}
	batch("id\n1\n", "0").ok(t)
	batch("id\n2\n", "5").ok(t)
	before := tree(t, "t")
	assert.Contains(t, batch("id\n3\n", "5").ok(t), "Nothing appended: stream gps had reached batch 5")
	assert.Equal(t, []string{"true"}, field(t, batch("id\nunfit\n", "0", "--json").ok(t), "unchanged"))
	assert.Equal(t, before, tree(t, "t"))
	assert.Regexp(t, `stream +gps, at batch 5\n`, succeed(t, "info", "t"))

	succeed(t, "hold", "t")
	held := batch("id\n3\n", "6")
	held.fails(t, exitRefused, "held", "run it again")
	succeed(t, advised(t, held, "To release")...)
	batch("id\n3\n", "6").ok(t)
	assert.Equal(t, "123", servedIDs(t))
}

func TestStagedAppends(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id\n1\n").ok(t)
	staged, stale := appendRows(t, "id\n2\n", "--no-publish"), appendRows(t, "id\n9\n", "--no-publish")
	assert.Contains(t, staged.ok(t), "Staged an append of 1 row")
	appendRows(t, "id\n3\n").ok(t)
	publishStaged := advised(t, staged, "To publish it")
	assert.JSONEq(t, `{"change": "added", "key": [2]}`, succeed(t, "diff", "t", publishStaged[2], "--rows"))

	succeed(t, "hold", "t")
	held := cistern(t, publishStaged...)
	held.fails(t, exitRefused, "To release")
	assert.NotContains(t, held.stderr, "drops")
	succeed(t, advised(t, held, "To release")...)
	assert.NotContains(t, succeed(t, advised(t, held, "To publish it")...), "Dropped")
	assert.Equal(t, "123", servedIDs(t))

	succeed(t, "rollback", "t")
	cistern(t, append(advised(t, stale, "To publish it"), "--force", "--discard-newer")...).fails(t, exitRefused, "No flag overrides")
	assert.Equal(t, "13", servedIDs(t))
}

func TestAppendReportsItsCompaction(t *testing.T) {
	s := useBucket(t, testenv.FakeS3(t))
	add := func(id int, flags ...string) result {
		return cisternWith(t, fmt.Sprintf("id\n%d\n", id), append([]string{"build", "-", "--to", s.URL("t"), "--append", "--key", "id"}, flags...)...)
	}
	for id := range 5 {
		assert.NotContains(t, add(id, "--no-compact").ok(t), "Merged")
	}
	s.proxy.Inject(servers.Refuse(http.StatusForbidden, "AccessDenied", "no").When(func(r *http.Request) bool {
		return r.Method == http.MethodGet && isDataFile(r)
	}))
	failed := add(5)
	assert.Contains(t, failed.ok(t), "Appended 1 row as version 6")
	assert.Contains(t, failed.stderr, "note: the append stands, but merging")

	s.proxy.Inject(nil)
	assert.Regexp(t, `"version":7,.*"compaction":\{"version":8,`, add(6, "--json").ok(t))
	var said []string
	for id := range 4 {
		said = append(said, add(10+id).ok(t))
	}
	assert.Contains(t, strings.Join(said, ""), "Merged the newest layers as version")
}

func TestTripsAppendedOneByOneReadAsIfBuiltAtOnce(t *testing.T) {
	path := testenv.Data(t, "data/geo/liverpool_bus_gps.csv")
	header, rows, _ := strings.Cut(readFile(t, path), "\n")
	var order []string
	trips := map[string]string{}
	for row := range strings.Lines(rows) {
		trip := strings.Split(row, ",")[2]
		trips[trip] += row
		if !slices.Contains(order, trip) {
			order = append(order, trip)
		}
	}
	require.Len(t, order, 16)
	whole := buildTable(t, path, "--key", "vehicle_id,timestamp")
	t.Chdir(t.TempDir())
	for _, trip := range order {
		appendRows(t, header+"\n"+trips[trip], "--key", "vehicle_id,timestamp").ok(t)
	}
	succeed(t, "verify", "t")
	assert.Equal(t, infoOf(t, whole).Columns, infoOf(t, "t").Columns)
	assert.Equal(t, succeed(t, "scan", whole), succeed(t, "scan", "t"))
	assert.Less(t, len(infoOf(t, "t").Layers), len(order))
}

func TestFirstAppendSaysWhichColumnsItCannotType(t *testing.T) {
	t.Chdir(t.TempDir())
	r := appendRows(t, "id,bearing,speed\n1,,\n", "--key", "id", "--type", "speed=float64")
	r.ok(t)
	assert.Contains(t, r.stderr, `column "bearing" has no values, so it is text, in later appends too`)
	assert.NotContains(t, r.stderr, `column "speed"`)
	appendRows(t, "id,bearing,speed\n2,53,7\n").ok(t)
	assert.Equal(t, schema.Float64, infoOf(t, "t").Columns[2].Type.Kind)
	assert.JSONEq(t, `{"id": 2, "bearing": "53", "speed": 7}`, succeed(t, "get", "t", "2"))
}

// Batch numbers often come from padded file names. As octal, 010 would be taken for a replay of 9 and dropped.
func TestPaddedBatchNumbersAreDecimal(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, batch := range []string{"9", "010", "019"} {
		assert.Contains(t, appendRows(t, "id\n1"+batch+"\n", "--key", "id", "--stream", "s", "--batch", batch).ok(t), "Appended 1 row")
	}
	assert.Contains(t, appendRows(t, "id\n1\n", "--stream", "s", "--batch", "19").ok(t), "Nothing appended")
	appendRows(t, "id\n1\n", "--stream", "s", "--batch", "0x20").fails(t, exitUsage, "whole number")
}

// Such a column would blank the real one in the rows that it replaces, and only a rebuild could drop it again.
func TestAppendRefusesARespelledColumn(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,local_code\n1,a\n").ok(t)
	for _, text := range []string{"id,Local Code\n1,b\n", "id,\"local_code \"\n1,b\n", `{"id": 1, "localCode": "b"}`} {
		appendRows(t, text).fails(t, exitUsage, "standard input has", `lacks the table's "local_code"`)
	}
	assert.Equal(t, "id,local_code\n1,a\n", servedCSV(t))
	appendRows(t, "id,local-code\n2,b\n", "--type", "local-code=string").ok(t)
	appendRows(t, "id,local_code,local-code,Local Code\n3,c,d,e\n").ok(t)
	assert.Equal(t, "id,local_code,local-code,Local Code\n1,a,,\n2,,b,\n3,c,d,e\n", servedCSV(t))
}

// A job passes the same flags for every batch, and a batch of JSON may have no row with an optional member.
func TestAppendTakesATypeForAColumnThatItLacks(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, row := range []string{`{"id": 1, "speed": 3}`, `{"id": 2}`} {
		appendRows(t, row, "--key", "id", "--type", "Speed=float64").ok(t)
	}
	assert.Equal(t, "id,speed\n1,3.0\n2,\n", servedCSV(t))
	appendRows(t, `{"id": 3}`, "--type", "speed=int8").fails(t, exitUsage, "cannot change")
	appendRows(t, `{"id": 3}`, "--type", "sped=float64").fails(t, exitUsage, `no column "sped"`)
}
