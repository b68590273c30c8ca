package remote

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
)

const (
	// A call fails once every server has failed it this many times.
	rounds     = 4
	firstPause = 40 * time.Millisecond
	// A round in which one was only busy is a wait instead. All the waits come to about half a minute.
	waits                 = 125
	firstWait, mostWaited = 8 * time.Millisecond, 256 * time.Millisecond
)

// route is the servers that a call may still use.
type route struct {
	all    []*server
	failed []*server // in this round
	busy   bool      // one of those was
	round  int
	waited int
	// verdict is what a server has found wrong with the table. It is not asked again, but another's copy may be sound.
	verdict error
}

// candidates returns the servers that have not failed the call, less those that are shunned unless they all are.
func (r *route) candidates() []*server {
	if len(r.all) == 1 {
		return r.all
	}
	left := without(r.all, r.failed...)
	if usable := slices.DeleteFunc(slices.Clone(left), func(s *server) bool { return !s.usable() }); len(usable) > 0 {
		return usable
	}
	return left
}

// after returns the route to take once a server has failed, or else the error that ends the call.
func (r route) after(ctx context.Context, s *server, err error) (route, error) {
	switch code := codeOf(err); {
	case ctx.Err() != nil:
		return r, ctx.Err()
	case errors.As(err, new(final)):
		return r, err
	case errors.Is(err, errs.ErrNoTable):
		r.all = without(r.all, s)
	case errors.Is(err, errs.ErrCorrupt), errors.Is(err, errs.ErrNoVersion), errors.Is(err, errs.ErrUnsupported):
		r.all = without(r.all, s)
		r.verdict = err
	case code != "" && code != wire.Unavailable && code != wire.Busy:
		return r, err
	default:
		r.failed = append(slices.Clip(r.failed), s)
		r.busy = r.busy || code == wire.Busy
	}
	var pause time.Duration
	switch {
	case len(r.failed) < len(r.all):
		return r, nil
	case r.busy && r.waited < waits:
		pause = min(firstWait<<min(r.waited, 8), mostWaited)
		r.waited++
	case len(r.all) > 0 && r.round+1 < rounds:
		pause = firstPause << (2 * r.round)
		r.round++
	default:
		return r, cmp.Or(r.verdict, err)
	}
	r.failed = nil
	r.busy = false
	return r, ctxwait.Sleep(ctx, pause/2+rand.N(pause))
}

// final marks an error that no other server would mend.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// codeOf returns "" unless the error is a server's own answer.
func codeOf(err error) wire.Code {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.Code
	}
	return ""
}

func without(servers []*server, some ...*server) []*server {
	return slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return slices.Contains(some, s) })
}

// owner picks a region's server by rendezvous hashing, so that losing a server moves only its own regions.
func owner(servers []*server, region uint64) (best int) {
	var highest uint64
	for i, s := range servers {
		score := (region ^ s.seed) * 0x9e3779b97f4a7c15
		score = (score ^ score>>32) * 0xd6e8feb86659fd93
		if score >= highest {
			best = i
			highest = score
		}
	}
	return best
}

// router assigns keys, or their leading columns, to servers.
type router struct {
	servers []*server
	version *table.Version
	encoded []byte
}

func (r *router) ownerOf(prefix cell.Row) int {
	if len(r.servers) == 1 {
		return 0
	}
	r.encoded = key.Append(r.encoded[:0], prefix, r.version.Schema.Key)
	return owner(r.servers, r.version.Region(prefix, r.encoded))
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
