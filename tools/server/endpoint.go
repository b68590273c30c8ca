package server

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/blocks"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// endpoint is a route, with all that every request goes through.
type endpoint struct {
	web.Route
	server    *Server
	isOfTable bool
}

func (s *Server) newEndpoint(rt web.Route) *endpoint {
	return &endpoint{Route: rt, server: s, isOfTable: strings.Contains(rt.Pattern, "{table}")}
}

// epoch lets a request read only the monotonic clock, which takes half as long as time.Now.
var epoch = time.Now()

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Since(epoch)
	now := e.server.settings.Hold()
	defer now.Release()
	grant, err := e.server.authorize(r, now.Tokens, e.Access)
	if err == nil {
		err = e.serve(w, r, web.Caller{Grant: grant, Settings: now})
	}
	e.server.metrics.observe(e.Pattern, now.Named(r.PathValue("table")), outcomeOf(r, err), time.Since(epoch)-began)
	if err != nil {
		e.server.sendError(w, r, grant, err)
	}
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, caller web.Caller) (err error) {
	var t *tables.Table
	if e.isOfTable {
		name := r.PathValue("table")
		found := caller.Settings.Table(caller.Grant, name)
		if found == nil {
			return noSuchTable(name)
		}
		t = found.Table
	}
	if e.NeedsCaller || e.Access == web.Admin {
		r = web.WithCaller(r, caller)
	}
	if r.ContentLength > wire.MaxBodyBytes {
		return web.ErrBodyTooLarge
	}
	if gate := e.gateFor(r); gate != nil {
		if err := gate.Enter(); err != nil {
			return err
		}
		defer gate.Leave()
	}
	defer func() {
		if cause := recover(); cause != nil { // the reply may have begun, and only the log is to get the stack
			err = web.CutShort(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	return e.Handle(w, r, t)
}

func noSuchTable(name string) error {
	return wire.Refuse(wire.ErrorOf(errs.ErrNoTable).Code, "this server has no table named %.140q", name)
}

// gateFor returns the limit that a request counts against, or nil.
func (e *endpoint) gateFor(r *http.Request) *admission.Gate {
	limits := e.server.limits
	switch {
	case e.Weight == web.Free:
		return nil
	case e.Access == web.Admin:
		return limits.Changes
	case e.Weight == web.Heavy, e.Weight == web.Scan && !blocks.IsAsked(r), web.HasLargeBody(r):
		return limits.Scans
	default:
		return limits.Requests
	}
}
