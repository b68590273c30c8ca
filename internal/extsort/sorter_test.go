package extsort_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/extsort"
)

type record struct{ key, value []byte }

// Keys that end in zeros and keys that are prefixes of others are what a radix sort on padded words can confuse.
func randomRecords(random *rand.Rand, count int) []record {
	records := make([]record, count)
	for i := range records {
		key := make([]byte, 1+random.IntN(3)*9, 32)
		key[0] = byte(random.IntN(8))
		for range random.IntN(5) {
			key = append(key, []byte{0, 1, 0xff}[random.IntN(3)])
		}
		records[i] = record{key, fmt.Appendf(nil, "%*d", random.IntN(200), i)}
	}
	return records
}

func TestSortIsStableWhereverItsRunsAre(t *testing.T) {
	for _, memory := range []int64{extsort.MinMemory, 64 << 20} {
		for _, postpone := range []bool{false, true} {
			records := randomRecords(rand.New(rand.NewPCG(1, 2)), 20_000)
			sorter := extsort.New(extsort.Config{Memory: memory, TempDir: t.TempDir(), Postpone: postpone})
			t.Cleanup(sorter.Close)
			rekey := func(key []byte) { key[0] = 7 - key[0] }
			for _, r := range records {
				require.NoError(t, sorter.Add(t.Context(), r.key, r.value))
				if postpone {
					rekey(r.key)
				}
			}
			require.NoError(t, sorter.Finish(t.Context(), rekey))

			slices.SortStableFunc(records, func(a, b record) int { return bytes.Compare(a.key, b.key) })
			from := func(first byte) extsort.Boundary { return func(key []byte) bool { return key[0] >= first } }
			boundaries := []extsort.Boundary{nil, from(0), from(3), from(3), from(4), from(9), nil}
			for i := range boundaries[1:] {
				merger, err := sorter.Merge(boundaries[i], boundaries[i+1])
				require.NoError(t, err)
				for ; merger.Next(); records = records[1:] {
					if key, value := merger.Record(); !bytes.Equal(key, records[0].key) || !bytes.Equal(value, records[0].value) {
						t.Fatalf("memory %d, postpone %v: got %q, %q; want %q", memory, postpone, key, value, records[0])
					}
				}
				require.NoError(t, merger.Err())
			}
			require.Empty(t, records)
		}
	}
}
