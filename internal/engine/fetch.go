package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
)

// Neighbours are read in one request. A gap costs about a millisecond and no money; a request costs both.
const (
	maxGapBytes    = 128 << 10
	maxMergedBytes = 1 << 20
	// minFlightBytes is about what a request takes in memory, besides the bytes that it reads.
	minFlightBytes = 16 << 10
)

// want asks for a piece that is not mapped. If arrivals is set, it must have room for the answer.
type want struct {
	place
	how      access
	quota    *quota
	arrivals chan<- arrival
	id       int
}

type arrival struct {
	id    int
	piece *piece
	tier  Tier
	err   error
}

// flight is a piece on its way. It belongs to the layer, not to whoever asked first: when a caller gives up, the
// others still get the piece, and so does the cache.
type flight struct {
	place
	format.Extent
	wants []want // guarded by the layer's mu
}

type address struct {
	file   *file
	offset uint32
}

func (p place) address() address { return address{p.file, p.extent().Offset} }

// fetch waits for one piece. A block may bring its neighbours.
func (p place) fetch(ctx context.Context, reads *Reads) (*piece, error) {
	if reads.later {
		reads.wanted = p
		return nil, errCold
	}
	arrivals := make(chan arrival, 1)
	wants := []want{{place: p, how: reads.how, quota: reads.quota, arrivals: arrivals}}
	if p.isBlock() {
		wants = p.parent.appendAround(wants, p.index)
	}
	if err := p.file.layer.request(ctx, wants); err != nil {
		return nil, err
	}
	a, err := reads.await(ctx, arrivals)
	return a.piece, err
}

func (r *Reads) await(ctx context.Context, arrivals <-chan arrival) (a arrival, _ error) {
	select {
	case a = <-arrivals:
		return a, r.count(a)
	case <-ctx.Done():
		return a, ctx.Err()
	}
}

// count notes an arrival, and returns its error.
func (r *Reads) count(a arrival) error {
	if a.err != nil || a.tier == Memory {
		return a.err
	}
	r.waited = true
	if r.Bytes += int64(a.piece.extent().Length); a.tier == Shared {
		r.SharedHits++
	} else {
		r.Requests++
	}
	return nil
}

// request sets pieces on their way, unless they already are. ctx bounds only the wait for room to do so.
func (l *layer) request(ctx context.Context, wants []want) error {
	var weight int64
	for _, w := range wants {
		weight = min(weight+max(w.footprint(), minFlightBytes), maxFlyingBytes)
	}
	if err := l.source.flying.Acquire(ctx, weight); err != nil {
		return err
	}
	flights := l.join(wants)
	if len(flights) == 0 {
		l.source.flying.Release(weight)
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer l.source.flying.Release(weight)
		defer cancel()
		defer context.AfterFunc(l.life, cancel)()
		l.fromStore(ctx, l.fromShared(ctx, flights))
	}()
	return nil
}

// join answers the wants that are in memory by now, adds the rest to flights, and returns the new flights.
func (l *layer) join(wants []want) (started []*flight) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range wants {
		if w.parent != nil {
			w.parent.heat.touch(0)
		}
		if p := w.home().Load(); p != nil {
			w.answer(arrival{piece: p, tier: Memory})
			continue
		}
		f := l.flights[w.address()]
		if f == nil {
			f = &flight{place: w.place, Extent: w.extent()}
			l.flights[w.address()], started = f, append(started, f)
		}
		f.wants = append(f.wants, w)
	}
	return started
}

func (w want) answer(a arrival) {
	if a.id = w.id; w.arrivals != nil {
		w.arrivals <- a
	}
}

// land ends a flight with bytes that match its CRC, and keeps them; or else with an error.
func (l *layer) land(f *flight, data []byte, tier Tier, err error) {
	a := arrival{tier: tier, err: err}
	if err == nil {
		a.piece, a.err = f.parse(data, nil)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.flights, f.address())
	if a.err == nil && slices.ContainsFunc(f.wants, func(w want) bool { return w.how == scattered && w.quota.take(a.piece.size) }) {
		l.source.Cache.add(a.piece)
	}
	for _, w := range f.wants {
		w.answer(a)
	}
}

// fromShared lands the flights that the shared cache has right, and returns the rest.
func (l *layer) fromShared(ctx context.Context, flights []*flight) (missed []*flight) {
	s := l.source
	if !l.isShared() {
		return flights
	}
	keys := make([]string, len(flights))
	for i, f := range flights {
		keys[i] = f.sharedKey()
	}
	start := time.Now()
	lent, err := s.Shared.Get(ctx, keys)
	if ctx.Err() != nil {
		return flights
	}
	fetch, values := Fetch{Tier: Shared, Time: time.Since(start), Err: err}, make([][]byte, len(flights))
	for i, f := range flights {
		if i < len(lent) && lent[i] != nil {
			fetch.Bytes += int64(len(lent[i]))
			if values[i] = bytes.Clone(lent[i]); len(values[i]) == int(f.Length) && f.Check(values[i]) == nil {
				continue
			}
			s.failed(Shared, fmt.Errorf("the shared cache holds the wrong bytes for %s", keys[i]))
		}
		values[i], missed = nil, append(missed, f)
	}
	s.fetched(fetch)
	s.update(Shared, func(t *TierStats) {
		t.Hits, t.Misses = t.Hits+int64(len(flights)-len(missed)), t.Misses+int64(len(missed))
	})
	for i, f := range flights {
		if values[i] != nil {
			l.land(f, values[i], Shared, nil)
		}
	}
	return missed
}

// fromStore reads each run of neighbours with one request, and all the runs at once.
func (l *layer) fromStore(ctx context.Context, flights []*flight) {
	slices.SortFunc(flights, func(a, b *flight) int {
		return cmp.Or(cmp.Compare(a.file.Name, b.file.Name), cmp.Compare(a.Offset, b.Offset))
	})
	var others sync.WaitGroup
	defer others.Wait()
	for len(flights) > 0 {
		first, n := flights[0], 1
		for n < len(flights) && flights[n].file == first.file &&
			int64(flights[n].Offset)-flights[n-1].End() <= maxGapBytes && flights[n].End()-int64(first.Offset) <= maxMergedBytes {
			n++
		}
		run := flights[:n]
		if flights = flights[n:]; len(flights) > 0 {
			others.Go(func() { l.readRun(ctx, run) })
		} else {
			l.readRun(ctx, run)
		}
	}
}

func (l *layer) readRun(ctx context.Context, run []*flight) {
	s, start := l.source, int64(run[0].Offset)
	end := slices.MaxFunc(run, func(a, b *flight) int { return cmp.Compare(a.End(), b.End()) }).End()
	all, readErr := run[0].file.read(ctx, nil, start, end)
	// Counted before any caller can go on, so that Close waits for the shared cache to have what was read.
	sharing := readErr == nil && l.isShared() && s.enter()
	var keys []string
	var values [][]byte
	for _, f := range run {
		data, err := all, readErr
		if err == nil {
			stored := all[int64(f.Offset)-start : f.End()-start]
			if err = f.explain(f.Check(stored)); err == nil && sharing {
				keys, values = append(keys, f.sharedKey()), append(values, stored)
			}
			if s.failed(Store, err); len(run) > 1 || sharing {
				data = bytes.Clone(stored) // the cache's pieces leave one by one, and nobody else has their bytes
			}
		}
		l.land(f, data, Store, err)
	}
	if sharing {
		defer s.background.Done()
		if len(keys) > 0 {
			s.failed(Shared, s.Shared.Set(context.WithoutCancel(ctx), keys, values))
		}
	}
}

// read makes one request of the store, into buffer's memory if that is large enough.
func (f *file) read(ctx context.Context, buffer []byte, start, end int64) ([]byte, error) {
	s := f.layer.source
	if err := s.requests.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	began := time.Now()
	err := catalog.ReadAt(ctx, s.Store, f.path(), buffer, start)
	s.requests.Release(1)
	switch fetch := (Fetch{Tier: Store, Time: time.Since(began), Err: err}); {
	case err == nil:
		fetch.Bytes = end - start
		s.fetched(fetch)
	case ctx.Err() == nil:
		s.fetched(fetch)
	}
	return buffer, err
}
