package main

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const rowsPerAppend = 100

// appended is a table that a stream has made, with default options, and what each batch cost. The append cases
// compare the last tenth of the batches with the first, the peer "first", or the table with a copy from then.
type appended struct {
	store.Dir
	first store.Dir

	times, metadata []float64 // of each append: until its pointer is swapped; the bytes of that and its manifest
	mostLayers      int
	// given is the bytes of the appends' own data files, and written those of every object.
	given    int64
	written  atomic.Int64
	manifest int64 // the last one's bytes
	swaps    []swapped
}

type swapped struct {
	at       time.Time
	metadata int64
}

func (a *appended) Close() error {
	return errors.Join(os.RemoveAll(string(a.Dir)), os.RemoveAll(string(a.first)))
}

func (a *appended) Create(ctx context.Context, name string, r io.Reader) error {
	// A limit that is never reached counts the bytes.
	counted := &io.LimitedReader{R: r, N: math.MaxInt64}
	err := a.Dir.Create(ctx, name, counted)
	size := math.MaxInt64 - counted.N
	a.written.Add(size)
	if strings.HasSuffix(name, ".manifest") {
		a.manifest = size
	}
	return err
}

func (a *appended) Swap(ctx context.Context, name string, data []byte, tag string) error {
	err := a.Dir.Swap(ctx, name, data, tag)
	a.written.Add(int64(len(data)))
	a.swaps = append(a.swaps, swapped{time.Now(), a.manifest + int64(len(data))})
	return err
}

func loadAppended(b *bench) (*appended, error) {
	return load(b, "a stream of appends", func() (*appended, error) {
		a := &appended{Dir: store.Dir(filepath.Join(b.dir, "appended")), first: store.Dir(filepath.Join(b.dir, "appended-first"))}
		batches := b.scaled(10_000)
		all := slices.Collect(blobs(shuffled(intKeys(batches*rowsPerAppend)), appendInt).rows)
		for batch := range batches {
			if batch == batches/10 {
				if err := linkTable(string(a.Dir), string(a.first)); err != nil {
					return nil, err
				}
			}
			if err := a.send(b.ctx, batch, all[batch*rowsPerAppend:][:rowsPerAppend]); err != nil {
				return nil, err
			}
		}
		table, err := reader.Open(b.ctx, a.Dir, nil)
		if err != nil {
			return nil, err
		}
		defer table.Close()
		rows, err := countRows(b.ctx, table)
		if err == nil && rows != int64(batches*rowsPerAppend) {
			err = errors.New("the table does not have every row")
		}
		return a, err
	})
}

func (a *appended) send(ctx context.Context, batch int, rows []blob[int64]) error {
	var compactErr error
	options := writer.Options{
		Key:       []string{"key"},
		Append:    true,
		Stream:    "bench",
		Batch:     int64(batch),
		OnCompact: func(_ schema.Commit, err error) { compactErr = err },
	}
	a.swaps = nil
	start := time.Now()
	w, err := writer.New[blob[int64]](ctx, a, options)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Add(ctx, rows...); err != nil {
		return err
	}
	commit, err := w.Commit(ctx)
	if err = errors.Join(err, compactErr); err != nil {
		return err
	}
	a.times = append(a.times, float64(a.swaps[0].at.Sub(start)))
	a.metadata = append(a.metadata, float64(a.swaps[0].metadata))
	info, err := infoAt(ctx, a.Dir, commit.Version)
	if err != nil {
		return err
	}
	a.mostLayers = max(a.mostLayers, len(info.Layers))
	a.given += info.Layers[len(info.Layers)-1].Bytes
	return nil
}

func infoAt(ctx context.Context, dir store.Dir, version int64) (schema.Info, error) {
	table, err := reader.Open(ctx, dir, &reader.Options{Version: strconv.FormatInt(version, 10)})
	if err != nil {
		return schema.Info{}, err
	}
	defer table.Close()
	return table.Info()
}

// ofAppends makes a case of two figures: Cistern's, and a peer's.
func ofAppends(unit, peer string, figures func(*appended) (ours, theirs float64)) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		a, err := loadAppended(b)
		if err != nil {
			return result{}, err
		}
		ours, theirs := figures(a)
		return result{unit: unit, series: []series{{name: "cistern", samples: []float64{ours}}, {name: peer, samples: []float64{theirs}}}}, nil
	}
}

func lastAndFirst(samples []float64) (last, first float64) {
	tenth := len(samples) / 10
	return median(samples[len(samples)-tenth:]), median(samples[:tenth])
}

var (
	appendTime     = ofAppends("ns/commit", "first", func(a *appended) (_, _ float64) { return lastAndFirst(a.times) })
	appendManifest = ofAppends("bytes", "first", func(a *appended) (_, _ float64) { return lastAndFirst(a.metadata) })
	appendLayers   = ofAppends("layers", "limit", func(a *appended) (_, _ float64) { return float64(a.mostLayers), 64 })
	appendBytes    = ofAppends("MB", "appended", func(a *appended) (_, _ float64) { return float64(a.written.Load()) / 1e6, float64(a.given) / 1e6 })
)

// appendOpen opens versions at random.
func appendOpen(b *bench) (result, error) {
	a, err := loadAppended(b)
	if err != nil {
		return result{}, err
	}
	const opens = 50
	opener := func(name string, dir store.Dir, batches int) contender {
		return contender{name: name, run: func() (_ uint64, err error) {
			for i := 0; i < opens && err == nil; i++ {
				_, err = infoAt(b.ctx, dir, 1+rand.Int64N(int64(batches)))
			}
			return 0, err
		}}
	}
	return b.race(trial{unit: "open", ops: opens, contenders: []contender{opener("cistern", a.Dir, len(a.times)), opener("first", a.first, len(a.times)/10)}})
}

// appendGC gives the time, for each append, to collect all that is not current.
func appendGC(b *bench) (result, error) {
	a, err := loadAppended(b)
	if err != nil {
		return result{}, err
	}
	copied := filepath.Join(b.dir, "collected")
	collector := func(name string, dir store.Dir) contender {
		return contender{
			name:    name,
			prepare: func() error { return errors.Join(os.RemoveAll(copied), linkTable(string(dir), copied)) },
			run: func() (uint64, error) {
				_, err := admin.GC(b.ctx, store.Dir(copied), &admin.GCOptions{Retain: new(time.Duration(0))})
				return 0, err
			},
		}
	}
	r, err := b.race(trial{unit: "append", ops: len(a.times), rounds: 3, contenders: []contender{collector("cistern", a.Dir), collector("first", a.first)}})
	if err != nil {
		return r, err
	}
	// The first copy has a tenth of the appends that the trial divided by.
	for round := range r.series[1].samples {
		r.series[1].samples[round] *= 10
	}
	return r, nil
}
