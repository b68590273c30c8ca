// Package blocks is the HTTP front end for the Go client, which asks in package wire's frames and is answered in blocks.
package blocks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// API has the handlers.
type API struct {
	web.Replier
	Limits *admission.Limits
}

// IsAsked reports whether a request is a frame.
func IsAsked(r *http.Request) bool { return web.Header(r, "Content-Type") == wire.BlocksType }

// Or returns a handler that answers frames of some kinds, and passes on any request that is not a frame.
func (a *API) Or(other web.Handler, kinds ...wire.Kind) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
		if !IsAsked(r) {
			return other(w, r, t)
		}
		return a.answer(w, r, t, kinds)
	}
}

var answerers = sync.Pool{New: func() any { return new(answerer) }}

func (a *API) answer(w http.ResponseWriter, r *http.Request, t *tables.Table, kinds []wire.Kind) error {
	x := answerers.Get().(*answerer)
	if err := x.readFrame(w, r, kinds); err != nil {
		return err
	}
	x.heavy = admission.Escalation{From: a.Limits.Requests, To: a.Limits.Scans}
	if web.HasLargeBody(r) {
		x.heavy.From = a.Limits.Scans
	}
	claim := a.Limits.Memory.Claim(r.Context())
	defer claim.End()

	reusable := false
	x.reply.start(w, a.NewStream(w, wire.BlocksType))
	defer func() {
		x.reply.stop()
		if reusable {
			answerers.Put(x)
		}
	}()
	err := x.reply.finish(x.answerFrom(claim, t))
	reusable = err == nil && x.isSmall()
	return err
}

func (x *answerer) readFrame(w http.ResponseWriter, r *http.Request, kinds []wire.Kind) (err error) {
	body := http.MaxBytesReader(w, r.Body, wire.MaxBodyBytes)
	limit := int(min(uint64(r.ContentLength), wire.MaxBodyBytes))
	x.kind, x.payload, err = wire.ReadFrame(body, &x.frame, limit)
	if err != nil {
		return web.Refuse(http.StatusBadRequest, wire.Unavailable, "the body is not a whole frame: %v", err)
	}
	if !slices.Contains(kinds, x.kind) {
		return errs.Invalid("this route takes no frame of the kind %q", x.kind)
	}
	return x.request.ReadHead(x.payload)
}

var errOtherManifest = wire.Refuse(wire.Unavailable, "the version has another manifest")

// answerFrom reads the very version that the client has open. If the table has been made again, one of the two is
// behind, so the server looks for a new version before it says that it is the client.
func (x *answerer) answerFrom(ctx context.Context, t *tables.Table) error {
	name := x.request.Version
	read := func(c *table.Call, v *tables.Version) error {
		if v.Manifest.Ref.Path != x.request.Manifest {
			return errOtherManifest
		}
		return x.answer(ctx, t, c, v)
	}
	err := t.Read(ctx, name, read)
	if errors.Is(err, errOtherManifest) {
		if err := t.Refresh(ctx); err != nil {
			return fmt.Errorf("look for a new version: %w", err)
		}
		err = t.Read(ctx, name, read)
	}
	switch {
	case errors.Is(err, errOtherManifest):
		return errs.Corrupt("the table has been replaced, and its version %s is another: %w", name, fs.ErrNotExist)
	case errors.Is(err, tiers.ErrMirror): // the copy is given up, so the client's next try will do
		return wire.Refuse(wire.Unavailable, "%v", err)
	default:
		return err
	}
}
