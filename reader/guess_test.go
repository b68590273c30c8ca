package reader_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// Only in a table of some megabytes does a get guess its row before it reads the block.
const guessedRows = 24_000

type guessedRow[K any] struct {
	Key      K      `cistern:"key"`
	Position int64  `cistern:"position"`
	Kind     string `cistern:"kind"`
	Text     []byte `cistern:"text"`
}

// checkGuessedGets asks for keys that are there, and others, in every way, with a binary search for a model.
func checkGuessedGets[K int64 | string](t *testing.T, keys []K, lookalikes func(*rand.Rand, K) []K) {
	rows := make([]guessedRow[K], len(keys))
	for i, key := range keys {
		text := fmt.Sprintf("%08d", i) + strings.Repeat(".", 6<<20/len(keys)+i%(1+len(keys)%5))
		rows[i] = guessedRow[K]{key, int64(i), []string{"even", "odd"}[i%2], []byte(text)}
	}
	dir := tabletest.Dir(t)
	options := writer.Options{Key: []string{"key"}, Partitions: 5}
	if _, isText := any(keys).([]string); isText {
		options.Columns = tabletest.Columns(t, "key", "binary", "position", "int64", "kind", "string", "text", "binary")
	}
	tabletest.Write(t, dir, options, rows...)

	tabletest.OverEachSource(t, dir, func(t *testing.T, st store.Store) {
		table := tabletest.Bind[K, guessedRow[K]](t, tabletest.Open(t, st, nil))
		r := rand.New(rand.NewPCG(0, 0))
		var asked []K
		for range 1500 {
			// Mostly keys that are there, so that lookups come to skip the filter, and meet absent ones in the block.
			for range 5 {
				asked = append(asked, keys[r.IntN(len(keys))])
			}
			alike := lookalikes(r, keys[r.IntN(len(keys))])
			asked = append(asked, alike[r.IntN(len(alike))])
		}
		many, manyFound, err := table.GetMany(t.Context(), asked)
		require.NoError(t, err)
		for i, key := range asked {
			var want guessedRow[K]
			at, isThere := slices.BinarySearch(keys, key)
			if isThere {
				want = rows[at]
			}
			got, found, err := table.Get(t.Context(), key)
			require.NoError(t, err)
			if found != isThere || manyFound[i] != isThere || !want.equals(got) || !want.equals(many[i]) {
				t.Fatalf("key %q: Get gave row %d, %t, and GetMany %d, %t, not %d, %t",
					fmt.Sprint(key), got.Position, found, many[i].Position, manyFound[i], at, isThere)
			}
		}
	})
}

func (g *guessedRow[K]) equals(other guessedRow[K]) bool {
	return any(g.Key) == any(other.Key) && g.Position == other.Position && g.Kind == other.Kind && bytes.Equal(g.Text, other.Text)
}

func TestGuessedGetsOfStrings(t *testing.T) {
	for name, shape := range tabletest.KeyShapes {
		t.Run(name, func(t *testing.T) {
			checkGuessedGets(t, tabletest.SortedKeys(rand.New(rand.NewPCG(0, 0)), guessedRows, shape), tabletest.Lookalikes)
		})
	}
}

func TestGuessedGetsOfIntegers(t *testing.T) {
	for name, gap := range map[string]func(*rand.Rand) int64{
		"a series": func(*rand.Rand) int64 { return 3 },
		"even":     func(r *rand.Rand) int64 { return 1 + int64(1e14*r.ExpFloat64()) },
		"clumped":  func(r *rand.Rand) int64 { return 1 + int64(r.IntN(40)/39)<<r.IntN(40) },
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(0, 0))
			keys := []int64{-1e18}
			for i := range guessedRows {
				keys = append(keys, keys[i]+gap(r))
			}
			checkGuessedGets(t, keys, func(_ *rand.Rand, key int64) []int64 { return []int64{key - 1, key + 1, -key} })
		})
	}
}

// With thousands of rows in a block, and guesses that are nearly exact, the guesser's reach shrinks to its least.
func TestGuessedGetsOfTinyRows(t *testing.T) {
	type tiny struct {
		Key   int64 `cistern:"key"`
		Score int64 `cistern:"score"`
	}
	r := rand.New(rand.NewPCG(0, 0))
	rows := make([]tiny, 1_500_000)
	for i := range rows {
		rows[i] = tiny{3*int64(i) + r.Int64N(2), r.Int64N(16)}
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"key"}, BlockSize: 56 << 10}, rows...)
	table := tabletest.Bind[int64, tiny](t, tabletest.Open(t, dir, nil))
	for range 100_000 {
		want := rows[r.IntN(len(rows))]
		if got, _, err := table.Get(t.Context(), want.Key); err != nil || got != want {
			t.Fatalf("key %d gave %v, %v", want.Key, got, err)
		}
	}
}
