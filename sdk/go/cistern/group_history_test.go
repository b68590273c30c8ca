package cistern_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

const groupPoll = 20 * time.Millisecond

// readSnapshot returns what each table holds in one snapshot. It fails if a row is of another edition than that's.
func readSnapshot(ctx context.Context, group *reader.Group) (served []held, _ error) {
	snapshot, err := group.Snapshot()
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	for _, name := range memberNames {
		rows, err := reader.Bind[int64, item](group.Table(name))
		if err != nil {
			return nil, err
		}
		row, _, err := rows.At(snapshot.Table(name)).Get(ctx, 0)
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(row.Text, snapshot.Edition()+"/") {
			return nil, fmt.Errorf("%s has %s in a snapshot of %s", name, row.Text, snapshot.Edition())
		}
		served = append(served, held{snapshot.Edition(), row.Text, snapshot.Table(name).Info().Version})
	}
	return served, nil
}

// readByHTTP is readSnapshot for a caller with no SDK, who pins the edition that the first reply names.
func readByHTTP(members []cistern.Member) (served []held, _ error) {
	var edition, pin string
	for _, member := range members {
		response, err := http.Get(member.URL + "/get?key=0" + pin) //nolint:noctx // the server ends it
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone {
			return nil, fmt.Errorf("%s: %w", body, fs.ErrNotExist)
		}
		if pin == "" {
			edition = response.Header.Get("Cistern-Edition")
			pin = "&version=edition=" + edition
		}
		var row item
		if json.Unmarshal(body, &row) != nil || !strings.HasPrefix(row.Text, edition+"/") {
			return nil, fmt.Errorf("%s has %s in edition %s", member.Name, body, edition)
		}
		h := held{edition: edition, text: row.Text}
		if _, err := fmt.Sscan(response.Header.Get("Cistern-Version"), &h.version); err != nil {
			return nil, err
		}
		served = append(served, h)
	}
	return served, nil
}

// watchers read all the time. A read may fail only for a lost object, and only if a collection has overlapped it.
type watchers struct {
	// collections is odd from the start of one until every reader has seen it.
	collections atomic.Int64
	isDone      atomic.Bool
	running     sync.WaitGroup
}

func (w *watchers) start(t *testing.T, name string, read func() ([]held, error)) {
	w.running.Go(func() {
		for !w.isDone.Load() {
			before := w.collections.Load()
			_, err := read()
			wasCollected := errors.Is(err, fs.ErrNotExist) && (before%2 == 1 || w.collections.Load() != before)
			if err != nil && !wasCollected {
				t.Errorf("%s: %v", name, err)
				return
			}
			time.Sleep(groupPoll / 2) // the writer needs a core too
		}
	})
}

func (w *watchers) stop() {
	w.isDone.Store(true)
	w.running.Wait()
}

func TestReadersOfAGroupAgreeThroughRandomHistories(t *testing.T) {
	for _, seed := range []uint64{2, 3} { // each has collections, and steps with no edition in common
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { followRandomHistory(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func followRandomHistory(t *testing.T, r *rand.Rand) {
	ctx := t.Context()
	model := newModelGroup(t)
	var stores []store.Store
	ways := map[string][]cistern.Member{}
	for i, table := range model.tables {
		stores = append(stores, table.dir)
		ways["direct"] = append(ways["direct"], cistern.Member{Name: memberNames[i], URL: string(table.dir)})
	}
	grouped := serveMembers(t, true, groupPoll, stores...).members
	ways["through a server's group"] = grouped
	ways["through a server's lone tables"] = serveMembers(t, false, groupPoll, stores...).members

	var watching watchers
	defer watching.stop()
	running := map[string]*reader.Group{}
	for way, members := range ways {
		group := openGroup(t, members, reader.Options{Poll: groupPoll})
		running[way] = group
		watching.start(t, way, func() ([]held, error) { return readSnapshot(ctx, group) })
	}
	watching.start(t, "by HTTP", func() ([]held, error) { return readByHTTP(grouped) })

	want := model.agreed()
	for step := range 50 {
		table := model.tables[r.IntN(len(model.tables))]
		switch choice := r.IntN(10); {
		case choice < 5:
			model.publish(t, r)
		case choice < 7:
			table.append(t)
		case choice < 9 || step < 15: // a collection would soon leave only editions that they have in common
			table.rollBack(t, r)
		default:
			watching.collections.Add(1)
			model.collect(t)
		}
		// With no edition in common, a running reader keeps what it had, and a new one fails.
		wantErr := reader.ErrNoEdition
		if agreed := model.agreed(); agreed != nil {
			want = agreed
			wantErr = nil
		}
		for way, members := range ways {
			when := fmt.Sprintf("step %d, %s", step, way)
			require.ErrorIs(t, running[way].Refresh(ctx), wantErr, when)
			expectServed(t, running[way], want, when)
			opened, err := cistern.OpenGroup(ctx, members, nil)
			require.ErrorIs(t, err, wantErr, when)
			if err == nil {
				expectServed(t, opened, want, when+", opened anew")
				require.NoError(t, opened.Close())
			}
		}
		got, err := readByHTTP(grouped)
		require.NoError(t, err)
		require.Equal(t, want, got, "step %d, by HTTP", step)
		watching.collections.Add(watching.collections.Load() % 2)
	}
}

func expectServed(t *testing.T, group *reader.Group, want []held, when string) {
	t.Helper()
	got, err := readSnapshot(t.Context(), group)
	require.NoError(t, err, when)
	require.Equal(t, want, got, when)
}
