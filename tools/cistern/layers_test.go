package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

// layeredTable makes t in a new working directory: ids 1 to 3, an append of 2 and 4, and a delete of 3.
func layeredTable(t *testing.T) {
	t.Chdir(t.TempDir())
	rebuild(t, "id,name\n1,a\n2,b\n3,c\n").ok(t)
	appendRows(t, "id,name\n2,B\n4,d\n", "--no-compact").ok(t)
	succeed(t, "delete", "t", "3")
}

func TestVerbsDescribeLayers(t *testing.T) {
	layeredTable(t)
	layers := infoOf(t, "t").Layers
	lines := cisternWith(t, "[1]\n[2]\n[3]\n", "explain", "t", "--keys", "-", "--json").ok(t)
	assert.Equal(t, []string{layers[0].WriteID, layers[1].WriteID, layers[2].WriteID}, field(t, lines, "layer"))
	assert.Equal(t, []string{"false", "false", "true"}, field(t, lines, "deleted"))
	assert.Regexp(t, `found +deleted +layers (?s:.*)id=3 +false +true +1 .*`+layers[2].WriteID, succeed(t, "explain", "t", "3"))
	cistern(t, "get", "t", "3").fails(t, exitNegative, "key not found")

	assert.Regexp(t, `(?s)operation +delete of 1 row\n.*5 stored rows.*3 rows, 0 dead keys.*0 rows, 1 dead key,`, succeed(t, "info", "t"))
	assert.Regexp(t, `(?s)stored rows.*delete of 1 row +5 .*append of 2 rows +5 .*rebuild +3 `, succeed(t, "versions", "t"))
	assert.Regexp(t, `to +version 3 \(delete of 1 row\)\nstored rows +5, unchanged, counting any .*--rows`, succeed(t, "diff", "t"))
	assert.Contains(t, succeed(t, "verify", "t"), "5 stored rows")
	assert.Contains(t, succeed(t, "warm", "t"), "version 3")
	assert.Contains(t, succeed(t, "__complete", "delete", "t", "--where", ""), "name")
}

func TestDiffRows(t *testing.T) {
	layeredTable(t)
	r := cistern(t, "diff", "t", "1", "3", "--rows")
	assert.Equal(t, []string{"changed", "removed", "added"}, field(t, r.ok(t), "change"))
	assert.Equal(t, []string{"[2]", "[3]", "[4]"}, field(t, r.stdout, "key"))
	assert.Equal(t, "From version 1 to version 3: 1 row added, 1 changed, 1 removed.\n", r.stderr)

	succeed(t, "compact", "t", "--full")
	assert.Empty(t, succeed(t, "diff", "t", "3", "4", "--rows"))
	assert.Equal(t, []string{"removed"}, field(t, succeed(t, "diff", "t", "--rows", "--json"), "change"))
	rebuild(t, "id\na\n", "--force").ok(t)
	cistern(t, "diff", "t", "--rows").fails(t, exitUsage, "cannot be compared")
}

func TestChangesAsATable(t *testing.T) {
	var stdout bytes.Buffer
	key := []schema.Column{listed("id", schema.Int64), listed("name", schema.String)}
	require.NoError(t, listChanges(newConsole(nil, &stdout, nil), key, func(yield func(admin.RowChange, error) bool) {
		yield(admin.RowChange{Key: reader.Key{int64(7), "a"}, Kind: admin.Added}, nil)
	}))
	assert.Equal(t, "change  id  name\n------  --  ----\nadded    7  a\n", stdout.String())
}

func TestCompact(t *testing.T) {
	t.Chdir(t.TempDir())
	cistern(t, "compact", "t").fails(t, exitUsage, "no table")
	rows, _ := numberedRows(500, strings.Repeat("x", 50))
	rebuild(t, rows, "--partitioner", "hash", "--partitions", "3").ok(t)
	assert.Equal(t, "Nothing to merge in t.\n", succeed(t, "compact", "t", "--full"))
	appendRows(t, "id,payload\n1,new\n").ok(t)
	succeed(t, "delete", "t", "2")
	want := servedCSV(t)

	cistern(t, "compact", "t", "--temp-dir", "absent").fails(t, exitUsage, "--temp-dir")
	cistern(t, "compact", "t", "--memory", "1KiB").fails(t, exitUsage, "below the least")
	assert.Regexp(t, `as version 4: from 3 layers and \d+ KiB to 2 layers and \d+ KiB`, succeed(t, "compact", "t"))
	assert.Regexp(t, `^Nothing to merge.*2 layers.*--full`, succeed(t, "compact", "t"))
	assert.Regexp(t, `"rows":499,.*"layers":1,"layers_before":2,"bytes_before":\d+`,
		succeed(t, "compact", "t", "--full", "--memory", "1MiB", "--temp-dir", t.TempDir(), "--json"))
	assert.Equal(t, want, servedCSV(t))
}
