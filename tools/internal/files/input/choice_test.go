package input_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

func choosing(names ...string) input.Options { return input.Options{Columns: names} }

// randomFile has some of the columns a, A, b and c, in any order. In JSON, a row may lack some.
func randomFile(t *testing.T, r *rand.Rand, format string) string {
	names := []string{"a", "A", "b", "c"}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	names = names[:1+r.IntN(len(names))]
	var csv, json strings.Builder
	fmt.Fprintln(&csv, strings.Join(names, ","))
	for row := range 1 + r.IntN(40) {
		var values, members []string
		for i, name := range names {
			values = append(values, fmt.Sprint(r.IntN(1000)))
			if i == 0 || r.IntN(40) < row {
				members = append(members, fmt.Sprintf("%q:%s", name, values[i]))
			}
		}
		fmt.Fprintln(&csv, strings.Join(values, ","))
		fmt.Fprintf(&json, "{%s}\n", strings.Join(members, ","))
	}
	switch format {
	case "csv":
		return csv.String()
	case "jsonl":
		return json.String()
	}
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, field(name, arrow.PrimitiveTypes.Int32))
	}
	return encode(t, format, batchOf(t, json.String(), fields...))
}

func TestChosenColumnsAreThoseOfAWholeReading(t *testing.T) {
	formats := []string{"csv", "jsonl", "parquet", "arrow"}
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			inTempDir(t)
			var paths []string
			for i := range 1 + r.IntN(3) {
				format := formats[r.IntN(2+2*int(seed%2))]
				folder := []string{"k=1", "k=2", "b=3", "plain"}[r.IntN(4)]
				paths = append(paths, put(t, fmt.Sprintf("%s/%d.%s", folder, i, format), randomFile(t, r, format)))
			}
			whole := mustLoad(t, input.Options{}, paths...)
			names := []string{"a", "A", "B", "c", "k"}
			r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			options := input.Options{Columns: names[:1+r.IntN(3)], ChunkBytes: 8 << r.IntN(10)}

			want := &table{rows: make([][]any, len(whole.rows))}
			var refusal string
			taken := map[int]bool{}
			for _, name := range options.Columns {
				at, err := schema.Find(whole.columns, name)
				if err != nil || taken[at] {
					refusal = fmt.Sprintf("%q", name)
					break
				}
				taken[at] = true
				want.columns = append(want.columns, whole.columns[at])
				for i, row := range whole.rows {
					want.rows[i] = append(want.rows[i], row[at])
				}
			}
			if refusal != "" {
				requireRefused(t, refusal, options, paths...)
				return
			}
			got, err := load(t.Context(), options, paths...)
			require.NoError(t, err)
			require.Equal(t, want.columns, got.columns)
			require.Equal(t, want.rows, got.rows)
		})
	}
}

func TestColumnsThatAreLeftOutMayHoldAnything(t *testing.T) {
	interval := batchOf(t, `{"id":1}`, field("x", arrow.FixedWidthTypes.MonthInterval), field("id", arrow.PrimitiveTypes.Int64))
	wide := batchOf(t, `{"id":1}`, field("x", &arrow.Decimal256Type{Precision: 50}), field("id", arrow.PrimitiveTypes.Int64))
	var sparse strings.Builder
	for i := range schema.MaxColumns {
		fmt.Fprintf(&sparse, `"x%d":1,`, i)
	}
	for name, content := range map[string]string{
		"date.csv": "id,x\n1,01/02/2024\n", "null.csv": "id,x\n1,\\N\n", "twice.csv": "x,id,x\n1,1,1\n", "x=01%2F02%2F2024/t.csv": oneRow,
		"twice.jsonl": `{"x":1,"id":1,"x":2,"":3}`, "sparse.jsonl": "{" + sparse.String() + `"id":1}`,
		"t.arrow": encode(t, "arrow", interval), "t.parquet": encode(t, "parquet", wide),
	} {
		inTempDir(t, name, content)
		_, err := load(t.Context(), input.Options{}, name)
		require.Error(t, err, name)
		if strings.HasPrefix(name, "t.") {
			require.ErrorContains(t, err, "leave it out with --columns")
		}
		got := mustLoad(t, choosing("id"), name)
		assert.Equal(t, "id:int64\n1", got.String(), name)
		assert.Empty(t, got.notes, name)
		requireRefused(t, `--columns: no column "y": the columns are id, x`, choosing("id", "y"), name)
	}
}

func TestColumnsThatAreLeftOutStillShowWhatIsARow(t *testing.T) {
	inTempDir(t, "total.csv", "id,name\n1,a\n2,b\nTotal,c\n", "units.csv", "km,name\nmetres,text\n1,a\n2,b\n", "nulls.csv", "\"a\",\"b\"\n\"\",1\n\"x\",\n")
	requireRefused(t, "looks like a total", choosing("name"), "total.csv")
	requireRefused(t, "km=string with that column in --columns", choosing("name"), "units.csv")
	assert.Equal(t, []any{"", "x"}, mustLoad(t, choosing("a"), "nulls.csv").column(t, "a"))
}

func TestChosenColumnsAndOtherOptions(t *testing.T) {
	inTempDir(t, "day=1/t.csv", "id,ID,,n\n1,2,3,x\n")
	const path = "day=1/t.csv"
	for want, options := range map[string]input.Options{
		"column_3:int64 ID:int64\n3 2": choosing("column_3", "ID"),
		"n:int64 id:int64\n1 1":        {Columns: []string{"id"}, RowNumber: "n", Key: []string{"n"}},
		"r:int64 day:int64\n1 1":       {Columns: []string{"day", "r"}, RowNumber: "r"},
		"n:string day:int64\n\"x\" 1":  {Columns: []string{"n", "day"}, Append: true, Table: tabletest.Columns(t, "n", "string")},
	} {
		assert.Equal(t, want, mustLoad(t, options, path).String())
	}
	for want, options := range map[string]input.Options{
		`no column "Id"`:                       choosing("Id"),
		`"n" is named twice`:                   choosing("n", "n"),
		`"N" is named twice`:                   choosing("n", "N"),
		"an empty name":                        choosing("n", ""),
		"names no column":                      {Columns: []string{"r"}, RowNumber: "r"},
		`leaves out the key column "id"`:       {Columns: []string{"n"}, Key: []string{"id"}},
		`leaves out the column "id"`:           {Columns: []string{"ID"}, Key: []string{"id"}},
		`--type names the column "day", which`: {Columns: []string{"n"}, Types: typed(t, "day=int8").Types},
	} {
		requireRefused(t, want, options, path)
	}
}

func TestParquetColumnsThatAreLeftOutAreNotFetched(t *testing.T) {
	l := useLake(t, testenv.MinIO(t))
	l.upload(t, "t.parquet", largeFiles(t)["t.parquet"])
	var large atomic.Bool
	l.proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		var first, last int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
		if last-first > 256<<10 {
			large.Store(true)
		}
		forward.ServeHTTP(w, r)
	})
	assert.Len(t, mustLoad(t, choosing("id"), l.URL("t.parquet")).rows, 1500)
	assert.False(t, large.Load())
}
