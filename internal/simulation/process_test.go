package simulation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

var errInjected = errors.New("injected fault")

// process is one operation, and the store as it sees it. It runs in a synctest bubble of its own, which gives it its
// own clock, and tells when all its goroutines are waiting.
type process struct {
	world       *world
	actor, name string
	yield       func(steps int) // gives up the turn, for at most about that many

	skew      time.Duration
	interrupt context.CancelFunc
	crashed   bool
	cutOff    int // for this many more calls
	request   request
	outcome   outcome

	// The table's version when the process started, and the first that it read.
	started, began int64
	hasBegun       bool
	writes         int // how many it has finished
	// The versions that its swaps made: the one that it asked for, and the merge after an append.
	landed, merged int64

	mu    sync.Mutex
	calls []*call // waiting
}

type call struct {
	ctx            context.Context
	method, detail string
	apply          func() error
	reply          chan error
}

// beginning returns the version that its write must be judged from.
func (p *process) beginning() int64 { return *cmp.Or(p.request.base, &p.began) }

func (p *process) run(t *testing.T, operate operation) {
	synctest.Test(t, func(t *testing.T) {
		epoch, w := time.Now(), p.world
		setClock := func() {
			if w.chance(w.faultRate) { // once it runs, a clock that is set back stands still instead
				p.skew = pick(w, -time.Hour, -time.Minute, time.Minute, time.Hour)
				w.seen["wrong clock"]++
			}
			time.Sleep(time.Until(epoch.Add(w.now + p.skew)))
			synctest.Wait()
		}
		setClock()
		var ctx context.Context
		ctx, p.interrupt = context.WithCancel(t.Context())
		finished := make(chan outcome, 1)
		go func() { finished <- operate(ctx) }()
		for {
			synctest.Wait()
			if c := p.takeAbandonedCall(); c != nil {
				c.reply <- c.ctx.Err()
			} else if c := p.takeCall(); c != nil {
				if !p.crashed {
					p.awaitTurn(c)
					setClock()
				}
				c.reply <- p.serve(c)
			} else if len(finished) > 0 {
				p.outcome = <-finished
				w.checkOutcome(p)
				return
			} else {
				time.Sleep(time.Second) // it is backing off
			}
		}
	})
}

// takeAbandonedCall returns a call whose context has ended. It must cost no turn and no random choice, since a
// goroutine that races with its cancellation may or may not get as far as the call.
func (p *process) takeAbandonedCall() *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sortCalls()
	at := slices.IndexFunc(p.calls, func(c *call) bool { return c.ctx.Err() != nil })
	if at < 0 {
		return nil
	}
	c := p.calls[at]
	p.calls = slices.Delete(p.calls, at, at+1)
	return c
}

func (p *process) sortCalls() {
	slices.SortFunc(p.calls, func(a, b *call) int {
		return cmp.Or(strings.Compare(a.method, b.method), strings.Compare(a.detail, b.detail))
	})
}

// takeCall picks one of the calls that are waiting, whatever order they came in.
func (p *process) takeCall() *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.calls) == 0 {
		return nil
	}
	p.sortCalls()
	c := pick(p.world, p.calls...)
	p.calls = slices.DeleteFunc(p.calls, func(other *call) bool { return other == c })
	return c
}

// Swaps are few among the calls, and most of what is hard happens around them. Reads of layers are so many that at
// full weight a delete or a merge would seldom get as far as its swap.
func (p *process) weight(c *call) float64 {
	w := p.world
	switch {
	case c.method == "Swap":
		return 4
	case c.method == "ReadAt" && strings.HasPrefix(c.detail, format.DataPrefix) && w.version() > 0:
		return 1 / float64(max(len(w.commits[w.version()-1].Layers), 2))
	default:
		return 1
	}
}

const longStall = 300 // steps: enough for others to commit and collect

func (p *process) awaitTurn(c *call) {
	if weight := p.weight(c); p.world.chance(weight * p.world.stallRate) {
		p.yield(longStall)
	} else if p.world.chance(weight) {
		p.yield(0)
	}
}

// serve gives a call to the store, or a fault in its place.
func (p *process) serve(c *call) (err error) {
	w, fault := p.world, "none"
	p.crashed = p.crashed || w.violation != nil
	if p.crashed {
		return errInjected
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if p.cutOff > 0 {
		p.cutOff, fault = p.cutOff-1, "failed"
	} else if w.chance(p.weight(c) * w.faultRate) {
		fault = pick(w, "refused", "failed", "lost reply", "lost reply", "outage", "late", "retried", "crash", "crash after", "interrupt")
		w.seen[c.method+" "+fault]++
	}
	w.tracef("%s %s %s, fault: %s", p.name, c.method, c.detail, fault)
	switch fault {
	case "refused":
		return fmt.Errorf("%w; %w", errInjected, store.ErrNotApplied)
	case "failed":
		return errInjected
	case "lost reply":
		_ = c.apply()
		p.yield(pick(w, 0, longStall, 4*longStall))
		return errInjected
	case "outage": // a lost reply, and then often just enough failures to leave a swap in doubt
		_ = c.apply()
		p.cutOff = pick(w, 2, 7, 7, 7, 12)
		return errInjected
	case "late":
		if c.method == "Swap" || c.method == "Create" || c.method == "Delete" {
			w.later(pick(w, 10, longStall), func() {
				w.tracef("%s %s %s arrives", p.name, c.method, c.detail)
				_ = c.apply()
			})
		}
		return errInjected
	case "retried": // by the client, which reports only the second answer
		if c.method == "Swap" {
			_ = c.apply()
			p.yield(pick(w, 0, longStall, 4*longStall))
		}
	case "crash", "crash after":
		p.crashed = true
		if fault == "crash after" {
			_ = c.apply()
		}
		return errInjected
	case "interrupt":
		defer synctest.Wait() // whoever waits for either the reply or the context must not see both at once
		defer p.interrupt()
	}
	return c.apply()
}

// call waits until the process's turn has come and the call has been served.
func (p *process) call(ctx context.Context, method, detail string, apply func() error) error {
	c := &call{ctx, method, detail, apply, make(chan error)}
	p.mu.Lock()
	p.calls = append(p.calls, c)
	p.mu.Unlock()
	return <-c.reply
}

func (p *process) ReadAt(ctx context.Context, name string, into []byte, off int64) error {
	w := p.world
	return p.call(ctx, "ReadAt", fmt.Sprint(name, " ", off, len(into)), func() error {
		err := w.store.ReadAt(w.ctx, name, into, off)
		p.hasBegun = p.hasBegun || err == nil
		return err
	})
}

func (p *process) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	err = p.call(ctx, "Load", name, func() (err error) {
		data, tag, err = p.world.store.Load(p.world.ctx, name)
		if name == format.PointerPath && !p.hasBegun { // it has begun once it has the manifest too, if there is one
			p.began, p.hasBegun = p.world.version(), err != nil
		}
		return err
	})
	if err != nil {
		return nil, "", err
	}
	return data, tag, nil
}

func (p *process) Swap(ctx context.Context, name string, data []byte, tag string) error {
	data = bytes.Clone(data)
	return p.call(ctx, "Swap", name, func() error { return p.world.swap(p, name, data, tag) })
}

func (p *process) Create(ctx context.Context, name string, r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return p.call(ctx, "Create", name, func() error { return p.world.create(p, name, data) })
}

// A listing comes in pages and a deletion goes in batches, so that neither is atomic.
const pageSize = 8

func (p *process) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	var names []string
	for last, more := "", true; more; {
		err := p.call(ctx, "List", prefix, func() error {
			rest := slices.DeleteFunc(p.world.store.names(prefix), func(name string) bool { return name <= last })
			more = len(rest) > pageSize
			if more {
				rest, last = rest[:pageSize], rest[pageSize-1]
			}
			names = append(names, rest...)
			return nil
		})
		if err != nil {
			return listing(nil, err)
		}
	}
	return listing(names, nil)
}

func (p *process) Delete(ctx context.Context, names []string) error {
	for batch := range slices.Chunk(slices.Clone(names), pageSize) {
		if err := p.call(ctx, "Delete", strings.Join(batch, " "), func() error { return p.world.remove(batch) }); err != nil {
			return err
		}
	}
	return nil
}
