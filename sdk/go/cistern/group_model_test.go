package cistern_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

// held is what a version holds. The text of its first row is its edition, a slash and more.
type held struct {
	edition, text string
	version       int64
}

// modelTable makes changes to a table, and works out from them alone what it has served.
type modelTable struct {
	dir store.Dir
	// chains has, for each version from 1, the last that was served of each edition, newest first.
	chains    [][]held
	oldest    int64
	published int // the last run
}

func (m *modelTable) chain() []held { return m.chains[len(m.chains)-1] }

// commit adds the next version, with the first of a chain as its own.
func (m *modelTable) commit(chain []held) {
	chain = slices.Clone(chain)
	chain[0].version = int64(len(m.chains) + 1)
	m.chains = append(m.chains, chain)
}

func (m *modelTable) publish(t *testing.T, run int, isIncremental bool) {
	options := tabletest.ByID()
	options.Edition = fmt.Sprint("run-", run)
	options.Incremental = isIncremental
	options.Memory = 1 << 20
	rows := tabletest.Items(200, "same")
	rows[0].Text = options.Edition + "/"
	tabletest.Write(t, m.dir, options, rows...)
	chain := []held{{edition: options.Edition, text: rows[0].Text}}
	if len(m.chains) > 0 {
		chain = append(chain, m.chain()...)
	}
	m.commit(chain)
	m.published = run
}

func (m *modelTable) append(t *testing.T) {
	chain := slices.Clone(m.chain())
	chain[0].text = fmt.Sprint(chain[0].edition, "/", len(m.chains))
	options := tabletest.Appending()
	options.NoCompact = true
	tabletest.Write(t, m.dir, options, item{Text: chain[0].text})
	m.commit(chain)
}

// rollBack restores one of the last few versions, if that is retained and has other rows.
func (m *modelTable) rollBack(t *testing.T, r *rand.Rand) {
	to := int64(len(m.chains) - 1 - r.IntN(3))
	if to < max(m.oldest, 1) || m.chains[to-1][0].text == m.chain()[0].text {
		return
	}
	_, err := admin.Rollback(t.Context(), m.dir, &admin.RollbackOptions{To: to})
	require.NoError(t, err)
	m.commit(m.chains[to-1])
}

// modelGroup is tables that a pipeline publishes in runs.
type modelGroup struct {
	tables []*modelTable
	run    int
}

func newModelGroup(t *testing.T) *modelGroup {
	g := &modelGroup{run: len(memberNames)}
	for i := range memberNames {
		table := &modelTable{dir: tabletest.Dir(t)}
		table.publish(t, i, false) // an edition of its own, so that a rollback can leave none in common
		table.publish(t, g.run, false)
		g.tables = append(g.tables, table)
	}
	return g
}

// agreed returns what each table should serve, or nil if they have no edition in common.
func (g *modelGroup) agreed() []held {
	for _, first := range g.tables[0].chain() {
		var served []held
		for _, table := range g.tables {
			for _, h := range table.chain() {
				if h.edition == first.edition && h.version >= table.oldest {
					served = append(served, h)
				}
			}
		}
		if len(served) == len(g.tables) {
			return served
		}
	}
	return nil
}

// publish brings one table to the latest run. Now and then the next run starts first, so that some skip an edition.
func (g *modelGroup) publish(t *testing.T, r *rand.Rand) {
	isDone := func(table *modelTable) bool { return table.published == g.run }
	waiting := slices.DeleteFunc(slices.Clone(g.tables), isDone)
	if len(waiting) == 0 || r.IntN(6) == 0 {
		g.run++
		waiting = g.tables
	}
	waiting[r.IntN(len(waiting))].publish(t, g.run, r.IntN(2) == 0)
}

// collect keeps as little as it may. That never changes what the group serves.
func (g *modelGroup) collect(t *testing.T) {
	var members []admin.Member
	for i, table := range g.tables {
		members = append(members, admin.Member{Name: memberNames[i], Store: table.dir})
	}
	before := g.agreed()
	results, err := admin.GCGroup(t.Context(), members, &admin.GCOptions{Retain: new(time.Duration(0))})
	if before == nil {
		require.ErrorIs(t, err, admin.ErrNoEdition)
		return
	}
	require.NoError(t, err)
	for i, table := range g.tables {
		table.oldest = results[i].OldestVersion
		if results[i].Commit != nil {
			table.commit(table.chain())
		}
	}
	require.Equal(t, textsOf(before), textsOf(g.agreed()))
}

func textsOf(served []held) (texts []string) {
	for _, h := range served {
		texts = append(texts, h.text)
	}
	return texts
}
