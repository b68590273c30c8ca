package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/driver"
	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// isSuspect picks out the rebuild of 10 rows over 30 in the history "rebuilds", and the batch 6 after 7 in "stream".
func isSuspect(r driver.Request) bool {
	return r.Op == "rebuild" && len(r.Rows) == 10 || r.Stream == "b" && r.Batch == 6
}

// standIn is a writer with the policy named, whatever guards the driver behind it has.
func standIn(policy, command string) {
	inner, err := driver.Start(command, time.Minute)
	if err != nil {
		log.Fatal(err)
	}
	defer inner.Close()
	for requests := json.NewDecoder(os.Stdin); ; {
		var r driver.Request
		if requests.Decode(&r) != nil {
			return
		}
		reply := answer(policy, r, func() driver.Reply { return callUnguarded(inner, r) })
		reply.ID, reply.Name = r.ID, policy
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
}

func answer(policy string, r driver.Request, pass func() driver.Reply) driver.Reply {
	switch {
	case policy == "guarded" && isSuspect(r) && !r.Force,
		policy == "stubborn" && isSuspect(r),
		policy == "fussy" && r.Op == "rebuild" && !r.Force,
		policy == "fussy" && r.Stream == "a" && len(r.Rows) == 9:
		return driver.Reply{Error: "conflict"}
	case policy == "mistaken" && isSuspect(r):
		return driver.Reply{Error: "invalid"}
	case policy == "lying" && isSuspect(r):
		pass()
		return driver.Reply{Error: "conflict"}
	default:
		return pass()
	}
}

func callUnguarded(inner *driver.Driver, r driver.Request) driver.Reply {
	r.Force = r.Force || r.Op == "rebuild"
	reply, err := inner.Call(r)
	if err != nil {
		log.Fatal(err)
	}
	if r.Stream != "" && reply.Error == "conflict" {
		return driver.Reply{}
	}
	return reply
}

func TestTheGuardsAreOptional(t *testing.T) {
	goDriver := build(t, "../drivers/go")
	with := func(policy string) string { return quoted(os.Args[0]) + " stand-in " + policy + " " + quoted(goDriver) }
	t.Run("a writer passes with or without them, alone or in turns", func(t *testing.T) {
		output := runSuite(t, 0, "-run", "guarded/(rebuilds|stream)$", with("guarded"), with("unguarded"))
		for _, row := range []string{"guarded", "unguarded", `guarded\+unguarded`, `unguarded\+guarded`} {
			assert.Regexp(t, `\n`+row+` +2 ok +8 ok +8 ok\n`, output)
		}
	})
	for name, failure := range map[string]string{
		"unguarded/refused/shrinking-rebuild":      "step 2, .*\n.*want: the error conflict",
		"unguarded/refused/rebuild-of-another-key": "step 2, .*\n.*want: the error conflict",
		"stubborn/rebuilds":                        "step 3, .*with force: the outcome",
		"fussy/rebuilds":                           "step 1, .*\n.*want: no error",
		"fussy/stream":                             "step 2, .*\n.*want: no error",
		"mistaken/rebuilds":                        "step 3, .*\n.*want: no error, or the error conflict",
		"mistaken/stream":                          "step 5, .*\n.*want: no error, or the error conflict",
		"lying/rebuilds":                           "step 3, .*whether the pointer changed",
	} {
		t.Run(name+" fails", func(t *testing.T) {
			policy, _, _ := strings.Cut(name, "/")
			assert.Regexp(t, "FAIL "+name+", written: "+failure, runSuite(t, 1, "-run", "^"+name+"$", with(policy)))
		})
	}
	t.Run("a recording has no refused write in it", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "golden")
		runSuite(t, 0, "-run", "/rebuilds$", "-record", dir, quoted(goDriver))
		writes, err := os.ReadDir(filepath.Join(dir, "rebuilds", "data"))
		require.NoError(t, err)
		assert.Len(t, writes, 4)
		steps, err := os.ReadFile(filepath.Join(dir, "rebuilds", cases.StepsFile))
		require.NoError(t, err)
		assert.Equal(t, 2, strings.Count(string(steps), `"force":true`))
	})
	t.Run("a publish that may be refused lands", func(t *testing.T) {
		writer, err := driver.Start(quoted(goDriver), time.Minute)
		require.NoError(t, err)
		defer writer.Close()
		narrow := model.Step{Op: "rebuild", Stage: true, Schema: speeds, Layout: oneFile, Rows: []model.Row{{1.}}}
		narrow.Columns = speeds.Columns[:1]
		w := writing{dir: t.TempDir()}
		for _, step := range []model.Step{{Op: "rebuild", Schema: speeds, Layout: oneFile, Rows: []model.Row{{1., 2.}}}, narrow, {Op: "publish"}} {
			require.NoError(t, w.take(writer, &step))
		}
		assert.EqualValues(t, 2, w.base.Version)
	})
}

var (
	speeds = model.Schema{
		Columns: []model.Column{{Name: "id", Type: "int32"}, {Name: "speed", Type: "int32", Nullable: true}},
		Key:     []string{"id"}, PartitionKey: 1,
	}
	oneFile = model.Layout{Partitioner: "range", Partitions: 1, Compression: "none", BlockSize: 1 << 10}
)

func TestValueCountsAreCheckedIfThereAreAny(t *testing.T) {
	check := func(counts ...int64) error {
		var layer objects.Layer
		layer.Schema.Columns, layer.ValueCounts = []objects.Column{{Name: "speed"}, {Name: "other"}, {Name: "id"}}, counts
		return checkValueCounts(&layer, speeds, []model.Row{{1., 5.}, {2., nil}})
	}
	require.NoError(t, check())
	require.NoError(t, check(1, 0, 2))
	require.ErrorContains(t, check(2, 0, 2), "value_counts")
	require.ErrorContains(t, check(1, 0), "value_counts")
}
