package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const (
	backfilledMonths = months - 3
	edgesPerQuery    = 1000
)

// backfilled is the traversals as a backfill and three monthly appends leave them, in Cistern and in Parquet.
type backfilled struct {
	dir   string
	edges int64
	table *reader.Table
	peers []duckDB
}

func (d *backfilled) Close() (err error) {
	for _, peer := range d.peers {
		err = errors.Join(err, peer.Close())
	}
	if d.table != nil {
		err = errors.Join(err, d.table.Close())
	}
	return errors.Join(err, os.RemoveAll(d.dir))
}

func loadBackfilled(b *bench) (*backfilled, error) {
	if err := needPython(b, "duckdb"); err != nil {
		return nil, err
	}
	return load(b, "backfilled traversals", func() (*backfilled, error) {
		d := &backfilled{dir: filepath.Join(b.dir, "backfilled")}
		rows := b.scaled(20_000_000)
		err := d.writeTable(b.ctx, rows)
		if err == nil {
			err = d.startPeers(b, rows)
		}
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		return d, nil
	})
}

func (d *backfilled) writeTable(ctx context.Context, rows int) (err error) {
	dir := filepath.Join(d.dir, "cistern")
	all := trips(rows)
	var later [months - backfilledMonths][]trip
	part := all
	part.rows = func(yield func(trip) bool) {
		for t := range all.rows {
			d.edges = t.Edge + 1
			if late := t.month() - backfilledMonths; late >= 0 {
				later[late] = append(later[late], t)
			} else if !yield(t) {
				return
			}
		}
	}
	if _, err := part.write(ctx, dir); err != nil {
		return err
	}
	part.options.Append = true
	for _, month := range later {
		part.rows = slices.Values(month)
		if _, err := part.write(ctx, dir); err != nil {
			return err
		}
	}
	if d.table, err = reader.Open(ctx, store.Dir(dir), nil); err == nil {
		_, err = countRows(ctx, d.table) // to warm it
	}
	return err
}

// startPeers gives one DuckDB a file for each of the table's layers, and another a file for every month.
func (d *backfilled) startPeers(b *bench, rows int) error {
	source := filepath.Join(d.dir, "source.parquet")
	if err := writePlainParquet(source, int64(rows)); err != nil {
		return err
	}
	var every []int
	for month := range months + 1 {
		every = append(every, month)
	}
	for _, layout := range []struct {
		name string
		cuts []int
	}{{"duckdb", append([]int{0}, every[backfilledMonths:]...)}, {"duckdb-monthly", every}} {
		peer, err := startDuckDB(b, layout.name, source, filepath.Join(d.dir, layout.name), layout.cuts)
		if err != nil {
			return err
		}
		d.peers = append(d.peers, peer)
		if _, err := peer.ask("ready"); err != nil {
			return err
		}
	}
	return nil
}

// edgesInMonth asks for the traversals of each edge, by sport and purpose.
type edgesInMonth struct {
	edges []int64 // in order
	month int
}

// traversalQuery asks about edges from all over the map, which no row group's bounds can rule out.
func traversalQuery(b *bench) (result, error) {
	return raceCounts(b, func(r *rand.Rand, n, of int64) []int64 {
		chosen := map[int64]bool{}
		for int64(len(chosen)) < n {
			chosen[r.Int64N(of)] = true
		}
		return slices.Sorted(maps.Keys(chosen))
	})
}

// traversalArea asks about consecutive edges, which is Parquet's best case.
func traversalArea(b *bench) (result, error) {
	return raceCounts(b, func(r *rand.Rand, n, of int64) (edges []int64) {
		first := r.Int64N(of - n + 1)
		for i := range n {
			edges = append(edges, first+i)
		}
		return edges
	})
}

func raceCounts(b *bench, choose func(r *rand.Rand, n, of int64) []int64) (result, error) {
	d, err := loadBackfilled(b)
	if err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[tripKey, tripGroup](d.table)
	if err != nil {
		return result{}, err
	}
	var q edgesInMonth
	t := trial{
		unit: "query", ops: 1,
		draw:       func(r *rand.Rand) { q = edgesInMonth{choose(r, min(edgesPerQuery, d.edges), d.edges), r.IntN(months)} },
		contenders: []contender{{name: "cistern", run: func() (uint64, error) { return q.count(b.ctx, rows) }}},
	}
	t.draw(seeded(6))
	q.month = backfilledMonths / 2 // as most will be
	for _, peer := range d.peers {
		fmt.Fprintln(b.log, "  tuning", peer.name)
		plan, err := peer.ask(q.command("tune"))
		if err != nil {
			return result{}, err
		}
		fmt.Fprintln(b.log, "   ", plan)
		t.contenders = append(t.contenders, peer.contender(&q))
	}
	return b.race(t)
}

type tripGroup struct {
	Edge    int64 `cistern:"edge_id"`
	Sport   int8  `cistern:"sport"`
	Purpose int8  `cistern:"purpose"`
}

// count returns a digest of the counts, in the order of their groups.
func (q *edgesInMonth) count(ctx context.Context, rows *reader.Rows[tripKey, tripGroup]) (digest uint64, _ error) {
	from := reader.Key{startOf(q.month)}
	to := reader.Key{startOf(q.month + 1)}
	queries := make([]reader.Query, len(q.edges))
	for i, edge := range q.edges {
		queries[i] = reader.Query{Prefix: reader.Key{edge}, From: from, To: to}
	}
	counts := map[tripGroup]uint64{}
	err := rows.ViewScan(ctx, func(row *tripGroup) error {
		counts[*row]++
		return nil
	}, queries...)
	for _, g := range slices.SortedFunc(maps.Keys(counts), func(a, b tripGroup) int {
		return cmp.Or(cmp.Compare(a.Edge, b.Edge), cmp.Compare(a.Sport, b.Sport), cmp.Compare(a.Purpose, b.Purpose))
	}) {
		digest = mix(mix(mix(mix(digest, uint64(g.Edge)), uint64(g.Sport)), uint64(g.Purpose)), counts[g])
	}
	return digest, err
}
