package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

// contender does a round's work and returns a digest of its answers.
type contender struct {
	name string
	run  func() (digest uint64, err error)
	// prepare, if set, runs untimed before each turn, in place of the warm-up.
	prepare func() error
	// took, if set, gives the time of the last run by the contender's own clock, in place of the harness's.
	took func() (time.Duration, error)
	// unchecked leaves its digest uncompared: it is a yardstick, which does other work than the rest.
	unchecked bool
}

// trial is a race between contenders, of which Cistern is the first.
type trial struct {
	unit       string // what one of ops is
	ops        int
	draw       func(*rand.Rand) // chooses the next work
	rounds     int              // if fewer than the run's
	contenders []contender
}

// race gives every contender the same fresh work in each round, in rotating order. Just before its turn each
// does as much other work untimed, so that it starts with the processor's caches as its own use leaves them.
func (b *bench) race(t trial) (r result, err error) {
	r.unit = "ns/" + t.unit
	r.series = make([]series, len(t.contenders))
	stop, err := b.startProfile()
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, stop()) }()
	rounds := b.rounds
	if t.rounds > 0 {
		rounds = min(rounds, t.rounds)
	}
	for round := range rounds {
		seed := rand.Uint64()
		digests := make([]uint64, len(t.contenders))
		for turn := range t.contenders {
			i := (round + turn) % len(t.contenders)
			c := t.contenders[i]
			s := &r.series[i]
			digests[i], err = t.turn(c, seed, s)
			if err := errors.Join(err, b.ctx.Err()); err != nil {
				return r, fmt.Errorf("%s: %w", c.name, err)
			}
		}
		for i, c := range t.contenders {
			if !c.unchecked && digests[i] != digests[0] {
				return r, fmt.Errorf("%s and %s disagree on the work of seed %d", t.contenders[0].name, c.name, seed)
			}
		}
	}
	return r, nil
}

// turn warms a contender on one draw of the work, times it on a second, and adds the sample to s.
func (t *trial) turn(c contender, seed uint64, s *series) (digest uint64, err error) {
	draw := func(stream uint64) {
		if t.draw != nil {
			t.draw(rand.New(rand.NewPCG(seed, stream)))
		}
	}
	runtime.GC() // no contender pays for another's garbage
	draw(0)
	if c.prepare != nil {
		err = c.prepare()
	} else {
		_, err = c.run()
	}
	if err != nil {
		return 0, err
	}
	draw(1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	pprof.Do(context.Background(), pprof.Labels("contender", c.name), func(context.Context) { digest, err = c.run() })
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if c.took != nil && err == nil {
		elapsed, err = c.took()
	}
	s.name = c.name
	s.samples = append(s.samples, float64(elapsed)/float64(t.ops))
	s.allocations = append(s.allocations, float64(after.Mallocs-before.Mallocs)/float64(t.ops))
	return digest, err
}

func (b *bench) startProfile() (stop func() error, err error) {
	if b.profile == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(b.profile)
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}

// withoutAllocations drops the counts, which are of this process alone.
func withoutAllocations(r result, err error) (result, error) {
	for i := range r.series {
		r.series[i].allocations = nil
	}
	return r, err
}
