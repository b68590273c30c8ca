package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnIncrementalBuildSaysWhatItDid(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	rows := somePayloads(1, "built")
	build := func(flags ...string) string {
		return cisternWith(t, rows.csv(), append([]string{"build", "-", "--to", table, "--key", "id", "--incremental"}, flags...)...).ok(t)
	}
	assert.Regexp(t, `^Built version 1 .*: 3,000 rows\.\nWrote every row, \d+ KiB, since there was no table\.\n$`, build())
	assert.Regexp(t, `: 3,000 rows, with 0 added, 0 changed and 0 removed\.\nWrote no data file\.\n$`, build())

	rows[5], rows[6], rows[-1] = "five", "six", "new"
	delete(rows, 7)
	delete(rows, 8)
	delete(rows, 9)
	assert.Regexp(t, `: 2,998 rows, with 1 added, 2 changed and 3 removed\.\nWrote only the difference, \d+ B\. The table has \d+ KiB\.\n$`, build())
	thisRelease.checkReads(t, table, rows)

	rows[5] = "again"
	printed := strings.Join(strings.Fields(build("--json", "--edition", "run-4")), "")
	assert.Contains(t, printed, `"edition":"run-4","incremental":{"compared":true,"added":0,"changed":1,"removed":0,"unchanged":2997,"bytes":`)
}

func TestIncrementalAndEditionAreForRebuilds(t *testing.T) {
	for want, flags := range map[string][]string{
		"--incremental is for a rebuild": {"--append", "--incremental"},
		"--edition is for a rebuild":     {"--append", "--edition", "run-1"},
		"only a rebuild sets an edition": {"--append", "--meta", "cistern.edition=run-1"},
		`the edition "" is not 1 to 256`: {"--edition", ""},
		`the edition "run 1" is not`:     {"--edition", "run 1"},
	} {
		got := cisternWith(t, "id\n1\n", append([]string{"build", "-", "--to", filepath.Join(t.TempDir(), "table"), "--key", "id"}, flags...)...)
		assert.Equal(t, 2, got.code, flags)
		assert.Contains(t, got.stderr, want)
	}
}
