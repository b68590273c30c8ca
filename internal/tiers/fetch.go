package tiers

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
	MaxGapBytes    = 128 << 10
	MaxMergedBytes = 1 << 20
	// minFlightBytes is about what a request takes in memory, besides the bytes that it reads.
	minFlightBytes = 16 << 10
)

// Want asks for a piece that is not mapped. If Arrivals is set, it must have room for the answer.
type Want struct {
	Place
	access   Access
	quota    *Quota
	Arrivals chan<- Arrival
	ID       int
	// IsForRows says that it is a block for a few keys, whose rows the caller will give to KeepRow.
	IsForRows bool
	// IsAwaited says that the piece must stay in the cache for a reader who will come later.
	IsAwaited bool
}

// Arrival answers the Want with its ID. Reads.Count returns its error.
type Arrival struct {
	ID    int
	Piece *Piece
	Tier  Tier
	err   error
}

// flight is a piece on its way. It belongs to the layer, not to whoever asked first: when a caller gives up, the
// others still get the piece, and so does the cache.
type flight struct {
	Place
	format.Extent
	wants []Want // guarded by the layer's mu
}

// Address identifies a piece, whichever copy of its parent led to it.
type Address struct {
	file   *File
	offset uint32
}

// Address returns that of the piece.
func (p Place) Address() Address { return Address{p.File, p.Extent().Offset} }

// fetch waits for one piece. A block may bring its neighbours.
func (p Place) fetch(ctx context.Context, reads *Reads) (*Piece, error) {
	if reads.Later {
		reads.Wanted = p
		return nil, ErrCold
	}
	arrivals := make(chan Arrival, 1)
	wants := []Want{{Place: p, access: reads.Access, quota: reads.Quota, Arrivals: arrivals}}
	if p.IsBlock() {
		wants = p.Parent.appendAround(wants, p.Position)
		wants[0].IsForRows = len(wants) == 1
	}
	if err := p.File.Layer.Request(ctx, wants); err != nil {
		return nil, err
	}
	a, err := reads.await(ctx, arrivals)
	return a.Piece, err
}

// Request sets pieces on their way, unless they already are. ctx bounds only the wait for room to do so.
func (l *Layer) Request(ctx context.Context, wants []Want) error {
	var weight int64
	for _, w := range wants {
		weight = min(weight+max(w.Footprint(), minFlightBytes), maxFlyingBytes)
	}
	if err := l.Source.flying.Acquire(ctx, weight); err != nil {
		return err
	}
	flights := l.join(wants)
	if len(flights) == 0 {
		l.Source.flying.Release(weight)
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer l.Source.flying.Release(weight)
		defer cancel()
		defer context.AfterFunc(l.life, cancel)()
		l.fromStore(ctx, l.fromShared(ctx, l.fromDisk(flights)))
	}()
	return nil
}

// join answers the wants that are in memory by now, adds the rest to flights, and returns the new flights.
func (l *Layer) join(wants []Want) (started []*flight) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range wants {
		if w.Parent != nil {
			w.Parent.Heat.Touch(0)
		}
		if p := w.home().Load(); p != nil {
			if !w.IsForRows {
				p.ShareBlock()
			}
			w.answer(Arrival{Piece: p, Tier: Memory})
			continue
		}
		f := l.flights[w.Address()]
		if f == nil {
			f = &flight{Place: w.Place, Extent: w.Extent()}
			l.flights[w.Address()] = f
			started = append(started, f)
		}
		f.wants = append(f.wants, w)
	}
	return started
}

func (w Want) answer(a Arrival) {
	a.ID = w.ID
	if w.Arrivals != nil {
		w.Arrivals <- a
	}
}

// land ends a flight with bytes that match its CRC, and keeps them; or else with an error. It reports whether
// the piece is a block that is held back from the shared cache.
func (l *Layer) land(f *flight, data []byte, tier Tier, err error) (isHeldBack bool) {
	a := Arrival{Tier: tier, err: err}
	if err == nil {
		a.Piece, a.err = f.parse(data, nil)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.flights, f.Address())
	if a.err == nil {
		if !f.hasWant(func(w Want) bool { return !w.IsForRows }) {
			isHeldBack = a.Piece.watchRows(data, tier)
		}
		if f.hasWant(func(w Want) bool { return w.access == Scattered && w.quota.Take(a.Piece.Size) }) {
			l.Source.Cache.addPiece(a.Piece, f.hasWant(func(w Want) bool { return w.IsAwaited }))
		}
	}
	for _, w := range f.wants {
		w.answer(a)
	}
	return isHeldBack
}

func (f *flight) hasWant(that func(Want) bool) bool { return slices.ContainsFunc(f.wants, that) }

// fromShared lands the flights that the shared cache has right, and returns the rest.
func (l *Layer) fromShared(ctx context.Context, flights []*flight) (missed []*flight) {
	s := l.Source
	if len(flights) == 0 || !l.isShared() {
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
	fetch := Fetch{Tier: Shared, Time: time.Since(start), Err: err}
	values := make([][]byte, len(flights))
	for i, f := range flights {
		if i < len(lent) && lent[i] != nil {
			fetch.Bytes += int64(len(lent[i]))
			values[i] = bytes.Clone(lent[i])
			if len(values[i]) == int(f.Length) && f.Check(values[i]) == nil {
				continue
			}
			s.failed(Shared, fmt.Errorf("the shared cache holds the wrong bytes for %s", keys[i]))
		}
		values[i] = nil
		missed = append(missed, f)
	}
	s.fetched(fetch)
	s.update(Shared, func(t *TierStats) {
		t.Hits += int64(len(flights) - len(missed))
		t.Misses += int64(len(missed))
	})
	for i, f := range flights {
		l.noteSharedPiece(f.Place, values[i] != nil)
		if values[i] != nil {
			l.toDisk(ctx, f, values[i])
			l.land(f, values[i], Shared, nil)
		}
	}
	return missed
}

// fromStore reads each group of neighbours with one request, and all the groups at once.
func (l *Layer) fromStore(ctx context.Context, flights []*flight) {
	slices.SortFunc(flights, func(a, b *flight) int {
		return cmp.Or(cmp.Compare(a.File.Name, b.File.Name), cmp.Compare(a.Offset, b.Offset))
	})
	var others sync.WaitGroup
	defer others.Wait()
	for len(flights) > 0 {
		first := flights[0]
		n := 1
		for n < len(flights) && flights[n].File == first.File &&
			int64(flights[n].Offset)-flights[n-1].End() <= MaxGapBytes && flights[n].End()-int64(first.Offset) <= MaxMergedBytes {
			n++
		}
		group := flights[:n]
		flights = flights[n:]
		if len(flights) > 0 {
			others.Go(func() { l.readGroup(ctx, group) })
		} else {
			l.readGroup(ctx, group)
		}
	}
}

func (l *Layer) readGroup(ctx context.Context, group []*flight) {
	s := l.Source
	start := int64(group[0].Offset)
	end := slices.MaxFunc(group, func(a, b *flight) int { return cmp.Compare(a.End(), b.End()) }).End()
	all, readErr := group[0].File.read(ctx, nil, start, end)
	// Counted before any caller can go on, so that Close waits for the shared cache to have what was read.
	sharing := readErr == nil && l.isShared() && s.enter()
	var keys []string
	var values [][]byte
	for _, f := range group {
		if readErr != nil {
			l.land(f, nil, Store, readErr)
			continue
		}
		stored := all[int64(f.Offset)-start : f.End()-start]
		err := f.explain(f.Check(stored))
		s.failed(Store, err)
		if err == nil {
			l.toDisk(ctx, f, stored)
		}
		data := all
		if len(group) > 1 || sharing {
			data = bytes.Clone(stored) // the cache's pieces leave one by one, and nobody else has their bytes
		}
		if isHeldBack := l.land(f, data, Store, err); sharing && err == nil && !isHeldBack {
			keys = append(keys, f.sharedKey())
			values = append(values, stored)
		}
	}
	if sharing {
		defer s.background.Done()
		if len(keys) > 0 {
			s.failed(Shared, s.Shared.Set(context.WithoutCancel(ctx), keys, values))
		}
	}
}

// read makes one request of the store, into buffer's memory if that is large enough.
func (f *File) read(ctx context.Context, buffer []byte, start, end int64) ([]byte, error) {
	s := f.Layer.Source
	if err := s.requests.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	buffer = slices.Grow(buffer[:0], int(end-start))[:end-start]
	began := time.Now()
	err := catalog.ReadAt(ctx, s.Store, f.Path(), buffer, start)
	s.requests.Release(1)
	fetch := (Fetch{Tier: Store, Time: time.Since(began), Err: err})
	switch {
	case err == nil:
		fetch.Bytes = end - start
		s.fetched(fetch)
	case ctx.Err() == nil:
		s.fetched(fetch)
	}
	return buffer, err
}
