package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

func isBlocks(r *http.Request) bool { return header(r, "Content-Type") == wire.BlocksType }

// orBlocks has a route take the Go client's frames too, of the kinds that it names.
func (s *Server) orBlocks(other handler, kinds ...wire.Kind) handler {
	return func(w http.ResponseWriter, r *http.Request, t *table) error {
		if !isBlocks(r) {
			return other(w, r, t)
		}
		a := answerers.Get().(*answerer)
		kind, payload, err := wire.ReadFrame(http.MaxBytesReader(w, r.Body, wire.MaxBodyBytes), &a.body, int(min(uint64(r.ContentLength), wire.MaxBodyBytes)))
		if err != nil {
			return refuse(http.StatusBadRequest, wire.Unavailable, "the body is not a whole frame: %v", err)
		}
		if !slices.Contains(kinds, kind) {
			return errs.Invalid("this route takes no frame of the kind %q", kind)
		}
		if err := a.request.ReadHead(payload); err != nil {
			return err
		}
		if a.heavy = (escalation{from: &s.requests, to: &s.scans}); hasLargeBody(r) {
			a.heavy.from = &s.scans
		}
		a.reply.start(s.newStream(w, wire.BlocksType))
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		return a.run(claim, t, kind)
	}
}

// run gives the answerer back to the pool, unless it has failed or has grown large.
func (a *answerer) run(ctx context.Context, t *table, kind wire.Kind) error {
	reusable := false
	defer func() {
		if a.reply.stop(); reusable {
			answerers.Put(a)
		}
	}()
	err := a.reply.finish(t.answerFrame(ctx, a, kind))
	reusable = err == nil && a.isSmall()
	return err
}

var answerers = sync.Pool{New: func() any { return new(answerer) }}

func (t *table) answerFrame(ctx context.Context, a *answerer, kind wire.Kind) error {
	s, err := t.snapshotFor(ctx, &a.request)
	if err != nil {
		return err
	}
	defer s.release()
	a.reply.name(s.header)
	if err := a.request.ReadRest(kind, s.version.Schema); err != nil {
		return err
	}
	if err = a.answer(ctx, t, s, kind); errors.Is(err, tiers.ErrMirror) { // the copy is given up, so the client's next try will do
		return refuse(http.StatusServiceUnavailable, wire.Unavailable, "%v", err)
	}
	return err
}

// snapshotFor returns the very version that a client has open. If the table has been made again, one of the two
// is behind, so the server looks before it says that it is the client.
func (t *table) snapshotFor(ctx context.Context, r *wire.Request) (*snapshot, error) {
	for looked := false; ; looked = true {
		s, err := t.snapshot(ctx, r.Version)
		if err != nil || s.version.Manifest.Ref.Path == r.Manifest {
			return s, err
		}
		if s.release(); looked {
			return nil, errs.Corrupt("the table has been replaced, and its version %s is another: %w", r.Version, fs.ErrNotExist)
		}
		if err := t.refresh(ctx); err != nil {
			return nil, fmt.Errorf("look for a new version: %w", err)
		}
	}
}
