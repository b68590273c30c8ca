package writer_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// speedModel is a table of id and, unless its kind is 0, speed.
type speedModel struct {
	kind     schema.Kind
	hasSpeed map[int]bool // by id
}

func randomSpeeds(random *rand.Rand, kind schema.Kind) speedModel {
	m := speedModel{kind, map[int]bool{}}
	share := []float64{0, 0, 0.05, 1}[random.IntN(4)]
	for _, id := range random.Perm(40)[:random.IntN(30)] {
		m.hasSpeed[id] = kind != 0 && random.Float64() < share
	}
	return m
}

func (m speedModel) write(t *testing.T, s *speeds, options writer.Options) error {
	options.Key, options.Memory = []string{"id"}, 1<<20
	options.Columns = []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int64}}}
	if m.kind != 0 {
		options.Columns = append(options.Columns, schema.Column{Name: "speed", Type: schema.Type{Kind: m.kind}, Nullable: true})
	}
	var rows []map[string]any
	for id, hasSpeed := range m.hasSpeed {
		row := map[string]any{"id": id}
		if hasSpeed {
			row["speed"] = 1
		}
		rows = append(rows, row)
	}
	_, err := tabletest.TryWrite(t.Context(), s, options, rows...)
	return err
}

func (m speedModel) hasValues() bool {
	return slices.Contains(slices.Collect(maps.Values(m.hasSpeed)), true)
}

// mistakes returns a pattern for each reason to refuse a rebuild.
func (m speedModel) mistakes(next speedModel) (patterns []string) {
	if m.kind != 0 && next.kind == 0 {
		patterns = append(patterns, "drops")
	} else if m.kind != 0 && next.kind != m.kind {
		patterns = append(patterns, "changes column")
	}
	if 2*len(next.hasSpeed) < len(m.hasSpeed) {
		patterns = append(patterns, fmt.Sprintf("leave %d rows of (%d$|at least)", len(next.hasSpeed), len(m.hasSpeed)))
	}
	if m.hasValues() && next.kind != 0 && len(next.hasSpeed) > 0 && !next.hasValues() {
		patterns = append(patterns, "null in every row")
	}
	return patterns
}

func TestGuardsAgreeWithAModel(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random, s := rand.New(rand.NewPCG(seed, 0)), newSpeeds(t, tabletest.Dir(t))
			table := randomSpeeds(random, schema.Int64)
			require.NoError(t, table.write(t, s, writer.Options{}))
			for range 30 {
				switch step := random.IntN(10); {
				case step < 4:
					added := randomSpeeds(random, []schema.Kind{0, table.kind, table.kind}[random.IntN(3)])
					require.NoError(t, added.write(t, s, writer.Options{Append: true, NoCompact: step > 0}))
					maps.Copy(table.hasSpeed, added.hasSpeed)
				case step < 6:
					from := random.IntN(40)
					s.delete(from, from+20)
					maps.DeleteFunc(table.hasSpeed, func(id int, _ bool) bool { return from <= id && id < from+20 })
				default:
					kinds := append(slices.Repeat([]schema.Kind{table.kind}, 5), 0, schema.Int32, schema.Int64)
					next := randomSpeeds(random, kinds[random.IntN(len(kinds))])
					if rebuildAsModelled(t, s, table, next) {
						table = next
					}
				}
			}
			require.Len(t, tabletest.ReadAll[[]any](t, s, ""), len(table.hasSpeed))
		})
	}
}

func rebuildAsModelled(t *testing.T, s *speeds, table, next speedModel) (landed bool) {
	want, err := table.mistakes(next), next.write(t, s, writer.Options{})
	if len(want) == 0 {
		require.NoError(t, err)
		return true
	}
	refused, ok := errors.AsType[*writer.RefusedError](err)
	require.True(t, ok, "want %q, got %v", want, err)
	d, err := admin.Diff(t.Context(), s, "", refused.WriteID)
	require.NoError(t, err)
	require.Len(t, d.NeedsForce, len(want), "want %q", want)
	for i, pattern := range want {
		require.Regexp(t, pattern, d.NeedsForce[i])
	}
	return false
}
