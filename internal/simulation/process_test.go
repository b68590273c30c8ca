package simulation

import (
	"bytes"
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

	"github.com/cistern/cistern/store"
)

var errInjected = errors.New("injected fault")

// process is one operation, and the store as it sees it. It runs in a synctest bubble of its own, which gives it its
// own clock, and tells when all its goroutines are waiting.
type process struct {
	world *world
	name  string
	yield func(steps int) // gives up the turn, for at most about that many

	skew      time.Duration
	interrupt context.CancelFunc
	crashed   bool
	outcome   outcome
	landed    []int64 // the versions that its swaps made

	mu    sync.Mutex
	calls []*call // waiting
}

type call struct {
	ctx            context.Context
	method, detail string
	apply          func() error
	reply          chan error
}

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
		go func() { finished <- operate(ctx, p) }()
		for {
			synctest.Wait()
			if c := p.takeCall(); c != nil {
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

// takeCall picks one of the calls that are waiting, whatever order they came in.
func (p *process) takeCall() *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.calls) == 0 {
		return nil
	}
	slices.SortFunc(p.calls, func(a, b *call) int { return strings.Compare(a.method+a.detail, b.method+b.detail) })
	c := pick(p.world, p.calls...)
	p.calls = slices.DeleteFunc(p.calls, func(other *call) bool { return other == c })
	return c
}

// Swaps are few among the calls, and most of what is hard happens around them.
func (c *call) weight() float64 {
	if c.method == "Swap" {
		return 4
	}
	return 1
}

const longStall = 300 // steps: enough for others to commit and collect

func (p *process) awaitTurn(c *call) {
	if p.world.chance(c.weight() * p.world.stallRate) {
		p.yield(longStall)
	} else {
		p.yield(0)
	}
}

// serve gives a call to the store, or a fault in its place.
func (p *process) serve(c *call) (err error) {
	w, fault := p.world, "none"
	if p.crashed = p.crashed || w.violation != nil; p.crashed {
		return errInjected
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if w.chance(c.weight() * w.faultRate) {
		fault = pick(w, "refused", "failed", "lost reply", "lost reply", "late", "retried", "crash", "crash after", "interrupt")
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
		if p.crashed = true; fault == "crash after" {
			_ = c.apply()
		}
		return errInjected
	case "interrupt":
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
	return p.call(ctx, "ReadAt", fmt.Sprint(name, " ", off, len(into)), func() error { return w.store.ReadAt(w.ctx, name, into, off) })
}

func (p *process) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	err = p.call(ctx, "Load", name, func() (err error) {
		data, tag, err = p.world.store.Load(p.world.ctx, name)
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
	return p.call(ctx, "Create", name, func() error { return p.world.create(name, data) })
}

// A listing comes in pages and a deletion goes in batches, so that neither is atomic.
const pageSize = 8

func (p *process) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	var names []string
	for last, more := "", true; more; {
		err := p.call(ctx, "List", prefix, func() error {
			rest := slices.DeleteFunc(p.world.store.names(prefix), func(name string) bool { return name <= last })
			if more = len(rest) > pageSize; more {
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
