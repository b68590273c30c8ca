package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMistakenRebuildStaysStaged(t *testing.T) {
	for reason, text := range map[string]string{
		"it would leave 1 rows of 3":                      "id,speed\n1,9\n",
		`it drops column "speed"`:                         "id\n1\n2\n",
		`it drops column "speed" (it has "Speed")`:        "id,Speed\n1,9\n2,100\n",
		`it changes column "speed" from int64 to string`:  "id,speed\n1,9\n2,fast\n",
		`it changes column "speed" from int64 to float64`: `{"id": 1, "speed": 9} {"id": 2, "speed": 9.5}`,
		`it leaves column "speed" null in every row`:      "id,speed\n1,\n2,\n",
		"it changes the key from (id int64) to (id str":   "id,speed\n007,9\n2,100\n",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Chdir(t.TempDir())
			rebuild(t, "id,speed\n1,9\n2,100\n").ok(t)
			appendRows(t, "id,speed\n2,80\n3,50\n4,30\n", "--no-compact").ok(t)
			succeed(t, "delete", "t", "4")
			before := servedCSV(t)

			refused := rebuild(t, text)
			refused.fails(t, exitRefused, reason, "stays staged")
			publish := advised(t, refused, "To publish it")
			require.Equal(t, "--force", publish[3])
			assert.Contains(t, succeed(t, "diff", "t", publish[2]), "needs --force  "+reason)
			cistern(t, publish[:3]...).fails(t, exitRefused, reason)
			assert.Equal(t, before, servedCSV(t))

			succeed(t, publish...)
			forced := servedCSV(t)
			assert.NotEqual(t, before, forced)
			succeed(t, "rollback", "t")
			rebuild(t, text, "--force").ok(t)
			assert.Equal(t, forced, servedCSV(t))
		})
	}
}

func TestARebuildFromTextKeepsTheTypesThatFit(t *testing.T) {
	t.Chdir(t.TempDir())
	const header = "id,lanes,speed,price,zip,seen,note\n"
	rebuild(t, header+"1,2,1.5,2.50,02134,2026-01-26 10:00,\n", "--type", "lanes=int8", "--type", "price=decimal(9,2)").ok(t)
	columns := infoOf(t, "t").Columns
	r := cisternWith(t, header+"1,3,2,3,10001,2026-01-27,\n", "build", "-", "--to", "t")
	r.ok(t)
	assert.Contains(t, r.stderr, `column "zip" stays text`)
	assert.Equal(t, columns, infoOf(t, "t").Columns)
	assert.Equal(t, header+"1,3,2.0,3.00,10001,2026-01-27T00:00:00,\n", servedCSV(t))

	r = rebuild(t, header+"1,300,9007199254740993,3,10001,2026-01-27,\n")
	r.fails(t, exitRefused, `"lanes" from int8 to int64`, `"speed" from float64 to int64`)
	assert.Contains(t, r.stderr, `column "lanes" cannot stay int8, as it is in the table: standard input line 2: "300"`)
}

func TestARebuildKeepsTheKeyAndTheLayout(t *testing.T) {
	t.Chdir(t.TempDir())
	build := func(flags ...string) string {
		cisternWith(t, "a,b\n1,1\n", append([]string{"build", "-", "--to", "t"}, flags...)...).ok(t)
		info := infoOf(t, "t")
		return fmt.Sprint(info.Key, info.PartitionKey, info.Layers[0].Partitioner, info.Layers[0].Compression, info.Layers[0].BlockSize)
	}
	const first = "[a b] [a b] hash zstd 4096"
	require.Equal(t, first, build("--key", "a,b", "--partition-key", "a,b", "--partitioner", "hash", "--compression", "zstd", "--block-size", "4KiB"))
	assert.Equal(t, first, build())
	assert.Equal(t, first, build("--key", "a,b"))
	assert.Equal(t, "[a b] [a] range none 4096", build("--partition-key", "a", "--partitioner", "range", "--compression", "none"))
	cisternWith(t, "a,b\n1,1\n", "build", "-", "--to", "t", "--key", "").fails(t, exitUsage, "--key is empty")
}

func TestASkippedBatchIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	batch := func(number string) result {
		return appendRows(t, "id\n"+number+"\n", "--key", "id", "--stream", "s", "--batch", number)
	}
	batch("1").ok(t)
	batch("3").ok(t)
	batch("2").fails(t, exitRefused, "skipped", "without batch 2", "as a batch above 3")
	replay := batch("1")
	assert.Contains(t, replay.ok(t), "Nothing appended")
	assert.Empty(t, replay.stderr)
	assert.Equal(t, "13", servedIDs(t))

	succeed(t, "gc", "t", "--retain", "0s")
	old := batch("2")
	assert.Contains(t, old.ok(t), "Nothing appended")
	assert.Contains(t, old.stderr, "note: batch 2 is taken to be a replay")
}
