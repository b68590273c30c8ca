package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cistern/cistern/reader"
)

const latestRows = 10

// busyEdge is traversals of which half are of one edge, in one layer and as a layer for each month.
type busyEdge struct {
	dir    string
	latest []trip // of that edge, newest first
}

func (d *busyEdge) Close() error            { return os.RemoveAll(d.dir) }
func (d *busyEdge) path(name string) string { return filepath.Join(d.dir, name) }

func loadBusyEdge(b *bench) (*busyEdge, error) {
	return load(b, "a busy edge", func() (*busyEdge, error) {
		d := &busyEdge{dir: filepath.Join(b.dir, "busy-edge")}
		n := b.scaled(1_000_000)
		all := trips(n)
		rows := slices.Collect(all.rows)

		// The edge lies among the others, so that a scan has to find both of its ends.
		edge := rows[len(rows)/2].Edge
		rows = slices.DeleteFunc(rows, func(t trip) bool { return t.Edge == edge })
		rows = append(rows, evenTrips(edge, n)...)
		d.latest = slices.Clone(rows[len(rows)-latestRows:])
		slices.Reverse(d.latest)

		all.rows = slices.Values(rows)
		if _, err := all.write(b.ctx, d.path("one-layer")); err != nil {
			return nil, err
		}
		return d, appendMonths(b, all, d.path("monthly"))
	})
}

// evenTrips spreads n traversals of an edge evenly over all the months, in key order.
func evenTrips(edge int64, n int) []trip {
	r := seeded(9)
	gap := (startOf(months).Sub(firstMonth) / time.Duration(n)).Truncate(time.Second)
	rows := make([]trip, n)
	for i := range rows {
		key := tripKey{Edge: edge, At: firstMonth.Add(time.Duration(i) * gap), Activity: r.Int64N(1 << 32)}
		rows[i] = trip{tripKey: key, Seconds: 5 + r.Int32N(120), Sport: int8(r.IntN(8)), Purpose: int8(r.IntN(3)), Forward: r.IntN(2) == 0}
	}
	return rows
}

// latest counts the requests for an edge's latest rows, and for just one of them by its key. Both start cold.
func latest(layout string) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		d, err := loadBusyEdge(b)
		if err != nil {
			return result{}, err
		}
		scanned, err := countColdRequests(b, d.path(layout), func(table *reader.Table) error { return d.scanLatest(b, table) })
		if err != nil {
			return result{}, err
		}
		got, err := countColdRequests(b, d.path(layout), func(table *reader.Table) error { return d.getNewest(b, table) })
		if err != nil {
			return result{}, err
		}
		return result{unit: "requests", series: []series{
			{name: "cistern", samples: []float64{float64(scanned)}},
			{name: "one-key", samples: []float64{float64(got)}},
		}}, nil
	}
}

func (d *busyEdge) scanLatest(b *bench, table *reader.Table) error {
	got, err := digestTrips(b.ctx, table, reader.Query{Prefix: reader.Key{d.latest[0].Edge}, Reverse: true, Limit: latestRows})
	if err != nil {
		return err
	}
	var want uint64
	for _, row := range d.latest {
		want = mix(want, row.digest())
	}
	if got != want {
		return errors.New("the scan did not give the latest rows, newest first")
	}
	return nil
}

func (d *busyEdge) getNewest(b *bench, table *reader.Table) error {
	newest := d.latest[0]
	got, err := viewAll[tripKey](b, table, (*trip).digest)([]tripKey{newest.tripKey})
	if err != nil {
		return err
	}
	if got != newest.digest() {
		return errors.New("the get did not give the newest row")
	}
	return nil
}
