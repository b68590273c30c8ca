package text_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/text"
)

// Long runs of one value make readings fit most values, and later too few.
func TestMergedForksFindWhatOneSurveyDoes(t *testing.T) {
	families := [][]string{
		{"1", "2.5", `"x"`, `"NA"`},
		{"true", "7", `"2024-01-02"`, `"x"`},
		{"[1]", `["x"]`, "[]", "[null,2]"},
		{"{}", `{"a":null}`, `{"b":null}`},
		{`{"a":1}`, `{"a":"x"}`, `{"b":[true]}`, `{"b":[1],"a":2}`},
	}
	var merged, refused int
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 5))
		family := families[r.IntN(len(families))]
		whole := text.NewSurvey(unaided)
		joined := text.NewSurvey(unaided)
		var forks [2]text.Survey // each is made before the one ahead of it is merged
		joined.Fork(&forks[0])
		var value []byte
		for turn := range 20 {
			joined.Fork(&forks[(turn+1)%2])
			if turn < 4 || r.IntN(3) == 0 {
				value = []byte(family[r.IntN(len(family))])
			}
			count := r.IntN(400)
			observe := func(s *text.Survey) {
				for range count {
					s.ObserveJSON(value, text.Place{Line: int64(turn + 1)})
				}
			}
			observe(whole)
			observe(&forks[turn%2])
			if joined.Merge(&forks[turn%2]) {
				merged++
			} else {
				refused++
				observe(joined)
			}
			require.Equal(t, fmt.Sprint(whole.Infer(text.Habits{})), fmt.Sprint(joined.Infer(text.Habits{})), "seed %d", seed)
			require.Equal(t, whole.IsDone(), joined.IsDone(), "seed %d", seed)
		}
	}
	require.Greater(t, merged, refused)
}
