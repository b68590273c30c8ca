package reader_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const roundTrip = 20 * time.Millisecond

// remote is a read-only store on which each call takes a round trip of a synctest bubble's time.
type remote struct {
	store.Store
	t        *testing.T
	requests atomic.Int64
	bytes    atomic.Int64
	fault    atomic.Pointer[error]
}

func newRemote(t *testing.T, dir store.Dir) *remote {
	return &remote{t: t, Store: &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		assert.Contains(t, []string{"Load", "ReadAt"}, call.Method, "readers never write")
		return apply()
	}}}
}

func (r *remote) travel(ctx context.Context) error {
	r.requests.Add(1)
	select {
	case <-time.After(roundTrip):
	case <-ctx.Done():
		return ctx.Err()
	}
	if fault := r.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (r *remote) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if err := r.travel(ctx); err != nil {
		return err
	}
	r.bytes.Add(int64(len(p)))
	return r.Store.ReadAt(ctx, name, p, off)
}

func (r *remote) Load(ctx context.Context, name string) ([]byte, string, error) {
	if err := r.travel(ctx); err != nil {
		return nil, "", err
	}
	return r.Store.Load(ctx, name)
}

type cost struct{ trips, requests int }

func (r *remote) cost(work func()) cost {
	start, before := time.Now(), r.requests.Load()
	work()
	trips := int(time.Since(start) / roundTrip)
	synctest.Wait()
	return cost{trips, int(r.requests.Load() - before)}
}

func (r *remote) open(options reader.Options) (*reader.Table, *itemRows) {
	if options.Poll == 0 {
		options.Poll = -1
	}
	table := tabletest.Open(r.t, r, &options)
	return table, tabletest.Bind[int64, tabletest.Item](r.t, table)
}

// numbered returns rows with the ids 0, 2, 4..., each with a text of its own of about that length.
func numbered(n, length int, version string) []tabletest.Item {
	items := tabletest.Items(n, "")
	for i := range items {
		items[i].Text = fmt.Sprintf("%s%0*d", version, length, i)
	}
	return items
}

// smallBlocks makes a table of many files, leaves and blocks out of few rows.
func smallBlocks(partitions int) writer.Options {
	options := tabletest.ByID()
	options.BlockSize, options.Partitions, options.Memory = 1024, partitions, 8<<20
	return options
}

// withRemote writes a table, and runs a test of it in a bubble.
func withRemote(t *testing.T, options writer.Options, items []tabletest.Item, test func(*testing.T, *remote)) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, items...)
	synctest.Test(t, func(t *testing.T) { test(t, newRemote(t, dir)) })
}

func requireItem(t *testing.T, rows *itemRows, want tabletest.Item) {
	t.Helper()
	got, found, err := rows.Get(t.Context(), want.ID)
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, want, got)
}
