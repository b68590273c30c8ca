package main

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

func TestDeleteRemovesWhatScanPrints(t *testing.T) {
	for _, c := range []struct {
		args           []string
		stdin, deleted string
		left           string
	}{
		{args: []string{"7"}, deleted: "3", left: "15"},
		{args: []string{"7", "2026-01-26 09:00"}, deleted: "1", left: "1245"},
		{args: []string{"--", "-2"}, deleted: "1", left: "2345"},
		{args: []string{"--end", "8"}, deleted: "4", left: "5"},
		{args: []string{"--through", "7"}, deleted: "4", left: "5"},
		{args: []string{"7", "--after", "2026-01-26 09:00"}, deleted: "1", left: "1235"},
		{args: []string{"7", "--start", "2026-01-26 09:00", "--where", "speed<40"}, deleted: "1", left: "1235"},
		{args: []string{"--where", "stop name=Depot"}, deleted: "2", left: "345"},
		{args: []string{"--prefixes", "-"}, stdin: "[9]\n[7]\n[7,\"2026-01-26 08:00\"]\n", deleted: "4", left: "1"},
		{args: []string{"--prefixes", "-", "--where", "speed is null"}, stdin: "[]\n", deleted: "1", left: "2345"},
		{args: []string{"--where", "n>0"}, deleted: "5"},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) {
			dir := tripsTable(t)
			remove := func(flags ...string) string {
				return cisternWith(t, c.stdin, append(append([]string{"delete", dir}, flags...), c.args...)...).ok(t)
			}
			before := tree(t, dir)
			assert.JSONEq(t, `{"dry_run": true, "deleted": `+c.deleted+`}`, remove("--dry-run", "--json"))
			assert.Contains(t, remove("--dry-run"), "Would delete "+c.deleted+" row")
			assert.Equal(t, before, tree(t, dir))

			assert.Equal(t, []string{c.deleted}, field(t, remove("--json"), "deleted"))
			assert.Equal(t, c.left, strings.Join(field(t, succeed(t, "scan", dir), "n"), ""))
			assert.Equal(t, []string{"0"}, field(t, remove("--json"), "deleted"))
			assert.Contains(t, remove(), "Nothing to delete")
			assert.EqualValues(t, 2, infoOf(t, dir).Version)
		})
	}
}

func TestBadDeleteChangesNothing(t *testing.T) {
	dir := tripsTable(t)
	before := tree(t, dir)
	for complaint, c := range map[string][]string{
		"say which rows":      {""},
		"empty prefix []":     {"[7]\n[]\n", "--prefixes", "-"},
		"line 2":              {"[7]\nseven\n", "--prefixes", "-"},
		"--prefixes is empty": {"", "--prefixes", "", "--where", "n>0"},
		"--start is empty":    {"", "--start", ""},
		"--after is empty":    {"", "--after", ""},
		"--end is given 2":    {"", "--end", "9", "--end", "2026-01-26"},
		`--where ""`:          {"", "--where", ""},
		`no column "colour"`:  {"", "7", "--where", "colour=red"},
		`key column "bus"`:    {"", ""},
		"join the files":      {"[9]\n", "--prefixes", writeFile(t, "first", "[7]\n"), "--prefixes", "-"},
		"drop one":            {"[9]\n", "7", "--prefixes", "-"},
	} {
		t.Run(complaint, func(t *testing.T) {
			cisternWith(t, c[0], append([]string{"delete", dir}, c[1:]...)...).fails(t, exitUsage, complaint)
		})
	}
	assert.Contains(t, succeed(t, "delete", dir, "--prefixes", "-"), "Nothing to delete")
	assert.Contains(t, succeed(t, "delete", dir, "--prefixes", "-", "--where", "n>0"), "Nothing to delete")
	assert.Contains(t, succeed(t, "delete", dir, "--prefixes", "-", "--dry-run"), "Would delete 0 rows")
	assert.Equal(t, before, tree(t, dir))

	cistern(t, "delete", filepath.Join(dir, "absent"), "7").fails(t, exitUsage, "no table")
	succeed(t, "hold", dir)
	cistern(t, "delete", dir, "7").fails(t, exitRefused, "held", "cistern release")
}

func TestDeleteConflictsWithARebuildWhileItReadsPrefixes(t *testing.T) {
	dir := buildTable(t, writeFile(t, "a.csv", "a,b\n1,2\n2,1\n"), "--key", "a,b")
	stdin, pipe := io.Pipe()
	ended := make(chan result)
	go func() {
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), []string{"delete", dir, "--prefixes", "-"}, newConsole(stdin, &stdout, &stderr))
		_ = stdin.Close()
		ended <- result{code, stdout.String(), stderr.String()}
	}()
	_, err := io.WriteString(pipe, "[1]\n")
	require.NoError(t, err)
	succeed(t, "build", writeFile(t, "b.csv", "a,b\n1,2\n2,1\n"), "--to", dir, "--key", "b,a", "--force")
	require.NoError(t, pipe.Close())
	(<-ended).fails(t, exitRefused, "version 2 replaced the rows")
	assert.EqualValues(t, 2, infoOf(t, dir).Version)
}

func TestErasedValuesAreInNoObject(t *testing.T) {
	t.Run("directory", func(t *testing.T) { eraseFrom(t, filepath.Join(t.TempDir(), "t")) })
	t.Run("S3", func(t *testing.T) { eraseFrom(t, useBucket(t, testenv.S3(t)).URL("t")) })
}

func eraseFrom(t *testing.T, table string) {
	st, err := sdk.Store(t.Context(), table)
	require.NoError(t, err)
	everything := func() (all string) {
		for name, err := range st.List(t.Context(), "") {
			require.NoError(t, err)
			data, _, err := st.Load(t.Context(), name)
			require.NoError(t, err)
			all += string(data)
		}
		return all
	}
	add := func(rows string, flags ...string) {
		cisternWith(t, "user,n,home\n"+rows, append([]string{"build", "-", "--to", table, "--append", "--key", "user,n"}, flags...)...).ok(t)
	}
	// The erased key is the greatest, so indexes have it too.
	add("ada,1,Mill Race\nzelda-quill,1,Replaced Lane\n")
	add("bo,1,Weir Street\nzelda-quill,1,Current Close\n")
	add("zelda-quill,2,Staged Square\n", "--no-publish")
	secrets := []string{"zelda-quill", "Replaced Lane", "Current Close", "Staged Square"}

	r := cistern(t, "delete", table, "zelda-quill")
	assert.Contains(t, r.ok(t), "Deleted 1 row")
	assert.Contains(t, r.stderr, "compact --full")
	succeed(t, "compact", table, "--full")
	before := everything()
	succeed(t, "gc", table, "--retain", "0s")
	after := everything()
	for _, secret := range secrets {
		assert.Contains(t, before, secret)
		assert.NotContains(t, after, secret)
	}
	assert.Contains(t, after, "Weir Street")
	assert.Equal(t, []string{"ada", "bo"}, field(t, succeed(t, "scan", table), "user"))
	succeed(t, "verify", table)
}

// With $x unset, --where "name>=$x" is as wide as --start "$x", which is refused too.
func TestDeleteNeedsQuotesToCompareWithNothing(t *testing.T) {
	dir := buildTable(t, writeFile(t, "a.csv", "id,s,b\n1,a,YQ==\n2,\"\",\n"), "--key", "id", "--type", "b=binary")
	for _, condition := range []string{"s>=", "s> ", "s!=", "s<>", "b>="} {
		cistern(t, "delete", dir, "--where", condition).fails(t, exitUsage, "has no value")
	}
	for _, condition := range []string{"s!=''", `s> "" `, "s="} {
		assert.Contains(t, succeed(t, "delete", dir, "--where", condition, "--dry-run"), "Would delete 1 row")
	}
}
