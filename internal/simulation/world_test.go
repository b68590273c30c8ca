package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/cryptotest"
	"time"
)

// world is one run. Only whoever has the turn may touch it.
type world struct {
	ledger
	seed   uint64
	random *rand.Rand
	// How often a store call goes wrong, and how often its process first stalls. Each seed has its own.
	faultRate, stallRate float64
	neverMerges          bool

	step       int
	now        time.Duration // true time, since every clock's epoch
	waiting    []waiter
	goroutines sync.WaitGroup
	turnOver   chan struct{}
}

// waiter is a process at a store call, or a request that is still on its way to the store.
type waiter struct {
	notBefore int // a step
	takeTurn  func()
}

// simulate runs a seed to its end, or to the first broken invariant.
func simulate(t *testing.T, seed uint64, seen coverage) *ledger {
	cryptotest.SetGlobalRandom(t, seed) // names are random, and order the calls that a process makes at once
	w := &world{ledger: newLedger(t.Context(), seen), seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: 24 * time.Hour, turnOver: make(chan struct{})}
	w.faultRate, w.stallRate = pick(w, 0, 0.02, 0.05, 0.15), pick(w, 0.01, 0.04, 0.1)
	for _, actor := range w.setStage(seed) {
		w.start(t, actor)
	}
	for len(w.waiting) > 0 {
		w.now += time.Duration(w.random.Int64N(int64(200 * time.Millisecond)))
		w.next().takeTurn()
	}
	w.goroutines.Wait()
	for _, p := range w.processes {
		w.checkLanded(p)
	}
	w.checkLastCollection()
	return &w.ledger
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

// next removes and returns one of the waiters whose step has come.
func (w *world) next() waiter {
	earliest := slices.MinFunc(w.waiting, func(a, b waiter) int { return a.notBefore - b.notBefore })
	w.step = max(w.step+1, earliest.notBefore)
	for {
		if i := w.random.IntN(len(w.waiting)); w.waiting[i].notBefore <= w.step {
			chosen := w.waiting[i]
			w.waiting = slices.Delete(w.waiting, i, i+1)
			return chosen
		}
	}
}

// later has something happen within a number of steps.
func (w *world) later(steps int, event func()) {
	w.waiting = append(w.waiting, waiter{w.step + w.random.IntN(steps+1), event})
}

// start has an actor run its operations, each as a new process, and returns when it first gives up its turn.
func (w *world) start(t *testing.T, a actor) {
	resume := make(chan struct{})
	giveTurn := func() {
		resume <- struct{}{}
		<-w.turnOver
	}
	yield := func(steps int) {
		w.later(steps, giveTurn)
		w.turnOver <- struct{}{}
		<-resume
	}
	w.goroutines.Go(func() {
		defer func() { w.turnOver <- struct{}{} }()
		for i := 0; i < a.runs && w.violation == nil; i++ {
			yield(a.pause)
			p := &process{world: w, actor: a.name, name: fmt.Sprintf("%s.%d", a.name, i), yield: yield, started: w.version()}
			operate := a.plan(w, p)
			w.processes = append(w.processes, p)
			p.run(t, operate)
		}
	})
	<-w.turnOver
}

// An actor runs one operation after another.
type actor struct {
	name  string
	runs  int
	pause int // the most steps between them
	// plan makes the operation's random choices, while it has the turn, and sets the process's request.
	plan func(w *world, p *process) operation
}

type operation func(context.Context) outcome
