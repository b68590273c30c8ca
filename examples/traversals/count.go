package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/reader"
)

// mapKey is the metadata that names the map of a version's edge ids. jobs.py sets it.
const mapKey = "map"

// question asks about the traversals at or after from, and before to, of the edges that meet an area.
type question struct {
	area     orb.Bound
	from, to time.Time
}

type answer struct {
	question
	version int64
	roadMap *roadMap
	edges   int     // how many were asked about
	counts  []count // by edge, then group; none is of zero
}

type group struct{ activityType, purpose string }

type count struct {
	edge *edge
	group
	trips      int // activities, each once however often it passed
	traversals int
}

// countedRow is the projection: the scan does not decode the time.
type countedRow struct {
	Edge         int64  `cistern:"edge_id"`
	Activity     int64  `cistern:"activity_id"`
	ActivityType string `cistern:"activity_type"`
	Purpose      string `cistern:"purpose"`
}

// counter answers questions from a table that moves from version to version, and from map to map.
type counter struct {
	table *reader.Table
	rows  *reader.Rows[reader.Key, countedRow]
	maps  []*roadMap
}

func newCounter(table *reader.Table, maps ...*roadMap) (*counter, error) {
	rows, err := reader.Bind[reader.Key, countedRow](table)
	return &counter{table, rows, maps}, err
}

func (c *counter) count(ctx context.Context, q question) (answer, error) {
	// The map is chosen and the rows are read in one snapshot, so that no rebuild can come between the two.
	snapshot, err := c.table.Snapshot()
	if err != nil {
		return answer{}, err
	}
	defer snapshot.Close()
	info := snapshot.Info()
	known := slices.IndexFunc(c.maps, func(m *roadMap) bool { return m.id == info.Metadata[mapKey] })
	if known < 0 {
		return answer{}, fmt.Errorf("version %d is on the map %q, which is not loaded", info.Version, info.Metadata[mapKey])
	}

	t := tally{roadMap: c.maps[known], places: map[group]int{}, seen: map[visit]bool{}}
	var queries []reader.Query
	for _, id := range t.roadMap.edgesIn(q.area) {
		queries = append(queries, reader.Query{Prefix: reader.Key{id}, From: reader.Key{q.from}, To: reader.Key{q.to}})
	}
	if err := c.rows.At(snapshot).ViewScan(ctx, t.add, queries...); err != nil {
		return answer{}, err
	}
	slices.SortFunc(t.counts, func(a, b count) int {
		return cmp.Or(cmp.Compare(a.edge.id, b.edge.id), a.compare(b.group))
	})
	return answer{q, info.Version, t.roadMap, len(queries), t.counts}, nil
}

func (g group) compare(other group) int {
	return cmp.Or(cmp.Compare(g.activityType, other.activityType), cmp.Compare(g.purpose, other.purpose))
}

// tally counts rows that come edge by edge, so it remembers the activities of only one.
type tally struct {
	roadMap *roadMap
	counts  []count

	edge   *edge
	places map[group]int // in counts
	seen   map[visit]bool
}

type visit struct {
	activity int64
	place    int
}

func (t *tally) add(row *countedRow) error {
	if t.edge == nil || t.edge.id != row.Edge {
		t.edge = t.roadMap.edges[row.Edge]
		clear(t.places)
		clear(t.seen)
	}
	g := group{row.ActivityType, row.Purpose}
	place, found := t.places[g]
	if !found {
		place = len(t.counts)
		t.places[g] = place
		t.counts = append(t.counts, count{edge: t.edge, group: g})
	}
	t.counts[place].traversals++
	if v := (visit{row.Activity, place}); !t.seen[v] {
		t.seen[v] = true
		t.counts[place].trips++
	}
	return nil
}
