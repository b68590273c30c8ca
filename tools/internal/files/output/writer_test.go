package output_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func startLongRows(t *testing.T, format string, to io.Writer) (w *output.Writer, writeMiB func() error) {
	columns := tabletest.Columns(t, "g", "string", "s", "string")
	w, err := output.New(to, output.Options{Format: format, Columns: columns, Geometry: "g"})
	require.NoError(t, err)
	long := strings.Repeat("x", 1<<20)
	return w, func() error {
		long += "x" // or a row group would be one value in a dictionary, and fit in the writer's buffer
		return w.Write(tabletest.Vectors(t, columns, []any{"POINT (1 2)", long}))
	}
}

// mostMiBUnderWay is what two cores may hold of Parquet, whose pieces are the largest.
const mostMiBUnderWay = 4 * 13

func TestEveryFormatStreams(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, format := range output.Formats() {
		var written atomic.Bool
		w, writeMiB := startLongRows(t, format, writerFunc(func(p []byte) (int, error) {
			written.Store(true)
			return len(p), nil
		}))
		for rows := 0; !written.Load(); rows++ {
			require.Less(t, rows, mostMiBUnderWay, format)
			require.NoError(t, writeMiB())
		}
		require.NoError(t, w.Abandon(nil))
	}
}

func TestAFailedWriteStopsEveryFormat(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	full := errors.New("the disk is full")
	for _, format := range output.Formats() {
		w, writeMiB := startLongRows(t, format, writerFunc(func([]byte) (int, error) { return 0, full }))
		var err error
		for rows := 0; err == nil; rows++ {
			require.Less(t, rows, mostMiBUnderWay, format)
			err = writeMiB()
		}
		assert.Same(t, full, err, format)
		assert.Same(t, full, w.Close(), format)
	}
}

func TestTheEarliestFailureWinsAndTheRowsBeforeItGoOut(t *testing.T) {
	columns := tabletest.Columns(t, "s", "string")
	good := strings.Repeat("x", 10_000)
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 2))
		firstBad := r.IntN(100)
		var out bytes.Buffer
		w, err := output.New(&out, output.Options{Format: output.JSONL, Columns: columns})
		require.NoError(t, err)
		for row := 0; row < 100 && err == nil; row++ {
			value := good
			if row == firstBad || row > firstBad && r.IntN(5) == 0 {
				value += "\xff"
			}
			err = w.Write(tabletest.Vectors(t, columns, []any{value}))
		}
		if seed%2 == 0 {
			err = w.Close()
		} else {
			err = w.Abandon(errors.New("a later read failed"))
		}
		require.ErrorIs(t, err, errs.ErrInvalid)
		require.ErrorContains(t, err, fmt.Sprintf(`output row %d: column "s"`, firstBad+1))
		require.Equal(t, strings.Repeat(`{"s":"`+good+"\"}\n", firstBad), out.String())
	}
}

func TestAbandonedOutputDoesNotLookComplete(t *testing.T) {
	columns := tabletest.Columns(t, "g", "string")
	cause := errors.New("a read failed")
	for format, want := range map[string]string{
		output.CSV: "g\n\"\"\n", output.JSONL: "{\"g\":null}\n", output.Table: "", output.Arrow: "", output.Parquet: "",
		output.GeoJSON: `{"type":"FeatureCollection","features":[` + "\n" + `{"type":"Feature","geometry":null,"properties":{}}` + "\n",
	} {
		for rows, want := range []string{"", want} {
			var out bytes.Buffer
			w, err := output.New(&out, output.Options{Format: format, Columns: columns, Geometry: "g", ArrowStream: true})
			require.NoError(t, err)
			require.NoError(t, w.Write(tabletest.Vectors(t, columns, slices.Repeat([][]any{{nil}}, rows)...)))
			assert.Same(t, cause, w.Abandon(cause))
			assert.Equal(t, want, out.String(), format)
		}
	}
}

func TestNoReaderTakesAnAbandonedArrowStreamForWhole(t *testing.T) {
	var out bytes.Buffer
	columns := tabletest.Columns(t, "s", "string")
	w, err := output.New(&out, output.Options{Format: output.Arrow, Columns: columns, ArrowStream: true})
	require.NoError(t, err)
	require.NoError(t, w.Write(tabletest.Vectors(t, columns, []any{strings.Repeat("x", 5<<20)})))
	require.Error(t, w.Abandon(errors.New("a read failed")))

	stream, err := ipc.NewReader(&out)
	require.NoError(t, err)
	defer stream.Release()
	assert.True(t, stream.Next())
	assert.False(t, stream.Next())
	assert.ErrorIs(t, stream.Err(), io.ErrUnexpectedEOF)
}

func TestParquetKeepsDecimalsInTheirRowsAfterANullStruct(t *testing.T) {
	for _, decimal := range []string{"decimal(5,1)", "decimal(5,1) not null", "decimal(25,1)", "decimal(25,1) not null"} {
		inner := "struct<d:" + decimal + ">"
		columns := tabletest.Columns(t, "s", inner, "deep", "struct<s:"+inner+" not null>", "l", "list<"+inner+">")
		rows := [][]any{{nil, nil, nil}}
		for _, value := range []string{"1.5", "-2.5"} {
			s := map[string]any{"d": value}
			rows = append(rows, []any{s, map[string]any{"s": s}, []any{nil, s}})
		}
		content := write(t, rand.New(rand.NewPCG(1, 6)), output.Options{Format: output.Parquet, Columns: columns}, rows)
		assert.Equal(t, rows, readParquet(t, content, columns), decimal)
	}
}

func TestParquetHasNoStatisticsThatLeaveOutANaN(t *testing.T) {
	columns := tabletest.Columns(t, "narrow", "float32", "wide", "float64", "plain", "float64")
	rows := [][]any{{float32(1), 1.0, 1.0}, {float32(math.NaN()), math.NaN(), nil}}
	content := write(t, rand.New(rand.NewPCG(1, 7)), output.Options{Format: output.Parquet, Columns: columns}, rows)
	read, err := file.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	for leaf, want := range []bool{false, false, true} {
		chunk, err := read.MetaData().RowGroup(0).ColumnChunk(leaf)
		require.NoError(t, err)
		has, err := chunk.StatsSet()
		require.NoError(t, err)
		assert.Equal(t, want, has, chunk.PathInSchema())
	}
}

func TestRowGroupsAreJoinedInOrderWithDictionariesWhereTheyPay(t *testing.T) {
	columns := tabletest.Columns(t, "id", "int64", "few", "string", "nested", "struct<unique:float64,few:list<int32>>", "padding", "binary")
	r := rand.New(rand.NewPCG(1, 3))
	rows := make([][]any, 6000)
	for i := range rows {
		nested := map[string]any{"unique": r.Float64(), "few": []any{r.Int32N(5)}}
		rows[i] = []any{int64(i), fmt.Sprint(r.IntN(100)), nested, fmt.Appendf(make([]byte, 10_000), "%d", i)}
	}
	content := write(t, r, output.Options{Format: output.Parquet, Columns: columns}, rows)
	require.True(t, reflect.DeepEqual(rows, readParquet(t, content, columns)))

	read, err := file.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	require.Greater(t, read.NumRowGroups(), 1)
	for leaf, want := range []bool{false, true, false, true, false} {
		chunk, err := read.MetaData().RowGroup(1).ColumnChunk(leaf)
		require.NoError(t, err)
		assert.Equal(t, want, chunk.HasDictionaryPage(), chunk.PathInSchema())
	}
	ids, err := read.MetaData().RowGroup(1).ColumnChunk(0)
	require.NoError(t, err)
	statistics, err := ids.Statistics()
	require.NoError(t, err)
	assert.Equal(t, read.RowGroup(0).NumRows(), statistics.(*metadata.Int64Statistics).Min())
}

const compareInPython = `
import sys, duckdb, pyarrow, pyarrow.parquet
parquet, arrow = sys.argv[1:]
want = pyarrow.ipc.open_file(arrow).read_all()
got = pyarrow.parquet.read_table(parquet)
want.validate(full=True)
got.validate(full=True)
want = want.cast(got.schema)  # the parts of lists and maps have other names
rows = lambda table: duckdb.sql("select t::varchar from (select * exclude (padding) from " + table + ") t where id >= 10").fetchall()
print(pyarrow.parquet.read_metadata(parquet).num_row_groups > 1, len(rows("got")), rows("want") == rows("got") == rows(repr(parquet)))
`

func TestOtherReadersAgreeOnArrowAndParquet(t *testing.T) {
	testenv.NeedPython(t, "pyarrow")
	testenv.NeedPython(t, "duckdb")
	r := rand.New(rand.NewPCG(1, 5))
	columns := tabletest.Columns(t, "id", "int64", "padding", "binary", "s", "string", "u", "uint64", "d", "decimal(30,4)", "b", "bool",
		"l", "list<float32>", "n", "struct<a:int8 not null,s:struct<l:list<string> not null>>")
	rows := make([][]any, 2000)
	for i := range rows {
		rows[i] = append([]any{i, make([]byte, 20_000)}, tabletest.RandomRow(r, columns[2:])...)
	}
	args := []string{"-c", compareInPython}
	for _, format := range []string{output.Parquet, output.Arrow} {
		path := filepath.Join(t.TempDir(), "rows."+format)
		require.NoError(t, os.WriteFile(path, write(t, r, output.Options{Format: format, Columns: columns}, rows), 0o600))
		args = append(args, path)
	}
	printed, err := exec.CommandContext(t.Context(), "python3", args...).CombinedOutput()
	require.NoError(t, err, "%s", printed)
	assert.Equal(t, "True 1990 True\n", string(printed))
}

func TestALargeNestedValueTakesLittleMemory(t *testing.T) {
	columns := tabletest.Columns(t, "l", "list<struct<a:bool>>")
	element := &columns[0].Type.Fields[0]
	item := cell.Cell{Bytes: cell.Append(nil, &element.Type.Fields[0], &cell.Cell{Int: 1})}
	list := bytes.Repeat(cell.Append(nil, element, &item), 1<<18)
	for _, format := range []string{output.JSONL, output.CSV, output.Table, output.Arrow, output.Parquet} {
		v := batch.VectorsOf(columns)
		v.AppendRow(cell.Row{{Bytes: list}})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w, err := output.New(io.Discard, output.Options{Format: format, Columns: columns})
		require.NoError(t, err)
		require.NoError(t, w.Write(v))
		require.NoError(t, w.Close())
		runtime.ReadMemStats(&after)
		assert.Less(t, after.Mallocs-before.Mallocs, uint64(10_000), format)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50*len(list)), format)
	}
}

func BenchmarkJSONOf500WideRows(b *testing.B) {
	columns := tabletest.Columns(b, "id", "int64", "embedding", "list<float32>")
	for i := range 40 {
		columns = append(columns, schema.Column{Name: fmt.Sprint("f", i), Type: schema.Type{Kind: schema.Float32}})
	}
	r := rand.New(rand.NewPCG(1, 4))
	rows := make([][]any, 500)
	for i := range rows {
		floats := make([]any, 64+40)
		for at := range floats {
			floats[at] = float32(r.NormFloat64())
		}
		rows[i] = append([]any{i, floats[:64]}, floats[64:]...)
	}
	v := tabletest.Vectors(b, columns, rows...)
	object := output.NewObject(columns)
	var text []byte
	for b.Loop() {
		text = appendObjects(text[:0], object, v)
	}
}
