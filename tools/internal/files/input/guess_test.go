package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func TestTextIsReadTwiceOnlyAfterASurprise(t *testing.T) {
	inTempDir(t)
	csv := "id,a,b\n" + numbered("%d,1,\n", 300)
	json := numbered("{\"id\":%d,\"a\":[1]}\n", 300)
	for content, surprises := range map[string]bool{
		csv + "-1,123456789,\n":                 false,
		csv + "-1,,word\n":                      false,
		csv + "-1,1.5,\n":                       true,
		csv + "-1,1,2\n":                        true,
		json + `{"a":[null,-5]}`:                false,
		json + `{"a":[1.5]}`:                    true,
		json + `{"b":1}`:                        true,
		`"id","a"` + "\n" + csv[7:] + "-1,\n":   false,
		`"id"` + numbered("\n%d", 300) + "\n-1": false,
	} {
		got := mustLoad(t, input.Options{ChunkBytes: 100}, put(t, "t", content))
		assert.Len(t, got.rows, 301)
		assert.Equal(t, surprises, got.readTwice, content[len(content)-20:])
	}
}

func TestALateRowMayChangeHowEarlierOnesAreReadButNotTheirTypes(t *testing.T) {
	inTempDir(t)
	appended := input.Options{Append: true, Table: tabletest.Columns(t, "id", "int64", "a", "float64")}
	for _, c := range []struct {
		path, content string
		opts          input.Options
		want          string
	}{
		{"t.csv", "id,a\n" + numbered("%d,02/02/2024\n", 100) + "0,02/13/2024", input.Options{}, "\n0 2024-02-13"},
		{"t.csv", "id,a\n" + numbered("%d,1.5\n", 100) + "0,007", appended, `line 102, column "a": "007" would be changed`},
		{"t.csv", `"id","a"` + numbered("\n%d,\"\"", 100) + "\n0,", input.Options{}, "\n99 \"\"\n0 <nil>"},
		{"a=1/t.json", numbered(`{"id":%d}`, 100) + `{"a":2}`, input.Options{}, "\n99 <nil>\n<nil> 2"},
	} {
		c.opts.ChunkBytes = 50
		got, guessFailed := readText(t, c.opts, put(t, c.path, c.content))
		assert.True(t, guessFailed, c.want)
		assert.Contains(t, got.String(), c.want)
	}
}

func TestGuessedTypesOfATableAreTriedInTheSamePass(t *testing.T) {
	inTempDir(t)
	opts := input.Options{ChunkBytes: 100, Table: tabletest.Columns(t, "id", "int16")}
	passes := map[string]int{}
	opts.Progress = func(phase string, done, total int64) {
		if done == total {
			passes[phase]++
		}
	}
	got := mustLoad(t, opts, put(t, "t.csv", "id\n"+numbered("%d\n", 3000)))
	assert.Equal(t, opts.Table, got.columns)
	assert.False(t, got.readTwice)
	assert.NotContains(t, passes, input.PhaseSurvey)

	got = mustLoad(t, opts, put(t, "t.csv", "id\n"+numbered("%d\n", 3000)+"40000\n"))
	assert.Equal(t, tabletest.Columns(t, "id", "int64"), got.columns)
	assert.Contains(t, got.notes, "cannot stay int16, as it is in the table: t.csv line 3002")
}

// A field with no name becomes a column at its first value. That changes how the blanks above it are read.
func TestBlanksAboveTheFirstValueOfAFieldWithNoName(t *testing.T) {
	inTempDir(t)
	for start, want := range map[string]string{
		"id,a,,c\n" + strings.Repeat("1,1, ,1\n", 9):    " ",
		"id,a,,c\n" + strings.Repeat("1,1,\"\",1\n", 9): "",
		`"id","a","","c"` + "\n1,1,\"\",1\n":            "",
	} {
		put(t, "t.csv", start+numbered("%d,1,x,1\n", 100)+"1,1,x,\n")
		for chunkBytes := 10; chunkBytes < 100; chunkBytes += 10 {
			got := mustLoad(t, input.Options{ChunkBytes: chunkBytes}, "t.csv")
			require.Equal(t, want, got.column(t, "column_3")[0], "%q in chunks of %d", start, chunkBytes)
		}
	}
}
