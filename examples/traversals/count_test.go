package main

import (
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The two maps give the same ids to different roads. Each version has one row, whose purpose names its road.
func TestCountsMeetOnlyTheirOwnMap(t *testing.T) {
	town := func(name string, lat float64) *roadMap {
		edges := map[int64]*edge{}
		for id := range int64(2000) { // enough that choosing them leaves time for a swap
			edges[id] = &edge{id, name, orb.LineString{{0, lat}, {1, lat}}}
		}
		return newRoadMap(edges)
	}
	editions, dir, at := []*roadMap{town("north", 1), town("south", -1)}, store.Dir(t.TempDir()), time.Unix(0, 0)
	rebuild := func(on *roadMap) error {
		w, err := writer.New[traversal](t.Context(), dir, writer.Options{
			Key: []string{"edge_id", "time", "activity_id"}, Metadata: map[string]string{"map": on.id},
		})
		if err != nil {
			return err
		}
		defer w.Close()
		if err = w.Add(t.Context(), traversal{7, at, 1, "ride", on.edges[7].name}); err == nil {
			_, err = w.Commit(t.Context())
		}
		return err
	}
	require.NoError(t, rebuild(editions[0]))
	table, err := reader.Open(t.Context(), dir, nil)
	require.NoError(t, err)
	defer table.Close()
	trips, err := newCounter(table, editions...)
	require.NoError(t, err)
	q := question{everywhere, at, at.Add(time.Second)}

	rebuilt := make(chan struct{})
	go func() {
		defer close(rebuilt)
		for i := range 21 {
			assert.NoError(t, rebuild(editions[(i+1)%2]))
			assert.NoError(t, table.Refresh(t.Context()))
		}
	}()
	for done := false; !done; {
		select {
		case <-rebuilt:
			done = true
		default:
		}
		if a, err := trips.count(t.Context(), q); assert.NoError(t, err) && assert.Len(t, a.counts, 1) {
			assert.Equal(t, a.counts[0].purpose, a.counts[0].edge.name)
		}
	}

	require.NoError(t, rebuild(town("unknown", 2)))
	require.NoError(t, table.Refresh(t.Context()))
	_, err = trips.count(t.Context(), q)
	require.ErrorContains(t, err, "version 23 is on the map")
}
