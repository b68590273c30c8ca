package extsort_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/tabletest"
)

const keyColumns = 4

// Strings that end in zeros or are prefixes of others are what a radix sort on padded words can confuse.
func randomRows(random *rand.Rand, count int) []cell.Row {
	integers := []int64{math.MinInt64, -1, 0, 1, 2, 1 << 40, math.MaxInt64}
	rows := make([]cell.Row, count)
	for i := range rows {
		name := make([]byte, random.IntN(4)*6, 32)
		for range random.IntN(5) {
			name = append(name, []byte{0, 1, 0xff}[random.IntN(3)])
		}
		rows[i] = cell.Row{
			{Int: random.Int64N(8)},
			{Bytes: name},
			{Int: integers[random.IntN(len(integers))]},
			{Int: int64(i)},
			{Bytes: fmt.Appendf(nil, "%*d", random.IntN(200), i)},
			{Int: int64(random.Uint64()) >> random.IntN(64)},
		}
		if random.IntN(200) == 0 { // too large for a page
			rows[i][keyColumns].Bytes = fmt.Appendf(nil, "%*d", 3000<<random.IntN(5), i)
		}
		if random.IntN(300) == 0 {
			rows[i][keyColumns+random.IntN(2)] = cell.Cell{Null: true}
		}
	}
	return rows
}

func TestRowsComeOutInOrderWhereverTheirRunsAre(t *testing.T) {
	columns := cell.NewColumns(tabletest.Columns(t, "group", "int64", "name", "binary", "n", "int64", "number", "int64", "text", "string", "value", "int64"))
	reverseGroups := func(rows cell.Columns) {
		for i, group := range rows[0].Ints {
			rows[0].Ints[i] = 7 - group
		}
	}
	for _, memory := range []int64{extsort.MinMemory, 64 << 20} {
		for _, postpone := range []bool{false, true} {
			want := randomRows(rand.New(rand.NewPCG(1, 2)), 20_000)
			sorter := extsort.New(extsort.Config{
				Columns: columns, By: []int{0, 1, 2, 3}, Memory: memory, TempDir: t.TempDir(), Prepare: reverseGroups, Postpone: postpone,
			})
			t.Cleanup(sorter.Close)
			buffer := columns.Empty()
			for rows := range slices.Chunk(want, int(min(memory>>12, 3000))) {
				for _, row := range rows {
					for slot := range row {
						buffer[slot].AppendCell(&row[slot])
					}
					row[0].Int = 7 - row[0].Int
				}
				var err error
				buffer, err = sorter.Add(t.Context(), buffer)
				require.NoError(t, err)
			}
			require.NoError(t, sorter.Finish(t.Context()))

			slices.SortFunc(want, func(a, b cell.Row) int { return cell.CompareRows(a[:keyColumns], b[:keyColumns]) })
			from := func(group int64) extsort.Boundary {
				return func(rows cell.Columns, row int) bool { return rows[0].Ints[row] >= group }
			}
			boundaries := []extsort.Boundary{nil, from(0), from(3), from(3), from(4), from(9), nil}
			got := columns.Empty()
			for i := range boundaries[1:] {
				merger, err := sorter.Merge(boundaries[i], boundaries[i+1])
				require.NoError(t, err)
				for more := true; more; {
					more, err = merger.Fill(got, got.Size()+50_000)
					require.NoError(t, err)
				}
			}
			require.Equal(t, len(want), got.Len())
			same := func(a, b cell.Cell) bool { return a.Null == b.Null && a.Int == b.Int && bytes.Equal(a.Bytes, b.Bytes) }
			for i := range want {
				if row := got.Row(i, make(cell.Row, len(columns))); !slices.EqualFunc(row, want[i], same) {
					t.Fatalf("memory %d, postpone %v: row %d is %v; want %v", memory, postpone, i, row, want[i])
				}
			}
		}
	}
}
