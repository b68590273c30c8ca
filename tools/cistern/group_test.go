package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildEdition rebuilds each table with one row, which has the edition's name.
func buildEdition(t *testing.T, edition string, tables ...string) {
	for _, table := range tables {
		cisternWith(t, "id,run\n1,"+edition+"\n", "build", "-", "--to", table, "--key", "id", "--edition", edition).ok(t)
	}
}

func TestGroup(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "nodes")
	cistern(t, "group", "nodes", "edges").fails(t, exitUsage, "table edges: no table")
	cisternWith(t, "id\n1\n", "build", "-", "--to", "edges", "--key", "id").ok(t)
	none := cistern(t, "group", "nodes", "edges")
	none.fails(t, exitUsage, "table edges has no edition at version 1")
	assert.Regexp(t, `edges +none +1 +lags: has no edition`, none.stdout)

	buildEdition(t, "a", "edges")
	buildEdition(t, "b", "nodes")
	succeed(t, "hold", "edges")
	assert.Regexp(t, `(?s)^The group serves edition a\.\n.*nodes +1 +2 +b +waits for the others\nedges +3 +3 +a +lags: lacks b; held\n$`,
		succeed(t, "group", "nodes", "edges"))
	assert.Regexp(t, `^{"edition":"a","tables":\[{"name":"nodes","served":{"version":1,.*"lags":false},{"name":"edges",.*"lags":true,"lacks":"b"}\]}\n$`,
		succeed(t, "group", "nodes", "edges", "--json"))
}

// A retry of yesterday's task can land after today's.
func TestRunsThatLandInAnotherOrderShowAsALag(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "nodes", "edges")
	buildEdition(t, "b", "nodes")
	buildEdition(t, "c", "nodes", "edges")
	buildEdition(t, "b", "edges")
	assert.Regexp(t, `(?s)edition c\..*nodes .* lags: lacks b\nedges .* waits for the others`, succeed(t, "group", "nodes", "edges"))
	assert.Contains(t, cistern(t, "gc", "nodes", "edges", "--retain", "0s").stderr, "note: nodes keeps 1 version past the retention, for its group")

	buildEdition(t, "d", "nodes", "edges")
	assert.NotContains(t, succeed(t, "group", "nodes", "edges"), "lags")
	assert.Empty(t, cistern(t, "gc", "nodes", "edges", "--retain", "0s").stderr)
}

func TestGroupSeesALagThroughAServer(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "nodes", "edges")
	buildEdition(t, "b", "nodes")
	require.NoError(t, os.WriteFile("server.yaml", []byte("tables: {nodes: nodes, edges: edges}\ngroups: {map: [nodes, edges]}\n"), 0o666))
	tables := startServing(t, "serve", "--config", "server.yaml").url + "/tables/"
	assert.Contains(t, succeed(t, "group", tables+"nodes", tables+"edges"), "lags: lacks b")
}

func TestGCOfAGroup(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "nodes", "edges")
	buildEdition(t, "b", "nodes", "edges")
	buildEdition(t, "c", "nodes", "other")
	before := tree(t, ".")
	alone := cistern(t, "gc", "nodes", "--retain", "0s")
	alone.fails(t, exitUsage, "version 3 has the edition c", "cistern gc nodes OTHER_TABLE...")
	cistern(t, "gc", "edges", "other", "--retain", "0s").fails(t, exitUsage, "table edges is at edition b, and lacks c", "Nothing was deleted")
	cistern(t, "gc", "nodes", "./nodes/", "--retain", "0s").fails(t, exitUsage, "the same table")
	cistern(t, "gc", "nodes", "edges", "--no-group").fails(t, exitUsage, "one at a time")
	assert.Regexp(t, `(?s)Would delete 3 objects from nodes: .*Would delete 3 objects from edges: `, succeed(t, "gc", "nodes", "edges", "--retain", "0s", "--dry-run"))
	assert.Equal(t, before, tree(t, "."))

	collected := succeed(t, "gc", "nodes", "edges", "--retain", "0s", "--json")
	assert.Equal(t, []string{"nodes", "edges"}, field(t, collected, "table"))
	assert.Equal(t, []string{"2", "2"}, field(t, collected, "oldest_version"))
	succeed(t, "hold", "edges")
	assert.Equal(t, "note: edges is held, so nothing in its group expires\n", cistern(t, "gc", "nodes", "edges").stderr)
	assert.Regexp(t, `^{"dry_run":false,.*"oldest_version":3,`, succeed(t, append(advised(t, alone, "If it has none"), "--retain", "0s", "--json")...))
}

func TestAnEditionNamesAVersion(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "t")
	buildEdition(t, "$(b)", "t")
	buildEdition(t, "c", "t")
	for _, verb := range [][]string{{"get", "t", "1"}, {"scan", "t"}, {"info", "t"}, {"verify", "t"}, {"explain", "t", "1", "--json"}} {
		assert.Equal(t, succeed(t, append(verb, "--version", "1")...), succeed(t, append(verb, "--version", "edition=a")...))
		cistern(t, append(verb, "--version", "edition=x")...).fails(t, exitUsage, "the edition x")
	}
	assert.Contains(t, succeed(t, "warm", "t", "--version", "edition=a"), "version 1 of t")
	assert.Regexp(t, `^from +version 1\nto +version 3\nedition +a -> c\nrows .*\nsize .*\n$`, succeed(t, "diff", "t", "edition=a", "edition=c"))
	assert.Contains(t, succeed(t, "info", "t"), "\nedition        c\n")
	assert.Regexp(t, `(?s)^version +edition +time.*\n +3 +c +20.*\n +1 +a +20`, succeed(t, "versions", "t"))
	for _, line := range [][]string{{"scan", "t", "--version"}, {"diff", "t"}, {"rollback", "t", "--version"}, {"rollback", "t", "--from"}} {
		assert.Regexp(t, "^3\n2\n1\nedition=c\nedition=a\n:", succeed(t, append(append([]string{"__completeNoDesc"}, line...), "")...))
	}

	staged := field(t, rebuild(t, "id,run\n1,d\n", "--edition", "d", "--no-publish", "--json").ok(t), "write_id")[0]
	cistern(t, "publish", "t", staged, "--from", "edition=a").fails(t, exitRefused, "to replace the rows of version 1")
	assert.Contains(t, succeed(t, "publish", "t", staged, "--from", "edition=c"), "Its edition is d.")

	succeed(t, "hold", "t", "--from", "edition=d")
	cistern(t, "release", "t", "--from", "edition=c").fails(t, exitRefused, "version 3")
	cistern(t, "release", "t", "--from", "edition=x").fails(t, exitUsage, "the edition x")
	succeed(t, "release", "t", "--from", "edition=d")
	cistern(t, "rollback", "t", "--hold-from", "edition=c").fails(t, exitRefused, "version 3")
	assert.Contains(t, succeed(t, "rollback", "t", "--hold-from", "edition=d"), "held")
}

func TestARollbackSaysWhatBecomesOfTheEdition(t *testing.T) {
	t.Chdir(t.TempDir())
	buildEdition(t, "a", "t")
	buildEdition(t, "b", "t")
	rebuild(t, "id,run\n2,b\n", "--append", "--no-compact").ok(t)
	assert.Contains(t, cistern(t, "rollback", "t").stderr, "already at edition b")
	cistern(t, "rollback", "t", "--version", "edition=").fails(t, exitUsage, "printable ASCII")

	back := []string{"rollback", "t", "--from", "edition=b", "--version", "edition=a"}
	done := cistern(t, back...)
	assert.Regexp(t, `^Version 5 of t restores version 1: .* Its edition is a\.\n`, done.ok(t))
	assert.Contains(t, done.stderr, "has left edition b")
	cistern(t, back...).fails(t, exitRefused, "whose edition is a")
}
