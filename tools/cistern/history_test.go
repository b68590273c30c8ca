package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rebuild builds the table t in the working directory from CSV.
func rebuild(t *testing.T, csv string, flags ...string) result {
	return cisternWith(t, csv, append([]string{"build", "-", "--to", "t", "--key", "id"}, flags...)...)
}

func servedIDs(t *testing.T) string { return strings.Join(field(t, succeed(t, "scan", "t"), "id"), "") }

func TestRollbackHoldAndRelease(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, verb := range []string{"rollback", "hold", "release", "gc", "diff"} {
		cistern(t, verb, "t").fails(t, exitUsage, "no table")
	}
	assert.NoDirExists(t, "t")
	rebuild(t, "id\n1\n").ok(t)
	cistern(t, "rollback", "t").fails(t, exitUsage, "no rows before")
	rebuild(t, "id\n2\n").ok(t)
	for _, flag := range []string{"--version=0", "--version=", "--from=x", "--version=9"} {
		cistern(t, "rollback", "t", flag).fails(t, exitUsage)
	}

	assert.Regexp(t, `^Version 3 of t restores version 1: 1 stored row, .* held\.\nDropped version 2 .*\n$`, succeed(t, "rollback", "t", "--from", "2", "--hold"))
	cistern(t, "rollback", "t", "--from", "2").fails(t, exitRefused, "serves the rows of version 3")
	assert.Equal(t, "1", servedIDs(t))
	assert.Regexp(t, `(?s)operation +rollback to 1\n.*oldest version 1\nheld +yes`, succeed(t, "info", "t"))
	assert.Equal(t, []string{"3"}, field(t, succeed(t, "hold", "t", "--json"), "version"))

	held := rebuild(t, "id\n3\n", "--force")
	held.fails(t, exitRefused, "the table is held")
	cistern(t, advised(t, held, "To publish it")...).fails(t, exitRefused, "the table is held")
	assert.Contains(t, cistern(t, "gc", "t", "--retain", "0s").stderr, "t is held")
	assert.Equal(t, "At version 4, t is not held.\n", succeed(t, advised(t, held, "To release")...))
	assert.NotContains(t, succeed(t, advised(t, held, "To publish it")...), "Dropped")
	assert.Equal(t, "3", servedIDs(t))

	overtaken := field(t, rebuild(t, "id\n4\n", "--no-publish", "--json").ok(t), "write_id")[0]
	succeed(t, "hold", "t")
	assert.Equal(t, []string{"2"}, field(t, succeed(t, "rollback", "t", "--version", "2", "--json"), "restored"))
	succeed(t, "release", "t")
	assert.Regexp(t, `is version 9.*\nDropped version 7 \(rollback to 2 .*\n$`, succeed(t, "publish", "t", overtaken, "--discard-newer"))
}

func TestGC(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id\n1\n").ok(t)
	doomed := field(t, rebuild(t, "id\n2\n", "--no-publish", "--json").ok(t), "write_id")[0]
	rebuild(t, "id\n3\n").ok(t)
	before := tree(t, "t")
	assert.Equal(t, "Nothing to delete from t. Its oldest version is 1.\n", succeed(t, "gc", "t"))
	cistern(t, "gc", "t", "--retain", "7").fails(t, exitUsage, "7d")

	listed := strings.Split(succeed(t, "gc", "t", "--retain", "0", "--dry-run"), "\n")
	require.Len(t, listed, 7)
	assert.Regexp(t, `^Would delete 5 objects from t: 1 version, .* would be 2\.$`, listed[5])
	assert.Equal(t, before, tree(t, "t"))

	assert.Equal(t, []string{"[" + strings.Join(listed[:5], " ") + "]"}, field(t, succeed(t, "gc", "t", "--retain", "0s", "--json"), "deleted"))
	for _, path := range listed[:5] {
		assert.NoFileExists(t, filepath.Join("t", path))
	}
	assert.Equal(t, "3", servedIDs(t))
	assert.EqualValues(t, 2, infoOf(t, "t").OldestVersion)
	assert.Equal(t, []string{"collect", "rebuild"}, field(t, succeed(t, "versions", "t", "--json"), "operation"))
	cistern(t, "scan", "t", "--version", "1").fails(t, exitUsage, "version 1 has expired")
	cistern(t, "rollback", "t").fails(t, exitUsage, "version 1 has expired")
	cistern(t, "publish", "t", doomed).fails(t, exitUsage)
}

func TestPeriods(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "90m": 90 * time.Minute, "0s": 0, "0d": 0,
	} {
		period, err := parsePeriod(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, period, text)
	}
	for _, text := range []string{"", "7", "1d12", "d", ".d", "1.2.3d", "-1d", "1M", "1w", "7 d", "1h1d", "106752d", "106751d24h", "99999999999d"} {
		_, err := parsePeriod(text)
		require.Error(t, err, text)
	}
}

func TestDiff(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,lanes,old\n1,2,x\n2,3,y\n", "--type", "lanes=int8").ok(t)
	rebuild(t, "id,lanes,name\n1,2,a\n2,3,b\n3,4,c\n", "--meta", "map=may", "--type", "lanes=int64", "--force").ok(t)
	succeed(t, "hold", "t")
	assert.Regexp(t, `^from +version 1
to +version 2
rows +2 -> 3 \(\+1\)
size .*
removed +old string
added +name string
changed +lanes int8 -> int64
metadata +none -> map=may
needs --force +it changes column "lanes" from int8 to int64
needs --force +it drops column "old"
$`, succeed(t, "diff", "t"))
	assert.Equal(t, succeed(t, "diff", "t"), succeed(t, "diff", "t", "2"))
	assert.Contains(t, succeed(t, "diff", "t", "2", "1"), "3 -> 2 (-1)")
	assert.Equal(t, []string{"true"}, field(t, succeed(t, "diff", "t", "2", "3", "--json"), "same_files"))

	staged := field(t, rebuild(t, "id,lanes\n1,2\n", "--key", "lanes", "--no-publish", "--json").ok(t), "write_id")[0]
	assert.Regexp(t, `(?s)^from +version 3 \(hold\)\nto +staged write `+staged+`.*\nkey +id -> .*lanes\n`, succeed(t, "diff", "t", staged))
	for _, version := range []string{"", "4", "latest"} {
		cistern(t, "diff", "t", "1", version).fails(t, exitUsage)
	}

	complete := func(args ...string) string { return succeed(t, append([]string{"__completeNoDesc"}, args...)...) }
	assert.Regexp(t, "^3\n2\n1\n"+staged+"\n:", complete("diff", "t", "1", ""))
	assert.Regexp(t, "^3\n2\n1\n:", complete("rollback", "t", "--from", ""))
}

func TestChangesSayWhatReallyHappened(t *testing.T) {
	t.Chdir(t.TempDir())
	first := field(t, rebuild(t, "id\n1\n", "--no-publish", "--json").ok(t), "write_id")[0]
	assert.Regexp(t, `^from +no version\nto +staged write .*\nrows +0 -> 1 `, succeed(t, "diff", "t", first))
	succeed(t, "publish", "t", first)
	bad := field(t, rebuild(t, "id\n2\n", "--no-publish", "--json").ok(t), "write_id")[0]
	late := field(t, rebuild(t, "id\n3\n", "--no-publish", "--json").ok(t), "write_id")[0]
	succeed(t, "publish", "t", bad)
	advice := advised(t, cistern(t, "publish", "t", late), "To publish it")

	assert.Regexp(t, `\nDropped version 2 \(rebuild `, succeed(t, "rollback", "t"))
	assert.Regexp(t, `^Nothing changed: .* as version 2\. t serves version 3 \(rollback to 1 .*: version 3 replaced the rows\.\n$`, succeed(t, "publish", "t", bad))
	assert.Equal(t, "Nothing changed. At version 3, t is not held.\n", succeed(t, "release", "t"))
	cistern(t, advice...).fails(t, exitRefused, "drops version 3") // the advice had listed only version 2
	assert.Equal(t, "1", servedIDs(t))
}
