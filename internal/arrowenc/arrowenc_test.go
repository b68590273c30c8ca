package arrowenc_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/arrowtest"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/schema"
)

func TestABuilderGivesBackItsRowsEachTimeItIsUsed(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := tabletest.RandomColumns(r, 6)
		builder := arrowenc.NewSchema(columns).NewBuilder()
		for range 3 {
			var want [][]any
			for range r.IntN(4) {
				rows := make([][]any, r.IntN(20))
				for i := range rows {
					rows[i] = tabletest.RandomRow(r, columns)
				}
				builder.Append(tabletest.Vectors(t, columns, rows...))
				builder.Reserve(1 + r.Float64())
				want = append(want, rows...)
			}
			tabletest.RequireSameRows(t, want, arrowtest.Rows(t, builder.Record(), columns), "seed %d", seed)
			builder.Reset()
		}
	}
}

func TestAStreamMarksAbsentRows(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		columns := tabletest.RandomColumns(r, 6)
		rows := make([][]any, r.IntN(50))
		for i := range rows {
			if r.IntN(8) > 0 {
				rows[i] = tabletest.RandomRow(r, columns)
			}
		}
		stream := arrowenc.NewSchemaWithFound(columns).NewStream()
		message := stream.AppendStart(nil)
		for part := range slices.Chunk(rows, 1+r.IntN(20)) {
			message = stream.AppendBatch(message, tabletest.Vectors(t, columns, part...))
		}
		rest := bytes.NewBuffer(append(stream.AppendEnd(message), "after"...))
		records, err := ipc.NewReader(rest)
		require.NoError(t, err)
		columns, rows = arrowtest.WithFound(columns, rows)
		tabletest.RequireSameRows(t, rows, arrowtest.AllRows(t, records, columns), "seed %d", seed)
		require.Equal(t, "after", rest.String())
	}
}

func TestPyArrowAcceptsEveryMessage(t *testing.T) {
	testenv.NeedPython(t, "pyarrow")
	const streams = 100
	var messages []byte
	for seed := range uint64(streams) {
		r := rand.New(rand.NewPCG(seed, 2))
		columns := tabletest.RandomColumns(r, 1+r.IntN(8))
		rows := make([][]any, 1+r.IntN(30))
		for i := range rows[1:] { // the last is absent
			rows[i] = tabletest.RandomRow(r, columns)
		}
		stream := arrowenc.NewSchemaWithFound(columns).NewStream()
		messages = stream.AppendStart(messages)
		messages = stream.AppendBatch(messages, tabletest.Vectors(t, columns, rows...))
		messages = stream.AppendEnd(messages)
	}
	python := exec.CommandContext(t.Context(), "python3", "-c", `
import sys, pyarrow
source, streams = pyarrow.BufferReader(sys.stdin.buffer.read()), 0
while source.tell() < source.size():
    pyarrow.ipc.open_stream(source).read_all().validate(full=True)
    streams += 1
print(streams)`)
	python.Stdin = bytes.NewReader(messages)
	printed, err := python.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.Equal(t, fmt.Sprintln(streams), string(printed))
}

func TestFoundTakesANameThatIsFree(t *testing.T) {
	fields := arrowenc.NewSchemaWithFound(tabletest.Columns(t, "__found", "int8", "_found", "int8")).Arrow().Fields()
	assert.Equal(t, "___found", fields[2].Name)
	assert.False(t, fields[2].Nullable)
}

func BenchmarkAStreamOf500WideRows(b *testing.B) {
	columns := tabletest.Columns(b, "id", "int64", "embedding", "list<float32>")
	row := []any{1, make([]float32, 64)}
	for i := range 40 {
		columns = append(columns, schema.Column{Name: fmt.Sprint("f", i), Type: schema.Type{Kind: schema.Float32}})
		row = append(row, float32(i))
	}
	rows := tabletest.Vectors(b, columns, slices.Repeat([][]any{row}, 500)...)
	stream := arrowenc.NewSchemaWithFound(columns).NewStream()
	var message []byte
	b.ReportAllocs()
	for b.Loop() {
		message = stream.AppendBatch(stream.AppendStart(message[:0]), rows)
	}
}
