package writer_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The key of a modelled row is its last two columns, a name and a number.
func compareKeys(a, b []any) int {
	last := len(a) - 1
	return cmp.Or(strings.Compare(a[last-1].(string), b[last-1].(string)), cmp.Compare(a[last].(int64), b[last].(int64)))
}

// modelInput returns about 1 MB of rows. They are in key order up to some point, which may be the start or the end.
func modelInput(t *testing.T, r *rand.Rand) (options writer.Options, rows [][]any) {
	values := append(tabletest.RandomColumns(r, 1+r.IntN(4)), tabletest.Columns(t, "padding", "string")...)
	options = writer.Options{
		Columns:     slices.Concat(values, tabletest.Columns(t, "key_name", "string", "key_number", "int64")),
		Key:         []string{"key_name", "key_number"},
		OnDuplicate: writer.Duplicates(r.IntN(3)),
		BlockSize:   256 << r.IntN(7),
		FileSize:    100_000 << r.IntN(6),
		Compression: []schema.Compression{schema.None, schema.None, schema.Zstd}[r.IntN(3)],
	}
	names := 1 << r.IntN(12)
	for i := range 2500 {
		row := tabletest.RandomRow(r, values[:len(values)-1])
		rows = append(rows, append(row, strings.Repeat(".", r.IntN(800)), fmt.Sprint("a shared prefix ", r.IntN(names)), int64(i*i-1000)))
	}
	for range []int{0, 0, 3, 1000}[r.IntN(4)] {
		copy(rows[r.IntN(len(rows))][len(values):], rows[r.IntN(len(rows))][len(values):])
	}
	slices.SortStableFunc(rows, compareKeys)
	for range []int{0, 0, 1, 20, 5000}[r.IntN(5)] {
		from := r.IntN(len(rows))
		moved := rows[from]
		rows = append(slices.Delete(rows, from, from+1), moved)
	}
	for range []int{0, 0, 0, 0, 2}[r.IntN(5)] {
		rows[r.IntN(len(rows))][len(values)+r.IntN(2)] = nil
	}
	return options, rows
}

// modelResult returns the table that some rows should make, or the first error.
func modelResult(options writer.Options, rows [][]any) (table [][]any, failure string) {
	keyAt := len(options.Columns) - 2
	order := make([]int, len(rows))
	for i, row := range rows {
		if at := slices.Index(row[keyAt:], nil); at >= 0 {
			return nil, fmt.Sprintf("row %d, column %q: it is null or missing, and a key never is", i+1, options.Key[at])
		}
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return compareKeys(rows[a], rows[b]) })
	for at, i := range order {
		switch row := rows[i]; {
		case at == 0 || compareKeys(row, table[len(table)-1]) != 0:
			table = append(table, row)
		case options.OnDuplicate == writer.KeepLast:
			table[len(table)-1] = row
		case options.OnDuplicate == writer.Fail:
			return nil, fmt.Sprintf("duplicate key (key_name=%q, key_number=%d) in rows %d and %d", row[keyAt], row[keyAt+1], order[at-1]+1, i+1)
		}
	}
	return table, ""
}

func TestRowsAndTheFirstErrorDoNotDependOnCoresChunksOrBudget(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 17))
		options, rows := modelInput(t, r)
		want, failure := modelResult(options, rows)
		for _, memory := range []int64{1 << 20, 4 << 20 << r.IntN(8)} {
			cores := []int{1, 2, 3, 16}[r.IntN(4)]
			chunk := []int{0, 1, 7, 300, len(rows)}[r.IntN(5)]
			options.Memory = memory
			options.Partitions = []int{0, 0, 0, 1, 9}[r.IntN(5)]
			t.Run(fmt.Sprintf("seed %d, %d cores, chunks of %d, %d MiB", seed, cores, chunk, memory>>20), func(t *testing.T) {
				runtime.GOMAXPROCS(cores)
				dir := tabletest.Dir(t)
				err := writeInChunks(t, []store.Store{dir, &tabletest.Spy{Store: dir}}[r.IntN(2)], options, rows, chunk)
				if failure != "" {
					require.EqualError(t, err, failure)
					require.Empty(t, tabletest.Objects(t, dir, ""))
					return
				}
				require.NoError(t, err)
				tabletest.RequireSameRows(t, want, tabletest.ReadAll[[]any](t, dir, ""))
				require.Len(t, tabletest.Objects(t, dir, "data/"), len(tabletest.Inspect(t, dir).Files)+1, "the files and their range index")
			})
		}
	}
}

// writeInChunks gives rows as vectors of so many each, as readers of files do, or as Go values if that is 0.
func writeInChunks(t *testing.T, st store.Store, options writer.Options, rows [][]any, chunk int) (err error) {
	if chunk == 0 {
		_, err = tabletest.TryWrite(t.Context(), st, options, rows...)
		return err
	}
	var chunks []*batch.Vectors
	for some := range slices.Chunk(rows, chunk) {
		chunks = append(chunks, tabletest.Vectors(t, options.Columns, some...))
	}
	_, err = tabletest.TryWrite(t.Context(), st, options, chunks...)
	return err
}
