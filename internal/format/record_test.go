package format_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
)

func recordSchema(t testing.TB) *format.Schema {
	columns := tabletest.Columns(t, "name", "string", "n", "int64", "a", "int64", "text", "binary", "b", "int64", "more", "binary")
	for i := range columns {
		columns[i].Nullable = i < len(columns)-1
	}
	s, err := format.NewSchema(columns, []int{0, 1}, 1)
	require.NoError(t, err)
	return s
}

func recordOf(s *format.Schema, row cell.Row) format.Record {
	block := tabletest.Block(s.Stored, len(s.Key), row)
	return block.AppendRecord(nil, len(s.Key), 0)
}

// readRecord reads a record's block in every way that readers do.
func readRecord(t *testing.T, record format.Record, key cell.Row, s *format.Schema, buffer []byte) cell.Row {
	block := record.Block(buffer, key, s)
	require.Equal(t, 1, block.Rows())
	row := make(cell.Row, len(s.Stored))
	block.Row(0, row, nil)
	for slot := range row {
		require.Equal(t, row[slot].Null, block.HasNulls(slot))
		if !row[slot].Null {
			inColumn := readAsColumn(block, slot, 0, cell.IsBytes(&s.Stored[slot].Type))
			require.Zero(t, cell.Compare(&row[slot], &inColumn))
		}
	}
	return row
}

func TestARecordGivesItsRowBackAtEveryLengthOfValue(t *testing.T) {
	s := recordSchema(t)
	r := rand.New(rand.NewPCG(1, 2))
	integers := []cell.Cell{{Null: true}, {Int: math.MinInt64}, {Int: math.MaxInt64}}
	for shift := range 63 {
		integers = append(integers, cell.Cell{Int: 1<<shift - 1}, cell.Cell{Int: 1 << shift}, cell.Cell{Int: -1 << shift}, cell.Cell{Int: -1<<shift - 1})
	}
	texts := []cell.Cell{{Null: true}}
	for _, length := range []int{0, 1, 235, 236, 237, 255, 256, 70_000} {
		texts = append(texts, cell.Cell{Bytes: tabletest.Noise(length)})
	}
	dirty := bytes.Repeat([]byte{0xff}, 1000)
	for i, integer := range integers {
		row := cell.Row{
			{Bytes: []byte("a\x00b")[:i%4]},
			{Int: int64(r.Uint64())},
			integer,
			texts[i%len(texts)],
			integers[r.IntN(len(integers))],
			texts[1+r.IntN(len(texts)-1)],
		}
		record := recordOf(s, row)
		require.True(t, record.Suits(s))
		require.False(t, record[:len(record)-1].Suits(s))
		require.False(t, append(record, 0).Suits(s))
		for slot, got := range readRecord(t, record, row[:2], s, dirty) {
			require.Equal(t, row[slot].Null, got.Null)
			require.Zero(t, cell.Compare(&row[slot], &got), "slot %d of row %d", slot, i)
		}
	}
}

func FuzzRecord(f *testing.F) {
	s := recordSchema(f)
	key := cell.Row{{Bytes: []byte("k")}, {Int: -1}}
	for _, length := range []int{0, 300} {
		f.Add([]byte(recordOf(s, append(key, cell.Cell{Int: -300}, cell.Cell{Null: true}, cell.Cell{Int: 1 << 60}, cell.Cell{Bytes: make([]byte, length)}))))
	}
	f.Add([]byte{0, 0, 0, 255, 255, 255, 255, 255})
	f.Add([]byte{0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		if format.Record(data).Suits(s) {
			row := readRecord(t, data, key, s, nil)
			require.False(t, row[len(row)-1].Null, "its column is not nullable")
			require.Equal(t, row, readRecord(t, recordOf(s, row), key, s, nil))
		}
	})
}
