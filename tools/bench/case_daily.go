package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const days = 40

// pipeline is a dataset of which 2% of the rows change each day: half of those get new values, a quarter go, and a quarter are new.
type pipeline[R any] struct {
	name  string
	first func(b *bench) dataset[R]
	// revised returns a row with other values, and added one with a key that no row has had.
	revised, added func(r *rand.Rand, like R) R
}

var mixedPipeline = pipeline[mixedRow[string]]{
	name: "mixed",
	first: func(b *bench) dataset[mixedRow[string]] {
		source := mixedRows
		source.rows = 1_000_000
		return source.dataset(source.firstRevisions(b))
	},
	revised: func(r *rand.Rand, like mixedRow[string]) mixedRow[string] { return newMixedRow(r, like.ID) },
	added:   func(r *rand.Rand, like mixedRow[string]) mixedRow[string] { return newMixedRow(r, like.ID+1) },
}

var tripPipeline = pipeline[trip]{
	name:  "traversals",
	first: func(b *bench) dataset[trip] { return trips(b.scaled(1_000_000)) },
	revised: func(r *rand.Rand, like trip) trip {
		like.Seconds += 1 + r.Int32N(10)
		return like
	},
	added: func(r *rand.Rand, like trip) trip {
		like.At = like.At.Add(time.Duration(1+r.IntN(3600)) * time.Second)
		return like
	},
}

func (p pipeline[R]) nextDay(r *rand.Rand, rows []R) (next []R) {
	next = make([]R, 0, len(rows)+len(rows)/100)
	for _, row := range rows {
		switch r.IntN(200) {
		case 0, 1:
			next = append(next, p.revised(r, row))
		case 2:
		case 3:
			next = append(next, row, p.added(r, row))
		default:
			next = append(next, row)
		}
	}
	return next
}

// dayCosts are the bytes of one day of a table that is rebuilt daily.
type dayCosts struct {
	// written counts every object, and stored the data files of the version.
	written, stored float64
	// What a reader that had every row in memory, and a mirror, fetch to have the new version's. Only the first day has these.
	reader, mirror float64
}

// daily is the days of a table that is rebuilt incrementally, and of one that is rebuilt in full from the same rows.
type daily struct{ incremental, plain []dayCosts }

func (*daily) Close() error { return nil }

func (p pipeline[R]) load(b *bench) (*daily, error) {
	return load(b, "daily "+p.name, func() (d *daily, err error) {
		dir := filepath.Join(b.dir, "daily")
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		d = new(daily)
		if d.incremental, err = p.run(b, filepath.Join(dir, "incremental"), true); err != nil {
			return nil, err
		}
		if d.plain, err = p.run(b, filepath.Join(dir, "plain"), false); err != nil {
			return nil, err
		}
		return d, checkSameRows(b, filepath.Join(dir, "incremental"), filepath.Join(dir, "plain"))
	})
}

func (p pipeline[R]) run(b *bench, dir string, incremental bool) (costs []dayCosts, _ error) {
	data := p.first(b)
	data.options.OnDuplicate = writer.KeepLast // an added key may be there already
	data.options.Incremental = incremental
	rows := slices.Collect(data.rows)
	data.rows = slices.Values(rows)
	if _, err := data.write(b.ctx, dir); err != nil {
		return nil, err
	}
	readers, err := openFollowers(b.ctx, dir)
	if err != nil {
		return nil, err
	}
	defer readers.Close()
	r := seeded(8)
	for day := range days {
		rows = p.nextDay(r, rows)
		data.rows = slices.Values(rows)
		counted := &appended{Dir: store.Dir(dir)}
		commit, err := data.writeTo(b.ctx, counted)
		if err != nil {
			return nil, err
		}
		cost := dayCosts{written: float64(counted.written.Load()), stored: float64(commit.Bytes)}
		if day == 0 {
			if cost.reader, cost.mirror, err = readers.catchUp(b.ctx); err != nil {
				return nil, err
			}
		}
		costs = append(costs, cost)
		if _, err := admin.GC(b.ctx, store.Dir(dir), &admin.GCOptions{Retain: new(time.Duration(0))}); err != nil {
			return nil, err
		}
	}
	return costs, nil
}

// followers are a reader that keeps all of a table in memory, and one that mirrors it.
type followers struct{ cached, mirrored *reader.Table }

func openFollowers(ctx context.Context, dir string) (f followers, err error) {
	ranged := &countingStore{Store: store.Dir(dir)}
	if f.cached, err = reader.Open(ctx, ranged, &reader.Options{Poll: -1, Cache: reader.NewCache(1 << 30)}); err != nil {
		return f, err
	}
	if f.mirrored, err = reader.Open(ctx, ranged, &reader.Options{Poll: -1, MirrorDir: dir + "-mirror"}); err != nil {
		return f, errors.Join(err, f.cached.Close())
	}
	if _, _, err = f.catchUp(ctx); err != nil {
		f.Close()
	}
	return f, err
}

func (f followers) Close() {
	_ = f.cached.Close()
	_ = f.mirrored.Close()
}

// catchUp has both load all of the current version, and returns what each has fetched for that.
func (f followers) catchUp(ctx context.Context) (cached, mirrored float64, _ error) {
	cachedBefore, mirroredBefore := f.cached.Stats().Store.Bytes, f.mirrored.Stats().Store.Bytes
	if err := errors.Join(f.cached.Refresh(ctx), f.mirrored.Refresh(ctx)); err != nil {
		return 0, 0, err
	}
	snapshot, err := f.cached.Snapshot()
	if err != nil {
		return 0, 0, err
	}
	defer snapshot.Close()
	if err := snapshot.Warm(ctx, reader.Query{}); err != nil {
		return 0, 0, err
	}
	for s := f.mirrored.Stats(); s.MirroredFiles < s.Files; s = f.mirrored.Stats() {
		if err := errors.Join(ctx.Err(), s.Mapped.LastError); err != nil {
			return 0, 0, err
		}
		time.Sleep(time.Millisecond)
	}
	return float64(f.cached.Stats().Store.Bytes - cachedBefore), float64(f.mirrored.Stats().Store.Bytes - mirroredBefore), nil
}

// of makes a case of one figure, in bytes, of the incremental table's days and the plain one's.
func (p pipeline[R]) of(figure func([]dayCosts) float64) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		d, err := p.load(b)
		if err != nil {
			return result{}, err
		}
		return result{unit: "MB", series: []series{
			{name: "cistern", samples: []float64{figure(d.incremental) / 1e6}},
			{name: "plain", samples: []float64{figure(d.plain) / 1e6}},
		}}, nil
	}
}

func firstWritten(days []dayCosts) float64  { return days[0].written }
func readerFetched(days []dayCosts) float64 { return days[0].reader }
func mirrorFetched(days []dayCosts) float64 { return days[0].mirror }

func meanWritten(days []dayCosts) (mean float64) {
	for _, day := range days {
		mean += day.written / float64(len(days))
	}
	return mean
}

// largest compares the tables on the day when the incremental one is furthest above the plain one.
func (p pipeline[R]) largest(b *bench) (result, error) {
	d, err := p.load(b)
	if err != nil {
		return result{}, err
	}
	worst := 0
	for day := range d.plain {
		if d.incremental[day].stored/d.plain[day].stored > d.incremental[worst].stored/d.plain[worst].stored {
			worst = day
		}
	}
	return p.of(func(days []dayCosts) float64 { return days[worst].stored })(b)
}
