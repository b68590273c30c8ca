package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/wire"
)

type server struct {
	table string // its URL
	seed  uint64
	// shunned is, after a failure to answer, when to try it again, in nanoseconds since began. It is 0 while it answers.
	shunned atomic.Int64
}

var began = time.Now()

const (
	shunFor = 2 * time.Second
	// A call fails once every server has failed it this many times.
	rounds     = 4
	firstPause = 40 * time.Millisecond
)

func (s *server) shun() { s.shunned.Store(int64(time.Since(began) + shunFor)) }

// welcome notes an answer. It writes only if it must, since all cores share the word.
func (s *server) welcome() {
	if s.shunned.Load() != 0 {
		s.shunned.Store(0)
	}
}

// usable lets just one call at a time find out whether a server is back.
func (s *server) usable() bool {
	until := s.shunned.Load()
	return until == 0 || int64(time.Since(began)) > until && s.shunned.CompareAndSwap(until, int64(time.Since(began)+shunFor))
}

// route is the servers that a call may still use.
type route struct {
	all    []*server
	failed []*server // in this round
	round  int
}

// candidates returns the servers that have not failed the call, less those that are shunned unless they all are.
func (r *route) candidates() []*server {
	if len(r.all) == 1 {
		return r.all
	}
	left := slices.DeleteFunc(slices.Clone(r.all), func(s *server) bool { return slices.Contains(r.failed, s) })
	if usable := slices.DeleteFunc(slices.Clone(left), func(s *server) bool { return !s.usable() }); len(usable) > 0 {
		return usable
	}
	return left
}

// after returns the route to take once a server has failed, or else the error that ends the call.
func (r route) after(ctx context.Context, s *server, err error) (route, error) {
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	if isFinal(err) {
		return r, err
	}
	if r.failed = append(slices.Clip(r.failed), s); len(r.failed) < len(r.all) {
		return r, nil
	}
	if r.round++; r.round == rounds || errors.Is(err, errs.ErrNoTable) {
		return r, err
	}
	r.failed = nil
	pause := firstPause << (2 * (r.round - 1))
	select {
	case <-time.After(pause/2 + rand.N(pause)):
		return r, nil
	case <-ctx.Done():
		return r, ctx.Err()
	}
}

// final marks an error that no other server would mend.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

func isFinal(err error) bool {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.Code != wire.Unavailable && e.Code != wire.Busy && !errors.Is(e, errs.ErrNoTable)
	}
	_, ok := errors.AsType[final](err)
	return ok
}

// owner picks a region's server by rendezvous hashing, so that losing a server moves only its own regions.
func owner(servers []*server, region uint64) (best int) {
	var highest uint64
	for i, s := range servers {
		score := (region ^ s.seed) * 0x9e3779b97f4a7c15
		if score = (score ^ score>>32) * 0xd6e8feb86659fd93; score >= highest {
			best, highest = i, score
		}
	}
	return best
}

// router assigns keys, or their leading columns, to servers.
type router struct {
	servers []*server
	version *engine.Version
	encoded []byte
}

func (r *router) ownerOf(prefix cell.Row) int {
	if len(r.servers) == 1 {
		return 0
	}
	r.encoded = key.Append(r.encoded[:0], prefix, r.version.Schema.Key)
	return owner(r.servers, r.version.Locate(prefix, r.encoded).Region)
}

// try calls the owner of a region, and if need be the others.
func (c *Client) try(ctx context.Context, region uint64, call func(*server) error) (err error) {
	for r := (route{all: c.servers}); ; {
		servers := r.candidates()
		s := servers[owner(servers, region)]
		if err = call(s); err == nil {
			return nil
		}
		if r, err = r.after(ctx, s, err); err != nil {
			return err
		}
	}
}
