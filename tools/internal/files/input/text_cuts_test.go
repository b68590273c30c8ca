package input_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// reading is all that a caller can learn from some text. It has only an error if the columns were never settled.
type reading struct {
	columns   []schema.Column
	rows      [][]any
	notes     string
	lastPlace string
	err       string
}

func readText(t *testing.T, opts input.Options, paths ...string) (r reading, guessFailed bool) {
	source, err := input.Open(t.Context(), paths, opts)
	if err == nil {
		defer source.Close()
		var got *table
		got, err = readAll(t.Context(), source)
		guessFailed = errors.Is(err, input.ErrReadAgain)
		if guessFailed {
			got, err = readAll(t.Context(), source)
		}
		if source.Settled() {
			r = reading{columns: got.columns, rows: got.rows, notes: got.notes, lastPlace: source.Place(int64(len(got.rows)))}
		}
	}
	if err != nil {
		require.ErrorIs(t, err, errs.ErrInvalid)
		r.err = err.Error()
	}
	return r, guessFailed
}

// requireSameWhenCut compares printed forms, since a NaN equals nothing.
func requireSameWhenCut(t *testing.T, whole reading, chunkBytes int, opts input.Options, paths ...string) (guessFailed bool) {
	opts.ChunkBytes = chunkBytes
	cut, guessFailed := readText(t, opts, paths...)
	require.Equal(t, whole.String(), cut.String(), "chunks of %d bytes", chunkBytes)
	return guessFailed
}

func (r reading) String() string {
	return strings.Join([]string{r.err, r.notes, r.lastPlace, (&table{columns: r.columns, rows: r.rows}).String()}, "\n")
}

// readEveryWay requires one outcome from short files, whether each is one chunk or many, and with any number of cores.
func readEveryWay(t *testing.T, r *rand.Rand, opts input.Options, paths []string) (whole reading, guessFailed bool) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	whole, _ = readText(t, opts, paths...)
	for _, chunkBytes := range []int{1 + r.IntN(30), 30 + r.IntN(500)} {
		runtime.GOMAXPROCS(oneOf(r, 1, 2, 9))
		guessFailed = requireSameWhenCut(t, whole, chunkBytes, opts, paths...) || guessFailed
	}
	return whole, guessFailed
}

// readFuzzed reads any text. It must be read alike, or refused alike, in chunks of another size.
func readFuzzed(t *testing.T, opts input.Options, path string, chunkBytes uint8) {
	whole, _ := readText(t, opts, path)
	requireSameWhenCut(t, whole, int(chunkBytes)+1, opts, path)
}

func TestUntidyTextIsReadAlikeHoweverItIsCut(t *testing.T) {
	var refused, failedGuesses int
	const seeds = 200
	inTempDir(t)
	for seed := range uint64(seeds) {
		u, paths := newUntidy(t, seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			whole, guessFailed := readEveryWay(t, u.Rand, u.options, paths)
			if whole.err != "" {
				refused++
			}
			if guessFailed {
				failedGuesses++
			}
		})
	}
	require.Greater(t, min(refused, seeds-refused, failedGuesses), seeds/10)
}
