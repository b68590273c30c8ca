package admin_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// groupModel remembers when a group last served each version, with any of its tables listed first.
type groupModel struct {
	t          *testing.T
	random     *rand.Rand
	group      []admin.Member
	runs       int
	lastServed map[servedVersion]time.Time
}

type servedVersion struct {
	table   store.Store
	version int64
	edition string
}

// observe notes what the group serves now, and returns the edition for each order, or "".
func (m *groupModel) observe() (editions []string) {
	for first := range m.group {
		order := slices.Concat(m.group[first:], m.group[:first])
		status, err := admin.Group(m.t.Context(), order)
		editions = append(editions, status.Edition)
		if err != nil {
			require.ErrorIs(m.t, err, admin.ErrNoEdition)
			continue
		}
		for i, table := range status.Tables {
			m.lastServed[servedVersion{order[i].Store, table.Served.Version, status.Edition}] = time.Now()
		}
	}
	return editions
}

func (m *groupModel) publish(st store.Store, edition string) {
	options := ofEdition(edition)
	options.Force = true
	options.Incremental = m.random.IntN(2) == 0
	rows := tabletest.Items(40, "unchanged")
	rows[0].Text = edition
	if _, err := tabletest.TryWrite(m.t.Context(), st, options, rows...); err != nil {
		require.ErrorContains(m.t, err, "held")
	}
	m.observe()
}

// run publishes a new edition, and leaves out each table by some chance.
func (m *groupModel) run(skipped float64) {
	m.runs++
	for _, i := range m.random.Perm(len(m.group)) {
		if m.random.Float64() >= skipped {
			m.publish(m.group[i].Store, strconv.Itoa(m.runs))
		}
	}
}

func (m *groupModel) step() {
	t := m.t
	st := m.group[m.random.IntN(len(m.group))].Store
	switch n := m.random.IntN(20); {
	case n < 6:
		m.run(0.25)
	case n < 7: // late, or a second time
		m.publish(st, strconv.Itoa(max(m.runs-m.random.IntN(3), 1)))
	case n < 8:
		m.publish(st, "")
	case n < 10:
		if _, err := tabletest.TryWrite(t.Context(), st, tabletest.Appending(), item{ID: 1}); err != nil {
			require.ErrorIs(t, err, writer.ErrConflict)
		}
	case n < 13:
		options := admin.RollbackOptions{Hold: m.random.IntN(4) == 0}
		if m.random.IntN(3) == 0 {
			retained := history(t, st)
			options.To = retained[m.random.IntN(len(retained))].Version
		}
		if _, err := admin.Rollback(t.Context(), st, &options); err != nil {
			require.ErrorIs(t, err, reader.ErrNoVersion)
		}
	case n < 15:
		m.release()
	default:
		m.collect([]time.Duration{0, day, 3 * day, week}[m.random.IntN(4)])
	}
	m.observe()
}

func (m *groupModel) release() {
	for _, table := range m.group {
		setHold(m.t, table.Store, false)
	}
}

func (m *groupModel) collect(retain time.Duration) {
	t := m.t
	answers := m.observe()
	order := slices.Clone(m.group)
	m.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	dry, err := admin.GCGroup(t.Context(), order, &admin.GCOptions{Retain: &retain, DryRun: true})
	if answers[0] == "" {
		require.ErrorIs(t, err, admin.ErrNoEdition)
		return
	}
	require.NoError(t, err)
	for i, result := range gcGroup(t, order, retain) {
		dry[i].Commit = result.Commit
		require.Equal(t, dry[i], result)
	}
	for served, when := range m.lastServed {
		if time.Since(when) > retain {
			delete(m.lastServed, served)
			continue
		}
		require.Equal(t, served.edition, textAt(t, served.table, strconv.FormatInt(served.version, 10)))
	}
	require.Equal(t, answers, m.observe())
}

func TestCollectingAGroupKeepsWhatItServedAndFreesTheRest(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel() // most of the time goes in waiting for the disk
			synctest.Test(t, func(t *testing.T) {
				m := groupModel{t: t, random: rand.New(rand.NewPCG(seed, 0)), runs: 1, lastServed: map[servedVersion]time.Time{}}
				for i := range 2 + seed%2 {
					m.group = append(m.group, admin.Member{Name: fmt.Sprint(i), Store: tabletest.Dir(t)})
					publishEdition(t, "1", m.group[i].Store)
				}
				for range 60 {
					m.step()
					time.Sleep(time.Second + time.Duration(m.random.Int64N(int64(day))))
					m.observe()
				}
				m.release()
				m.run(0)
				time.Sleep(week + time.Second)
				m.collect(week)
				for _, table := range m.group {
					require.Equal(t, strconv.Itoa(m.runs), retainedEditions(t, table.Store))
					require.Len(t, tabletest.Objects(t, table.Store, "manifests/"), len(history(t, table.Store)))
					require.Len(t, tabletest.Objects(t, table.Store, "data/"), 2*len(tabletest.Info(t, table.Store).Layers))
				}
			})
		})
	}
}
