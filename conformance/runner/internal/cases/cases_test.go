package cases_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/conformance/runner/internal/cases"
	"github.com/cistern/cistern/conformance/runner/internal/model"
	"github.com/cistern/cistern/conformance/runner/internal/objects"
	"github.com/cistern/cistern/store"
)

func TestTheModelOrdersKeysAsSparkDoes(t *testing.T) {
	l, err := cases.Load()
	require.NoError(t, err)
	orders := slices.DeleteFunc(slices.Clone(l.Vectors), func(table cases.Recorded) bool { return !strings.HasPrefix(table.Name, "order/") })
	require.NotEmpty(t, orders)
	for _, recorded := range orders {
		var table model.Table
		table.Apply(recorded.Steps[0])
		assert.Equal(t, recorded.Steps[0].Rows, table.Current().Scan(model.Query{}), recorded.Name)
	}
}

func TestGoldenTablesHaveWhatTheyAreNamedFor(t *testing.T) {
	l, err := cases.Load()
	require.NoError(t, err)
	golden := l.Golden
	layers := func(name string) []*objects.Layer {
		at := slices.IndexFunc(golden, func(table cases.Recorded) bool { return table.Name == name })
		require.GreaterOrEqual(t, at, 0, name)
		table, err := golden[at].Objects.Current()
		require.NoError(t, err)
		return table.Layers
	}
	assert.Greater(t, len(layers("several-leaves")[0].Roots[0].Children), 1)
	assert.True(t, layers("zstd")[0].Roots[0].Blocks()[0].IsCompressed())
	assert.Greater(t, len(layers("range")[0].Files), 1)
	assert.Less(t, len(layers("empty-partitions")[0].Files), int(layers("empty-partitions")[0].Partitions))
	assert.NotEmpty(t, layers("dead-keys")[1].Roots[0].Children[0].Dead)
	assert.Empty(t, layers("empty")[0].Files)
	assert.Len(t, layers("incremental"), 3)
	assert.Len(t, layers("go-incremental"), 3)
}

// A reader takes much on trust, so passing a table does not show that the runner has laid it out within the rules.
func TestCraftedTablesAreSound(t *testing.T) {
	l, err := cases.Load()
	require.NoError(t, err)
	require.NotEmpty(t, l.Crafted)
	for _, table := range l.Crafted {
		dir := t.TempDir()
		require.NoError(t, table.Objects.Write(dir))
		_, err := table.Objects.Current()
		require.NoError(t, err, table.Name)
		for i, step := range table.Steps {
			assert.NoError(t, admin.Verify(t.Context(), store.Dir(dir), cmp.Or(step.WriteID, strconv.Itoa(i+1))), table.Name)
		}
	}
}

func TestEachCaseHasItsOwnName(t *testing.T) {
	l, err := cases.Load()
	require.NoError(t, err)
	var names []string
	for _, h := range slices.Concat(l.Histories, l.Placements) {
		names = append(names, "writer/"+h.Name)
	}
	for _, table := range l.Vectors {
		names = append(names, "vectors/"+table.Name)
	}
	for _, table := range l.Crafted {
		names = append(names, "crafted/"+table.Name)
	}
	for _, a := range cases.Alterations() {
		names = append(names, "damaged/"+a.Name)
	}
	slices.Sort(names)
	assert.Equal(t, slices.Compact(slices.Clone(names)), names)
}
