package input_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func TestSeveralInputsMatchByName(t *testing.T) {
	inTempDir(t,
		"a.parquet", encode(t, "parquet", batchOf(t, `{"id":1,"v":0.5}`, field("id", arrow.PrimitiveTypes.Int8), field("v", arrow.PrimitiveTypes.Float32))),
		"b.arrow", encode(t, "arrow", batchOf(t, `{"id":300}`, field("v", arrow.Null), field("id", arrow.PrimitiveTypes.Int32))),
		"c.csv", "zip,id,v\n10001,3,2\n",
		"d.jsonl", `{"zip":"02134","id":4,"v":null}`,
		"e.arrow", encode(t, "arrow", batchOf(t, `{"id":"5"}`, field("id", arrow.BinaryTypes.String))))
	got := mustLoad(t, input.Options{RowNumber: "n"}, "a.parquet", "b.arrow", "c.csv", "d.jsonl")
	assert.Equal(t, `n:int64 id:int32 v:float32 zip:string
1 1 0.5 <nil>
2 300 <nil> <nil>
3 3 2 "10001"
4 4 <nil> "02134"`, got.String())
	assert.Contains(t, got.notes, `column "zip" is in only 2 of the 4 files`)

	requireRefused(t, `column "id" is int8 in a.parquet but string in e.arrow: choose one with --type id=TYPE`, input.Options{}, "a.parquet", "e.arrow")
	assert.Equal(t, []any{int64(1), int64(5)}, mustLoad(t, typed(t, "id=int64"), "a.parquet", "e.arrow").column(t, "id"))
}

func TestDirectories(t *testing.T) {
	inTempDir(t,
		"d/_SUCCESS", "", "d/._SUCCESS.crc", "\xff",
		"d/day=2024-01-02/place=a%2Fb+c %25/part-0.csv", "id\n1\n",
		"d/day=2024-01-02/place=a%2Fb+c %25/part-1.csv", "",
		"d/day=2024-01-03/place=__HIVE_DEFAULT_PARTITION__/part-0.csv.gz", gzipped(t, "id\n2\n"),
		"d/day=2024-01-04/place=ignored/part-0.csv", "id,place\n3,own\n",
		"running/_temporary/0/x", "", "running/part-0.csv", oneRow, "running/d=1/part-0.csv", oneRow, "running/unrelated/a.csv", oneRow,
		"stray/README", "Read me", "stray/part-0.json", "{}",
		"hollow/_SUCCESS", "")
	got := mustLoad(t, input.Options{}, "d")
	assert.Equal(t, "id:int64 place:string day:date\n1 \"a/b+c %\" 2024-01-02\n2 <nil> 2024-01-03\n3 \"own\" 2024-01-04", got.String())
	assert.Empty(t, got.notes)

	requireRefused(t, `column "day": "2024-01-02" is not a value of type int8`, typed(t, "day=int8"), "d")
	for _, path := range []string{"running", "running/part-0.csv", "running/d=1"} {
		requireRefused(t, "failed or is still running", input.Options{}, path)
	}
	assert.Len(t, mustLoad(t, input.Options{}, "running/unrelated").rows, 1)
	requireRefused(t, "README reads as csv", input.Options{}, "stray")
	requireRefused(t, "hollow has no data files", input.Options{}, "hollow")
}

func TestBadArguments(t *testing.T) {
	inTempDir(t, "t.csv", tripsCSV)
	requireRefused(t, "no input", input.Options{})
	requireRefused(t, "absent.csv: no such file", input.Options{}, "absent.csv")
	requireRefused(t, "t.csv is given twice", input.Options{}, "t.csv", "t.csv")
	for want, opts := range map[string]input.Options{
		`already has a column "id"`: {RowNumber: "id"},
		"--input-format":            {Format: "xml"},
		"--encoding":                {Encoding: "klingon"},
		"--delimiter":               {Delimiter: "||"},
		"--date-order":              {DateOrder: "dym"},
		"--skip-line":               {SkipLines: []string{"0"}},
		"--header-line":             {HeaderLine: -1},
	} {
		requireRefused(t, want, opts, "t.csv")
	}
}

func TestPlace(t *testing.T) {
	inTempDir(t, "a.csv", "Title\r\n\r\nid,name\r\n1,\"two\r\nlines\"\r\n,\r\n2,x\r\n", "b.parquet", encode(t, "parquet", tripsBatch(t)))
	source, err := input.Open(t.Context(), []string{"a.csv", "b.parquet", "-"}, input.Options{Stdin: strings.NewReader("[\n{\n},\n\n{}]")})
	require.NoError(t, err)
	want := []string{"a.csv line 4", "a.csv line 7", "b.parquet row 1", "b.parquet row 2", "standard input line 2", "standard input line 5"}

	// A row's place is known as soon as add has refused it.
	refused, count := errors.New("refused"), 0
	err = source.Read(t.Context(), func(rows *batch.Vectors) error {
		count += rows.Len()
		if count == len(want) {
			return refused
		}
		return nil
	})
	require.Same(t, refused, err)
	for i, place := range want {
		assert.Equal(t, place, source.Place(int64(i+1)))
	}
	require.NoError(t, source.Close())
}

func TestProgressAndTemporaryFiles(t *testing.T) {
	temp, content := t.TempDir(), "id\n"+numbered("%d\n", 50_000)
	last := map[string]int64{}
	opts := input.Options{Stdin: strings.NewReader(content), TempDir: temp, Progress: func(phase string, done, _ int64) {
		assert.GreaterOrEqual(t, done, last[phase])
		last[phase] = done
	}}
	assert.Len(t, mustLoad(t, opts, "-").rows, 50_000)
	size := int64(len(content))
	assert.Equal(t, map[string]int64{input.PhaseCopy: size, input.PhaseSurvey: size, input.PhaseRead: size}, last)

	requireRefused(t, "never closed", input.Options{Stdin: strings.NewReader("a\n\""), TempDir: temp}, "-")
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestCancel(t *testing.T) {
	silent, w := io.Pipe()
	defer w.CloseWithError(nil)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := load(ctx, input.Options{Stdin: silent, Progress: func(string, int64, int64) { go cancel() }}, "-")
	require.ErrorIs(t, err, context.Canceled)

	for _, content := range []string{"id\n" + numbered("%d\n", 50_000), numbered(`{"id":%d}`, 50_000), encode(t, "parquet", tripsBatch(t))} {
		source, err := input.Open(t.Context(), []string{put(t, filepath.Join(t.TempDir(), "t"), content)}, input.Options{})
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		require.ErrorIs(t, source.Read(ctx, func(*batch.Vectors) error { cancel(); return nil }), context.Canceled)
		require.NoError(t, source.Close())
	}
}

func TestFileThatChanges(t *testing.T) {
	inTempDir(t, "t.csv", tripsCSV)
	source, err := input.Open(t.Context(), []string{"t.csv"}, input.Options{})
	require.NoError(t, err)
	put(t, "t.csv", tripsCSV+"3,,,,\n")
	require.ErrorContains(t, source.Read(t.Context(), func(*batch.Vectors) error { return nil }), "t.csv changed")
	require.NoError(t, source.Close())
}

func BenchmarkRead(b *testing.B) {
	const rows = 200_000
	for name, content := range map[string]string{
		"csv":   "edge,at,id,secs,name\n" + numbered("%d,2024-01-02 03:04:05,9%[1]d,%[1]d.25,North Lakeview Avenue\n", rows),
		"jsonl": numbered(`{"edge":%d,"at":"2024-01-02T03:04:05Z","id":9%[1]d,"secs":%[1]d.25,"name":"North Lakeview Avenue"}`+"\n", rows),
	} {
		b.Run(name, func(b *testing.B) {
			path := put(b, filepath.Join(b.TempDir(), "t."+name), content)
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				source, err := input.Open(b.Context(), []string{path}, input.Options{})
				require.NoError(b, err)
				require.NoError(b, source.Read(b.Context(), func(*batch.Vectors) error { return nil }))
				require.NoError(b, source.Close())
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
