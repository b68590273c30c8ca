package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
)

func TestACommitThatWaitsSaysSo(t *testing.T) {
	t.Parallel()
	table := buildTable(t, writeFile(t, "rows.csv", "id,text\n1,a\n"), "--key", "id")
	require.NoError(t, os.WriteFile(filepath.Join(table, format.MarkerPath), []byte("{}"), 0o600))
	r := cistern(t, "hold", table, "--json")
	assert.Equal(t, []string{"hold"}, field(t, r.ok(t), "operation"))
	assert.Contains(t, r.stderr, "Waiting for other writers: 1 attempt to hold in ")
}

func TestForgetMakesRoomForAStream(t *testing.T) {
	table := string(tabletest.TableWithStreams(t, schema.MaxStreams))
	batch := func(input string) result {
		return cistern(t, "build", input, "--to", table, "--append", "--stream", "new", "--batch", "1")
	}
	batch("never-opened.csv").fails(t, exitUsage, "the limit is 256", "cistern forget")
	cistern(t, "forget", table, "s1", "misspelt").fails(t, exitUsage, `no stream "misspelt"`)
	assert.Contains(t, succeed(t, "forget", table, "s1", "s2"), "Forgot 2 streams")
	batch(writeFile(t, "rows.csv", "id,text\n1,a\n")).ok(t)
}

func TestExpectHoldsForBuildDeleteAndPublish(t *testing.T) {
	input := writeFile(t, "rows.csv", "id,text\n1,a\n")
	table := buildTable(t, input, "--key", "id", "--meta", "map=january")
	staged := field(t, succeed(t, "build", input, "--to", table, "--append", "--expect", "map=january", "--no-publish", "--json"), "write_id")[0]
	succeed(t, "build", input, "--to", table, "--append", "--expect", "map=january", "--meta", "map=february")
	for _, args := range [][]string{
		{"build", "never-opened.csv", "--to", table, "--expect", "map=january", "--force"},
		{"delete", table, "1", "--expect", "map=january"},
		{"delete", table, "1", "--expect", "map=january", "--dry-run"},
		{"publish", table, staged, "--force", "--discard-newer"},
	} {
		cistern(t, args...).fails(t, exitRefused, `the metadata "map" is expected to be "january"`, `has "february"`)
	}
	assert.Contains(t, succeed(t, "delete", table, "1", "--expect", "map=february"), "Deleted 1 row")
}
